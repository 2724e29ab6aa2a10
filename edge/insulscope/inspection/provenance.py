"""Which asset an old recording is of, and when: from options, a manifest or the file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, find_recordings
from insulscope.recordings.manifests import find_file, find_manifest, listed, row_options
from insulscope.store.dates import date_in_name, parse_date
from insulscope.store.records import Asset
from insulscope.store.routes import COLUMNS, asset_in, quantity
from insulscope.tables import read_rows, read_table

_COLUMNS = COLUMNS | {
    "file": ("file name", "filename", "path"),
    "date": ("datetime", "date time", "timestamp", "recorded"),
    "distance": ("distance m",),
    "rate": ("rate hz", "sample rate", "sample rate hz", "sampling rate", "sampling rate hz"),
    **dict.fromkeys(("weather", "device", "sensor", "channel", "unit", "scale"), ()),
}
_FARTHEST_M = 1000


@dataclass(frozen=True)
class Provenance:
    """What is known of one recording before it is read."""

    path: Path
    options: ReadOptions
    asset: Asset
    time: datetime
    is_time_trusted: bool
    distance_m: float | None
    weather: str | None
    device: str
    # What nobody stated, and where it was taken from.
    inferred: list[str]


def provenances(
    paths: Sequence[Path],
    options: ReadOptions,
    given: dict[str, str],
    manifest: Path | None,
    data: Path,
) -> list[Provenance]:
    """Return one for each recording, or raise UserError before anything has been saved.

    `given` has the command's options under their column names. A manifest's cells come first.
    """
    given = dict.fromkeys(_COLUMNS, "") | given
    named = _rows(manifest) if manifest else None
    found: dict[tuple[Path, ReadOptions, str], Provenance] = {}
    for top in paths:
        table = manifest or _own_manifest(top)
        rows = named or (_rows(table) if table else {})
        # A data folder among the recordings holds only what was saved before.
        unwanted = {data.resolve() / "evidence", table and table.resolve()}
        sources = (
            [(x, options) for x in find_recordings([top])] if table else listed([top], options)
        )
        for path, own in sources:
            if unwanted & {(whole := path.resolve()), *whole.parents}:
                continue
            if table and whole not in rows:
                raise UserError(f"{table} has no row for {path}. Add one, or move the file.")
            # With its folders, so that REC001 in two of them is not taken for one asset.
            name = path.relative_to(top) if top.is_dir() else Path(path.name)
            for cells, where in rows.get(whole, [({}, str(path))]):
                found[whole, own, where] = _provenance(path, name, own, given | cells, where)
    if not found:
        raise UserError(f"There are no recordings in {', '.join(map(str, paths))}.")
    return list(found.values())


def _own_manifest(top: Path) -> Path | None:
    """Return the manifest in or beside the path, unless it is only a dataset's."""
    folder = top if top.is_dir() else top.parent
    manifest = find_manifest(folder)
    stated = {"asset", "date", *COLUMNS["asset"]}
    columns = read_table(manifest, _COLUMNS).columns if manifest else []
    return manifest if stated & {column.replace("_", " ") for column in columns} else None


def _rows(manifest: Path) -> dict[Path, list[tuple[dict[str, str], str]]]:
    rows = defaultdict(list)
    for row in read_rows(manifest, _COLUMNS, required=("file",)):
        where = f"{manifest}, row {row.line}"
        if not row.cells["file"]:
            raise UserError(f"{where}: 'file' is empty. Fill it in, or remove the row.")
        path = find_file(manifest.parent, row.cells["file"], where).resolve()
        rows[path].append(({name: cell for name, cell in row.cells.items() if cell}, where))
    return dict(rows)


def _provenance(
    path: Path, name: Path, options: ReadOptions, cells: dict[str, str], where: str
) -> Provenance:
    time, stem = date_in_name(path.stem)
    inferred, is_time_trusted = [], True
    if not cells["asset"].strip():
        cells["asset"] = (name.parent / stem).as_posix().encode(errors="replace").decode()
        inferred.append("asset from the file's name")
    if cells["date"]:
        time = parse_date(cells["date"], where)
    elif time:
        inferred.append("date from the file's name")
    else:
        time, is_time_trusted = datetime.fromtimestamp(path.stat().st_mtime).astimezone(), False
        inferred.append("date from when the file last changed, and marked as in doubt")
    return Provenance(
        path,
        row_options(cells, options, where),
        asset_in(cells, where),
        time,
        is_time_trusted,
        quantity(cells["distance"], "m", _FARTHEST_M, f"{where}, distance"),
        cells["weather"].lower() or None,
        cells["device"],
        inferred,
    )
