"""Checks a model's destination, so that only another model is ever overwritten."""

import os
from pathlib import Path

from insulscope.errors import UserError
from insulscope.models.container import is_tflite


def check_destination(path: Path) -> None:
    """Raise UserError now, rather than after the training, if the model cannot go there."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give --out a file name, such as model.tflite.")
    if path.exists():
        with path.open("rb") as file:
            start = file.read(8)
        if start and not is_tflite(start):
            raise UserError(f"{path} exists and is not a model. Choose another name with --out.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UserError(f"Cannot write in {folder}. Choose another place with --out.")
