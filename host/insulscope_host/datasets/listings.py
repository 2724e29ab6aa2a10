"""Lists a dataset's recordings and labels, from its manifest or its subfolders' names."""

from dataclasses import dataclass
from pathlib import Path

from insulscope.errors import UserError, complain
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.recordings.manifests import OWN_COLUMNS, read_manifest
from insulscope_host.datasets import names


@dataclass(frozen=True)
class UnopenedEntry:
    """A recording that has not been opened yet. The fields are as in Entry."""

    path: Path
    options: ReadOptions
    name: str
    place: str
    specimen: str | None
    columns: dict[str, str]


def list_folders(folder: Path, options: ReadOptions) -> list[UnopenedEntry]:
    """List the recordings under each subfolder, with its name as their label."""
    listings, loose = [], []
    for path in find_recordings([folder]):
        relative = path.relative_to(folder)
        if len(relative.parts) > 1:
            label = {"label": names.plain(relative.parts[0])}
            listings.append(
                UnopenedEntry(path, options, relative.as_posix(), str(path), None, label)
            )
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


def list_manifest(path: Path, options: ReadOptions) -> list[UnopenedEntry]:
    """List a manifest's rows. A row's own reading options come before the command's."""
    manifest = read_manifest(path)
    manifest.require_files()
    others = [column for column in manifest.columns if column not in OWN_COLUMNS]
    if not others:
        raise UserError(f"{path} has no column of labels. Add one, such as 'label'.")
    names_specimens = any(row.cells.get("specimen") for row in manifest.rows)
    listings = []
    for row in manifest.rows:
        name, channel = row.cells["file"].strip('"').replace("\\", "/"), row.cells.get("channel")
        listings.append(
            UnopenedEntry(
                path=row.path(),
                options=row.options(options),
                name=f"{name}, channel {channel}" if channel else name,
                place=row.place,
                specimen=names.plain(row.required("specimen")) if names_specimens else None,
                columns={names.plain(c): names.plain(row.cells[c]) for c in others},
            )
        )
    return listings
