"""Votes for `discharge` and `activity` from one look at the envelopes."""

import numpy as np

from insulscope.detectors.activity import stands_out
from insulscope.detectors.checks import ABSENT, ACTIVITY, DISCHARGE, PRESENT
from insulscope.detectors.discharge import MainsLock
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.sensors import NOMINAL_MAINS_HZ
from insulscope.voting import Ballots
from insulscope.windows import SoundWindows
from insulscope.windows.windowing import Run
from insulscope_handheld.double_check import NO_VOTE

# Faint discharge is spread over the bands that air carries furthest, so those are also averaged.
_AVERAGED_BANDS = 3


class SoundDetectors:
    """Both wait until the look-back is full."""

    checks = (DISCHARGE, ACTIVITY)

    def __init__(self, wide_bands: int, mains_hz: int | None) -> None:
        average = np.arange(wide_bands) < _AVERAGED_BANDS
        self._mixing = np.vstack([np.eye(wide_bands), average / average.sum()]).astype(np.float32)
        self._lock = MainsLock(wide_bands + 1, (mains_hz,) if mains_hz else NOMINAL_MAINS_HZ)
        # What each of the latest windows was locked to.
        self.mains_hz: list[int | None] = []

    def vote(self, run: Run) -> list[Ballots]:
        """Return the ballots for `discharge` and for `activity`, or none for an invalid run."""
        windows = run.windows
        if not isinstance(windows, SoundWindows):
            return []
        spectrum = (self._mixing @ windows.envelopes.spectrum.view(np.float32)).view(np.complex64)
        power = np.abs(spectrum)
        power *= power
        self.mains_hz = self._lock.find(spectrum, power, windows.position)
        discharge = [PRESENT if locked else ABSENT for locked in self.mains_hz]
        activity = [ABSENT] * len(discharge)
        if ABSENT in discharge:
            loud = stands_out(windows, power).tolist()
            activity = [int(a and not b) for a, b in zip(loud, discharge, strict=True)]
        for window in range(min(len(discharge), LOOK_BACK_WINDOWS - 1 - windows.position)):
            discharge[window] = activity[window] = NO_VOTE
            self.mains_hz[window] = None
        return [Ballots(discharge), Ballots(activity)]
