"""Finds which asset an old recording is of, and when, from a manifest, options or the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from insulscope.errors import UserError, complain
from insulscope.recordings import ReadOptions
from insulscope.recordings.manifests import (
    OWN_COLUMNS,
    ListedRecording,
    Manifest,
    ManifestRow,
    find_manifest,
    list_recordings,
    read_manifest,
)
from insulscope.store.dates import date_in_name, parse_date
from insulscope.store.records import Asset
from insulscope.store.routes import COLUMNS, parse_asset, parse_quantity
from insulscope.tables.columns import match_columns, refuse_misspellings, report_unused
from insulscope_handheld.vocabulary import WEATHERS

# What a manifest may say for the record, beside how to read the file.
_COLUMNS = COLUMNS | {
    "date": ("date time", "timestamp", "recorded"),
    "distance": ("distance m",),
    "weather": (),
    "device": (),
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


def find_provenances(
    paths: Sequence[Path],
    options: ReadOptions,
    given: Mapping[str, str],
    manifest: Path | None,
    data: Path,
) -> list[Provenance]:
    """Return one for each recording, or raise UserError before anything has been saved.

    `given` has the command's options under their column names. A manifest's cells come first.
    """
    if given.get("weather", "").lower() not in ("", *WEATHERS):
        raise UserError(f"--weather cannot be {given['weather']!r}. Use {', '.join(WEATHERS)}.")
    manifest_in = cache(find_manifest)
    read = cache(partial(_read_asset_manifest, is_named=manifest is not None))
    # A data folder among the recordings holds only what was saved before.
    evidence = data.resolve() / "evidence"
    found: dict[tuple[Path, ReadOptions, str], Provenance] = {}
    for listed in list_recordings(paths, options, manifest):
        path, top, where = listed.path, listed.top, str(listed.path)
        if evidence in path.resolve().parents:
            continue
        cells = dict.fromkeys(_COLUMNS, "") | dict(given)
        if listed.distance_m:
            cells["distance"] = f"{listed.distance_m:g}"
        assets, columns = read(manifest or manifest_in(top.parent if path == top else top))
        if assets:
            row = _row_of(listed, assets)
            cells |= {own: row.cells[name] for own, name in columns.items() if row.cells[name]}
            where = row.place
        # With its folders, so that REC001 in two of them is not taken for one asset.
        name = Path(path.name) if path == top else path.relative_to(top)
        key = path.resolve(), listed.options, where
        found[key] = _provenance(path, name, listed.options, cells, where)
    if not found:
        raise UserError(f"There are no recordings in {', '.join(map(str, paths))}.")
    return list(found.values())


def parse_distance_m(text: str, where: str) -> float | None:
    """Return a distance that a user typed, or None if there is none. `where` starts an error."""
    return parse_quantity(text, "m", _FARTHEST_M, where)


def _read_asset_manifest(
    path: Path | None, *, is_named: bool
) -> tuple[Manifest | None, dict[str, str]]:
    """Return the manifest and its name for each of _COLUMNS, unless it is only a dataset's."""
    if path is None:
        return None, {}
    manifest = read_manifest(path)
    others = [column for column in manifest.columns if column not in OWN_COLUMNS]
    found = match_columns(others, _COLUMNS)
    if not (is_named or "asset" in found or "date" in others):
        return None, {}
    unused = [column for column in others if column not in found.values()]
    refuse_misspellings(path, unused, _COLUMNS.keys() - found.keys())
    manifest.require_files()
    for row in manifest.rows:
        row.path()
    report_unused(path, unused)
    weathers = {row.cells[found["weather"]].lower() for row in manifest.rows if "weather" in found}
    # Archives have their own words for it, and are not refused for that.
    if unknown := sorted(weathers - {"", *WEATHERS}):
        complain(
            f"{path}: the weather {', '.join(map(repr, unknown))} is kept as written, but a "
            f"probe's levels are compared only with those of {', '.join(WEATHERS)}."
        )
    return manifest, found


def _row_of(listed: ListedRecording, manifest: Manifest) -> ManifestRow:
    """Return the row that names the recording's asset, or raise UserError."""
    rows = manifest.rows_by_file.get(listed.path.resolve(), [])
    if not rows:
        raise UserError(f"{manifest.path} has no row for {listed.path}. Add one, or move the file.")
    # The row that said how to read it, if that is in this manifest.
    rows = [row for row in rows if listed.row and row.cells == listed.row.cells] or rows
    # Another channel's row would file the result under the wrong asset.
    if not rows[0].is_for(listed.options.channel):
        raise UserError(
            f"{manifest.path} has no row for channel {listed.options.channel!r} of {listed.path}. "
            "Add one, or give --channel as the manifest spells it."
        )
    return rows[0]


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
        options,
        parse_asset(cells, where),
        time,
        is_time_trusted,
        parse_distance_m(cells["distance"], f"{where}, distance"),
        cells["weather"].lower() or None,
        cells["device"],
        inferred,
    )
