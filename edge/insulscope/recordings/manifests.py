"""Reads manifests: the tables that list recordings and say how to read each."""

import contextlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import tee
from pathlib import Path

from insulscope._util.spelling import did_you_mean
from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.sensors import Sensor
from insulscope.tables import parse_number, read_table
from insulscope.tables.columns import (
    every_spelling,
    match_columns,
    refuse_misspellings,
    require_content,
)
from insulscope.tables.numbers import to_number

_FILE_NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
_READING_COLUMNS = ("sensor", "rate", "channel", "unit", "scale")
# The columns that say which recording a row is, and how to read it, with their other spellings.
OWN_COLUMNS = {
    "file": ("file name|file path|path",),
    "specimen": ("specimen id|specimen name|specimen no|specimen number",),
    **dict.fromkeys(_READING_COLUMNS, ()),
    "rate": ("rate hz|sample rate|sample rate hz|sampling rate|sampling rate hz",),
}
# These look like our own columns, but people use them for other things.
_NOT_MISSPELLINGS = ("units", "channels", "species", "sensor id", "sensor_id")
KNOWN_TARGETS = ("label", "perforated", "contaminated", "icing")


@dataclass(frozen=True)
class ManifestRow:
    """One row. OWN_COLUMNS have our spelling in `cells`, and the others the user's."""

    manifest: Path
    line: int
    cells: Mapping[str, str]

    @property
    def place(self) -> str:
        """Where a message sends the user."""
        return f"{self.manifest}, row {self.line}"

    def required(self, column: str) -> str:
        """Return a cell, or raise UserError if it is empty."""
        if not self.cells[column]:
            raise UserError(f"{self.place}: '{column}' is empty. Fill it in, or remove the row.")
        return self.cells[column]

    def path(self) -> Path:
        """Return the recording, or raise UserError if it is not there."""
        return _find_file(self.manifest.parent, self.required("file"), self.place)

    def options(self, defaults: ReadOptions) -> ReadOptions:
        """Return how to read the recording. A filled cell comes before the default."""
        sensor = self.cells.get("sensor", "").lower()
        if sensor and sensor not in list(Sensor):
            raise UserError(
                f"{self.place}: '{sensor}' is no sensor. There is: {', '.join(Sensor)}."
            )
        if sensor and defaults.sensor not in (None, sensor):
            raise UserError(
                f"{self.place}: its sensor is {sensor}, but {defaults.sensor} is asked for."
            )
        return replace(
            defaults,
            sensor=Sensor(sensor) if sensor else defaults.sensor,
            rate_hz=self._positive("rate") or defaults.rate_hz,
            channel=self.cells.get("channel") or defaults.channel,
            unit=self.cells.get("unit") or defaults.unit,
            scale=self._positive("scale") or defaults.scale,
        )

    def is_for(self, channel: str | int | None) -> bool:
        """Tell whether the row names that channel, or none."""
        return self.cells.get("channel", "").casefold() in ("", str(channel).casefold())

    def _positive(self, column: str) -> float | None:
        if not self.cells.get(column):
            return None
        value = parse_number(self.cells[column], f"{self.place}, column '{column}'")
        if value <= 0:
            raise UserError(
                f"{self.place}: '{column}' must be above zero. Correct it, or empty it."
            )
        return value


@dataclass(frozen=True)
class Manifest:
    """A manifest's columns and rows, in the file's order."""

    path: Path
    columns: list[str]
    rows: list[ManifestRow]

    @cached_property
    def rows_by_file(self) -> dict[Path, list[ManifestRow]]:
        """The rows of each resolved path. Rows whose files have gone are left out."""
        found: dict[Path, list[ManifestRow]] = {}
        for row in self.rows if "file" in self.columns else ():
            with contextlib.suppress(UserError):
                found.setdefault(row.path().resolve(), []).append(row)
        return found

    @cached_property
    def says_how_to_read(self) -> bool:
        """Whether it has any column of reading options."""
        return any(column in _READING_COLUMNS for column in self.columns)

    def require_files(self) -> None:
        """Raise UserError unless it has a `file` column and a row."""
        require_content(self.path, self.columns, ["file"] * ("file" not in self.columns), self.rows)


@dataclass(frozen=True)
class ListedRecording:
    """One channel of a file, with how to read it and the row that says so, if there is one."""

    path: Path
    # The file or folder that the user named.
    top: Path
    options: ReadOptions
    row: ManifestRow | None = None
    # From the probe to the insulator, if a manifest says.
    distance_m: float | None = None


def stated_distance_m(cells: Mapping[str, str]) -> float | None:
    """Return the distance in a manifest's row, if it has one that is a number of metres."""
    column = match_columns(list(cells), {"distance": ("distance m",)}).get("distance")
    return to_number(cells[column].lower().removesuffix("m").strip(), ".,") if column else None


