"""`activity`: sound that stands out from a quiet background, and is not discharge.

Each look-back earns points for what stands out in it. A quiet site has a tick now and then, so it
takes several within a few seconds, or one that lasts.
"""

import math
from collections import deque

import numpy as np

from insulscope._util.arrays import Floats, Reals
from insulscope.detectors.checks import ABSENT, PRESENT
from insulscope.detectors.sound.band_power import BandWindow
from insulscope.detectors.sound.discharge import SECOND, DischargeDetector
from insulscope.detectors.sound.levels import Levels
from insulscope.detectors.sound.look_backs import LookBack, weightings
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS, LOOK_BACK_WINDOWS
from insulscope.sensors import Sensor, StreamFormat
from insulscope_handheld.double_check import SEARCHING, UNSURE, proven

# A click is this far over the background, and a loud one counts twice.
CLICK_DB = 15.0
LOUD_CLICK_DB = 23.0
FLUTTER_DB = 2.0
# A quiet night is near -59 dBFS. A gun's own hiss depends on its volume, and is much louder.
LOUD_HISS_DBFS = {Sensor.ULTRASOUND: -45.0, Sensor.HETERODYNE: -28.0}

_CLICK_RATIO = 10 ** (CLICK_DB / 10)
_CONFIRMING_POINTS = 3
_SUSTAINED_POINTS = 2
# The best guess for a clip of one look-back needs more, as a few ticks can come together.
_GUESS_POINTS = 6
_REMEMBERED_LOOK_BACKS = 5 * SECOND
# Loud steps this close are one click, and this many in one are a burst.
_CLICK_GAP_STEPS = 10
_BURST_STEPS = 20
_BURST_SUM = _BURST_STEPS * _CLICK_RATIO
# Noise flutters by itself in a weighting of fewer bands than this.
_LEAST_FLUTTER_BANDS = 4


def _flutter_weights() -> Floats:
    """Return bin weights for the variance from 10 to 200 Hz, less steady noise's even share."""
    bin_hz = ENVELOPE_BIN_HZ * np.arange(LOOK_BACK_STEPS // 2 + 1)
    slow, fast = (bin_hz >= 10) & (bin_hz <= 200), (bin_hz > 200) & (bin_hz <= 400)
    weights: Floats = (2 * (slow - fast * slow.sum() / fast.sum())).astype(np.float32)
    return weights


_FLUTTER_WEIGHTS = _flutter_weights()
_FLUTTER_VARIANCE = (FLUTTER_DB * math.log(10) / 10) ** 2


class ActivityDetector:
    """Votes on each look-back, after the discharge detector has."""

    def __init__(self, stream: StreamFormat) -> None:
        self._pooling = weightings(stream.sensor, stream.rate_hz)
        bands = 1 / (self._pooling**2).sum(axis=1)
        self._wide = np.flatnonzero(bands >= min(_LEAST_FLUTTER_BANDS, bands.max()))
        self._levels, self._loud_dbfs = Levels(stream), LOUD_HISS_DBFS[stream.sensor]
        self._points: deque[int] = deque(maxlen=_REMEMBERED_LOOK_BACKS)
        self.restart()

    def restart(self) -> None:
        """Forget what has been heard."""
        self._points.clear()
        self._background: Floats | None = None
        # The look-backs since the first that stood out and has had no vote for it.
        self._waiting = 0
        self._is_sustained = False
        self._over_background = self._pooling
        # Whether activity has been confirmed in the last few seconds.
        self.is_busy = False

    def vote(self, look_back: LookBack, discharge: DischargeDetector) -> int:
        """Return the vote on the next look-back."""
        if discharge.source:
            self.restart()
            return ABSENT
        is_first = self._background is None
        points = max(self._stands_out(look_back), _CONFIRMING_POINTS if discharge.veto else 0)
        recent = list(self._points)[-SECOND:]
        self._points.append(points)
        self._waiting += bool(points or self._waiting)
        is_confirmed = sum(self._points) >= _CONFIRMING_POINTS
        # That sound which clips throughout stands out says no more than its status does.
        is_clipped = all(window.is_clipped for window in look_back.windows)
        if is_clipped or (self._waiting and discharge.is_promising):
            return SEARCHING
        waited, self._waiting = self._waiting, 0
        if is_first and (is_confirmed or self._is_sustained):
            self._waiting = waited
            return UNSURE - PRESENT if self._is_sustained or points >= _GUESS_POINTS else SEARCHING
        self.is_busy = is_confirmed
        if not (waited and is_confirmed):
            return ABSENT
        # A pause of under a second is part of the same activity.
        pause = next((ago for ago, each in enumerate(reversed(recent), 1) if each), 0)
        lasted = max(waited + pause, discharge.vetoed_span if discharge.veto else 0)
        return proven(LOOK_BACK_WINDOWS * lasted - 1)

    def may_stand_out(self, window: BandWindow) -> bool:
        """Tell whether a window is as loud as a burst makes it, before its look-back is full."""
        if self._background is None:
            return False
        return bool((self._over_background @ window.power.sum(axis=1)).max() > _BURST_SUM)

    def _stands_out(self, look_back: LookBack) -> int:
        """Return a look-back's points."""
        background, before = look_back.background, self._background
        self._background = background
        self._is_sustained = (
            all(window.tone_power is not None for window in look_back.windows)
            or self._levels.sound_dbfs(background[:, 0]) > self._loud_dbfs
            or (look_back.envelope_power[self._wide] @ _FLUTTER_WEIGHTS).max() > _FLUTTER_VARIANCE
        )
        # A burst that fills the whole look-back shows only against the one before.
        quiet = background if before is None else np.minimum(background, 2 * before)
        clicks = _click_points(self._pooling / quiet.T @ look_back.power)
        self._over_background = self._pooling / background.T
        # And one that filled the first look-back shows only now that it is over.
        if before is not None and (self._over_background @ before).max() > _CLICK_RATIO:
            clicks = max(clicks, _CONFIRMING_POINTS)
        return max(clicks, _SUSTAINED_POINTS * self._is_sustained)


def _click_points(ratios: Reals) -> int:
    """Return the points for the clicks and bursts in (weighting, step) power over background."""
    if ratios.max() <= _CLICK_RATIO:
        return 0
    peaks = ratios.max(axis=0)
    steps = np.flatnonzero(peaks > _CLICK_RATIO)
    starts = np.flatnonzero(np.diff(steps, prepend=-LOOK_BACK_STEPS) > _CLICK_GAP_STEPS)
    is_loud = np.maximum.reduceat(peaks[steps], starts) > 10 ** (LOUD_CLICK_DB / 10)
    return max(len(starts) + int(is_loud.sum()), _CONFIRMING_POINTS * (len(steps) >= _BURST_STEPS))
