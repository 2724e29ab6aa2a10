"""Finds the windows that hold no valid measurement, so that they never get a vote."""

import math
from functools import lru_cache

import numpy as np

from insulscope.arrays import Floats
from insulscope.dsp.mains import find_mains_hz
from insulscope.sensors import Sensor, StreamFormat
from insulscope.status import Status

# Just over the dither of a muted 16-bit input. A working microphone hisses far louder.
SILENT_RMS = 2e-5
CLIPPED_SHARE = 0.01
_RAIL = 0.999
# Oscilloscopes write 9.9e37 for a sample that they could not take.
_LARGEST = 1e12
# Noise peaks at four times its RMS, so a flatter window is worth searching for a hidden rail.
_FLAT_CREST = 3.0
_PILE = 5
# Gaussian noise never strays this many times its RMS.
_NOISE_CREST = 7.0
# A steady reading smaller than this may be only the input's own offset.
_OFFSET_MA = 0.05


def assess(window: Floats, stream: StreamFormat) -> tuple[Status, float]:
    """Return one window's status and its variance."""
    # These two are the quickest way to the extremes, and they land on any NaN.
    high, low = window.item(window.argmax()), window.item(window.argmin())
    if not -_LARGEST < low <= high < _LARGEST:
        return Status.MISSING_SAMPLES, math.nan
    mean_square = float(window.dot(window)) / len(window)
    variance = mean_square - (float(window.dot(_ones(len(window)))) / len(window)) ** 2
    if variance < 1e-3 * mean_square:
        # Beside so large an offset, float32 sums have lost the variance.
        variance = float(window.var(dtype=np.float64))
    return _status(window, stream, variance, high, low), variance


def _status(
    window: Floats, stream: StreamFormat, variance: float, high: float, low: float
) -> Status:
    rail = _RAIL * (stream.full_scale or math.inf)
    if max(high, -low) >= rail and np.mean(np.abs(window) >= rail) > CLIPPED_SHARE:
        return Status.CLIPPED
    if stream.sensor is Sensor.LEAKAGE:
        return _leakage_status(window, stream, variance, high, low)
    if variance < SILENT_RMS**2:
        return Status.SILENT
    is_flat = (high - low) ** 2 < 4 * _FLAT_CREST**2 * variance
    return Status.CLIPPED if is_flat and _has_flat_tops(window, high, low) else Status.OK


def _leakage_status(
    window: Floats, stream: StreamFormat, variance: float, high: float, low: float
) -> Status:
    mean_ma, spread_ma = float(window.mean()), math.sqrt(variance)
    if math.hypot(mean_ma, spread_ma) <= (stream.noise_floor_ma or 0):
        return Status.NO_CURRENT
    if high == low:
        return Status.SILENT
    # An open lead gives an offset and noise; a current has DC, pulses or the mains in it.
    if not (
        abs(mean_ma) > max(_OFFSET_MA, _NOISE_CREST * spread_ma / math.sqrt(len(window)))
        or high - low > max(_OFFSET_MA, 2 * _NOISE_CREST * spread_ma)
        or find_mains_hz(window, stream.rate_hz)
    ):
        return Status.NO_CURRENT
    # A DC current rests on zero between its bursts, and that is no rail.
    rail_high, rail_low = (high if high > 0 else math.nan), (low if low < 0 else math.nan)
    return Status.CLIPPED if _has_flat_tops(window, rail_high, rail_low) else Status.OK


def _has_flat_tops(window: Floats, high: float, low: float) -> bool:
    """Tell whether samples pile up at an extreme, as when an earlier stage has clipped them."""
    at_high, at_low = np.count_nonzero(window == high), np.count_nonzero(window == low)
    if at_high + at_low <= CLIPPED_SHARE * len(window):
        return False
    levels, counts = np.unique(window, return_counts=True)
    if len(levels) == 2:
        return bool(at_high and at_low)
    # A coarsely sampled sine dwells on its crest too, but under three times as long as beside it.
    return bool(at_high > _PILE * counts[-2] or at_low > _PILE * counts[1])


@lru_cache(maxsize=8)
def _ones(length: int) -> Floats:
    return np.ones(length, np.float32)
