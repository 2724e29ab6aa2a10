"""Votes for `discharge` and `activity`, from evidence gathered over the whole measurement."""

from itertools import groupby

from insulscope.detectors.checks import ABSENT, ACTIVITY, DISCHARGE, PRESENT
from insulscope.detectors.sound.activity import ActivityDetector
from insulscope.detectors.sound.band_power import BandPower, BandWindow
from insulscope.detectors.sound.discharge import LEAST_SEARCH, DischargeDetector, SearchState
from insulscope.detectors.sound.look_backs import measure, weightings
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.sensors import NOMINAL_MAINS_HZ, Status, StreamFormat
from insulscope.voting import Ballots
from insulscope.windows import SoundWindows
from insulscope.windows.windowing import Run
from insulscope_handheld.double_check import NO_VOTE, PROVEN, SEARCHING

# The fewest windows in which "nothing detected" can be confirmed.
LEAST_WINDOWS = LEAST_SEARCH * LOOK_BACK_WINDOWS + DISCHARGE.count - 1


class SoundDetectors:
    """Both decide each time that a look-back is full, and the windows between repeat the vote."""

    checks = (DISCHARGE, ACTIVITY)

    def __init__(self, stream: StreamFormat, mains_hz: int | None) -> None:
        self._mains_hz = (mains_hz,) if mains_hz else NOMINAL_MAINS_HZ
        self._bands = BandPower(stream)
        self._pooling = weightings(stream.sensor, stream.rate_hz)
        self._discharge = DischargeDetector(stream, self._mains_hz, self._bands)
        self._activity = ActivityDetector(stream)
        self.gap()

    def gap(self) -> None:
        """Forget all evidence: the mains' phase is lost, or another asset is in view."""
        self._discharge.restart()
        self._activity.restart()
        self._pending: list[BandWindow] = []
        self._votes = (NO_VOTE, NO_VOTE)

    def vote(self, run: Run) -> list[Ballots]:
        """Return the ballots for `discharge` and for `activity`."""
        # For each window of the latest run.
        self.evidence: list[SearchState] = []
        ballots = [Ballots([]), Ballots([])]
        for is_judged, group in groupby(self._windows(run), key=lambda each: each is not None):
            windows = list(group)
            if is_judged:
                self._judge([each for each in windows if each], ballots)
            else:
                self.gap()
                for _ in windows:
                    self._cast(ballots)
        return ballots

    def _windows(self, run: Run) -> list[BandWindow | None]:
        if isinstance(run.windows, SoundWindows):
            return [
                *self._bands.windows(run.samples, run.windows.band_power, run.windows.band_mean)
            ]
        if run.status is not Status.CLIPPED:
            return [None] * len(run.samples)
        # Loud discharge is just what overloads a probe.
        return [self._bands.clipped(samples) for samples in run.samples]

    def _judge(self, windows: list[BandWindow], ballots: list[Ballots]) -> None:
        waiting, self._pending = len(self._pending), self._pending + windows
        whole = len(self._pending) // LOOK_BACK_WINDOWS * LOOK_BACK_WINDOWS
        full, self._pending = self._pending[:whole], self._pending[whole:]
        look_backs = iter(measure(full, self._pooling, self._mains_hz) if full else ())
        for place, window in enumerate(windows, waiting + 1):
            if place % LOOK_BACK_WINDOWS == 0:
                look_back = next(look_backs)
                discharge = self._discharge.vote(look_back, is_busy=self._activity.is_busy)
                self._votes = discharge, self._activity.vote(look_back, self._discharge)
            elif self._votes[1] == ABSENT and self._activity.may_stand_out(window):
                # The sound may end before this window's look-back is full.
                self._votes = self._votes[0], SEARCHING
            self._cast(ballots)

    def _cast(self, ballots: list[Ballots]) -> None:
        discharge, activity = self._votes
        ballots[0].votes.append(discharge)
        ballots[1].votes.append(activity)
        self._votes = (
            PRESENT if discharge <= PROVEN else discharge,
            PRESENT if activity <= PROVEN else activity,
        )
        self.evidence.append(self._discharge.evidence)
