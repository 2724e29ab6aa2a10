"""One sensor's part of a timed measurement: its signal, and the record that is made of it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.models import Model
from insulscope.pipeline import Pipeline
from insulscope.sensors import StreamFormat
from insulscope.store import Reading
from insulscope.store.building import build_reading
from insulscope.summary import summarise
from insulscope.voting import Check, Finding
from insulscope_handheld.protocol import Result


@dataclass(frozen=True)
class TimedWindows:
    """The windows of one device in one format."""

    stream: StreamFormat
    device: str
    checks: Sequence[Check]
    models: Sequence[Model]
    # Samples and votes by index. The index that was skipped at a gap has none.
    windows: dict[int, tuple[Floats, Sequence[int]]] = field(default_factory=dict)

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
        """Yield exactly the windows that the result covers, with NaN where samples were lost."""
        lost = np.full(self.stream.window_samples, np.nan, np.float32)
        for index in _covered(result):
            yield self.windows[index][0] if index in self.windows else lost

    def reading(self, result: Result, mains_hz: int | None) -> Reading:
        """Return the verdicts as the crew saw them, with the measurements of their signal."""
        summary = summarise(Pipeline(self.stream, (), mains_hz), self.signal(result), mains_hz)
        return replace(
            build_reading(self.stream, summary, self.device, self.models),
            status=result.status,
            findings={check.name: self._finding(result, n) for n, check in enumerate(self.checks)},
            alarms=tuple(result.alarms),
        )

    def _finding(self, result: Result, place: int) -> Finding:
        votes = Counter(self.windows[n][1][place] for n in _covered(result) if n in self.windows)
        return self.checks[place].finding(result.verdicts[place], result.likely[place], votes)


def _covered(result: Result) -> range:
    return range(result.first, result.first + result.windows)
