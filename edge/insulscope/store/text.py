"""Formats stored records as text for terminals and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import time

from insulscope.store.records import Asset, Inspection
from insulscope.store.store import Store

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def one_line(text: str) -> str:
    """Return users' text with its newlines and control codes spelt out."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def as_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """Return a table in which a spreadsheet runs no text as a formula."""

    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "yes" if value else "no"
        is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value

    # Without the byte-order mark, Excel misreads accents.
    text = io.StringIO()
    text.write("\ufeff")
    writer = csv.writer(text)
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def time_text(inspection: Inspection) -> str:
    """Return the inspection's local time, with a question mark if that is in doubt."""
    is_day = inspection.time.time() == time()
    text = inspection.time.strftime("%Y-%m-%d" if is_day else "%Y-%m-%d %H:%M")
    return text if inspection.clock_trusted else f"{text}?"


def construction_text(asset: Asset) -> str:
    """Return the asset's construction, such as `porcelain, 2 units, 22 kV`."""
    units = f"{asset.units} unit{'s' * (asset.units > 1)}" if asset.units else ""
    return ", ".join(filter(None, (asset.material, units, f"{asset.kv:g} kV" if asset.kv else "")))


def route_text(store: Store) -> str:
    """Return the loaded route, one asset a line, with how far the crew has come."""
    route = store.patrol.route()
    if not route:
        return f"{store.folder} has no route. Load one with: insulscope route FILE"
    states = dict.fromkeys(route.skipped, "skipped")
    # Real inspections come last, so that they overrule simulated ones.
    for each in sorted(store.inspections(), key=lambda each: not each.simulated):
        if each.route == route.id:
            states[each.asset.name] = "SIMULATED" if each.simulated else "inspected"
    lines = [f"{route.name}: at {route.position} of {len(route.assets)}"]
    for position, asset in enumerate(route.assets, 1):
        place = "" if asset.latitude is None else f"{asset.latitude:.6f} {asset.longitude:.6f}"
        built = construction_text(asset)
        facts = asset.name, asset.structure, asset.phase, built, place, asset.notes
        mark = ">" if position == route.position else " "
        state = states.get(asset.name, "to do")
        lines.append(f"{mark}{position:4}  {state:9}  {' | '.join(filter(None, facts))}")
    return "\n".join(map(one_line, lines))
