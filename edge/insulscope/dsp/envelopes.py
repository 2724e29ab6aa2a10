"""The log envelopes of a few wide bands over the last 0.2 s, and their spectrum."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from insulscope._util.arrays import Floats, Ints, Spectra
from insulscope.dsp.bands import BAND_WIDTH_HZ, STEP_RATE_HZ, STEPS_PER_WINDOW, band_centres_hz
from insulscope.sensors import Sensor

LOOK_BACK_WINDOWS = 4
LOOK_BACK_STEPS = LOOK_BACK_WINDOWS * STEPS_PER_WINDOW
ENVELOPE_BIN_HZ = STEP_RATE_HZ / LOOK_BACK_STEPS

WIDE_BAND_EDGES_HZ = {
    Sensor.ULTRASOUND: (16_500, 25_500, 34_500, 46_500, 67_500, 160_000),
    Sensor.HETERODYNE: (750, 2250, 3750, 7750),
}
# A loud tone leaks through the taper into far bands, where it beats with its own mirror image and
# could pass for discharge. So each envelope rests on a floor: this far under the whole signal,
# plus a share of every other band that falls with its distance.
_LEAKAGE_FLOOR_DB = {
    Sensor.ULTRASOUND: (-40, -50, -50, -45, -35),
    Sensor.HETERODYNE: (-30, -35, -35),
}
_LEAKAGE_AT_TWO_BANDS = 0.003
_PAST_WINDOWS = LOOK_BACK_WINDOWS - 1
_STEP_MEAN = np.full(STEPS_PER_WINDOW, 1 / STEPS_PER_WINDOW, np.float32)


@dataclass(slots=True)
class Envelopes:
    """Each window's look-back, which ends with that window."""

    # (window, wide band, step): the natural log of power, less its mean over the look-back.
    # Steps from before the last gap are zero.
    swing: Floats
    # (window, wide band): that mean.
    mean: Floats
    # (window, wide band, bin): the amplitude of `swing` at each multiple of ENVELOPE_BIN_HZ.
    spectrum: Spectra
    # (window,): how many windows the look-back holds, from 1 to LOOK_BACK_WINDOWS.
    filled: Ints
    # (window, band): the mean power of each narrow band in the window itself.
    band_mean: Floats


@cache
def wide_band_pooling(sensor: Sensor, rate_hz: float) -> Floats:
    """Return the (wide band, band) matrix that sums the bands into wide bands."""
    centres_hz = band_centres_hz(sensor, rate_hz)
    members = [
        (low_hz < centres_hz) & (centres_hz < high_hz)
        for low_hz, high_hz in pairwise(WIDE_BAND_EDGES_HZ[sensor])
    ]
    return np.array([row for row in members if row.any()], dtype=np.float32)


@cache
def _floor_shares(sensor: Sensor, rate_hz: float) -> tuple[Floats, Floats]:
    """Return what each wide band's floor takes of the whole signal, and of each band."""
    centres_hz, pooling = band_centres_hz(sensor, rate_hz), wide_band_pooling(sensor, rate_hz)
    floor_db = np.array([_LEAKAGE_FLOOR_DB[sensor][: len(pooling)]], np.float32)
    apart = abs(centres_hz[:, None] - centres_hz) / BAND_WIDTH_HZ[sensor]
    apart = np.stack([apart[:, row > 0].min(axis=1) for row in pooling], axis=1)
    leakage = _LEAKAGE_AT_TWO_BANDS * (2 / np.maximum(apart, 2)) ** 2
    return np.power(10, floor_db / 10, dtype=np.float32), np.where(apart > 0, leakage, 0).astype(
        np.float32
    )


class EnvelopeFollower:
    """Keeps the look-back across blocks."""

    def __init__(self, sensor: Sensor, rate_hz: float) -> None:
        self._pooling = wide_band_pooling(sensor, rate_hz)
        self._leakage_floor, self._band_leakage = _floor_shares(sensor, rate_hz)
        self._past = np.zeros((len(self._pooling), _PAST_WINDOWS, STEPS_PER_WINDOW), np.float32)

    def push(self, band_power: Floats, variance: Floats, position: int) -> Envelopes:
        """Take FilterBank.power, each window's variance, and the windows since the last gap."""
        count, wide_bands = len(band_power), len(self._pooling)
        power = self._pooling @ band_power
        band_mean = band_power.reshape(-1, STEPS_PER_WINDOW).dot(_STEP_MEAN).reshape(count, -1)
        floor = band_mean.dot(self._band_leakage)
        floor += variance[:, None].dot(self._leakage_floor)
        power += floor[:, :, None]
        np.log(power, out=power)

        # Each wide band's steps in one row, so that the look-backs are overlapping views of it.
        stream = np.empty((wide_bands, count + _PAST_WINDOWS, STEPS_PER_WINDOW), np.float32)
        stream[:, :_PAST_WINDOWS] = self._past if position else 0
        stream[:, _PAST_WINDOWS:] = power.transpose(1, 0, 2)
        self._past = stream[:, count:]
        row, window, step = stream.strides
        shape = (count, wide_bands, LOOK_BACK_STEPS)
        look_backs = np.ndarray(shape, np.float32, stream, 0, (window, row, step))
        mean = np.add.reduce(look_backs, axis=2)
        mean *= 1 / LOOK_BACK_STEPS
        swing = look_backs - mean[:, :, None]
        filled = np.array([LOOK_BACK_WINDOWS] * count)
        filling = range(min(count, _PAST_WINDOWS - position))
        for index in filling:
            filled[index] = position + index + 1
            empty = LOOK_BACK_STEPS - filled[index] * STEPS_PER_WINDOW
            mean[index] *= LOOK_BACK_WINDOWS / filled[index]
            swing[index, :, :empty] = 0
            swing[index, :, empty:] = look_backs[index, :, empty:] - mean[index, :, None]

        spectrum = np.empty((count, wide_bands, LOOK_BACK_STEPS // 2 + 1), np.complex64)
        # With its default scaling, numpy works in float64 and takes eight times as long.
        np.fft.rfft(swing, norm="forward", out=spectrum)  # type: ignore[arg-type]
        spectrum += spectrum
        for index in filling:
            spectrum[index] *= LOOK_BACK_WINDOWS / filled[index]
        return Envelopes(swing, mean, spectrum, filled, band_mean)
