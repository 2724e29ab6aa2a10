"""Works out from the top of a text file where its samples are and what they are called."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from insulscope.errors import UserError
from insulscope.recordings.headings import Heading, Rows, headings
from insulscope.recordings.pitfalls import (
    refuse_misleading_columns,
    refuse_rows_in_one_cell,
    refuse_units_in_cells,
    splits_decimals,
)
from insulscope.recordings.traces import check_channel_count
from insulscope.tables.numbers import decimal_mark_of, to_number
from insulscope.tables.text import SEPARATORS, encoding_of, split

MAX_LINE_CHARACTERS = 1 << 16
MAX_HEAD_LINES = 2000
_SAMPLE_ROWS = 40
_ENCODING_BYTES = 1 << 14

CLOCK = re.compile(
    r"^(?:.*[ T_,\[])??(?:(\d{1,2}):)?(\d{1,2}):(\d\d?)(?:[.,:](\d+))? ?([AaPp])?\.?[Mm]?\.?"
    r" ?(?:Z|UTC|[A-Z]{2,3}T|[-+]\d\d:?\d\d)?\]?$"
)
NO_VALUE = re.compile(
    r"|-+|\?+|\*+|[-+]?(nan|inf(inity)?)|n/?a|null|none|#[\w/]+[!?]?", re.IGNORECASE
)


class Kind(Enum):
    """What a cell holds."""

    EMPTY = auto()
    NUMBER = auto()
    CLOCK = auto()
    TEXT = auto()


_VALUES = (Kind.NUMBER, Kind.CLOCK)


@dataclass(frozen=True)
class TextLayout:
    """How to read the rows of samples."""

    separator: str
    decimal_mark: str
    # The lines above the first sample.
    skipped_lines: int
    width: int
    # By position. An EMPTY column has a name, and may get numbers further down.
    kinds: dict[int, Kind]
    headings: dict[int, Heading]
    # Nameless, empty columns next to the others, where a number means that cells have slipped.
    unused: list[int]
    # The column that holds text in any row that is not samples.
    lead: int
    # What the rows above the samples start with, and what each holds above the first of them.
    labels: dict[str, str]
    is_single_spaced: bool


def encoding_of_file(path: Path) -> str:
    """Return a text file's encoding, judged from its top."""
    with path.open("rb") as file:
        sample = file.read(_ENCODING_BYTES)
        # End between characters, in UTF-8, UTF-16 and UTF-32 alike.
        if file.read(1):
            sample = sample[
                : max(i for i in range(0, len(sample), 4) if not i or sample[i - 1] < 128)
            ]
    return encoding_of(sample)


def head_of(path: Path, encoding: str) -> list[str]:
    """Return the file's first lines."""
    lines: list[str] = []
    with path.open(encoding=encoding, errors="replace") as file:
        while len(lines) < MAX_HEAD_LINES and (line := file.readline(MAX_LINE_CHARACTERS + 1)):
            if len(line) > MAX_LINE_CHARACTERS:
                raise too_long()
            lines.append(line.rstrip("\n\0\x1a"))
    if any("\0" in line for line in lines):
        raise UserError("this is not text. Export it from its instrument as CSV.")
    return lines


def too_long() -> UserError:
    """Return the error for an overlong line."""
    return UserError(
        f"it has a line of over {MAX_LINE_CHARACTERS:,} characters. Save it with one sample a row."
    )


def is_mostly_numbers(path: Path) -> bool:
    """Tell a text file of samples from one of notes."""
    lines = _sample([line for line in head_of(path, encoding_of_file(path)) if line.strip()])
    kinds = [[_kind(cell) for cell in row] for row in _rows(lines, _separator(lines))]
    numeric = sum(row.count(Kind.NUMBER) > row.count(Kind.TEXT) / 2 for row in kinds)
    return numeric >= max(len(lines) / 2, 5)


def find_layout(lines: list[str], separator: str | None = None) -> TextLayout | None:
    """Return the layout, or None if the lines hold no column of numbers."""
    late_lines = _sample([line for line in lines if line.strip(' \t,;|"')])
    separator = separator or _separator(late_lines)
    late = _rows(late_lines, separator)
    check_channel_count(max(map(len, late), default=0))
    body = _column_kinds(late)
    values = [column for column, kind in body.items() if kind in _VALUES]
    refuse_units_in_cells(late)
    rows = _rows(lines, separator)
    start = _first_sample_row(rows, body, values) if values else None
    if start is None:
        refuse_rows_in_one_cell(late)
        return None
    if separator == "," and splits_decimals(rows[:start], rows[start:], late):
        return find_layout(lines, ";")
    refuse_misleading_columns(rows[start:], values)
    mark = decimal_mark_of([cell for row in late + rows[start : start + 9] for cell in row])
    mark = mark or ("," if separator == ";" else ".")
    # Some oscilloscopes put their settings beside the first samples.
    side = [row[: values[0]] for row in rows[start:] if values[0] > 1 and row and row[0]]
    above = [_respace(row, len(body)) if separator == " " else row for row in rows[:start]]
    named = headings([row for row in above if any(row)], side, values, mark)
    spare = {c: Kind.EMPTY for c in named if c > values[0] and body.get(c) in (None, Kind.EMPTY)}
    width = max(map(len, rows))
    check_channel_count(width)
    return TextLayout(
        separator,
        mark,
        start,
        width,
        dict(sorted((spare | {column: body[column] for column in values}).items())),
        named,
        unused=[
            c + 1
            for c in named
            if values[-1] < c + 1 < width
            and c + 1 not in named
            and body.get(c + 1) is not Kind.TEXT
        ],
        lead=0 if values[0] == 1 and body[0] is Kind.EMPTY else values[0],
        labels={row[0]: "".join(row[values[0] :][:1]) for row in rows[:start] if row and row[0]},
        is_single_spaced=any(any(row) and any(below) for row, below in pairwise(rows[start:])),
    )


