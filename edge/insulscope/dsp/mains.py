"""Finds the mains in a current, and the harmonics that ride on it."""

import math
from functools import lru_cache

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.sensors import NOMINAL_MAINS_HZ

HIGHEST_HARMONIC = 40

# A generator in a laboratory strays further than a grid.
_STRAY_HZ = 3.0
_SEARCH_RATE_HZ = 500
# A noise bin passes 25 times the median of its neighbours with a chance of 2**-25.
_PROMINENCE = 25.0
# Less than this share of the mean square is ripple or pickup on a DC test.
_LEAST_SHARE = 0.01
# As in IEC 61000-4-7: ten or twelve cycles.
_FRAME_S = 0.2
# The bins that the taper spreads a line over.
_LINE_BINS = np.arange(-2, 3)
_ORDERS = np.arange(1, HIGHEST_HARMONIC + 1)


def nominal_hz(mains_hz: float) -> int:
    """Return 50 or 60."""
    return min(NOMINAL_MAINS_HZ, key=lambda nominal: abs(nominal - mains_hz))


def find_mains_hz(current: Floats, rate_hz: float) -> float | None:
    """Return the frequency of the mains in one window, or None if it has none."""
    step = max(int(rate_hz // _SEARCH_RATE_HZ), 1)
    steps = current[: len(current) // step * step].reshape(-1, step)
    coarse: Floats = steps.dot(np.full(step, 1 / step, np.float32))
    bin_hz = rate_hz / step / len(coarse)
    if bin_hz > _STRAY_HZ:
        return None
    power = _power(coarse)
    first, last = round(25 / bin_hz), round(85 / bin_hz)
    near = power[first:last]
    top = first + int(near.argmax())
    line = power[top + _LINE_BINS]
    line_power = sum(line.tolist())
    if power[top] <= _PROMINENCE * np.sort(near)[
        len(near) // 2
    ] or line_power < _LEAST_SHARE * float(current.dot(current)) / len(current):
        return None
    found_hz = bin_hz * (top + float(line.dot(_LINE_BINS)) / line_power)
    return found_hz if abs(found_hz - nominal_hz(found_hz)) <= _STRAY_HZ else None


def harmonic_power(current: Floats, rate_hz: float, mains_hz: float) -> Doubles:
    """Return the mean square of harmonics 1 to 40, with NaN for those that the rate cannot hold."""
    length = round(_FRAME_S * rate_hz)
    frames = current[: len(current) // length * length].reshape(-1, length)
    power = np.full(len(frames), 1 / len(frames), np.float32).dot(_power(frames))
    centres = np.rint(_ORDERS * (mains_hz * length / rate_hz)).astype(np.intp)
    centres = centres[centres < len(power) - _LINE_BINS[-1]]
    harmonics = np.full(HIGHEST_HARMONIC, np.nan)
    harmonics[: len(centres)] = np.add.reduce(power[centres[:, None] + _LINE_BINS], axis=1)
    return harmonics


def _power(current: Floats) -> Floats:
    """Return the mean square in each bin, along the last axis. An offset stays in the first two."""
    sizes = np.abs(np.fft.rfft(current * _taper(current.shape[-1]), norm="forward"))
    return np.square(sizes, dtype=np.float32)


@lru_cache(maxsize=8)
def _taper(length: int) -> Floats:
    hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return np.asarray(hann * math.sqrt(2 * length / (hann @ hann)), np.float32)
