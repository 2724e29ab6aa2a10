"""Reads names, units and the rate from the rows above a text file's samples."""

import re
from dataclasses import dataclass
from itertools import pairwise

from insulscope.recordings.facts import (
    is_time_unit_key,
    is_unit_key,
    stated_factor,
    stated_rate_hz,
    stated_time_unit,
    stated_unit,
)
from insulscope.recordings.names import (
    SECONDS,
    agreed_unit,
    is_time,
    known_unit,
    name_and_unit,
    unit_of,
)
from insulscope.tables.numbers import to_number

_MAX_FACT_ROWS = 100

Rows = list[list[str]]


@dataclass(frozen=True)
class Heading:
    """What the preamble says of one column."""

    name: str | None
    unit: str | None
    rate_hz: float | None
    factor: str | None


def headings(above: Rows, side: Rows, values: list[int], decimal_mark: str) -> dict[int, Heading]:
    """Return the heading of each column in `values`, and of any other that has a name."""
    above = [[row[0].lstrip("#% "), *row[1:]] for row in above]
    names, units = _name_and_unit_rows(above, values)
    facts = _facts(above + side)
    # Rigol puts `Increment` among the names, and its value among the units.
    facts += list(zip(names, units, strict=False))
    shared_rate_hz, shared_unit = stated_rate_hz(facts, decimal_mark), stated_unit(facts)
    time_unit, factor = stated_time_unit(facts), stated_factor(facts)
    # These rows give each column its own value.
    tabulated = [row for row in above[-_MAX_FACT_ROWS:] if sum(map(bool, row)) > 2]
    found = {}
    for column in sorted({*values, *(index for index, name in enumerate(names) if name)}):
        name, unit = name_and_unit(_cell(names, column))
        own = [(row[0], row[column]) for row in tabulated if 0 < column < len(row)]
        if is_time(name):
            stated = time_unit
        else:
            stated = stated_unit(own) if any(is_unit_key(key) for key, _ in own) else shared_unit
        found[column] = Heading(
            name,
            agreed_unit(unit, unit_of(_cell(units, column))) or stated,
            stated_rate_hz(own, decimal_mark) or shared_rate_hz,
            factor,
        )
    return found


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _name_and_unit_rows(above: Rows, values: list[int]) -> tuple[list[str], list[str]]:
    def cells(row: list[str]) -> list[str]:
        return [cell for column in values if (cell := _cell(row, column))]

    def is_units(row: list[str]) -> bool:
        is_names = cells(row)[-2:] == ["A", "B"] or any(" " in c or is_time(c) for c in cells(row))
        return any(map(known_unit, cells(row))) and not is_names

    wide = [row for row in above[-4:] if _may_head(row, values)]
    # Under the units, Origin and data loggers put a row of remarks.
    for names, units in reversed(list(pairwise(wide))):
        if is_units(units) and (units is wide[-1] or is_time(_cell(names, values[0]))):
            return names, units
    if not wide:
        return [], []
    last = cells(wide[-1])
    if is_units(wide[-1]) and all(map(known_unit, last)) and known_unit(last[0]) in SECONDS:
        return [], wide[-1]
    return wide[-1], []


def _may_head(row: list[str], values: list[int]) -> bool:
    """Tell a row that may name the columns, or their units, from a title or a setting."""
    key = row[0]
    is_fact = re.search(r"[:=](?![^(]*\))", key) or is_unit_key(key) or is_time_unit_key(key)
    if is_fact or stated_rate_hz(_facts([row[:2]])) or len(row) <= values[-1]:
        return False
    # Of numbers, only short whole ones name channels.
    cells = [cell for column in values[len(values) > 1 :] if (cell := row[column])]
    return any(len(cell) < 4 or not re.fullmatch(r"[-+]?\d[-+\d.,:/eE]*", cell) for cell in cells)


def _facts(rows: Rows) -> list[tuple[str, str]]:
    """Return the pairs in `key,value`, `key,value,unit`, `key: value` and `key=value`."""
    facts = []
    for row in rows:
        cells = [cell for cell in row if cell]
        if len(cells) > 2 and to_number(cells[2], ".,") is None:
            facts += [(cells[0], f"{cells[1]} {cells[2]}")] * (not is_unit_key(cells[0]))
        else:
            facts += pairwise(cells[:2])
        # In `Rate: 250,000 Hz` the comma separates no cells.
        for cell in re.sub(r"(?<=\d)\n(?=\d)", ",", "\n".join(cells)).split("\n"):
            if pair := re.fullmatch(r"([^:=]+)[:=](.+)", cell):
                facts.append((pair[1], pair[2].strip()))
    return facts
