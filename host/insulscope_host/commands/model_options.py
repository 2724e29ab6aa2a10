"""What `train` and `quantize` share: their options, and how they finish."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from insulscope import options

if TYPE_CHECKING:
    from insulscope_host.architectures.base import TrainingOptions
    from insulscope_host.training.workflow import Job


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the dataset, what to learn from it, and where the model goes."""
    parser.add_argument(
        "dataset", type=Path, help="a folder with a subfolder for each label, or a manifest.csv"
    )
    options.add_sensor(parser, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="M.tflite", help="the model")
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column to learn; repeat it for several (default: every column of labels)",
    )
    parser.add_argument(
        "--normal",
        action="append",
        default=[],
        metavar="TARGET=LABEL",
        help="the label that means nothing detected (default: none, no, good or ice-free)",
    )
    options.add_seed(parser)
    parser.add_argument("--json", action="store_true", help="print the model's card as JSON")
    options.add_reading(parser)


def prepare_job(arguments: argparse.Namespace, architecture: str, choices: TrainingOptions) -> Job:
    """Check the destination and the dataset, and compute the features."""
    from insulscope.recordings import ReadOptions
    from insulscope_host.training.model_files import check_destination
    from insulscope_host.training.workflow import prepare

    check_destination(arguments.out)
    return prepare(
        arguments.dataset,
        arguments.sensor,
        architecture,
        targets=arguments.target,
        normals=arguments.normal,
        reading=ReadOptions.from_arguments(arguments),
        options=choices,
    )


def finish(job: Job, arguments: argparse.Namespace) -> int:
    """Make the model, write it, and print its card."""
    from insulscope.models import Model
    from insulscope.models.description import card_text, describe
    from insulscope_host.training.model_files import write_model

    model = Model(job.train().content, str(arguments.out))
    write_model(arguments.out, model.content)
    print(json.dumps(describe(model)) if arguments.json else card_text(model))
    return 0
