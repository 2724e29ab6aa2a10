"""Synthetic negatives: sounds from no insulator, which teach a field model `unfamiliar`.

Each is a carrier (a tone, a sweep, a voice's harmonics, or a band of noise) that is steady, or
has a rhythm that ignores the mains. They span whistles, bats, insects, speech and machinery.
"""

import numpy as np
from numpy.random import Generator
from scipy import fft

from insulscope._util.arrays import Doubles, Floats
from insulscope.sensors import NOMINAL_MAINS_HZ, StreamFormat

# Within a tenth of these, one window cannot tell a rhythm from that of a discharge.
_MAINS_RHYTHMS_HZ = np.outer([1, 2], NOMINAL_MAINS_HZ).ravel()
# Over the background of its band. A fainter sound is itself background, such as a supply's whine.
_FAINTEST_DB, _LOUDEST_DB = {"tone": 14, "call": 8, "voice": 22, "rattle": 10, "hiss": 14}, 55


def synthetic_negative(
    stream: StreamFormat, length: int, centres_hz: Doubles, background: Doubles, rng: Generator
) -> Floats:
    """Return a sound that stands well out from a background with these band powers."""
    times_s = np.arange(length) / stream.rate_hz
    top_hz = min(centres_hz[-1], 0.45 * stream.rate_hz)
    centre_hz = _log_uniform(0.8 * centres_hz[0], top_hz, rng)
    rhythm_hz = _log_uniform(15, 500, rng)
    while np.abs(rhythm_hz / _MAINS_RHYTHMS_HZ - 1).min() < 0.1:
        rhythm_hz = _log_uniform(15, 500, rng)
    beats = rhythm_hz * times_s + rng.random()
    duty = _log_uniform(0.02, 0.8, rng)
    # How far each sample is through its pulse: over 1 between pulses.
    through = beats % 1 / duty
    strengths = rng.lognormal(0, rng.uniform(0, 1), int(beats[-1]) + 1)
    envelope = np.sin(np.pi * np.minimum(through, 1)) * strengths[beats.astype(np.intp)]
    kind = rng.choice(list(_FAINTEST_DB), p=[0.2, 0.3, 0.1, 0.3, 0.1])
    if kind == "tone":
        sound = np.sin(2 * np.pi * centre_hz * times_s)
    elif kind == "call":
        sweep = rng.choice([0, 1]) * rng.uniform(0, 1) * (1 - np.minimum(through, 1)) ** 2
        pitch_hz = np.minimum(centre_hz * (1 + sweep), 0.49 * stream.rate_hz)
        sound = envelope * np.sin(2 * np.pi * np.cumsum(pitch_hz) / stream.rate_hz)
    elif kind == "voice":
        # Its pitch may be the mains' double, but its sound dies away within the lowest bands.
        cycles = np.floor(rng.uniform(80, 260) * times_s * (1 + rng.normal(0, 0.2) * times_s))
        clicks = np.diff(cycles, prepend=-1)
        sound = _band(clicks, stream, 0, centres_hz[0] * rng.uniform(0.5, 1.2))
        centre_hz = centres_hz[0]
    else:
        width_hz = centre_hz * _log_uniform(0.03, 1, rng)
        sound = _band(rng.standard_normal(length), stream, centre_hz, width_hz)
        if kind == "rattle":
            sound *= envelope
    power = np.interp(centre_hz, centres_hz, background) * 10 ** (
        rng.uniform(_FAINTEST_DB[kind], _LOUDEST_DB) / 10
    )
    scaled: Floats = (sound * np.sqrt(power / (np.mean(np.square(sound)) + 1e-30))).astype(
        np.float32
    )
    return scaled


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _band(sound: Doubles, stream: StreamFormat, centre_hz: float, width_hz: float) -> Doubles:
    offsets = (fft.rfftfreq(len(sound), 1 / stream.rate_hz) - centre_hz) / width_hz
    squares = np.square(offsets)
    return np.asarray(fft.irfft(fft.rfft(sound) / (1 + squares * squares), len(sound)))
