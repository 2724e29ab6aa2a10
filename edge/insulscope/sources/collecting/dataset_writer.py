"""Places a new recording in a dataset. It checks first, so that no recording is wasted."""

import contextlib
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

from insulscope._util.spelling import misspelling_of
from insulscope.errors import UserError, explain
from insulscope.recordings import ReadOptions, find_recordings, open_recording
from insulscope.recordings.manifests import (
    OWN_COLUMNS,
    Manifest,
    find_manifest,
    manifest_columns,
    read_manifest,
)
from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.collecting.manifest_text import add_row

# Text that a spreadsheet would run as a formula. A signed number is not.
_FORMULA = re.compile(r"[=@]|[-+](?![\d.]+$)")
_FOLDER_NAME = re.compile(r"\w[\w -]*")


class DatasetWriter:
    """Adds to a new dataset, or to one with a manifest or a subfolder for each label."""

    def __init__(
        self, folder: Path, sensor: Sensor, specimen: str | None, labels: Sequence[str]
    ) -> None:
        """Raise UserError if the recording would not fit the dataset. `labels` are TARGET=VALUE."""
        if folder.is_file():
            raise UserError(f"{folder} is a file. Give --out the dataset's folder.")
        self._folder, self._sensor = folder, sensor
        self._cells = {"specimen": _cell(specimen)} if specimen is not None else {}
        self._cells |= _parse_labels(labels)
        self._manifest = find_manifest(folder) if folder.exists() else None
        # The manifest's columns that this recording says nothing about.
        self.left_empty: list[str] = []
        if self._manifest:
            self._check_manifest(read_manifest(self._manifest))
        elif recordings := self._in_subfolders():
            self._choose_subfolder(recordings)
        else:
            self._manifest = folder / "manifest.csv"
            self._cells["sensor"] = sensor
            self._require_readable_header(self._manifest, ["file"])

    def new_path(self, stream: StreamFormat) -> Path:
        """Return a name that is free, in a folder that exists."""
        self._folder.mkdir(parents=True, exist_ok=True)
        words = re.findall(r"[^\W_]+", self._cells.get("specimen", self._sensor)[:40])
        stem = "-".join([*words, f"{datetime.now():%Y%m%d-%H%M%S}"])
        # A WAV's rate is a whole number.
        is_odd = stream.sensor is Sensor.LEAKAGE and stream.rate_hz % 1
        endings = (f"{f'-{n}' * (n > 1)}.{'csv' if is_odd else 'wav'}" for n in count(1))
        return next(path for end in endings if not (path := self._folder / (stem + end)).exists())

    def add_to_manifest(self, path: Path) -> None:
        """List a finished recording in the manifest."""
        try:
            if self._manifest:
                add_row(self._manifest, {"file": path.name, **self._cells})
        except (UserError, OSError) as error:
            raise UserError(f"{explain(error)}\n{path} is kept: add its row by hand.") from None

    def _in_subfolders(self) -> list[Path]:
        found = find_recordings([self._folder]) if self._folder.exists() else []
        return [path for path in found if path.parent != self._folder]

    def _choose_subfolder(self, recordings: list[Path]) -> None:
        label = self._cells.get("label", "")
        if list(self._cells) != ["label"] or not _FOLDER_NAME.fullmatch(label):
            raise UserError(
                f"{self._folder} is labelled by its subfolders, which hold no specimen or other "
                "target. Give only --label label=SUBFOLDER, or list its files in a manifest.csv."
            )
        self._require_same_sensor(lambda: recordings[0], ReadOptions())
        alike = (p for p in self._folder.iterdir() if p.name.casefold() == label.casefold())
        self._folder = next(alike, self._folder / label)

    def _check_manifest(self, manifest: Manifest) -> None:
        path, columns = manifest.path, manifest.columns
        if path.suffix.lower() == ".xlsx":
            raise UserError(f"{path}: a workbook is not rewritten. Save it as manifest.csv.")
        if "file" not in columns:
            raise UserError(f"{path} has no column 'file'. Add one, or name another folder.")
        self._check_specimen(manifest)
        for name in self._cells.keys() - {"specimen", *columns}:
            unused = [column for column in columns if column not in self._cells]
            if near := misspelling_of(name, unused):
                raise UserError(f"{path} has no column {name!r}. Did you mean {near!r}?")
        self._require_readable_header(path, columns)
        for row in manifest.rows[:1]:
            self._require_same_sensor(row.path, row.options(ReadOptions()))
        if "sensor" in columns:
            self._cells["sensor"] = self._sensor
        self.left_empty = [c for c in columns if c not in (*self._cells, *OWN_COLUMNS)]
        add_row(path, {"file": "trial.wav", **self._cells}, trial=True)

    def _require_readable_header(self, manifest: Path, columns: list[str]) -> None:
        """Refuse a target that the manifest's reader would take for one of its own columns."""
        header = list(dict.fromkeys([*columns, *self._cells]))
        for target, read_as in zip(header, manifest_columns(manifest, header), strict=True):
            if target != read_as:
                raise _own_column(target)

    def _check_specimen(self, manifest: Manifest) -> None:
        """Require a specimen in every row or in none, since the split by specimen needs all."""
        are_named = any(row.cells.get("specimen") for row in manifest.rows)
        if are_named and "specimen" not in self._cells:
            raise UserError(f"{manifest.path} names each recording's specimen. Give --specimen.")
        if manifest.rows and not are_named and "specimen" in self._cells:
            raise UserError(
                f"{manifest.path} names no specimens. Fill in a 'specimen' column for its rows, "
                "or leave --specimen out."
            )

    def _require_same_sensor(self, find: Callable[[], Path], options: ReadOptions) -> None:
        held = options.sensor
        # A recording that cannot be opened without options does not show its sensor.
        with contextlib.suppress(UserError, OSError):
            held = held or open_recording(find(), options).stream.sensor
        if held not in (None, self._sensor):
            raise UserError(
                f"{self._folder} holds {held} recordings. Keep a dataset for each sensor."
            )


def _parse_labels(labels: Sequence[str]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for label in labels:
        target, _, value = label.partition("=")
        if not (target.strip() and value.strip()):
            raise UserError(f"--label takes TARGET=VALUE, such as perforated=yes, not {label!r}.")
        target = _cell(target).casefold()
        if target in OWN_COLUMNS:
            raise _own_column(target)
        if cells.setdefault(target, _cell(value)) != _cell(value):
            raise UserError(f"--label gives {target!r} two values. Keep one.")
    return cells


def _own_column(target: str) -> UserError:
    return UserError(f"{target!r} is a manifest's own column. Name the target otherwise.")


def _cell(text: str) -> str:
    text = " ".join(text.split())
    if not text or not text.isprintable() or _FORMULA.match(text):
        raise UserError(f"{text!r} cannot go in a spreadsheet. Start it with a letter or a digit.")
    return text
