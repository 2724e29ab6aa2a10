"""What a dataset's folder says it holds, from its manifest or from its subfolders' names."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from insulscope.errors import UserError, complain
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.sensors import Sensor
from insulscope.tables import parse_number, read_table
from insulscope_host.datasets import names

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
# The columns that say which recording a row is, and how to read it.
_OWN_COLUMNS = ("file", "specimen", "sensor", "rate", "channel", "unit", "scale")
_OTHER_SPELLINGS = {
    "file": r"file[ _-]?(name|path)|path",
    "specimen": r"specimen[ _-]?(id|name|no\.?|number)",
    "rate": r"(sampl(e|ing)[ _-]?)?rate([ _]?[(\[]?hz[)\]]?)?",
}


@dataclass(frozen=True)
class Listing:
    """A recording that has not been opened yet. The fields are as in Entry."""

    path: Path
    options: ReadOptions
    name: str
    place: str
    specimen: str | None
    columns: dict[str, str]


def find_manifest(folder: Path) -> Path | None:
    """Return the folder's manifest, if it has one."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() in _MANIFESTS)
    if len(found) > 1:
        raise UserError(
            f"{folder} has both {found[0].name} and {found[1].name}. "
            "Remove one, or name the one to use in place of the folder."
        )
    return found[0] if found else None


def list_folders(folder: Path, options: ReadOptions) -> list[Listing]:
    """List the recordings under each subfolder, with its name as their label."""
    listings, loose = [], []
    for path in find_recordings([folder]):
        relative = path.relative_to(folder)
        if len(relative.parts) > 1:
            label = {"label": names.plain(relative.parts[0])}
            listings.append(Listing(path, options, relative.as_posix(), str(path), None, label))
        else:
            loose.append(path.name)
    if not listings:
        raise UserError(
            f"{folder} holds no labelled recordings. Put them in a subfolder for each label, or "
            "list them in a manifest.csv with the columns file, specimen and label."
        )
    if loose:
        complain(f"Left out, as no subfolder gives them a label: {names.listing(loose, 4)}.")
    return listings


def list_manifest(manifest: Path, options: ReadOptions) -> list[Listing]:
    """List a manifest's rows. A row's own reading options come before the command's."""
    table = read_table(manifest, (*_OWN_COLUMNS, *names.KNOWN_TARGETS))
    columns = _meant_columns(manifest, table.columns)
    rows = {row.line: dict(zip(columns, row.cells.values(), strict=True)) for row in table.rows}
    if not rows:
        raise UserError(f"{manifest} lists no recordings. Add a row for each.")
    names_specimens = any(cells.get("specimen") for cells in rows.values())
    listings = []
    for line, cells in rows.items():
        place = f"{manifest}, row {line}"
        for column in ("file", "specimen") if names_specimens else ("file",):
            if not cells[column]:
                raise UserError(f"{place}: '{column}' is empty. Fill it in, or remove the row.")
        name = cells["file"].strip('"').replace("\\", "/")
        listings.append(
            Listing(
                path=_find_file(manifest.parent, name, place),
                options=_reading(cells, options, place),
                name=f"{name}, channel {cells['channel']}" if cells.get("channel") else name,
                place=place,
                specimen=names.plain(cells["specimen"]) if names_specimens else None,
                columns={c: names.plain(cells[c]) for c in columns if c not in _OWN_COLUMNS},
            )
        )
    return listings


def _meant_columns(manifest: Path, typed: list[str]) -> list[str]:
    """Return the header in our spelling. A misspelt column of ours must not pass for a grouping."""
    columns = list(typed)
    for own, pattern in _OTHER_SPELLINGS.items():
        spelt = [index for index, column in enumerate(columns) if re.fullmatch(pattern, column)]
        if spelt and own not in columns:
            columns[spelt[0]] = own
    absent = [own for own in _OWN_COLUMNS if own not in columns]
    for column in columns:
        if column not in _OWN_COLUMNS and not names.is_grouping(column):
            for own in absent:
                likeness = difflib.SequenceMatcher(None, column, own).ratio()
                if likeness >= 0.8 or sorted(column) == sorted(own):
                    raise UserError(
                        f"{manifest}: is the column '{column}' meant to be '{own}'? "
                        "Correct it, or give it a name less like that one."
                    )
    if "file" in absent:
        raise UserError(
            f"{manifest} has no column 'file', only {names.listing(columns)}. "
            "Its header must name file, specimen and a column for each target."
        )
    if set(columns) <= set(_OWN_COLUMNS):
        raise UserError(f"{manifest} has no column of labels. Add one, such as 'label'.")
    return columns


def _find_file(folder: Path, name: str, place: str) -> Path:
    """Return the file. Manifests are often made on Windows, where letter case does not matter."""
    if (folder / name).is_file():
        return folder / name
    found = folder
    for part in Path(name).parts:
        beside = sorted(path.name for path in found.iterdir()) if found.is_dir() else []
        alike = [each for each in beside if each.casefold() == part.casefold()]
        if len(alike) != 1 and not (found / part).exists():
            best = names.nearest(part, beside)
            hint = f"Did you mean '{best}'?" if best else "Correct the row, or remove it."
            raise UserError(f"{place}: there is no file '{name}'. {hint}")
        found /= alike[0] if len(alike) == 1 else part
    if not found.is_file():
        raise UserError(f"{place}: '{name}' is a folder. Give each recording a row of its own.")
    return found


def _reading(cells: dict[str, str], options: ReadOptions, place: str) -> ReadOptions:
    def positive(column: str) -> float | None:
        if not cells.get(column):
            return None
        value = parse_number(cells[column], f"{place}, column '{column}'")
        if value <= 0:
            raise UserError(f"{place}: '{column}' must be above zero. Correct it, or empty it.")
        return value

    if named := names.plain(cells.get("sensor", "")):
        if named not in list(Sensor):
            raise UserError(f"{place}: '{named}' is no sensor. {names.suggestion(named, Sensor)}")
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
