"""Finds the windows that hold no valid measurement, so that they never get a vote."""

import math
from functools import cache

import numpy as np

from insulscope.arrays import Floats
from insulscope.sensors import Sensor, StreamFormat
from insulscope.status import Status

# Just over the dither of a muted 16-bit input. A working microphone hisses far louder.
SILENT_RMS = 2e-5
CLIPPED_SHARE = 0.01
_RAIL = 0.999
# Noise peaks at four times its RMS, so a flatter window is worth searching for a hidden rail.
_FLAT_CREST = 3.0


def assess(samples: Floats, stream: StreamFormat) -> tuple[list[Status], Floats]:
    """Return the status and the variance of each row of (window, sample) samples."""
    length = samples.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        squares = (samples[:, None, :] @ samples[:, :, None]).ravel().tolist()
        sums = (samples @ _ones(length)).tolist()
    highs, lows = samples.max(axis=1).tolist(), samples.min(axis=1).tolist()
    statuses, variances = [], []
    for window, square, total, high, low in zip(samples, squares, sums, highs, lows, strict=True):
        variance = (square - total * total / length) / length
        if variance < 1e-3 * square / length:
            # Beside so large an offset, float32 sums have lost the variance.
            variance = float(window.var(dtype=np.float64))
        statuses.append(_status(window, stream, variance, high, low))
        variances.append(variance)
    return statuses, np.array(variances, np.float32)


def _status(
    window: Floats, stream: StreamFormat, variance: float, high: float, low: float
) -> Status:
    if not math.isfinite(variance):
        return Status.MISSING_SAMPLES
    rail = _RAIL * (stream.full_scale or math.inf)
    if max(high, -low) >= rail and np.mean(np.abs(window) >= rail) > CLIPPED_SHARE:
        return Status.CLIPPED
    is_sound = stream.sensor is not Sensor.LEAKAGE
    if is_sound and variance < SILENT_RMS**2:
        return Status.SILENT
    is_flat = (high - low) ** 2 < 4 * _FLAT_CREST**2 * variance
    if (is_flat or not is_sound) and _has_flat_tops(window, high, low):
        return Status.CLIPPED
    return Status.OK


def _has_flat_tops(window: Floats, high: float, low: float) -> bool:
    """Tell whether samples pile up at an extreme, as when an earlier stage has clipped them."""
    if np.count_nonzero((window == high) | (window == low)) <= CLIPPED_SHARE * len(window):
        return False
    levels, counts = np.unique(window, return_counts=True)
    if len(levels) < 3:
        return len(levels) == 2
    # A coarsely sampled sine dwells on its crest too, but under three times as long as beside it.
    return bool(counts[-1] > 5 * counts[-2] or counts[0] > 5 * counts[1])


@cache
def _ones(length: int) -> Floats:
    return np.ones(length, np.float32)
