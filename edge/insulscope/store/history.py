"""Puts inspections in their true order, whatever the clocks said, and groups them into visits."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from insulscope.store.records import Inspection, Reading
from insulscope_handheld.headlines import KINDS

SHIFT = timedelta(hours=12)

# An inspection with the best guess at when it was made.
TimedInspection = tuple[datetime, Inspection]


@dataclass
class Visit:
    """The inspections that one asset had in one shift, oldest first."""

    start: datetime
    inspections: list[Inspection]

    def readings(self) -> list[tuple[Inspection, Reading]]:
        """Return its readings, latest first, without failed attempts that were then repeated."""
        pairs = [(each, reading) for each in self.inspections[::-1] for reading in each.readings]
        made = {reading.is_sound for _, reading in pairs if not reading.failed}
        return [pair for pair in pairs if not pair[1].failed or pair[1].is_sound not in made]

    def worst(self) -> tuple[Inspection, Reading]:
        """Return its most urgent reading."""
        return min(self.readings(), key=lambda pair: KINDS.index(pair[1].headline.kind))

    def result(self) -> str:
        """Return its most urgent reading in a few words."""
        record, reading = self.worst()
        source = record.other_source_of(reading)
        return reading.headline.title + (f" ({source})" if source else "")


def in_order(inspections: Iterable[Inspection]) -> list[TimedInspection]:
    """Return them oldest first. One probe's own keep their sequence, whatever its clock said."""
    timed: list[TimedInspection] = []
    live: dict[str, list[Inspection]] = defaultdict(list)
    for each in inspections:
        if each.file:
            timed.append((each.time, each))
        else:
            live[each.origin].append(each)
    for records in live.values():
        records.sort(key=lambda each: each.sequence)
        timed += zip(_rising_times(records), records, strict=True)
    return sorted(timed, key=lambda pair: (pair[0], pair[1].origin, pair[1].sequence))


def _rising_times(records: list[Inspection]) -> list[datetime]:
    """Return the times in sequence, with each untrusted one clamped between its neighbours."""
    times, ceiling = [], None
    for each in reversed(records):
        if each.clock_trusted:
            ceiling = each.time
        times.append(min(each.time, ceiling or each.time))
    times.reverse()
    for index in range(1, len(times)):
        times[index] = max(times[index - 1 : index + 1])
    return times


def visits(timed: Iterable[TimedInspection]) -> list[Visit]:
    """Group one asset's ordered inspections."""
    found: list[Visit] = []
    for time, each in timed:
        if found and time - found[-1].start < SHIFT:
            last = found[-1].inspections[-1]
            # An unset clock stops while the Pi is off, so only the route tells its visits apart.
            if each.route == last.route or (each.clock_trusted and last.clock_trusted):
                found[-1].inspections.append(each)
                continue
        found.append(Visit(time, [each]))
    return found