def _sample(lines: list[str]) -> list[str]:
    """Return lines that are surely samples, if any are: the last that start as numbers do."""
    likely = [line for line in lines if re.match(r"[\s,;|\"']*[-+\u2212]?[.,]?\d", line)]
    likely = likely if len(likely) > min(len(lines) / 20, 1) else lines
    late = likely[len(likely) // 2 :]
    return late[:: len(late) // _SAMPLE_ROWS + 1] + late[-1:]


@lru_cache(maxsize=1024)
def _kind(cell: str) -> Kind:
    if len(cell) > 60:
        return Kind.TEXT
    if to_number(cell, ".,") is not None:
        return Kind.NUMBER
    if NO_VALUE.fullmatch(cell):
        return Kind.EMPTY
    return Kind.CLOCK if CLOCK.match(cell) else Kind.TEXT


def _rows(lines: list[str], separator: str) -> Rows:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # Line by line, so that a stray quotation mark in a title swallows nothing.
    return [next(split([line], separator), (0, []))[1] for line in lines]


def _separator(lines: list[str]) -> str:
    def share_of_values(separator: str) -> float:
        kinds = [_kind(cell) for row in _rows(lines, separator) for cell in row if cell]
        return sum(kind in _VALUES for kind in kinds) / max(len(kinds), 1)

    present = [s for s in SEPARATORS if 2 * sum(s in line for line in lines) > len(lines)]
    shares = {separator: share for separator in present if (share := share_of_values(separator))}
    # Commas also split decimals and spaces split comments, so the others are preferred.
    return max(shares, key=lambda s: shares[s] + 0.45 * (s not in ", "), default=",")


def _column_kinds(rows: Rows) -> dict[int, Kind]:
    """Return what each column mostly holds."""
    kinds = {}
    for column in range(max(map(len, rows), default=0)):
        counts = Counter(_kind(row[column]) for row in rows if column < len(row))
        is_rare = counts.total() <= len(rows) // 10
        del counts[Kind.EMPTY]
        kinds[column] = counts.most_common(1)[0][0] if counts and not is_rare else Kind.EMPTY
    return kinds


def _first_sample_row(rows: Rows, body: dict[int, Kind], values: list[int]) -> int | None:
    def is_samples(row: list[str]) -> bool:
        kinds = {column: _kind(cell) for column, cell in enumerate(row) if cell}
        left = values[0] - 1
        # An oscilloscope's `key,value,unit` may stand beside the first samples.
        has_side = left > 1 and 0 in kinds and all(column in kinds for column in values)
        if kinds.get(left) is Kind.TEXT and body[left] is not Kind.TEXT and not has_side:
            return False
        if kinds.get(values[0], Kind.EMPTY) not in (body[values[0]], Kind.EMPTY):
            # A typing error in the first row must not make a header of it.
            others = "".join(row[values[0] + 1 :])
            return bool(
                re.search(r"\d[.,]\d", row[values[0]]) and re.fullmatch(r"[-+\d.,eE]+", others)
            )
        found = [kinds[column] for column in values if column in kinds]
        if not found or (len(row) == 1 and len(values) > 1):
            return False
        return Kind.TEXT not in found or kinds.get(values[0]) in _VALUES

    filled = [index for index, row in enumerate(rows) if any(row)]
    for index, following in zip(filled, [*filled[1:], *filled[-1:]], strict=True):
        if is_samples(rows[index]) and is_samples(rows[following]):
            return following if _numbers_the_columns(rows[index], rows[following]) else index
    return None


def _numbers_the_columns(row: list[str], below: list[str]) -> bool:
    """Tell the heading `0,1` that pandas gives nameless columns from a first sample."""
    cells = row[not row[0] :]
    is_count = len(row) > 1 and cells == [str(number) for number in range(len(cells))]
    return is_count and to_number(below[0], ".,") == 0 and "." in "".join(below)


def _respace(row: list[str], width: int) -> list[str]:
    """Undo what splitting at spaces does to `# time (s) current (mA)`, or to a line of prose."""
    text = " ".join(row).lstrip("#% ")[:4000]
    readings = (
        re.findall(r"[^\s(\[]+(?: ?[(\[][^)\]]*[)\]])?", text),
        re.findall(r"\S[^)\]]*[)\]]", text),
        row[not row[0].strip("#%") :] if row else row,
    )
    fitting = [cells for cells in readings if len(cells) == width and not re.search("[:=]", text)]
    return fitting[0] if fitting else [text]
