"""One sensor's part of a timed measurement: its signal, and the record that is made of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.detectors.checks import DISCHARGE, PRESENT
from insulscope.models import Model
from insulscope.pipeline import Pipeline
from insulscope.sensors import StreamFormat
from insulscope.store import Reading
from insulscope.store.building import build_reading
from insulscope.summary import summarise
from insulscope.voting import Check, Finding, with_doubt
from insulscope_handheld.protocol import Result
from insulscope_handheld.vocabulary import CURRENT

# The protocol rounds a reading to three decimals.
_ROUNDING_MA = 0.001


@dataclass(frozen=True)
class TimedWindows:
    """The windows of one device in one format."""

    stream: StreamFormat
    device: str
    checks: Sequence[Check]
    models: Sequence[Model]
    # Samples and votes by index. The index that was skipped at a gap has none.
    windows: dict[int, tuple[Floats, Sequence[int]]] = field(default_factory=dict)
    # The window of the alarm that the Pi holds, and whether it came before this measurement.
    alarm_samples: Floats | None = None
    is_alarm_earlier: bool = False
    # Why checks withheld their normal label, by their names.
    doubts: dict[str, str] = field(default_factory=dict)

    def fits(self, result: Result) -> bool:
        """Tell whether the handheld's result can be about these windows."""
        if result.sensor != self.stream.sensor:
            return False
        if result.windows and result.first + result.windows - 1 not in self.windows:
            return False
        return all(
            len(outcomes) == len(self.checks)
            and all(n < len(check.labels) for n, check in zip(outcomes, self.checks, strict=True))
            for outcomes in (result.verdicts, result.likely)
        )

    def signal(self, result: Result) -> Iterator[Floats]:
        """Yield the windows that the result covers, with NaN where samples were lost.

        The window of an alarm from another moment goes before or after them, across a gap.
        """
        lost = np.full(self.stream.window_samples, np.nan, np.float32)
        windows = [self.windows[n][0] if n in self.windows else lost for n in _covered(result)]
        if (alarm := self._outside_alarm(result)) is not None:
            whole = np.concatenate([alarm, lost[len(alarm) :]])
            windows = [whole, lost, *windows] if self.is_alarm_earlier else [*windows, lost, whole]
        yield from windows

    def reading(self, result: Result, mains_hz: int | None) -> Reading:
        """Return the verdicts as the crew saw them, with the measurements of their signal."""
        summary = summarise(Pipeline(self.stream, (), mains_hz), self.signal(result), mains_hz)
        measured = summary["measurements"]
        # The handheld keeps an alarm through a restart of the Pi, which loses its signal.
        if result.alarms and result.peak_ma > (measured["peak_ma"] or 0) + _ROUNDING_MA:
            measured["peak_ma"] = result.peak_ma
        if result.at_least:
            measured["peak_at_least_ma"] = measured["peak_ma"]
        findings = {check.name: self._finding(result, n) for n, check in enumerate(self.checks)}
        if self.checks[0] == DISCHARGE and result.verdicts[0] != DISCHARGE.normal:
            measured["floor_dbfs"] = None
        return replace(
            build_reading(self.stream, summary, self.device, self.models),
            status=result.status,
            findings=findings,
            alarms=tuple(result.alarms),
        )

    def _finding(self, result: Result, place: int) -> Finding:
        votes = Counter(self.windows[n][1][place] for n in _covered(result) if n in self.windows)
        check, verdict = self.checks[place], result.verdicts[place]
        if check.name == CURRENT and verdict == PRESENT:
            # The window that raised the alarm may lie outside the measurement.
            votes[PRESENT] = max(votes[PRESENT], 1)
        return with_doubt(
            check.finding(verdict, result.likely[place], votes), self.doubts.get(check.name)
        )

    def _outside_alarm(self, result: Result) -> Floats | None:
        covered = (self.windows[n][0] for n in _covered(result) if n in self.windows)
        is_inside = any(samples is self.alarm_samples for samples in covered)
        return self.alarm_samples if result.alarms and not is_inside else None


def _covered(result: Result) -> range:
    return range(result.first, result.first + result.windows)