def read_manifest(path: Path) -> Manifest:
    """Read a manifest, or raise UserError."""
    table = read_table(path, (*every_spelling(OWN_COLUMNS), *KNOWN_TARGETS, "asset", "date"))
    columns = manifest_columns(path, table.columns)
    rows = [
        ManifestRow(path, row.line, dict(zip(columns, row.cells.values(), strict=True)))
        for row in table.rows
    ]
    return Manifest(path, columns, rows)


def manifest_columns(path: Path, typed: Sequence[str]) -> list[str]:
    """Return the header with OWN_COLUMNS in our spelling, or refuse a likely misspelling of one."""
    found = match_columns(typed, OWN_COLUMNS)
    own_name = {column: own for own, column in found.items()}
    unmatched = [column for column in typed if column not in (*own_name, *_NOT_MISSPELLINGS)]
    # A table that lists no files may be about anything.
    absent = OWN_COLUMNS.keys() - found.keys() if "file" in found else {"file"}
    refuse_misspellings(path, unmatched, absent)
    return [own_name.get(column, column) for column in typed]


def list_recordings(
    paths: Iterable[Path], options: ReadOptions, manifest: Path | None = None
) -> list[ListedRecording]:
    """Return what `find_recordings` does, once for each row that says how to read the file.

    Without `manifest`, the folders round each file are searched for one.
    """
    named, manifest_in = manifest and read_manifest(manifest), cache(_manifest_in)
    if named:
        named.require_files()
    listed = []
    for top in paths:
        top_folder = top.resolve() if top.is_dir() else top.resolve().parent
        for path in find_recordings([top]):
            resolved = path.resolve()
            if manifest and resolved == manifest.resolve():
                continue
            # The named folder, then from the file's own up to one above it, as in DATASET/LABEL.
            depth = max(len(path.parts) - len(top.parts), 1) + 1
            nearby = [named] if named else map(manifest_in, (top_folder, *resolved.parents[:depth]))
            for_reading, for_distance = tee(nearby)
            rows = _reading_rows(resolved, for_reading)
            if not rows:
                own = [ListedRecording(path, top, options)]
            elif path == top:
                own = _with_options_first(path, rows, options)
            else:
                own = [ListedRecording(path, top, row.options(options), row) for row in rows]
            rows = rows or [
                row for each in for_distance if each for row in each.rows_by_file.get(resolved, [])
            ]
            for each in own:
                described = [each.row] if each.row else rows
                distances_m = filter(None, (stated_distance_m(row.cells) for row in described))
                listed.append(replace(each, distance_m=max(distances_m, default=None)))
    return listed


def _manifest_in(folder: Path) -> Manifest | None:
    try:
        path = find_manifest(folder)
    except OSError:
        return None
    return read_manifest(path) if path else None


def _reading_rows(resolved: Path, manifests: Iterable[Manifest | None]) -> list[ManifestRow]:
    """Return the file's rows in the first manifest that says how to read it."""
    for manifest in manifests:
        listed = manifest.rows_by_file if manifest and manifest.says_how_to_read else {}
        rows = listed.get(resolved, [])
        if any(row.cells.get(column) for row in rows for column in _READING_COLUMNS):
            return rows
    return []


def _with_options_first(
    path: Path, rows: list[ManifestRow], options: ReadOptions
) -> list[ListedRecording]:
    """List a file that the user named itself. --channel picks its row, where one has it."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    if options.channel is not None:
        rows = [row for row in rows if row.is_for(options.channel)] or rows
    return [
        ListedRecording(path, path, replace(row.options(ReadOptions()), **given), row)
        for row in rows
    ]


def find_manifest(folder: Path) -> Path | None:
    """Return the folder's manifest, if it has one."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() in _FILE_NAMES)
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Remove one.")
    return found[0] if found else None


def _find_file(folder: Path, name: str, place: str) -> Path:
    """Return the file. Manifests are often made on Windows, where letter case does not matter."""
    name = name.strip('"').replace("\\", "/")
    if (folder / name).is_file():
        return folder / name
    found = folder
    for part in Path(name).parts:
        beside = sorted(path.name for path in found.iterdir()) if found.is_dir() else []
        alike = [each for each in beside if _folded(each) == _folded(part)]
        if len(alike) != 1 and not (found / part).exists():
            hint = did_you_mean(part, beside, "Correct the row, or remove it.")
            raise UserError(f"{place}: there is no file '{name}'. {hint}")
        found /= alike[0] if len(alike) == 1 else part
    if not found.is_file():
        raise UserError(f"{place}: '{name}' is a folder. Give each recording a row of its own.")
    return found


def _folded(name: str) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", name).casefold()
