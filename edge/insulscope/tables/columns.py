"""Matches the column names that people type to our own."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from insulscope._util.spelling import misspelling_of
from insulscope.errors import UserError, complain
from insulscope.tables.table import Row, read_table

# Each of our columns, with its other spellings, best first. Those joined by | are equally good,
# and the leftmost in the table is taken. Spaces and punctuation do not matter.
Spellings = Mapping[str, tuple[str, ...]]


def read_rows(path: Path, spellings: Spellings, required: Iterable[str]) -> list[Row]:
    """Return a table's rows under our own column names, and say which columns are left out."""
    table = read_table(path, every_spelling(spellings))
    found = match_columns(table.columns, spellings)
    unused = [column for column in table.columns if column not in found.values()]
    refuse_misspellings(path, unused, spellings.keys() - found.keys())
    require_content(path, table.columns, [own for own in required if own not in found], table.rows)
    report_unused(path, unused)
    blank = dict.fromkeys(spellings, "")
    return [
        Row(row.line, blank | {own: row.cells[column] for own, column in found.items()})
        for row in table.rows
    ]


def every_spelling(spellings: Spellings) -> list[str]:
    """Return the names by which `read_table` can tell the header from a title."""
    names = [
        each for own, others in spellings.items() for each in "|".join((own, *others)).split("|")
    ]
    return [name.replace(" ", space) for name in names for space in (" ", "_", "")]


def match_columns(columns: Sequence[str], spellings: Spellings) -> dict[str, str]:
    """Return the table's name for each of our columns that it has."""
    found = {own: own for own in spellings if own in columns}
    for own, others in spellings.items():
        for spelling in (own, *others):
            for column in columns:
                if _letters(column) in map(_letters, spelling.split("|")):
                    found.setdefault(own, column)
    return found


def refuse_misspellings(path: Path, unmatched: Iterable[str], absent: Collection[str]) -> None:
    """Raise UserError if a column that matched none of ours looks like one that is absent."""
    for column in unmatched:
        if own := misspelling_of(column, sorted(absent)):
            raise UserError(
                f"{path}: is the column {column!r} meant to be {own!r}? "
                "Correct it, or give it a name less like that one."
            )


def require_content(
    path: Path, columns: Sequence[str], lacking: Sequence[str], rows: Sequence[object]
) -> None:
    """Raise UserError if the table lacks a required column, or has no rows."""
    if lacking:
        raise UserError(
            f"{path} has no column {lacking[0]!r}, only {', '.join(map(repr, columns[:9]))}. "
            "Name it in the header row."
        )
    if not rows:
        raise UserError(f"{path} has a header and no rows. Fill it in.")


def report_unused(path: Path, unused: Sequence[str]) -> None:
    """Name the columns that are ignored, in case the user expects them to count."""
    if unused:
        complain(f"{path}: columns not used: {', '.join(map(repr, unused))}.")


def _letters(name: str) -> str:
    # `rate (%)` is no sample rate.
    return re.sub(r"[^\w%]|_", "", name)
