"""Finds the windows of sound that hold no valid measurement."""

import math
from functools import lru_cache

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.sensors import (
    CLIPPED_SHARE,
    LARGEST_SAMPLE,
    RAIL_SHARE,
    SILENT_RMS,
    Status,
    StreamFormat,
)

# Noise peaks at four times its RMS, so a flatter window is worth searching for a hidden rail.
_FLAT_CREST = 3.0
_PILE = 5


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
    if variance < SILENT_RMS**2:
        return Status.SILENT, variance
    is_flat = (high - low) ** 2 < 4 * _FLAT_CREST**2 * variance
    return Status.CLIPPED if is_flat and _has_flat_tops(window, high, low) else Status.OK, variance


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
