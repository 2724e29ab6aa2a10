"""Finds the windows that hold no valid measurement, so that they never get a vote."""

import math
from functools import lru_cache

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.mains import find_mains_hz
from insulscope.sensors import (
    CLIPPED_SHARE,
    LARGEST_SAMPLE,
    RAIL_SHARE,
    SILENT_RMS,
    Sensor,
    Status,
    StreamFormat,
)

# Noise peaks at four times its RMS, so a flatter window is worth searching for a hidden rail.
_FLAT_CREST = 3.0
_PILE = 5
# Gaussian noise never strays this many times its RMS.
_NOISE_CREST = 7.0
# A steady reading smaller than this may be only the input's own offset.
_OFFSET_MA = 0.05
# Near enough for both 50 and 60 Hz.
_HALF_CYCLE_S = 0.009


def assess(window: Floats, stream: StreamFormat) -> tuple[Status, float]:
    """Return one window's status and its variance."""
    # These two are the quickest way to the extremes, and they land on any NaN.
    high, low = window.item(window.argmax()), window.item(window.argmin())
    if not -LARGEST_SAMPLE < low <= high < LARGEST_SAMPLE:
        return Status.MISSING_SAMPLES, math.nan
    mean = float(window.dot(_ones(len(window)))) / len(window)
    variance = float(window.dot(window)) / len(window) - mean * mean
    if variance < 1e-3 * mean * mean:
        # Beside so large an offset, float32 sums have lost the variance.
        variance = float(window.var(dtype=np.float64))
    rail = RAIL_SHARE * (stream.full_scale or math.inf)
    if (high >= rail or -low >= rail) and np.mean(np.abs(window) >= rail) > CLIPPED_SHARE:
        return Status.CLIPPED, variance
    if stream.sensor is Sensor.LEAKAGE:
        return _leakage_status(window, stream, mean, math.sqrt(variance), high, low), variance
    if variance < SILENT_RMS**2:
        return Status.SILENT, variance
    is_flat = (high - low) ** 2 < 4 * _FLAT_CREST**2 * variance
    return Status.CLIPPED if is_flat and _has_flat_tops(window, high, low) else Status.OK, variance


def _leakage_status(
    window: Floats, stream: StreamFormat, mean_ma: float, spread_ma: float, high: float, low: float
) -> Status:
    if math.hypot(mean_ma, spread_ma) <= (stream.noise_floor_ma or 0):
        return Status.NO_CURRENT
    if high == low:
        return Status.SILENT
    lag = round(_HALF_CYCLE_S * stream.rate_hz)
    # An open lead gives an offset and noise. A current has DC or pulses in it, or the mains, which
    # shows at once where the sign flips every half cycle, and otherwise takes a search.
    if not (
        abs(mean_ma) > max(_OFFSET_MA, _NOISE_CREST * spread_ma / math.sqrt(len(window)))
        or high - low > max(_OFFSET_MA, 2 * _NOISE_CREST * spread_ma)
        or window[lag:].dot(window[:-lag]) < -0.5 * len(window) * spread_ma**2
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
