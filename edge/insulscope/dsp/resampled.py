"""Finds the traces that a resampler leaves when it takes audio to an ultrasonic rate.

A real converter adds noise of its own at every frequency. A resampler can only leave the band
empty, down to its rounding, or fill it with images: copies of the audio, locked to it in phase.
"""

import numpy as np

from insulscope._util.arrays import Doubles, Floats, Ints, Spectra

# The usual lower rates divide one of these, so they leave images here too.
_AUDIO_RATES_HZ = (48_000, 44_100, 32_000)
_HIGHEST_AUDIO_HZ = 23_000
# A resampler's phase is steady over a group of bins, but not over the whole band.
_GROUP_HZ = 1000
# For the best two groups, and for all. Noise reaches about half of each.
_LOCKED = np.array([0.5, 0.2])
# A train of up to 3,000 clicks a second is locked across one of these other shifts as well.
_CONTROL_OFFSETS_HZ = (1500, 4500)
# Rounding has a twelfth of a squared step, and three twelfths with the usual dither.
ROUNDING_STEPS2 = 3.5 / 12
_BIN_HZ = 100


def has_images(spectrum: Spectra, bin_hz: float, lowest_hz: float) -> bool:
    """Tell whether a spectrum above `lowest_hz` mirrors its audio about half an audio rate."""
    width, lowest = round(_GROUP_HZ / bin_hz), round(lowest_hz / bin_hz)
    phases = (spectrum / np.maximum(np.abs(spectrum), 1e-30)).astype(np.complex64)
    offsets = np.arange(*(round(hz / bin_hz) for hz in _CONTROL_OFFSETS_HZ))
    for audio_rate_hz in _AUDIO_RATES_HZ:
        shift = round(audio_rate_hz / bin_hz)
        first = max(shift - len(phases) + 1, 1)
        groups = (min(shift - lowest, round(_HIGHEST_AUDIO_HZ / bin_hz)) - first) // width
        sources = np.arange(first, first + groups * width).reshape(groups, width)
        locking = _locking(phases, sources, np.array([shift]))
        if (locking > _LOCKED).any():
            control = _locking(phases, sources, shift - offsets)
            if (locking > np.maximum(_LOCKED, 1.5 * control)).any():
                return True
    return False


def _locking(phases: Spectra, sources: Ints, shifts: Ints) -> Doubles:
    """Return the mean coherence with their images of the best two groups and of all, at most."""
    # The image below the old rate is mirrored, so its phase runs backwards.
    products = phases[shifts[:, None, None] - sources] * phases[sources]
    # Squaring undoes the changes of sign between the side lobes of a resampler's filter.
    sums = np.maximum(np.abs(products.sum(axis=2)), np.abs((products * products).sum(axis=2)))
    coherence = (sums / sources.shape[1]) ** 2
    means = np.sort(coherence)[:, -2:].mean(axis=1), coherence.mean(axis=1)
    return np.array([mean.max() for mean in means])


def filled_to_hz(samples: Floats, rate_hz: float) -> float:
    """Return the top of the highest 2 kHz band that holds more than rounding."""
    length = round(rate_hz / _BIN_HZ)
    segments = samples[: len(samples) // length * length].reshape(-1, length).astype(np.float64)
    taper = np.blackman(length)
    spectra = np.fft.rfft((segments - segments.mean()) * taper) / np.linalg.norm(taper)
    power = np.mean(np.abs(spectra) ** 2, axis=0)
    step = np.diff(np.unique(segments)).min(initial=1)
    # Floats have no step. For them, 100 dB down is as good as empty.
    floor = max(ROUNDING_STEPS2 * step**2, 1e-10 * power.mean())
    width = 2000 // _BIN_HZ
    bands = np.median(power[: len(power) // width * width].reshape(-1, width), axis=1)
    return float((np.flatnonzero(bands > floor).max(initial=-1) + 1) * width * _BIN_HZ)
