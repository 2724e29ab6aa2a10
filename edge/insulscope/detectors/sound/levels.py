"""How loud a discharge is, and how faint a one would have been found, in dBFS."""

import math

import numpy as np

from insulscope._util.arrays import Floats, Reals
from insulscope.detectors.sound.band_power import judged_bands
from insulscope.detectors.sound.search import Candidate, Span
from insulscope.dsp.bands import band_centres_hz
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows.measurements import level_weights

# Both are stated for one reference discharge: noise that fills this band evenly, for a third of
# each half cycle. Its strongest line is this share of its mean power.
REFERENCE_BAND_HZ = {Sensor.ULTRASOUND: (19_500, 43_500), Sensor.HETERODYNE: (750, 3250)}
_LINE_SHARE = float(np.sinc(1 / 3))


class Levels:
    """Turns a span's lines into levels on the scale of `level_dbfs`."""

    def __init__(self, stream: StreamFormat) -> None:
        judged = judged_bands(stream.sensor, stream.rate_hz)
        centres_hz = band_centres_hz(stream.sensor, stream.rate_hz)[judged]
        self._weights = level_weights(stream)[judged]
        low_hz, high_hz = REFERENCE_BAND_HZ[stream.sensor]
        is_filled = (low_hz < centres_hz) & (centres_hz < high_hz)
        self._reference: Floats = (is_filled / is_filled.sum()).astype(np.float32)

    def sound_dbfs(self, band_power: Reals) -> float:
        """Return the level of (band,) powers."""
        return 10 * math.log10(max(float(self._weights @ band_power), 1e-20))

    def floor_dbfs(self, span: Span, chance: float) -> float:
        """Return the level of the faintest reference discharge that a search would have found."""
        return 10 * math.log10(span.floor(self._reference, _LINE_SHARE, chance))

    def discharge_dbfs(self, span: Span, candidate: Candidate) -> float:
        """Return the level of the sound that is locked to the mains, without the noise over it."""
        lines, noise = span.band_lines(candidate)
        # A band whose line is within its noise would only add that noise.
        is_clear = lines / noise >= min((lines / noise).max(), 1.5)
        return self.sound_dbfs(np.where(is_clear, lines, 0) / _LINE_SHARE)
