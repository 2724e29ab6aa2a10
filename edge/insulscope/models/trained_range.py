"""The distance and the noise within which a model of sound may give its normal label.

A faint insulator sounds like a good one, so the network cannot tell that it is out of range.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from insulscope._util.arrays import Flags, Floats
from insulscope.dsp.envelopes import wide_band_pooling
from insulscope.sensors import StreamFormat
from insulscope.windows import SoundWindows

TOO_NOISY = "the background is louder than any that the model is known to have been trained in"
# The wide bands below 46.5 kHz. Air absorbs the rest.
_BANDS = 3
# Training's recordings only sample its conditions, so the limits have a margin.
_DISTANCE_MARGIN, _NOISE_MARGIN_DB = 1.2, 3.0
# Where a card does not say: a test bench, and about 10 dB over a quiet night.
_ASSUMED_FARTHEST_M, _ASSUMED_NOISE_DBFS = 2.0, -65.0


@dataclass(frozen=True)
class TrainedRange:
    """What training saw. None stands for what its dataset, or an older release, did not record."""

    # The nearest and the farthest.
    distance_m: tuple[float, float] | None = None
    # The loudest background of a normal insulator, as `noise_dbfs` gives it.
    noise_dbfs: list[float] | None = None

    def distance_objection(self, distance_m: float | None) -> str | None:
        """Return why a recorded distance is out of range, or None if it is not."""
        nearest_m, farthest_m = self.distance_m or (0, _ASSUMED_FARTHEST_M)
        if not distance_m or (
            nearest_m / _DISTANCE_MARGIN <= distance_m <= farthest_m * _DISTANCE_MARGIN
        ):
            return None
        if self.distance_m:
            return f"the model was trained at {nearest_m:g} to {farthest_m:g} m"
        return (
            f"the model's card states no distance, so it serves only within {farthest_m:g} m; "
            "train it again with a distance_m column"
        )

    def is_too_noisy(self, noise_dbfs: Floats) -> Flags:
        """Tell which windows have a louder background than training's in some band."""
        loudest = np.array(self.noise_dbfs or [_ASSUMED_NOISE_DBFS] * _BANDS)
        bands = min(len(loudest), noise_dbfs.shape[1])
        is_louder = noise_dbfs[:, :bands] > loudest[:bands] + _NOISE_MARGIN_DB
        return np.asarray(is_louder.any(axis=1))

    def text(self) -> str:
        """Return the range in words, for a card."""
        distance = f"distance not recorded, taken as up to {_ASSUMED_FARTHEST_M:g} m"
        if self.distance_m:
            distance = "{:g} to {:g} m".format(*self.distance_m)
        noise = f"not recorded, taken as up to {_ASSUMED_NOISE_DBFS:g}"
        if self.noise_dbfs:
            noise = "up to " + ", ".join(f"{level:.0f}" for level in self.noise_dbfs)
        return f"{distance}; background {noise} dBFS a band"


def noise_dbfs(windows: SoundWindows, stream: StreamFormat) -> Floats:
    """Return the (window, wide band) background. A mean of logs is little moved by pulses."""
    return windows.envelopes.mean[:, :_BANDS] * np.float32(10 / math.log(10)) - _widths_db(stream)


@cache
def _widths_db(stream: StreamFormat) -> Floats:
    """A slow rate holds only part of a wide band, so levels are given for one narrow band."""
    widths = wide_band_pooling(stream.sensor, stream.rate_hz)[:_BANDS].sum(axis=1)
    return np.asarray(10 * np.log10(widths), np.float32)
