"""Measures the mains lines in look-backs of 0.2 s that share no samples.

Discharge fills some part of the spectrum, and nobody knows which beforehand. So the bands are
pooled under several overlapping weightings, and each gives an envelope of its own. A band counts
for less while something loud passes through it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from insulscope._util.arrays import Doubles, Floats, Ints, Reals, Spectra
from insulscope.detectors.sound.band_power import BandWindow, judged_bands
from insulscope.dsp.bands import STEP_RATE_HZ, band_centres_hz
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS, LOOK_BACK_WINDOWS
from insulscope.sensors import SOUND_WINDOW_S, Sensor

LOOK_BACK_S = LOOK_BACK_WINDOWS * SOUND_WINDOW_S
HARMONICS = np.arange(1, 13)
# The bins round each line that its noise is taken from.
NOISE_BINS = 12

# Each weighting is a bell on a scale of octaves: its centre in kHz, and its standard deviation.
_WEIGHTINGS = {
    Sensor.ULTRASOUND: (
        *((centre, 0.13) for centre in (19, 22, 26, 32, 39)),
        *((centre, 0.3) for centre in (22, 36, 56)),
        (32, 1.0),
        (110, 0.5),
    ),
    Sensor.HETERODYNE: (
        *((centre, 0.3) for centre in (1.0, 1.5, 2.2, 3.3)),
        *((centre, 0.6) for centre in (1.4, 2.8, 6.0)),
        (3.0, 2.0),
    ),
}
# A band's level is followed at this many points, over about a mains cycle, which hides the mains.
_LEVEL_POINTS = 50
_LEVEL_HALF_WIDTH_STEPS = 36
# A level this many times the band's lower quartile is more than noise's own unsteadiness.
_DISTURBED_RATIO = 2.5
# An envelope saturates at this many times its mean, so that a raindrop counts for little.
_SATURATION = 12.0
# Sound with no noise in it is taken to have the rounding of 16 bits in each band, and a tenth of
# the least that noise puts in a bin of an envelope. Otherwise any residue would seem significant.
_LEAST_BAND_POWER = np.float32(2e-12)
_LEAST_BIN_POWER = 1e-5


@dataclass(slots=True)
class LookBack:
    """0.2 s of sound, as the detectors see it."""

    windows: Sequence[BandWindow]
    # (band, step), and (band, 1): the power, and its mean while nothing disturbs the band.
    power: Floats
    background: Floats
    # (band, step): what the power over the background is multiplied by before pooling.
    gains: Floats
    # (weighting, step), with no mean; and the power in each of its (weighting, bin) bins.
    envelopes: Floats
    envelope_power: Floats
    # (mains, harmonic, weighting): each line's complex amplitude, and the noise's power beside it.
    lines: Spectra
    noise: Floats
    # (weighting, band): the rise of each envelope for a unit of power in each band.
    response: Floats


@cache
def weightings(sensor: Sensor, rate_hz: float) -> Floats:
    """Return the (weighting, band) weights that the rate has bands for. Each row sums to 1."""
    centres_khz: Doubles = band_centres_hz(sensor, rate_hz)[judged_bands(sensor, rate_hz)] / 1000
    at_khz, octaves = np.array(_WEIGHTINGS[sensor]).T[:, :, None]
    bells = np.exp(-0.5 * (np.log2(centres_khz / at_khz) / octaves) ** 2)
    bells = bells[bells.max(axis=1) > 0.6]
    bells[bells < 0.05] = 0
    return np.asarray(bells / bells.sum(axis=1, keepdims=True), np.float32)


def saturation(envelopes: Floats) -> Floats:
    """Return the factor that holds down the peaks of pooled envelopes, which lie above -1."""
    factor: Floats = (_SATURATION + 1) / (envelopes + (_SATURATION + 1))
    return factor


def mains_waves(lines_hz: Reals, look_backs: int) -> Spectra:
    """Return (step, line) waves, whose product with an envelope gives its lines' amplitudes."""
    turns = -2j * np.pi * lines_hz / STEP_RATE_HZ
    within = np.exp(np.outer(np.arange(LOOK_BACK_STEPS), turns)).astype(np.complex64)
    starts = np.exp(np.outer(LOOK_BACK_STEPS * np.arange(look_backs), turns)).astype(np.complex64)
    return np.reshape(starts[:, None] * within, (-1, len(lines_hz)))


