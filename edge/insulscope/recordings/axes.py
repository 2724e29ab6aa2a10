"""Tells the columns that hold time, or number the rows, from those that hold a signal."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from insulscope._util.arrays import Doubles
from insulscope.recordings.names import SECONDS, is_counter, is_current, is_time, words
from insulscope.recordings.traces import Chunks, Trace


def channels_among(columns: list[Trace]) -> list[Trace]:
    """Return the signals, each with the nearest time column of its length, leftwards first."""
    signals: dict[int, Trace] = {}
    clocks: dict[int, Chunks] = {}
    counters: dict[int, Chunks] = {}
    for position, column in enumerate(columns):
        may_lead = not signals and position < len(columns) - 1
        role = _role(column, may_lead=may_lead, has_clock=bool(clocks))
        if role == "time":
            clocks[position] = partial(_seconds, column)
        elif role == "counter":
            counters[position] = partial(_seconds, column)
        else:
            signals[position] = column
    # A date, or the hours of exposure, is a last resort.
    standing = {at for at in clocks if not np.diff(_head(columns[at])).any()}

    def nearest(axes: dict[int, Chunks], position: int) -> Chunks | None:
        fitting = [at for at in axes if columns[at].samples == columns[position].samples]
        fitting.sort(key=lambda at: (at in standing, at > position, abs(at - position)))
        return axes[fitting[0]] if fitting else None

    names = {words(column.name or "") for column in columns}
    channels = []
    for at, signal in signals.items():
        # Beside `current_B`, the A of `current_A` is a phase.
        if signal.unit == "A" and words(f"{signal.name} b") in names:
            signal = replace(signal, name=f"{signal.name}_A", unit=None)
        channels.append(replace(signal, times=nearest(clocks, at), numbers=nearest(counters, at)))
    return channels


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
    may_be_clock = may_lead and not has_clock and not is_current(column.name)
    return "time" if may_be_clock and rises and _is_steady(head) else "signal"


def _is_steady(values: Doubles) -> bool:
    """Tell whether the values rise as times do, allowing for stalls and a few restarts."""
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
    """Return the unit of unnamed times: seconds, or a smaller one for large epoch times."""
    return next((unit_s for unit_s in (1e-9, 1e-6, 1e-3) if 1e9 < first * unit_s < 1e10), 1.0)
