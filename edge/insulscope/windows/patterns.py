"""The two pictures by which inspectors tell discharge from noise: phase pattern and spectrum."""

import math

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import STEP_RATE_HZ
from insulscope.dsp.mains import harmonic_power
from insulscope.windows import LeakageWindows, SoundWindows, Windows

PHASE_BINS = 32
_SPECTRUM_HARMONICS = 15
# A grid stays within this share of its nominal frequency.
_DRIFT = 0.01


def phase_pattern(windows: Windows, rate_hz: float, mains_hz: float) -> Doubles:
    """Return the mean activity in each part of a mains cycle, with its peak a quarter along.

    There is no voltage reference, so the phase is relative. Sound is in dB over its quietest part,
    from the latest look-back, or from all the windows if they are longer. Leakage is in mA.
    """
    if isinstance(windows, SoundWindows):
        activity = _envelope_db(windows)
        mains_hz = _followed_hz(activity, mains_hz)
        pattern = _fold(activity, mains_hz / STEP_RATE_HZ)
        pattern -= pattern.min()
    else:
        assert isinstance(windows, LeakageWindows)
        pattern = _fold(np.abs(windows.samples[-1]), (windows.mains_hz[-1] or mains_hz) / rate_hz)
    return np.roll(pattern, PHASE_BINS // 4 - int(pattern.argmax()))


def spectrum_db(windows: Windows, rate_hz: float) -> tuple[Doubles, Doubles]:
    """Return frequencies in Hz and their levels: the bands of sound, or a current's harmonics."""
    if isinstance(windows, SoundWindows):
        frequency_hz, power = windows.centres_hz, windows.band_mean.mean(axis=0, dtype=np.float64)
    else:
        assert isinstance(windows, LeakageWindows)
        mains_hz = windows.mains_hz[-1] or 50.0
        power = harmonic_power(windows.samples[-1], rate_hz, mains_hz)[:_SPECTRUM_HARMONICS]
        power = power[np.isfinite(power)]
        frequency_hz = mains_hz * np.arange(1.0, len(power) + 1)
    return frequency_hz, 10 * np.log10(power + 1e-20)


def _envelope_db(windows: SoundWindows) -> Floats:
    """Return the envelope of the wide band that swings most."""
    swing = windows.envelopes.swing
    # Every fourth look-back, counted from the last, covers the windows once.
    swing = swing[:: -int(windows.envelopes.filled[-1])][::-1]
    band = int(swing.var(axis=(0, 2)).argmax())
    return swing[:, band].ravel() * np.float32(10 / math.log(10))


def _followed_hz(activity: Floats, nominal_hz: float) -> float:
    """Return the mains' true frequency, without which a fold of several seconds would smear."""
    length = 8 * len(activity)
    power = np.abs(np.fft.rfft(activity, length)) ** 2
    bin_hz = STEP_RATE_HZ / length
    lowest, highest = (round(nominal_hz * (1 + side * _DRIFT) / bin_hz) for side in (-1, 1))
    bins = np.arange(lowest, highest + 1)
    return float(bin_hz * bins[(power[bins] + power[2 * bins]).argmax()])


def _fold(values: Floats, cycles_per_value: float) -> Doubles:
    place = (np.arange(len(values)) * cycles_per_value % 1 * PHASE_BINS).astype(np.intp)
    counts = np.bincount(place, minlength=PHASE_BINS)
    seen = np.flatnonzero(counts)
    # A slow rate in step with the mains never lands on some parts of the cycle.
    means = np.bincount(place, values)[seen] / counts[seen]
    return np.interp(np.arange(PHASE_BINS), seen, means, period=PHASE_BINS)
