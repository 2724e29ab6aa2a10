"""Turns the columns that pandas could not read as numbers into numbers, or says why not."""

import re
from typing import Any

import numpy as np
import pandas as pd

from insulscope._util.arrays import Doubles
from insulscope.errors import UserError
from insulscope.recordings.layout import CLOCK, NO_VALUE
from insulscope.tables.numbers import to_number, why_no_number

_DAY_S = 86_400
_STAMP_CHARACTERS = 40


def numbers(column: Any, decimal_mark: str) -> Doubles:
    """Return a column as floats, with NaN for every cell that is no number."""
    if column.dtype.kind in "fiu":
        return np.asarray(column, np.float64)
    codes, cells = pd.factorize(column)
    values = [_number(str(cell), decimal_mark) for cell in cells.tolist()]
    found: Doubles = np.array([*values, None], np.float64)[codes]
    return found


def _number(cell: str, decimal_mark: str) -> float | None:
    return to_number(cell, decimal_mark) if len(cell) < 100 else None


def words_in(column: Any, values: Doubles) -> Any:
    """Return the cells that gave no value, yet are not empty or a mark for a missing one."""
    if column.dtype.kind in "fiu":
        return pd.Series([], dtype=object)
    cells = column[np.isnan(values)].dropna().astype(str).str.strip()
    return cells[np.array([not NO_VALUE.fullmatch(cell) for cell in cells], bool)]


def misread(line: int, cell: str) -> UserError:
    """Return the error for a cell that should hold a number."""
    return UserError(f"line {line:,}: {why_no_number(cell)}. Mend or empty that cell.")


class Clock:
    """Turns date-time stamps into seconds.

    Outside ISO 8601 only the time of day is read, so the order of day and month cannot matter.
    """

    def __init__(self) -> None:
        self._is_iso: bool | None = None
        self._origin: Any = None
        self._last_s = np.nan
        self._period_s = _DAY_S

    def seconds(self, column: Any) -> Doubles:
        """Return the next stamps in seconds, with NaN for every cell that is none."""
        stamps = column.dropna()
        if stamps.empty or column.dtype.kind in "fiu":
            return np.full(len(column), np.nan)
        if self._is_iso is None:
            first = str(stamps.iloc[0]).strip()
            self._is_iso = bool(re.fullmatch(r"\d{4}-\d\d-\d\d[ T][\d:]{8}[\d.:Z+-]*", first))
            self._origin = pd.to_datetime(first, format="ISO8601", utc=True, errors="coerce")
            # Excel saves a stamp that has a fraction as 59:58.5, which starts again each hour.
            self._period_s = 3600 if re.fullmatch(r"\d+:\d\d[.,]\d+", first) else _DAY_S
        if self._is_iso and self._origin is not pd.NaT:
            moments = pd.to_datetime(
                column, format="ISO8601", utc=True, errors="coerce", cache=False
            )
            return np.asarray((moments - self._origin).dt.total_seconds(), np.float64)
        seconds = times_of_day_s(column.tolist())
        known = ~np.isnan(seconds)
        steps_s = np.nan_to_num(np.diff(seconds[known], prepend=self._last_s))
        turns = np.cumsum(np.minimum(np.round(steps_s / self._period_s), 0))
        seconds[known] -= self._period_s * turns
        self._last_s = seconds[known][-1] if known.any() else self._last_s
        return seconds


def times_of_day_s(cells: list[Any]) -> Doubles:
    """Return the seconds since midnight, or NaN. Stamps of one shape are read together."""
    codes = np.array(cells, f"U{_STAMP_CHARACTERS}").view(np.uint32).reshape(len(cells), -1)
    digits = codes - ord("0")
    shapes = codes - digits * (digits < 10)
    # Neighbours mostly share a shape, so only the first of each run is turned into text.
    starts = np.flatnonzero(np.append(True, (shapes[1:] != shapes[:-1]).any(axis=1)))
    run_shapes, texts = pd.factorize(shapes[starts].view(f"U{_STAMP_CHARACTERS}").ravel())
    row_shapes = np.repeat(run_shapes, np.diff(starts, append=len(cells)))
    seconds = np.full(len(cells), np.nan)
    for shape, text in enumerate(texts):
        if clock := CLOCK.match(text.rstrip()):
            rows = np.flatnonzero(row_shapes == shape)
            hours, minutes, whole, fraction = (
                digits[rows, start:end] @ 10.0 ** np.arange(end - start)[::-1]
                for start, end in map(clock.span, range(1, 5))
            )
            # After a date or before PM, 9:59 has no seconds.
            if not clock[1] and not clock[4] and (clock.start(2) or clock[5]):
                hours, minutes, whole = minutes, whole, hours
            if clock[5]:
                hours = hours % 12 + 12 * (clock[5] in "Pp")
            seconds[rows] = (
                3600 * hours + 60 * minutes + whole + fraction / 10 ** len(clock[4] or "")
            )
    return seconds
