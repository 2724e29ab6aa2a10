"""Finds the mains in a current, and the harmonics that ride on it."""

import math
from bisect import bisect
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from insulscope._util.arrays import Doubles, Floats, Ints
from insulscope.sensors import NOMINAL_MAINS_HZ, RAILWAY_HZ

HIGHEST_HARMONIC = 40

# A generator in a laboratory strays further than a grid.
_STRAY_HZ = dict.fromkeys(RAILWAY_HZ, 1.0) | dict.fromkeys(NOMINAL_MAINS_HZ, 5.5)
_SUPPLIES_HZ = sorted(_STRAY_HZ)
_BETWEEN_HZ = [(low + high) / 2 for low, high in pairwise(_SUPPLIES_HZ)]
_WIDEST_BIN_HZ = 3.0
_SEARCH_RATE_HZ = 500
# A noise bin passes 25 times the median of its neighbours with a chance of 2**-25.
_PROMINENCE = 25.0
# Less than this share of the mean square is ripple or pickup on a DC test.
_LEAST_SHARE = 0.01
# Drift and DC bursts are strong at low frequencies, so a line there must hold this much.
_LEAST_RAILWAY_SHARE = 0.1
# As in IEC 61000-4-7: ten or twelve cycles. A railway's ten take longer.
_FRAME_S = 0.2
# Spread evenly over a window. The FFT takes four at a time, so ten would cost half as much again.
_MOST_FRAMES = 8
# The bins that the taper spreads a line over.
_LINE_BINS = np.arange(-2, 3)
_ORDERS = np.arange(1, HIGHEST_HARMONIC + 1)


class MainsLine(NamedTuple):
    """The fundamental of a current."""

    hz: float
    rms_ma: float


def nominal_hz(mains_hz: float) -> int:
    """Return 50 or 60."""
    return min(NOMINAL_MAINS_HZ, key=lambda nominal: abs(nominal - mains_hz))


def supply_hz(mains_hz: float) -> float:
    """Return the nominal frequency of the grid or the railway."""
    return _SUPPLIES_HZ[bisect(_BETWEEN_HZ, mains_hz)]


def find_mains(current: Floats, rate_hz: float) -> MainsLine | None:
    """Return the mains in one window, a grid's or a railway's, or None if it has none."""
    coarse, step = _coarse(current, rate_hz)
    bin_hz = rate_hz / step / len(coarse)
    if bin_hz > _WIDEST_BIN_HZ:
        return None
    power = _power(coarse)
    bins = _supply_bins(bin_hz)
    top = int(bins[power[bins].argmax()])
    line = power[top - 2 : top + 3].tolist()
    line_power = sum(line)
    near = np.sort(power[round(25 / bin_hz) : round(85 / bin_hz)])
    mean_square = float(coarse.dot(coarse)) / len(coarse)
    if power[top] <= _PROMINENCE * near[len(near) // 2] or line_power < _LEAST_SHARE * mean_square:
        return None
    found_hz = bin_hz * (top + (line[3] - line[1] + 2 * (line[4] - line[0])) / line_power)
    nominal = supply_hz(found_hz)
    if abs(found_hz - nominal) > _STRAY_HZ[nominal]:
        return None
    if nominal in RAILWAY_HZ and line_power < _LEAST_RAILWAY_SHARE * float(coarse.var()):
        return None
    return MainsLine(found_hz, math.sqrt(line_power))


def fundamental_by_cycle(
    current: Floats, rate_hz: float, mains_hz: float, starts: Ints
) -> tuple[Floats, Floats]:
    """Return the RMS of the fundamental in each cycle, and its share of that cycle's variance."""
    coarse, step = _coarse(current, rate_hz)
    # Rounding makes a cycle a little too long or short, which matters little to its size.
    length = min(round(rate_hz / step / mains_hz), len(coarse))
    cycles = coarse[np.minimum(starts // step, len(coarse) - length)[:, None] + np.arange(length)]
    cosine, sine, mean = _cycle_basis(length).dot(cycles.T)
    cycles -= mean[:, None]
    variance = np.einsum("ij,ij->i", cycles, cycles) / length
    power = 2 * (cosine**2 + sine**2)
    return np.sqrt(power), power / (variance + 1e-30)


def harmonic_power(current: Floats, rate_hz: float, mains_hz: float) -> Doubles:
    """Return the mean square of harmonics 1 to 40, with NaN for those that the rate cannot hold."""
    frame_s = 10 / mains_hz if supply_hz(mains_hz) in RAILWAY_HZ else _FRAME_S
    length = min(round(frame_s * rate_hz), len(current))
    count = min(len(current) // length, _MOST_FRAMES)
    hop = (len(current) - length) // max(count - 1, 1)
    stride = current.strides[0]
    frames = as_strided(current, (count, length), (hop * stride, stride), writeable=False)
    bins = _harmonic_bins(round(mains_hz * length / rate_hz, 3), length)
    spectra = np.fft.rfft(frames * _taper(length), norm="forward")
    lines = spectra.take(bins.ravel(), axis=1).view(np.float32)
    lines *= lines
    harmonics = np.full(HIGHEST_HARMONIC, np.nan)
    # The mean over the frames, then the sum of the real and imaginary parts of a line's bins.
    harmonics[: len(bins)] = np.add.reduce(_averaging(count).dot(lines).reshape(len(bins), -1), 1)
    return harmonics


def _coarse(current: Floats, rate_hz: float) -> tuple[Floats, int]:
    """Return the means of blocks, at a rate that still holds the mains, and a block's length."""
    step = max(int(rate_hz // _SEARCH_RATE_HZ), 1)
    blocks = current[: len(current) // step * step].reshape(-1, step)
    return blocks.dot(_averaging(step)), step


@lru_cache(maxsize=64)
def _harmonic_bins(mains_bin: float, length: int) -> Ints:
    """Return the (harmonic, bin) places of the lines that a frame's spectrum holds whole."""
    centres = np.rint(_ORDERS * mains_bin).astype(np.intp)
    bins: Ints = centres[centres <= length // 2 - _LINE_BINS[-1], None] + _LINE_BINS
    return bins


@lru_cache(maxsize=8)
def _averaging(length: int) -> Floats:
    return np.full(length, 1 / length, np.float32)


@lru_cache(maxsize=8)
def _cycle_basis(length: int) -> Floats:
    angles = 2 * np.pi * np.arange(length) / length
    return np.array(
        [np.cos(angles) / length, np.sin(angles) / length, _averaging(length)], np.float32
    )


@lru_cache(maxsize=8)
def _supply_bins(bin_hz: float) -> Ints:
    spans = [
        np.arange(round((hz - stray) / bin_hz), round((hz + stray) / bin_hz) + 1)
        for hz, stray in _STRAY_HZ.items()
    ]
    return np.concatenate(spans)


def _power(current: Floats) -> Floats:
    """Return the mean square in each bin, along the last axis. An offset stays in the first two."""
    sizes = np.abs(np.fft.rfft(current * _taper(current.shape[-1]), norm="forward"))
    return np.square(sizes, dtype=np.float32)


@lru_cache(maxsize=8)
def _taper(length: int) -> Floats:
    hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return np.asarray(hann * math.sqrt(2 * length / (hann @ hann)), np.float32)
