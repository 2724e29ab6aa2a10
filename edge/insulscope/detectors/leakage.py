"""Votes for `arcing` and `current` from one look at each window."""

from insulscope.detectors.arcing import ArcingDetector
from insulscope.detectors.checks import ABSENT, PRESENT, current_check
from insulscope.detectors.current import CurrentDetector, Excess
from insulscope.sensors import CurrentLimits, StreamFormat
from insulscope.voting import Ballots
from insulscope.windows.windowing import Run


class LeakageDetectors:
    """Both look at every window, since the worst currents clip the input or trip the line."""

    def __init__(self, stream: StreamFormat, limits: CurrentLimits) -> None:
        self._arcing = ArcingDetector(stream)
        self._current = CurrentDetector(stream.rate_hz, limits)
        self.checks = (self._arcing.check, current_check(limits))
        # How each of the latest windows passed the limits.
        self.excesses: list[Excess | None] = []

    def gap(self) -> None:
        """Note that samples were lost."""
        self._arcing.gap()
        self._current.gap()

    def vote(self, run: Run) -> list[Ballots]:
        """Return the ballots for `arcing` and for `current`."""
        self.excesses = [self._current.excess(current) for current in run.currents]
        return [
            Ballots([self._arcing.vote(current) for current in run.currents]),
            Ballots([PRESENT if excess else ABSENT for excess in self.excesses]),
        ]
