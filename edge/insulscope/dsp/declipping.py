"""Gives clipped noise its envelope back.

Clipping flattens the envelope, but the louder the noise was, the more of its samples lie on the
rail. The waveform stays distorted, and the result is no measurement of level.
"""

from functools import cache
from statistics import NormalDist

import numpy as np

from insulscope._util.arrays import Doubles, Flags, Floats
from insulscope.sensors import RAIL_SHARE

_SMOOTHING_S = 0.003
# A larger share of so few samples says nothing more.
_MOST_ON_RAIL = 0.97


def declipped(window: Floats, rate_hz: float) -> Floats:
    """Return the window, scaled at each moment by what clipping took from Gaussian noise there."""
    magnitude, width = np.abs(window), round(_SMOOTHING_S * rate_hz)
    # Wrapping round keeps the window's ends from standing out, twenty times a second.
    on_rail = np.pad(magnitude >= RAIL_SHARE * magnitude.max(), width // 2 + 1, "wrap").cumsum()
    shares = (on_rail[width:] - on_rail[:-width])[: len(window)] / width
    return np.asarray(window * np.interp(shares, *_gains()), np.float32)


def steps_on_rail(window: Floats, steps: int, frame_samples: int) -> Flags:
    """Tell which of the frames that end at a window's steps touch the rail, or come close."""
    magnitude = np.abs(window)
    so_far = np.concatenate([[0], (magnitude >= RAIL_SHARE * magnitude.max()).cumsum()])
    step = len(window) / steps
    ends = np.arange(1, steps + 1) * step
    first, last = np.clip([ends - frame_samples - step, ends + step], 0, len(window)).astype(int)
    touches: Flags = so_far[last] > so_far[first]
    return touches


@cache
def _gains() -> tuple[Doubles, Doubles]:
    """Return shares of samples on the rail, and the RMS before clipping over that after it."""
    normal, shares = NormalDist(), np.linspace(0.001, _MOST_ON_RAIL, 100)
    rails = np.array([normal.inv_cdf(1 - share / 2) for share in shares])
    density = np.array([normal.pdf(rail) for rail in rails])
    return shares, (1 - shares - 2 * rails * density + shares * rails**2) ** -0.5
