"""Tells audio that was resampled to an ultrasonic rate from a real microphone, however quiet.

A real converter adds noise of its own at every frequency. A resampler can only leave the band
empty, down to its rounding, or fill it with images: copies of the audio, locked to it in phase.
"""

import numpy as np
from numpy.typing import NDArray

from insulscope._util.arrays import Doubles, Floats, Ints

Spectra = NDArray[np.complex128]

LOOK_S = 0.2
# Whole periods of both audio rates fit a segment, so an image keeps its phase from one to the next.
_BIN_HZ = 100
_AUDIO_RATES_HZ = (48_000, 44_100)
# No audio rate: what seems locked across this shift too is a train of clicks.
_CONTROL_HZ = 41_300
_AUDIBLE = slice(200 // _BIN_HZ, 19_000 // _BIN_HZ)
_LOWEST_ULTRASOUND_HZ = 30_000
# Rounding has a twelfth of a squared step, and three twelfths with the usual dither.
_EMPTY_STEPS2 = 3.5 / 12
# Twenty segments of noise reach about 0.2.
_LOCKED = 0.6


def resampled_from_hz(samples: Floats, rate_hz: float) -> int | None:
    """Return the audio rate that the samples came through, if they did. Give at least LOOK_S.

    An empty band does not tell the two rates apart, and is put down to 48 kHz.
    """
    spectra, power, floor = _analyse(samples, rate_hz)
    ultrasound = slice(_LOWEST_ULTRASOUND_HZ // _BIN_HZ, len(power) - 2)
    if not power[_AUDIBLE].mean() > 2 * floor:
        return None
    if np.median(power[ultrasound]) < floor and power[ultrasound].max() < 4 * floor:
        return _AUDIO_RATES_HZ[0]
    phases = spectra / np.maximum(np.abs(spectra), 1e-30)
    if np.median(_locking(phases, _CONTROL_HZ)[1]) > _LOCKED:
        return None
    for audio_rate_hz in _AUDIO_RATES_HZ:
        bins, locking = _locking(phases, audio_rate_hz)
        # Faint images, or those of a tone, stand out only here and there from an empty band.
        is_sparse = np.median(power[ultrasound]) < floor or np.quantile(power[bins], 0.2) < floor
        judged = locking[power[bins] > 4 * floor] if is_sparse else locking
        if len(judged) and np.median(judged) > _LOCKED:
            return audio_rate_hz
    return None


def filled_to_hz(samples: Floats, rate_hz: float) -> float:
    """Return the top of the highest 2 kHz band that holds more than rounding."""
    _, power, floor = _analyse(samples, rate_hz)
    width = 2000 // _BIN_HZ
    bands = np.median(power[: len(power) // width * width].reshape(-1, width), axis=1)
    return float((np.flatnonzero(bands > floor).max(initial=-1) + 1) * width * _BIN_HZ)


def _analyse(samples: Floats, rate_hz: float) -> tuple[Spectra, Doubles, float]:
    """Return each segment's spectrum, their mean power, and the power of an empty bin."""
    length = round(rate_hz / _BIN_HZ)
    segments = samples[: len(samples) // length * length].reshape(-1, length).astype(np.float64)
    taper = np.blackman(length)
    spectra = np.fft.rfft((segments - segments.mean()) * taper) / np.linalg.norm(taper)
    power = np.mean(np.abs(spectra) ** 2, axis=0)
    step = np.diff(np.unique(segments)).min(initial=1)
    # Floats have no step. For them, 100 dB down is as good as empty.
    return spectra, power, max(_EMPTY_STEPS2 * step**2, 5e-11 * power[_AUDIBLE].mean())


def _locking(phases: Spectra, shift_hz: int) -> tuple[Ints, Doubles]:
    """Return the bins where a first image would lie, and how steadily each follows its source."""
    sources = np.arange(_AUDIBLE.start, 22_000 // _BIN_HZ)
    bins = shift_hz // _BIN_HZ - sources
    inside = (bins < phases.shape[1]) & (bins * _BIN_HZ > 24_000)
    # The image below the old rate is mirrored, so its phase runs backwards.
    products = phases[:, bins[inside]] * phases[:, sources[inside]]
    return bins[inside], np.abs(products.mean(axis=0))
