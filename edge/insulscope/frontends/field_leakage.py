"""Features of a leakage current: its level, the shape of its wave, and how steady both are."""

import math
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.fixed_point import Q15_ONE, WindowResampler, to_q15
from insulscope.dsp.mains import nominal_hz
from insulscope.frontends import Extractor
from insulscope.frontends.field import FieldFrontEnd
from insulscope.sensors import NOMINAL_MAINS_HZ, StreamFormat
from insulscope.windows import LeakageWindows, Windows

# The lowest rate that holds the third harmonic of 60 Hz, and the highest that a model uses.
LOWEST_RATE_HZ, FULL_RATE_HZ = 500.0, 2000.0
_HARMONICS = 9
# A slice holds a cycle of either mains, and a frame whole cycles of both. The frames leave out the
# window's first 0.1 s, where the resampler settles.
_SLICE_RATE_HZ, _SLICES_PER_FRAME, _FRAMES = 50, 5, 19
_SLICES = _SLICES_PER_FRAME * _FRAMES
_FRAME_MEAN = np.full(_FRAMES, 1 / _FRAMES, np.float32)
# Places among the slices' 95 peaks, and among the 94 steps between them, once sorted.
_PEAK_RANKS, _STEP_RANKS = np.array([0, 14, 47, 80, 94]), np.array([47, 84, 93])
# Two bins above a harmonic, where a frame's Hann taper has its first null.
_BETWEEN_HZ = 20
# A smaller share of the RMS is the noise of the converter, not the insulator's.
_LEAST_SHARE = np.float32(3e-4)
# Filters overshoot, so the peak is put at half of the Q15 range.
_HEADROOM = 2


@dataclass(frozen=True)
class FieldLeakage(FieldFrontEnd):
    """Resamples to `rate_hz` in Q15. Only the first feature, the log RMS, depends on the level."""

    kind = "field-leakage"
    rate_hz: float

    def __post_init__(self) -> None:
        if not LOWEST_RATE_HZ <= self.rate_hz <= FULL_RATE_HZ:
            raise ValueError(f"no field model works at {self.rate_hz} Hz")

    @property
    def lowest_rate_hz(self) -> float:
        """The rate that it works at."""
        return self.rate_hz

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The shape of one window's features."""
        harmonics = _harmonics(self.rate_hz)
        peaks = 2 * len(_PEAK_RANKS) + len(_STEP_RANKS)
        return (1 + peaks + 3 * harmonics + 4,)

    def extractor(self, stream: StreamFormat) -> Extractor:
        """Return an extractor for one stream."""
        length = _SLICES * int(self.rate_hz // _SLICE_RATE_HZ)
        # At the full rate a short filter will do, whose aliases all land above the harmonics.
        short = (8, 1.45) if self.rate_hz == FULL_RATE_HZ else ()
        resampler = WindowResampler(stream.rate_hz, self.rate_hz, length, *short)
        bases = _bases(self.rate_hz)

        def extract(windows: Windows) -> Floats:
            rms_ma, currents = [], np.empty((len(windows.samples), length), np.float32)
            # One window at a time stays in the cache, and each has the scale that suits it.
            for window, current in zip(windows.samples, currents, strict=True):
                full_scale_ma = _HEADROOM * max(
                    window.item(window.argmax()), -window.item(window.argmin()), 1e-9
                )
                counts = to_q15(window[None], full_scale_ma)
                current[:] = resampler.push(counts, continues=False)
                rms_counts = math.sqrt(float(current @ current) / length + 1)
                rms_ma.append(rms_counts * full_scale_ma / Q15_ONE)
                current /= rms_counts
            grids = [
                NOMINAL_MAINS_HZ.index(nominal_hz(mains_hz or 0))
                for mains_hz in cast(LeakageWindows, windows).mains_hz
            ]
            sizes, phases = _lines(currents, bases[grids])
            shares = np.concatenate([_peaks(currents), sizes], axis=1)
            parts = [np.log(rms_ma)[:, None], np.log(shares + _LEAST_SHARE), phases]
            return np.concatenate(parts, axis=1, dtype=np.float32)

        return extract


def _harmonics(rate_hz: float) -> int:
    return min(int((rate_hz / 2 - _BETWEEN_HZ) // max(NOMINAL_MAINS_HZ)), _HARMONICS)


@cache
def _bases(rate_hz: float) -> Floats:
    """Return (mains, sample of a frame, cosine and sine of each line): harmonics, then between."""
    length = _SLICES_PER_FRAME * int(rate_hz // _SLICE_RATE_HZ)
    taper = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    harmonics_hz = np.outer(NOMINAL_MAINS_HZ, np.arange(1, _harmonics(rate_hz) + 1))
    lines_hz = np.concatenate([harmonics_hz, harmonics_hz + _BETWEEN_HZ], axis=1)
    cycles = lines_hz[:, None, :] * np.arange(length)[:, None] / rate_hz
    waves = np.exp(-2j * np.pi * cycles) * (taper * math.sqrt(2) / taper.sum())[:, None]
    bases: Floats = waves.astype(np.complex64).view(np.float32)
    return bases


def _peaks(currents: Floats) -> Floats:
    """Return the cycles' peaks by rank, how far they range and jump, and the kurtosis."""
    squares = np.square(currents)
    kurtosis = (squares[:, None, :] @ squares[:, :, None])[:, 0] / currents.shape[1]
    # numpy finds a maximum far faster across rows than along short ones.
    slices = squares.reshape(len(currents), _SLICES, -1).transpose(0, 2, 1).copy()
    peaks = np.sqrt(np.maximum.reduce(slices, axis=1))
    steps = np.abs(peaks[:, 1:] - peaks[:, :-1])
    steps.sort(axis=1)
    peaks.sort(axis=1)
    ranked = peaks.take(_PEAK_RANKS, axis=1)
    parts = [ranked, ranked[:, 1:] - ranked[:, :-1], steps.take(_STEP_RANKS, axis=1), kurtosis]
    return np.concatenate(parts, axis=1)


def _lines(currents: Floats, bases: Floats) -> tuple[Floats, Floats]:
    """Return the sizes of the lines and of their changes, and the phases of harmonics 2 and 3."""
    count = len(currents)
    lines = (currents.reshape(count, _FRAMES, -1) @ bases).view(np.complex64)
    harmonics = lines.shape[2] // 2
    sizes = np.abs(lines)
    # With the fundamental's phase removed, a harmonic averages coherently and noise does not.
    back = lines[:, :, :1].conj() / (sizes[:, :, :1] + _LEAST_SHARE)
    locked = lines[:, :, :harmonics] * back.repeat(harmonics, axis=2).cumprod(axis=2)
    steady = _FRAME_MEAN @ locked
    changes = _FRAME_MEAN @ np.abs(locked - steady[:, None])
    steady_sizes = np.abs(steady)
    # The third's phase tells a peaked wave from a flat one. Higher ones are mostly the supply's.
    phases = steady[:, 1:3] / (steady_sizes[:, 1:3] + changes[:, 1:3] + _LEAST_SHARE)
    # A supply has no second harmonic, so one comes from discharge at the voltage's crest. Its phase
    # shows how far the current leads the voltage. Squaring removes the probe's polarity.
    phases[:, 0] *= phases[:, 0]
    parts = [steady_sizes, changes, _FRAME_MEAN @ sizes[:, :, harmonics:]]
    return np.concatenate(parts, axis=1), phases.view(np.float32)
