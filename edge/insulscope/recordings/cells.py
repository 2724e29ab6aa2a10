"""Turns the columns that pandas could not read as numbers into numbers, or says why not."""

import re
from typing import Any

import numpy as np
import pandas as pd

from insulscope.arrays import Doubles
from insulscope.errors import UserError
from insulscope.recordings.layout import CLOCK, NO_VALUE
from insulscope.tables.numbers import to_number, why_no_number

_DAY_S = 86_400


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

    def seconds(self, column: Any) -> Doubles:
        """Return the next stamps in seconds, with NaN for every cell that is none."""
        stamps = column.dropna()
        if stamps.empty or column.dtype.kind in "fiu":
            return np.full(len(column), np.nan)
        if self._is_iso is None:
            first = str(stamps.iloc[0]).strip()
            self._is_iso = bool(re.fullmatch(r"\d{4}-\d\d-\d\d[ T][\d:]{8}[\d.:Z+-]*", first))
            self._origin = pd.to_datetime(first, format="ISO8601", utc=True, errors="coerce")
        if self._is_iso and self._origin is not pd.NaT:
            moments = pd.to_datetime(
                column, format="ISO8601", utc=True, errors="coerce", cache=False
            )
            return np.asarray((moments - self._origin).dt.total_seconds(), np.float64)
        seconds = np.array([time_of_day_s(str(cell)) for cell in column.tolist()])
        known = ~np.isnan(seconds)
        steps_s = np.nan_to_num(np.diff(seconds[known], prepend=self._last_s))
        seconds[known] -= _DAY_S * np.cumsum(np.minimum(np.round(steps_s / _DAY_S), 0))
        self._last_s = seconds[known][-1] if known.any() else self._last_s
        return seconds


def time_of_day_s(cell: str) -> float:
    """Return the seconds since midnight, or NaN."""
    if not (clock := CLOCK.match(cell.strip()[:60])):
        return np.nan
    hours, minutes, seconds, fraction, half = clock.groups("")
    hour = int(hours or 0) % 12 + 12 * (half in "Pp") if half else int(hours or 0)
    return 3600 * hour + 60 * int(minutes) + float(f"{seconds}.{fraction}")
