"""`activity`: sound that stands out from steady background noise, whatever its rhythm."""

import math

import numpy as np

from insulscope._util.arrays import Flags, Floats
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS
from insulscope.windows import SoundWindows

# The chance that steady noise makes a spike in one band of one look-back.
FALSE_ALARM_PER_LOOK_BACK = 1e-3
LEAST_FLUTTER_DB = 2.0
LEAST_TONE_DB = 20.0

# Noise is at its spikiest when its power is exponential. The mean of its log then lies
# Euler's constant under the log of its mean.
_SPIKE = math.log(math.log(LOOK_BACK_STEPS / FALSE_ALARM_PER_LOOK_BACK)) + np.euler_gamma
_FLUTTER_VARIANCE = (LEAST_FLUTTER_DB * math.log(10) / 10) ** 2
_TONE_RATIO = 10 ** (LEAST_TONE_DB / 10)
# A tone reaches the bands beside its own through the taper.
_TONE_REACH = 3


def _flutter_weights() -> Floats:
    """Return bin weights for the variance from 10 to 200 Hz, less steady noise's even share."""
    bin_hz = ENVELOPE_BIN_HZ * np.arange(LOOK_BACK_STEPS // 2 + 1)
    slow, fast = (bin_hz >= 10) & (bin_hz <= 200), (bin_hz > 200) & (bin_hz <= 400)
    weights: Floats = ((slow - fast * slow.sum() / fast.sum()) / 2).astype(np.float32)
    return weights


_FLUTTER_WEIGHTS = _flutter_weights()


def stands_out(windows: SoundWindows, power: Floats) -> Flags:
    """Tell which windows hold clicks, chirps, flutter or a tone, given the envelopes' spectrum."""
    band_level = windows.band_mean
    swing = windows.envelopes.swing
    spikes = swing.reshape(len(swing), -1).max(axis=1) > _SPIKE
    flutters = (power @ _FLUTTER_WEIGHTS).max(axis=1) > _FLUTTER_VARIANCE
    beside = band_level[:, : -2 * _TONE_REACH] + band_level[:, 2 * _TONE_REACH :]
    tones = (band_level[:, _TONE_REACH:-_TONE_REACH] > _TONE_RATIO / 2 * beside).any(axis=1)
    found: Flags = spikes | flutters | tones
    return found
