"""What every manifest has in common: where it is, the files it names, and how to read each."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from insulscope._util.spelling import did_you_mean
from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.sensors import Sensor
from insulscope.tables import parse_number, read_table

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
READING_COLUMNS = ("sensor", "rate", "channel", "unit", "scale")
_OTHER_SPELLINGS = {
    "file": r"file[ _-]?(name|path)|path",
    "specimen": r"specimen[ _-]?(id|name|no\.?|number)",
    "rate": r"(sampl(e|ing)[ _-]?)?rate([ _]?[(\[]?hz[)\]]?)?",
}

# Each row's place, for messages, and its cells.
Rows = dict[str, dict[str, str]]


def listed(paths: Iterable[Path], options: ReadOptions) -> list[tuple[Path, ReadOptions]]:
    """Return what `find_recordings` does, each with the options that a manifest gives it.

    A file is listed once for each of its rows. For a file named itself, `options` come first.
    """
    rows_in = cache(_rows_by_file)
    given = {name: value for name, value in vars(options).items() if value is not None}
    sources = []
    for top in paths:
        for path in find_recordings([top]):
            # From the file's own folder to one above what was named, as in DATASET/LABEL.
            whole = path.resolve()
            folders = whole.parents[: max(len(path.parts) - len(top.parts), 1) + 1]
            found = (rows_in(folder).get(whole) for folder in folders)
            rows: Rows = next(filter(None, found), {"": {}})
            for place, cells in rows.items():
                if path == top:
                    own = replace(row_options(cells, ReadOptions(), place), **given)
                else:
                    own = row_options(cells, options, place)
                sources.append((path, own))
    return list(dict.fromkeys(sources))


def _rows_by_file(folder: Path) -> dict[Path, Rows]:
    try:
        manifest = find_manifest(folder)
    except OSError:
        return {}
    by_file: defaultdict[Path, Rows] = defaultdict(dict)
    for place, cells in read_manifest(manifest)[1].items() if manifest else ():
        if cells.get("file") and any(map(cells.get, READING_COLUMNS)):
            # A row whose file has gone says nothing about those that are here.
            with contextlib.suppress(UserError):
                by_file[find_file(folder, cells["file"], place).resolve()][place] = cells
    return by_file


def read_manifest(manifest: Path, also_known: Iterable[str] = ()) -> tuple[list[str], Rows]:
    """Return the columns, with `file`, `specimen` and `rate` in that spelling, and the rows."""
    table = read_table(manifest, (*_OTHER_SPELLINGS, *READING_COLUMNS, *also_known))
    columns = list(table.columns)
    for own, pattern in _OTHER_SPELLINGS.items():
        spelt = [index for index, column in enumerate(columns) if re.fullmatch(pattern, column)]
        if spelt and own not in columns:
            columns[spelt[0]] = own
    return columns, {
        f"{manifest}, row {row.line}": dict(zip(columns, row.cells.values(), strict=True))
        for row in table.rows
    }


def find_manifest(folder: Path) -> Path | None:
    """Return the folder's manifest, if it has one."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() in _MANIFESTS)
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0].name} and {found[1].name}. Remove one.")
    return found[0] if found else None


def find_file(folder: Path, name: str, place: str) -> Path:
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


def row_options(cells: Mapping[str, str], options: ReadOptions, place: str) -> ReadOptions:
    """Return the command's reading options, overruled by a row's own."""

    def positive(column: str) -> float | None:
        if not cells.get(column):
            return None
        value = parse_number(cells[column], f"{place}, column '{column}'")
        if value <= 0:
            raise UserError(f"{place}: '{column}' must be above zero. Correct it, or empty it.")
        return value

    if named := cells.get("sensor", "").lower():
        if named not in list(Sensor):
            raise UserError(f"{place}: '{named}' is no sensor. There is: {', '.join(Sensor)}.")
        if options.sensor not in (None, named):
            raise UserError(f"{place}: its sensor is {named}, but {options.sensor} is asked for.")
        options = replace(options, sensor=Sensor(named))
    return replace(
        options,
        rate_hz=positive("rate") or options.rate_hz,
        channel=cells.get("channel") or options.channel,
        unit=cells.get("unit") or options.unit,
        scale=positive("scale") or options.scale,
    )
