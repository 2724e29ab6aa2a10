"""The best guess for a clip too short to confirm anything: a single look-back."""

import numpy as np

from insulscope.detectors.sound.look_backs import LookBack
from insulscope.detectors.sound.search import lone_score
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ

_CHANCE = 2e-3
# Discharge that jumps in phase spreads its line over three bins. Noise seldom sums to this there.
_SPREAD_PROMINENCE = 18
# Lamps leave a shallower line than this share of the mean in rooms with no discharge.
_LEAST_DEPTH = 0.25
# The strongest line between these must be one of the mains' harmonics.
_LINE_BINS = range(round(40 / ENVELOPE_BIN_HZ), round(400 / ENVELOPE_BIN_HZ))


def guessed_mains_hz(look_back: LookBack, mains_hz: tuple[int, ...]) -> int | None:
    """Return the mains that the look-back seems locked to, or None."""
    fits = []
    for mains, score in enumerate(lone_score(look_back, _CHANCE)):
        spacing = round(mains_hz[mains] / ENVELOPE_BIN_HZ)
        spread = look_back.envelope_power[:, 2 * spacing - 1 : 2 * spacing + 2].sum(axis=1)
        score = max(score, (spread / look_back.noise[mains, 1]).max() / _SPREAD_PROMINENCE)
        depth = np.maximum(spread, (np.abs(look_back.lines[mains, :6]) ** 2).sum(axis=0))
        strongest = _LINE_BINS[look_back.envelope_power[depth.argmax(), _LINE_BINS].argmax()]
        if score > 1 and depth.max() > _LEAST_DEPTH**2 and (strongest + 2) % spacing <= 4:
            fits.append((score, mains_hz[mains]))
    return max(fits)[1] if fits else None
