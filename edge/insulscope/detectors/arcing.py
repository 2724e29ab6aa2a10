"""`arcing`: bursts in a leakage current, or an arc that burns steadily.

Conduction through a film or ice repeats from cycle to cycle, whatever its harmonics, and changes
only as fast as the film warms. An arc strikes or dies within a cycle. One that burns steadily
still goes out at each current zero, and strikes again with a jump.
"""

import numpy as np

from insulscope._util.arrays import Floats, Ints
from insulscope.detectors.checks import ABSENT, ARCING, BURSTS_ONLY, PRESENT, STEADY_ARC_RATE_HZ
from insulscope.dsp.cycles import has_burst, middle
from insulscope.sensors import Status, StreamFormat
from insulscope.windows.leakage import Current
from insulscope_handheld.double_check import UNSURE

# A burst may begin this many cycles back in the window before.
_PAST_CYCLES = 75
# A strike takes up to a fortieth of a cycle, and is this share of the peak.
_STEPS_PER_CYCLE, _STRIKE_SHARE = 40, 0.08
# One that takes twice as long must be larger, since a peaked wave rises nearly as fast.
_SLOW_STRIKE_SHARE = 0.3
# Harmonics and noise roughen the whole wave, and a strike only one point of it.
_ROUGHNESS_RATIO = 7
# Beside a strike, the wave moves by less than this share of it.
_BESIDE_SHARE = 0.6
_LEAST_STRIKES = 6
# An arc strikes within this share of a cycle of where it did in the cycle before.
_JITTER = 0.08


class ArcingDetector:
    """Votes on each window of one stream of leakage current."""

    def __init__(self, stream: StreamFormat) -> None:
        self._rate_hz = stream.rate_hz
        self._sees_strikes = stream.rate_hz >= 0.999 * STEADY_ARC_RATE_HZ
        # A DC arc has no current zeros, so the rate costs it no test.
        is_whole = self._sees_strikes or stream.dc
        self.check = ARCING if is_whole else BURSTS_ONLY
        self._absent = ABSENT if is_whole else UNSURE - ABSENT
        self._past_ma: Floats = np.empty(0, np.float32)

    def gap(self) -> None:
        """Forget the cycles before."""
        self._past_ma = self._past_ma[:0]

    def vote(self, current: Current) -> int:
        """Return the next window's vote."""
        peaks_ma = current.peaks_ma
        # A lead that lets go and takes hold again makes a jump and a drop too.
        is_unbroken = current.has_pickup or current.status in (Status.OK, Status.TOO_SHORT)
        if peaks_ma is None or not is_unbroken:
            self.gap()
        else:
            joined_ma = np.concatenate([self._past_ma, peaks_ma])
            self._past_ma = peaks_ma[-_PAST_CYCLES:]
            if has_burst(joined_ma, len(peaks_ma), current.least_jump_ma):
                return PRESENT
        return PRESENT if self._burns_steadily(current) else self._absent

    def _burns_steadily(self, current: Current) -> bool:
        if not (self._sees_strikes and current.mains and current.peaks_ma is not None):
            return False
        cycle_samples = self._rate_hz / current.mains.hz
        stride = max(int(cycle_samples / _STEPS_PER_CYCLE / 2), 1)
        wave_ma, cycle_samples = current.samples[::stride].copy(), cycle_samples / stride
        step = max(int(cycle_samples / _STEPS_PER_CYCLE), 1)
        # The peak that enough cycles reach to hold the strikes.
        peak_ma = float(np.sort(current.peaks_ma)[-_LEAST_STRIKES // 2 :][0])
        least_ma = max(_STRIKE_SHARE * peak_ma, current.least_jump_ma)
        places = _rough_places(wave_ma, step, least_ma)
        if len(places) < _LEAST_STRIKES:
            return False
        if _recur(_steps(wave_ma, places, step, least_ma), cycle_samples):
            return True
        places, least_ma = (
            np.union1d(places, places - step),
            max(_SLOW_STRIKE_SHARE * peak_ma, least_ma),
        )
        return _recur(_steps(wave_ma, places, 2 * step, least_ma), cycle_samples)


def _recur(strikes: Ints, cycle_samples: float) -> bool:
    """Tell whether enough half-cycles hold a strike that is followed by another a cycle later."""
    earliest = strikes.searchsorted(strikes + cycle_samples * (1 - _JITTER))
    latest = strikes.searchsorted(strikes + cycle_samples * (1 + _JITTER))
    halves = strikes[latest > earliest] // (cycle_samples / 2)
    return len(set(halves.tolist())) >= _LEAST_STRIKES


def _rough_places(wave_ma: Floats, step: int, least_ma: float) -> Ints:
    """Return where a step of the wave differs from the mean of the steps on either side.

    That takes out whatever is smooth, such as the insulator's capacitive current.
    """
    steps_ma = wave_ma[step:] - wave_ma[:-step]
    bends_ma = steps_ma[step:] - steps_ma[:-step]
    twice_ma = np.abs(bends_ma[step:] - bends_ma[:-step])
    if twice_ma.item(twice_ma.argmax()) <= 2 * least_ma:
        return np.empty(0, np.intp)
    return step + np.flatnonzero(twice_ma > max(2 * least_ma, _ROUGHNESS_RATIO * middle(twice_ma)))


def _steps(wave_ma: Floats, places: Ints, step: int, least_ma: float) -> Ints:
    """Return the places where the wave jumps and stays. A spike comes back, and a bend goes on."""
    places = places[(places >= 2 * step) & (places < len(wave_ma) - 3 * step)]
    steps_ma = np.diff(wave_ma[places + step * np.arange(-2, 4)[:, None]], axis=0)
    before, jump, after = np.abs(steps_ma[1:4] - (steps_ma[0] + steps_ma[4]) / 2)
    found: Ints = places[(jump > least_ma) & (np.maximum(before, after) < _BESIDE_SHARE * jump)]
    return found
