"""The log envelopes of a few wide bands over the last 0.2 s, and their spectrum."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from insulscope.arrays import Doubles, Floats, Ints
from insulscope.dsp.bands import STEP_RATE_HZ, STEPS_PER_WINDOW
from insulscope.sensors import Sensor

LOOK_BACK_WINDOWS = 4
LOOK_BACK_STEPS = LOOK_BACK_WINDOWS * STEPS_PER_WINDOW
ENVELOPE_BIN_HZ = STEP_RATE_HZ / LOOK_BACK_STEPS

WIDE_BAND_EDGES_HZ = {
    Sensor.ULTRASOUND: (16_500, 25_500, 34_500, 46_500, 67_500, 160_000),
    Sensor.HETERODYNE: (750, 2250, 3750, 7750),
}
# What lies this far under the whole signal may be only its leakage through the taper.
_LEAKAGE_FLOOR = {Sensor.ULTRASOUND: 10 ** (-55 / 10), Sensor.HETERODYNE: 10 ** (-35 / 10)}


@dataclass(slots=True)
class Envelopes:
    """Each window's look-back, which ends with that window."""

    # (window, wide band, step): the natural log of power, less its mean over the look-back.
    # Steps from before the last gap are zero.
    swing: Floats
    # (window, wide band): that mean.
    mean: Floats
    # (window, wide band, bin): the amplitude of `swing` at each multiple of ENVELOPE_BIN_HZ.
    spectrum: NDArray[np.complex64]
    # (window,): how many windows the look-back holds, from 1 to LOOK_BACK_WINDOWS.
    filled: Ints


def wide_band_pooling(sensor: Sensor, centres_hz: Doubles) -> Floats:
    """Return the (wide band, band) matrix that sums the bands into wide bands."""
    members = [
        (low_hz < centres_hz) & (centres_hz < high_hz)
        for low_hz, high_hz in pairwise(WIDE_BAND_EDGES_HZ[sensor])
    ]
    return np.array([row for row in members if row.any()], dtype=np.float32)


class EnvelopeFollower:
    """Keeps the look-back across blocks."""

    def __init__(self, sensor: Sensor, centres_hz: Doubles) -> None:
        self.pooling = wide_band_pooling(sensor, centres_hz)
        self._leakage_floor = np.float32(_LEAKAGE_FLOOR[sensor])
        self._past = np.zeros((len(self.pooling), LOOK_BACK_STEPS - STEPS_PER_WINDOW), np.float32)

    def push(self, band_power: Floats, variance: Floats, position: int) -> Envelopes:
        """Take FilterBank.power, each window's variance, and the windows since the last gap."""
        count, wide_bands = len(band_power), len(self.pooling)
        power = self.pooling @ band_power
        power += (self._leakage_floor * variance)[:, None, None]
        np.log(power, out=power)
        if position == 0:
            self._past[:] = 0
        stream = np.concatenate([self._past, *power], axis=1)
        self._past = stream[:, count * STEPS_PER_WINDOW :].copy()
        item = stream.itemsize
        strides = (STEPS_PER_WINDOW * item, stream.strides[0], item)
        shape = (count, wide_bands, LOOK_BACK_STEPS)
        look_backs = np.ndarray(shape, np.float32, stream, 0, strides)

        filled = np.minimum(np.arange(position + 1, position + count + 1), LOOK_BACK_WINDOWS)
        steps = (filled * STEPS_PER_WINDOW).astype(np.float32)[:, None]
        mean = look_backs.sum(axis=2) / steps
        swing = look_backs - mean[:, :, None]
        for index in range(min(count, LOOK_BACK_WINDOWS - 1 - position)):
            swing[index, :, : LOOK_BACK_STEPS - filled[index] * STEPS_PER_WINDOW] = 0
        spectrum = np.fft.rfft(swing)
        spectrum *= (2 / steps)[:, :, None]
        return Envelopes(swing, mean, spectrum, filled)
