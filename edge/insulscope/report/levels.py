"""Compares levels over time and within a structure, for readings taken in equal conditions."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from insulscope.store.archive import Archive
from insulscope.store.history import Visit
from insulscope.store.records import Inspection, Reading


def level_db(reading: Reading) -> float | None:
    """Return the sound's level in dBFS, or the RMS current in dB over 1 mA."""
    if reading.status != "ok":
        return None
    if reading.is_sound:
        return reading.measurements.get("level_dbfs")
    rms_ma = reading.measurements.get("rms_ma")
    return 20 * math.log10(rms_ma) if rms_ma else None


def conditions(record: Inspection, reading: Reading) -> Hashable:
    """Return what two readings must share to be compared, or None if this one never can be."""
    is_unknown = record.weather is None or (reading.is_sound and record.distance_m is None)
    if is_unknown or level_db(reading) is None or record.other_source_of(reading):
        return None
    # Microphones are not calibrated, so one's decibels are not another's.
    stream = reading.stream
    device = reading.device, stream.sensor, round(stream.rate_hz), stream.simulated
    return record.distance_m, record.weather, device


def rise(
    record: Inspection, reading: Reading, earlier: list[Visit]
) -> tuple[float, Inspection] | None:
    """Return the rise in dB since the latest comparable visit, and that visit's record."""
    wanted, now_db = conditions(record, reading), level_db(reading)
    if wanted is None or now_db is None:
        return None
    for visit in reversed(earlier):
        alike = [
            (then_db, old)
            for old, each in visit.readings()
            if conditions(old, each) == wanted and (then_db := level_db(each)) is not None
        ]
        if alike:
            then_db, old = max(alike, key=lambda pair: pair[0])
            return now_db - then_db, old
    return None


@dataclass(frozen=True)
class StructureComparison:
    """A reading against the other insulators of its structure."""

    above_median_db: float
    others: int
    # The level and name of each, quietest first, with its own among them.
    levels: list[tuple[float, str]]


class Structures:
    """The levels of each structure's insulators, for each day and set of conditions."""

    def __init__(self, archive: Archive) -> None:
        self._assets = archive.assets
        self._loudest: dict[Hashable, dict[str, float]] = defaultdict(dict)
        for (name, _), history in archive.histories.items():
            for record, reading in (pair for visit in history for pair in visit.readings()):
                level = level_db(reading)
                if level is not None and (group := self._group(record, reading)):
                    self._loudest[group][name] = max(level, self._loudest[group].get(name, level))
        self._sorted = {
            group: sorted((level, name) for name, level in levels.items())
            for group, levels in self._loudest.items()
        }

    def compare(self, record: Inspection, reading: Reading) -> StructureComparison | None:
        """Compare a reading with its structure's other insulators. None if none is comparable."""
        group, name, level = self._group(record, reading), record.asset.name, level_db(reading)
        levels = self._sorted.get(group, [])
        if len(levels) < 2 or level is None or name not in self._loudest[group]:
            return None
        own, others = bisect_left(levels, (self._loudest[group][name], name)), len(levels) - 1
        middle = [levels[at + (at >= own)][0] for at in ((others - 1) // 2, others // 2)]
        return StructureComparison(level - sum(middle) / 2, others, levels)

    def _group(self, record: Inspection, reading: Reading) -> Hashable:
        structure, taken = self._assets[record.asset.name].structure, conditions(record, reading)
        day = record.time.date(), record.clock_trusted or record.route
        return (structure, taken, day) if structure and taken else None
