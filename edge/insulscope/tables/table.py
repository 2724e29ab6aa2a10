"""Finds a table's header and checks its rows."""

import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from insulscope.errors import UserError
from insulscope.tables.text import SEPARATORS, encoding_of, split
from insulscope.tables.workbook import WORKBOOK_SUFFIXES, sheets

MAX_TABLE_BYTES = 64 << 20
_MAX_TITLE_ROWS = 100
_TOTAL = re.compile(r"(grand )?total:?|sum:?", re.IGNORECASE)

_Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    """One row: its line in the file, and stripped text under every column's name."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    """Column names, stripped and case-folded, and the rows that are not empty."""

    columns: list[str]
    rows: list[Row]


def read_table(path: Path, known_columns: Collection[str]) -> Table:
    """Read CSV, TSV or xlsx. The header is the row with the most of `known_columns`."""
    known = {_column_name(name) for name in known_columns}
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"a table may hold {MAX_TABLE_BYTES >> 20} MB at most. Split it.")
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _table(_workbook_lines(path, known), may_be_ragged=False)
        return _table(_text_lines(path, known), may_be_ragged=True)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _column_name(cell: str) -> str:
    return " ".join(cell.split()).casefold()


def _header(lines: _Lines, known: set[str]) -> tuple[tuple[int, int], int]:
    """Return how well the likeliest header fits, and its line number."""
    best, best_line = (0, 0), 1
    for line, cells in lines[:_MAX_TITLE_ROWS]:
        names = {_column_name(cell) for cell in cells if cell}
        fit = (len(names & known), len(names))
        if fit > best:
            best, best_line = fit, line
    return best, best_line


def _workbook_lines(path: Path, known: set[str]) -> _Lines:
    found = []
    for title, rows in sheets(path, 4 * MAX_TABLE_BYTES):
        lines = [(line, cells) for line, cells in enumerate(rows, 1) if cells]
        (matches, _), start = _header(lines, known)
        if lines:
            found.append((matches, title, [row for row in lines if row[0] >= start]))
    most = max((matches for matches, _, _ in found), default=0)
    best = [(title, lines) for matches, title, lines in found if matches == most]
    if len(best) > 1 and most:
        raise UserError(f"sheets {best[0][0]!r} and {best[1][0]!r} both fit. Keep or show one.")
    return best[0][1] if best else []


def _text_lines(path: Path, known: set[str]) -> _Lines:
    data = path.read_bytes()
    text = data.decode(encoding_of(data)).rstrip("\0\x1a")
    if "\0" in text:
        raise UserError("this is not a text table. Save it as CSV or .xlsx.")
    lines = io.StringIO(text, newline=None).readlines()
    headers = {}
    for separator in SEPARATORS:
        # Line by line, so that a title's stray quotation mark cannot swallow the header.
        rows = [row for n, line in _filled(lines) for row in split([line], separator, first_line=n)]
        (matches, width), start = _header(rows, known)
        # Spaces separate columns only where nothing else finds a known one.
        headers[separator] = (matches > 0, separator != " ", matches, width), start
    separator = max(headers, key=lambda separator: headers[separator][0])
    start = headers[separator][1]
    padding = re.compile(f'(?<=") +(?={re.escape(separator)}|$)')
    body = (padding.sub("", line) for line in lines[start - 1 :])
    return [row for row in split(body, separator, strict=True, first_line=start) if any(row[1])]


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return islice((pair for pair in enumerate(lines, 1) if pair[1].strip()), _MAX_TITLE_ROWS)


def _table(lines: _Lines, *, may_be_ragged: bool) -> Table:
    if not lines:
        raise UserError("the table is empty. It needs a row of column names, then the rows.")
    (header_line, header), *body = lines
    names = [_column_name(cell) for cell in header]
    columns = [name for name in names if name]
    if len(set(columns)) < len(columns):
        ordered = sorted(columns)
        twice = next(a for a, b in pairwise(ordered) if a == b)
        raise UserError(f"line {header_line} has two columns named {twice!r}. Rename one.")
    body = [
        (line, [cell.replace("\N{NO-BREAK SPACE}", " ") for cell in cells])
        for line, cells in body
        if cells != header and not _is_comment(cells)
    ]
    if body and _TOTAL.fullmatch(body[-1][1][0]):
        body.pop()
    if may_be_ragged:
        _check_widths(body, max(index for index, name in enumerate(names, 1) if name))
    blank = dict.fromkeys(columns, "")
    rows = [
        Row(line, blank | {name: cell for name, cell in zip(names, cells, strict=False) if name})
        for line, cells in body
    ]
    return Table(columns, [row for row in rows if any(row.cells.values())])


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ") and not any(cells[1:])


def _check_widths(body: _Lines, width: int) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    # People and spreadsheets leave off the separators of empty cells at a row's end.
    last_cells = [cells[width - 1] for _, cells in body if len(cells) >= width]
    last_is_optional = not all(last_cells) or 2 * len(last_cells) <= len(body)
    for line, cells in body:
        if any(cells[width:]) or (len(cells) < width and not last_is_optional):
            raise UserError(
                f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, "
                f"but the header has {width}. "
                "Give every column a cell, and put quotes round text that holds the separator."
            )
