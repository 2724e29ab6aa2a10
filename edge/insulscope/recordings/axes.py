"""Tells the columns that hold time, or number the rows, from those that hold a signal."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from insulscope.arrays import Doubles
from insulscope.recordings.names import SECONDS, is_counter, is_time, words
from insulscope.recordings.traces import Chunks, Trace


def channels_among(columns: list[Trace]) -> list[Trace]:
    """Return the signals, each with the nearest time column of its length, leftwards first."""
    signals: list[tuple[int, Trace]] = []
    clocks: list[tuple[int, Trace]] = []
    for position, column in enumerate(columns):
        may_lead = not signals and position < len(columns) - 1
        role = _role(column, may_lead=may_lead, has_clock=bool(clocks))
        if role == "time":
            clocks.append((position, column))
        elif role == "signal":
            signals.append((position, column))
    in_seconds = {position: partial(_seconds, clock) for position, clock in clocks}
    channels = []
    for position, signal in signals:
        fitting = [at for at, clock in clocks if clock.samples == signal.samples]
        nearest = [at for at in reversed(fitting) if at < position] + fitting
        times: Chunks | None = in_seconds[nearest[0]] if nearest else None
        channels.append(replace(signal, times=times, unit=_unit_beside(signal, columns)))
    return channels


def _unit_beside(signal: Trace, columns: list[Trace]) -> str | None:
    """Beside `current_B`, the A of `current_A` is a phase."""
    has_sibling = any(words(other.name or "") == words(f"{signal.name} b") for other in columns)
    return None if signal.unit == "A" and has_sibling else signal.unit


def _role(column: Trace, *, may_lead: bool, has_clock: bool) -> str:
    if column.unit in SECONDS and (may_lead or is_time(column.name) or not has_clock):
        return "time"
    if not is_time(column.name) and not is_counter(column.name) and (column.unit or not may_lead):
        return "signal"
    head = _head(column)
    steps = np.diff(head)
    rises = len(steps) > 0 and np.mean(steps >= 0) > 0.9 and head[-1] > head[0]
    # Times in whole seconds are too slow for us, and those since 1970 are not this small.
    if rises and np.median(steps) == 1 and head[0] < 1e9 and (head == head.round()).all():
        return "counter" if may_lead or column.name else "signal"
    if is_time(column.name):
        # MATLAB's x is as often the signal as the axis.
        is_vague = re.fullmatch(r"[xt] ?\d*", words(column.name or ""))
        return "time" if rises or not is_vague else "signal"
    is_clock = rises and may_lead and not has_clock and not column.name and _is_steady(head)
    return "time" if is_clock else "signal"


def _is_steady(values: Doubles) -> bool:
    """Tell a clock, which may stall or now and then restart, from a signal's staircase."""
    steps = np.diff(values)
    return bool(np.count_nonzero(steps < 0) <= np.count_nonzero(steps > 0) // 100)


def _head(column: Trace) -> Doubles:
    head = next(column.chunks(), np.empty(0)).astype(np.float64)
    return head[np.abs(head) < 1e30]


def _seconds(clock: Trace) -> Iterator[Doubles]:
    origin = unit_s = None
    for chunk in clock.chunks():
        if origin is None and np.isfinite(chunk).any():
            origin = chunk[np.isfinite(chunk)][0].item()
            unit_s = SECONDS.get(clock.unit or "") or _unnamed_unit_s(origin)
        yield (chunk.astype(np.float64) - (origin or 0)) * (unit_s or 1)


def _unnamed_unit_s(first: float) -> float:
    """Times are in seconds, unless they are so large that they must count less since 1970."""
    return next((unit_s for unit_s in (1e-9, 1e-6, 1e-3) if first * unit_s > 1e9), 1.0)
