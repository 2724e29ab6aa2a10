"""Checks and reads the labels that say what insulators turned out to be."""

from collections.abc import Mapping
from pathlib import Path

from insulscope._util.spelling import did_you_mean
from insulscope.errors import UserError
from insulscope.recordings.manifests import KNOWN_TARGETS, OWN_COLUMNS
from insulscope.store.archive import Archive
from insulscope.store.dates import parse_date
from insulscope.store.history import Visit
from insulscope.store.records import asset_name
from insulscope.store.text import time_text
from insulscope.tables import read_table

# The columns that an exported manifest has for other purposes.
CIRCUMSTANCES = ("material", "units", "kv", "distance_m", "weather", "date", "simulated")
_RESERVED = (*OWN_COLUMNS, *CIRCUMSTANCES)
_NOT_TARGETS = ("asset", "visit", "date", "notes")

# A visit, and the label for each target.
VisitLabels = tuple[Visit, dict[str, str]]


def visits_of(archive: Archive, typed: str, where: str = "") -> list[Visit]:
    """Return an asset's real visits or, if it has none, its simulated ones."""
    name = asset_name(typed)
    if found := archive.histories.get((name, False)) or archive.histories.get((name, True)):
        return found
    hint = did_you_mean(name, (known for known, _ in archive.histories), "Check its name.")
    raise UserError(f"{where}{name!r} has no saved inspection. {hint}")


def check_labels(
    archive: Archive, asset: str, visit: str, labels: Mapping[str, str], where: str = ""
) -> VisitLabels:
    """Check labels for one visit, named by its date or number, or by "" if it is the only one."""
    plain = {_plain(target): _plain(label) for target, label in labels.items()}
    for target in plain:
        if not target or target in _RESERVED:
            raise UserError(f"{where}{target!r} cannot name a target. Try perforated=yes.")
    visits = chosen = visits_of(archive, asset, where)
    if visit.isdecimal() and len(visit) < len("YYYYMMDD"):
        chosen = [each for number, each in enumerate(visits, 1) if number == int(visit)]
    elif visit:
        day = parse_date(visit, f"{where}visit").date()
        chosen = [each for each in visits if day in (one.time.date() for one in each.inspections)]
    if len(chosen) != 1:
        # After a wash or a swap the label no longer holds, so the latest visit is not assumed.
        listed = ", ".join(f"{n} on {time_text(x.inspections[0])}" for n, x in enumerate(visits, 1))
        raise UserError(
            f"{where}Say which visit to {asset!r} this describes, by its number or date, with "
            f"{'a column `visit`' if where else '--visit'}. It has: {listed}."
        )
    return chosen[0], plain


def read_label_table(archive: Archive, path: Path) -> list[VisitLabels]:
    """Read a table of `asset`, perhaps `visit` or `date`, and a column for each target."""
    table = read_table(path, (*_NOT_TARGETS, *KNOWN_TARGETS))
    targets = [column for column in table.columns if column not in _NOT_TARGETS]
    if "asset" not in table.columns or not targets or not table.rows:
        raise UserError(f"{path} needs a column 'asset', one for each target, and a row or more.")
    return [
        check_labels(
            archive,
            row.cells["asset"],
            row.cells.get("visit") or row.cells.get("date", ""),
            {target: row.cells[target] for target in targets if row.cells[target]},
            f"{path}, row {row.line}: ",
        )
        for row in table.rows
    ]


def label_text(labels: Mapping[str, str]) -> str:
    """Return labels as text, such as `perforated=yes, contaminated=no`."""
    return ", ".join(f"{target}={label}" for target, label in labels.items())


def visit_line(archive: Archive, visit: Visit) -> str:
    """Return the asset, date, result and labels of a visit."""
    first, labels = visit.inspections[0], label_text(archive.labels_of(visit)) or "no labels"
    mark = " [SIMULATED]" if first.simulated else ""
    return f"{first.asset.name}  {time_text(first)}  {visit.result()}{mark}  {labels}"


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
