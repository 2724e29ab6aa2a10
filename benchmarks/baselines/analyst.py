"""The peer for reach: what an analyst does with one spectrum of a whole measurement's envelope."""

import numpy as np
from scipy import ndimage, stats

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import STEP_RATE_HZ, FilterBank
from insulscope.dsp.envelopes import wide_band_pooling
from insulscope.sensors import NOMINAL_MAINS_HZ, StreamFormat

CHANCE = 1e-9
HARMONIC_SETS = ((1,), (2,), (1, 2), (2, 4), (2, 4, 6), (1, 2, 3), (1, 2, 3, 4, 5, 6))
_LIMITS = [stats.gamma.isf(CHANCE, len(harmonics)) for harmonics in HARMONIC_SETS]
_PADDING = 4


def hears(samples: Floats, stream: StreamFormat) -> bool:
    """Tell whether any wide band's plain or log envelope has the mains' lines.

    It has no vetoes, which could only cost it reach.
    """
    windows = samples[: len(samples) // stream.window_samples * stream.window_samples]
    bank = FilterBank(stream.sensor, stream.rate_hz)
    power = bank.power(windows.reshape(-1, stream.window_samples), continues=False)
    power = np.concatenate(power, axis=1) + 1e-20
    pooling = wide_band_pooling(stream.sensor, stream.rate_hz)
    pooling = np.vstack([pooling, pooling.sum(axis=0)])
    plain = pooling @ (power / np.median(power, axis=1, keepdims=True))
    return any(_has_lines(envelope) for envelope in (*plain, *np.log(plain)))


def _has_lines(envelope: Doubles) -> bool:
    length = _PADDING * len(envelope)
    bin_hz = STEP_RATE_HZ / length
    power = np.abs(np.fft.rfft(envelope - envelope.mean(), length)[: round(380 / bin_hz)]) ** 2
    # The median of an exponential variable is ln 2 of its mean.
    prominence = np.log(2) * power / ndimage.median_filter(power, 2 * round(6 / bin_hz) + 1)
    for mains_hz in NOMINAL_MAINS_HZ:
        trials_hz = np.arange(0.996 * mains_hz, 1.004 * mains_hz, bin_hz / 6)
        for harmonics, limit in zip(HARMONIC_SETS, _LIMITS, strict=True):
            bins = np.rint(np.outer(trials_hz, harmonics) / bin_hz).astype(int)
            if prominence[bins].sum(axis=1).max() > limit:
                return True
    return False