def measure(
    windows: Sequence[BandWindow], pooling: Floats, mains_hz: tuple[int, ...]
) -> list[LookBack]:
    """Return the look-backs that these windows make, given their `weightings`."""
    groups = [
        windows[at : at + LOOK_BACK_WINDOWS] for at in range(0, len(windows), LOOK_BACK_WINDOWS)
    ]
    power = np.empty((len(groups), pooling.shape[1], LOOK_BACK_STEPS), np.float32)
    for group, rows in zip(groups, power, strict=True):
        np.concatenate([window.power for window in group], axis=1, out=rows)
    smoothing, interpolation = _level_kernels()
    level = power @ smoothing + _LEAST_BAND_POWER
    quartile = np.sort(level, axis=2)[:, :, _LEVEL_POINTS // 4, None]
    # The best test for a faint signal weights each moment by the inverse square of its noise.
    gains = np.minimum(_DISTURBED_RATIO * quartile / level, 1) ** 2
    gain_sum = gains.sum(axis=2, keepdims=True)
    background = (gains * level).sum(axis=2, keepdims=True) / gain_sum
    gains = gains / background @ interpolation

    excess = power - background
    excess *= gains
    envelopes = pooling @ excess
    factor = saturation(envelopes)
    envelopes *= factor
    envelopes -= envelopes.mean(axis=2, keepdims=True)
    slope = np.einsum("nws,nws->nw", factor, factor)[:, :, None] / LOOK_BACK_STEPS
    response = pooling * (gain_sum / background / _LEVEL_POINTS).transpose(0, 2, 1) * slope

    spectrum = np.fft.rfft(envelopes, norm="forward")
    envelope_power = np.abs(spectrum) ** 2
    line_bins, noise_weights = _lines_and_noise(mains_hz)
    lines = spectrum.transpose(0, 2, 1)[:, line_bins]
    noise = (noise_weights @ envelope_power.transpose(0, 2, 1)).reshape(
        lines.shape
    ) + _LEAST_BIN_POWER
    fields = (power, background, gains, envelopes, envelope_power, lines, noise, response)
    return list(map(LookBack, groups, *fields))


@cache
def _level_kernels() -> tuple[Floats, Floats]:
    """Return (step, point) weights that smooth a band's power, and (point, step) ones back."""
    spacing = LOOK_BACK_STEPS / _LEVEL_POINTS
    apart = abs(
        np.arange(LOOK_BACK_STEPS)[:, None] + 0.5 - spacing * (np.arange(_LEVEL_POINTS) + 0.5)
    )
    smoothing = np.maximum(1 - apart / _LEVEL_HALF_WIDTH_STEPS, 0)
    interpolation = np.maximum(1 - apart / spacing, 0).T
    return (
        (smoothing / smoothing.sum(axis=0)).astype(np.float32),
        (interpolation / interpolation.sum(axis=0)).astype(np.float32, order="C"),
    )


@cache
def _lines_and_noise(mains_hz: tuple[int, ...]) -> tuple[Ints, Floats]:
    """Return the (mains, harmonic) bin of each line, and (line, bin) weights for its noise."""
    bins = np.arange(LOOK_BACK_STEPS // 2 + 1)
    spacings = [round(frequency_hz / ENVELOPE_BIN_HZ) for frequency_hz in mains_hz]
    weights = np.zeros((len(mains_hz), len(HARMONICS), len(bins)), np.float32)
    for mains, spacing in enumerate(spacings):
        # A drifting mains spills into the bins beside its own, and slow swings fill the lowest.
        clear = bins[((bins + 1) % spacing > 2) & (bins > 3)]
        for line, harmonic in enumerate(HARMONICS):
            nearest = np.argsort(abs(clear - harmonic * spacing), kind="stable")[:NOISE_BINS]
            weights[mains, line, clear[nearest]] = 1 / NOISE_BINS
    return np.outer(spacings, HARMONICS), weights.reshape(-1, len(bins))
