"""Shifts ultrasound down to where people hear it, as a bat detector does."""

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.fixed_point import Q15_ONE, Q15Fir, anti_alias_taps, rate_ratio

AUDIO_RATE_HZ = 48_000
# The audio filter is flat to 3 kHz, 6 dB down at 5 kHz, and stops all from 7 kHz.
_SPAN, _STOP_HZ = 44, 7_000


def highest_centre_hz(rate_hz: float) -> float:
    """Return the highest tuning whose whole band the rate holds."""
    return rate_hz / 2 - _STOP_HZ


class DownShifter:
    """A tone 2 kHz either side of the centre is heard at 2 kHz, as loud as it was."""

    def __init__(self, rate_hz: float, centre_hz: float) -> None:
        up, down = rate_ratio(rate_hz, AUDIO_RATE_HZ).as_integer_ratio()
        taps = anti_alias_taps(up, down, span=_SPAN, stop=2 * _STOP_HZ / AUDIO_RATE_HZ)
        self._filter = Q15Fir(taps, up, down)
        self._rate_hz = rate_hz
        self._phase = 1 + 0j
        self.tune(centre_hz)

    def tune(self, centre_hz: float) -> None:
        """Move the centre, as near to that as the rate allows."""
        self.centre_hz = min(centre_hz, highest_centre_hz(self._rate_hz))
        self._turns = np.ones(1, np.complex128)

    def push(self, block: Floats, gain: float = 1.0) -> Floats:
        """Return the next audio at AUDIO_RATE_HZ, held to full scale. Gaps are silent."""
        length = len(block)
        if len(self._turns) <= length:
            radians = 2 * np.pi * self.centre_hz / self._rate_hz * np.arange(length + 1)
            self._turns = np.exp(1j * radians)
        # Half of what is mixed goes to the sum frequency, which the filter removes.
        oscillator = (self._turns[:length] * (2 * gain * Q15_ONE * self._phase)).real
        self._phase *= self._turns[length]
        if not np.isfinite(block.sum()):
            block = np.nan_to_num(block, posinf=0, neginf=0)
        return np.multiply(self._filter.push(oscillator * block), 1 / Q15_ONE, dtype=np.float32)
