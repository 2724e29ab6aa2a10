"""Votes for `discharge` and `activity`, from evidence gathered over the whole measurement."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.detectors.checks import ACTIVITY, DISCHARGE, PRESENT
from insulscope.detectors.sound.activity import ActivityDetector
from insulscope.detectors.sound.band_power import BandPower, Window
from insulscope.detectors.sound.discharge import LEAST_SEARCH, DischargeDetector, Evidence
from insulscope.detectors.sound.look_backs import measure, weightings
from insulscope.dsp.declipping import declipped
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.sensors import NOMINAL_MAINS_HZ, Status, StreamFormat
from insulscope.voting import Ballots
from insulscope.windows import SoundWindows
from insulscope.windows.measurements import level_weights
from insulscope.windows.windowing import Run
from insulscope_handheld.double_check import NO_VOTE, PROVEN

# The fewest windows in which "nothing detected" can be confirmed.
LEAST_WINDOWS = LEAST_SEARCH * LOOK_BACK_WINDOWS + DISCHARGE.count - 1
# Hum that clips chops all other sound at the mains' rate. So a clipped window is judged only
# where this share of it lies in the sensor's range.
_LEAST_CLIPPED_SHARE = 0.1


class SoundDetectors:
    """Both decide each time that a look-back is full, and the windows between repeat the vote."""

    checks = (DISCHARGE, ACTIVITY)

    def __init__(self, stream: StreamFormat, mains_hz: int | None) -> None:
        self._mains_hz = (mains_hz,) if mains_hz else NOMINAL_MAINS_HZ
        self._rate_hz, self._bands = stream.rate_hz, BandPower(stream)
        self._pooling = weightings(stream.sensor, stream.rate_hz)
        self._level_weights = level_weights(stream)
        self._discharge = DischargeDetector(stream, self._mains_hz, self._bands)
        self._activity = ActivityDetector(stream)
        self.gap()

    def gap(self) -> None:
        """Forget all evidence: the mains' phase is lost, or another asset is in view."""
        self._discharge.restart()
        self._activity.restart()
        self._pending: list[Window] = []
        self._votes = (NO_VOTE, NO_VOTE)

    def vote(self, run: Run) -> list[Ballots]:
        """Return the ballots for `discharge` and for `activity`."""
        # For each window of the latest run.
        self.evidence: list[Evidence] = []
        ballots = [Ballots([]), Ballots([])]
        for is_judged, group in groupby(self._windows(run), key=lambda each: each is not None):
            windows = list(group)
            if is_judged:
                self._judge([each for each in windows if each], ballots)
            else:
                self.gap()
                for _ in windows:
                    self._cast(ballots)
        if run.status is Status.CLIPPED:
            # That a clipped sound stands out says no more than its status does.
            ballots[1].votes = [NO_VOTE] * len(run.samples)
        return ballots

    def _windows(self, run: Run) -> list[Window | None]:
        if isinstance(run.windows, SoundWindows):
            return [
                *self._bands.windows(run.samples, run.windows.band_power, run.windows.band_mean)
            ]
        if run.status is not Status.CLIPPED:
            return [None] * len(run.samples)
        # Loud discharge is just what overloads a probe.
        return [self._clipped_window(samples) for samples in run.samples]

    def _clipped_window(self, samples: Floats) -> Window | None:
        level = self._bands.bank.power(samples[None], continues=False)[0].mean(axis=1)
        if not level @ self._level_weights > _LEAST_CLIPPED_SHARE * np.var(samples) > 0:
            return None
        restored = declipped(samples, self._rate_hz)[None]
        power = self._bands.bank.power(restored, continues=False)
        return replace(self._bands.windows(restored, power, power.mean(axis=2))[0], is_clipped=True)

    def _judge(self, windows: list[Window], ballots: list[Ballots]) -> None:
        waiting, self._pending = len(self._pending), self._pending + windows
        whole = len(self._pending) // LOOK_BACK_WINDOWS * LOOK_BACK_WINDOWS
        full, self._pending = self._pending[:whole], self._pending[whole:]
        look_backs = iter(measure(full, self._pooling, self._mains_hz) if full else ())
        for place in range(waiting + 1, waiting + len(windows) + 1):
            if place % LOOK_BACK_WINDOWS == 0:
                look_back = next(look_backs)
                discharge = self._discharge.vote(look_back, is_busy=self._activity.is_busy)
                self._votes = discharge, self._activity.vote(look_back, self._discharge)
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
