"""Reads names, units and the rate from the rows above a text file's samples."""

import re
from dataclasses import dataclass
from itertools import pairwise

from insulscope.recordings.facts import is_unit_key, stated_rate_hz, stated_time_unit, stated_unit
from insulscope.recordings.names import SECONDS, is_time, known_unit, name_and_unit, unit_of
from insulscope.tables.numbers import to_number

_MAX_FACT_ROWS = 100

Rows = list[list[str]]


@dataclass(frozen=True)
class Heading:
    """What the preamble says of one column."""

    name: str | None
    unit: str | None
    rate_hz: float | None


def headings(above: Rows, side: Rows, values: list[int], decimal_mark: str) -> dict[int, Heading]:
    """Return the heading of each column in `values`, and of any other that has a name."""
    above = [[row[0].lstrip("#% "), *row[1:]] for row in above]
    names, units = _name_and_unit_rows(above, values)
    facts = _facts(above + side)
    # Rigol puts `Increment` among the names, and its value among the units.
    facts += list(zip(names, units, strict=False))
    shared_rate_hz, shared_unit = stated_rate_hz(facts, decimal_mark), stated_unit(facts)
    time_unit = stated_time_unit(facts)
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
            unit or unit_of(_cell(units, column)) or stated,
            stated_rate_hz(own, decimal_mark) or shared_rate_hz,
        )
    return found


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _name_and_unit_rows(above: Rows, values: list[int]) -> tuple[list[str], list[str]]:
    def is_wide(row: list[str]) -> bool:
        is_fact = re.search(r"[:=](?![^(]*\))", row[0]) or is_unit_key(row[0])
        if is_fact or stated_rate_hz(_facts([row[:2]])) or len(row) <= values[-1]:
            return False
        return any(_cell(row, column) for column in values[len(values) > 1 :])

    wide = [row for row in above[-4:] if is_wide(row)]
    if not wide:
        return [], []
    cells = [cell for column in values if (cell := _cell(wide[-1], column))]
    is_units = any(map(known_unit, cells)) and not any(
        " " in cell or is_time(cell) for cell in cells
    )
    if len(wide) > 1 and is_units and cells[-2:] != ["A", "B"]:
        return wide[-2], wide[-1]
    if is_units and all(known_unit(cell) for cell in cells) and known_unit(cells[0]) in SECONDS:
        return [], wide[-1]
    return wide[-1], []


def _facts(rows: Rows) -> list[tuple[str, str]]:
    """Return the pairs in `key,value`, `key,value,unit`, `key: value` and `key=value`."""
    facts = []
    for row in rows:
        cells = [cell for cell in row if cell]
        if len(cells) > 2 and to_number(cells[2], ".,") is None:
            facts += [(cells[0], f"{cells[1]} {cells[2]}")] * (not is_unit_key(cells[0]))
        else:
            facts += pairwise(cells[:2])
        for cell in cells:
            if pair := re.fullmatch(r"([^:=]+)[:=](.+)", cell):
                facts.append((pair[1], pair[2].strip()))
    return facts
