"""Chooses a double check's count from votes on held-out recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Ints
from insulscope.sensors import Sensor
from insulscope_handheld.double_check import DoubleCheck

WRONG_RATE = 0.01
# A crew will not hold a probe on one insulator for longer.
_LONGEST_WAIT_S = {Sensor.ULTRASOUND: 2, Sensor.HETERODYNE: 2, Sensor.LEAKAGE: 12}
# A higher count must leave each label this share of the right confirmations at the least count.
_KEPT_SHARE = 0.5


@dataclass(frozen=True)
class Stretch:
    """The votes of consecutive windows, and the true label."""

    votes: list[int]
    truth: int


@dataclass(frozen=True)
class Count:
    """A double-check count, the share of its confirmed windows that were wrong, and its reason."""

    count: int
    confirmed_wrong: float | None
    reason: str


def choose_count(stretches: Sequence[Stretch], labels: int, least: int, sensor: Sensor) -> Count:
    """Return the lowest count that meets WRONG_RATE, among those that the votes can reach."""
    lengths = [len(stretch.votes) for stretch in stretches]
    # A count is tried only where most of the held-out time lies in stretches twice as long.
    typical = int(np.median(np.repeat(lengths, lengths)))
    most = min(typical // 2, round(_LONGEST_WAIT_S[sensor] / sensor.window_s))
    if most < least:
        reason = "the least allowed, as the held-out clips are too short to calibrate on"
        return fixed_count(stretches, labels, least, reason)
    tables = {count: _confirmed(stretches, labels, count) for count in range(least, most + 1)}
    needed = _KEPT_SHARE * tables[least].diagonal()
    rates = {
        count: rate
        for count, table in tables.items()
        if (table.diagonal() >= needed).all() and (rate := _wrong_rate(table)) is not None
    }
    if not rates:
        return Count(least, None, "the least allowed, as nothing held out was confirmed")
    if min(rates.values()) <= WRONG_RATE:
        count = min(count for count, rate in rates.items() if rate <= WRONG_RATE)
        return Count(count, rates[count], f"the lowest that confirms under {WRONG_RATE:.0%} wrong")
    count = min(count for count, rate in rates.items() if rate <= min(rates.values()) + WRONG_RATE)
    reason = f"no reachable count confirms under {WRONG_RATE:.0%} wrong, and a higher gains little"
    return Count(count, rates[count], reason)


def fixed_count(stretches: Sequence[Stretch], labels: int, count: int, reason: str) -> Count:
    """Return a given count with its measured rate of wrong confirmations."""
    return Count(count, _wrong_rate(_confirmed(stretches, labels, count)), reason)


def _confirmed(stretches: Sequence[Stretch], labels: int, count: int) -> Ints:
    """Return how many windows of each true label showed each confirmed label."""
    table = [[0] * labels for _ in range(labels)]
    for stretch in stretches:
        check = DoubleCheck(labels, None, count)
        for vote in stretch.votes:
            check.add(vote)
            if (shown := check.confirmed()) >= 0:
                table[stretch.truth][shown] += 1
    return np.array(table, np.intp)


def _wrong_rate(table: Ints) -> float | None:
    return float(1 - table.trace() / table.sum()) if table.any() else None
