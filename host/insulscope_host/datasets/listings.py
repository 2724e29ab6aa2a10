"""What a dataset's folder says it holds, from its manifest or from its subfolders' names."""

from dataclasses import dataclass
from pathlib import Path

from insulscope.errors import UserError, complain
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.recordings.manifests import READING_COLUMNS, find_file, read_manifest, row_options
from insulscope.tables.columns import refuse_misspellings
from insulscope_host.datasets import names

# The columns that say which recording a row is, and how to read it.
_OWN_COLUMNS = ("file", "specimen", *READING_COLUMNS)


@dataclass(frozen=True)
class Listing:
    """A recording that has not been opened yet. The fields are as in Entry."""

    path: Path
    options: ReadOptions
    name: str
    place: str
    specimen: str | None
    columns: dict[str, str]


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
    columns, rows = read_manifest(manifest, names.KNOWN_TARGETS)
    _check_header(manifest, columns)
    if not rows:
        raise UserError(f"{manifest} lists no recordings. Add a row for each.")
    names_specimens = any(cells.get("specimen") for cells in rows.values())
    others = [column for column in columns if column not in _OWN_COLUMNS]
    listings = []
    for place, cells in rows.items():
        for column in ("file", "specimen") if names_specimens else ("file",):
            if not cells[column]:
                raise UserError(f"{place}: '{column}' is empty. Fill it in, or remove the row.")
        name = cells["file"].strip('"').replace("\\", "/")
        listings.append(
            Listing(
                path=find_file(manifest.parent, name, place),
                options=row_options(cells, options, place),
                name=f"{name}, channel {cells['channel']}" if cells.get("channel") else name,
                place=place,
                specimen=names.plain(cells["specimen"]) if names_specimens else None,
                columns={names.plain(c): names.plain(cells[c]) for c in others},
            )
        )
    return listings


def _check_header(manifest: Path, columns: list[str]) -> None:
    """A misspelt column of ours must not pass for a grouping."""
    absent = [own for own in _OWN_COLUMNS if own not in columns]
    others = [c for c in columns if c not in _OWN_COLUMNS and not names.is_grouping(c)]
    refuse_misspellings(manifest, others, absent)
    if "file" in absent:
        raise UserError(
            f"{manifest} has no column 'file', only {names.listing(columns)}. "
            "Its header must name file, specimen and a column for each target."
        )
    if set(columns) <= set(_OWN_COLUMNS):
        raise UserError(f"{manifest} has no column of labels. Add one, such as 'label'.")
