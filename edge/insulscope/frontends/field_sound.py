"""Level-free features of sound: its spectrum's shape, and how its envelopes follow the mains."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import cast

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import BAND_WIDTH_HZ, band_centres_hz
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS, WIDE_BAND_EDGES_HZ
from insulscope.frontends import Extractor
from insulscope.frontends.field import FieldFrontEnd
from insulscope.sensors import NOMINAL_MAINS_HZ, RATE_RANGE_HZ, Sensor, StreamFormat
from insulscope.windows import SoundWindows, Windows

_HARMONICS = 6
# What lies between the harmonics is pooled within these edges.
_BETWEEN_EDGES_HZ = (5, 20, 45, 145, 390, 650, 1005)
_POOLS = _HARMONICS + len(_BETWEEN_EDGES_HZ) - 1
# Keeps the logs finite, far under the noise of any converter.
_TINY = np.float32(1e-24)


@cache
def _envelope_pooling() -> Floats:
    """Return (real and imaginary part of each bin, pool) weights.

    A harmonic of 50 Hz shares its pool with that of 60 Hz, so a model serves on either grid.
    """
    bins_hz = np.arange(LOOK_BACK_STEPS // 2 + 1) * ENVELOPE_BIN_HZ
    lines_hz = np.outer(np.arange(1, _HARMONICS + 1), NOMINAL_MAINS_HZ)
    bins_away = np.abs(lines_hz[:, :, None] - bins_hz).min(axis=1) / ENVELOPE_BIN_HZ
    # The neighbouring bins catch a line when the mains drifts.
    harmonics = np.maximum(1 - bins_away / 2, 0)
    between = np.array(
        [
            (low_hz <= bins_hz) & (bins_hz < high_hz) & ~harmonics.any(axis=0)
            for low_hz, high_hz in pairwise(_BETWEEN_EDGES_HZ)
        ]
    )
    pools = np.concatenate([harmonics, between])
    pools /= pools.sum(axis=1, keepdims=True)
    return np.repeat(pools.T, 2, axis=0).astype(np.float32)


@dataclass(frozen=True)
class FieldSound(FieldFrontEnd):
    """Reads the bands up to `highest_hz`, at the recording's own rate.

    The features, in order: each band's log power; the log envelope pools of each wide band and of
    their mean; each wide band's mean log power, then its highest swing; and the look-back's length.
    """

    kind = "field-sound"
    highest_hz: float

    @property
    def lowest_rate_hz(self) -> float:
        """The lowest sample rate that holds every band."""
        return max(2 * self.highest_hz, RATE_RANGE_HZ[self.sensor][0])

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The shape of one window's features."""
        return (len(self.centres_hz) + self._wide_bands * (_POOLS + 2) + _POOLS + 1,)

    @cached_property
    def centres_hz(self) -> Doubles:
        """The bands that it reads."""
        return band_centres_hz(self.sensor, 2 * self.highest_hz)

    @cached_property
    def _wide_bands(self) -> int:
        """The number of wide bands that lie wholly below `highest_hz`."""
        unread_hz = band_centres_hz(self.sensor, np.inf)[len(self.centres_hz) :]
        tops_hz = WIDE_BAND_EDGES_HZ[self.sensor][1:]
        return sum(bool((unread_hz > top_hz).all()) for top_hz in tops_hz)

    @cached_property
    def _level_remover(self) -> Floats:
        """The matrix that subtracts the spectrum's mean level, so that the gain cancels."""
        bands, wide_bands = len(self.centres_hz), self._wide_bands
        first_mean = bands + (wide_bands + 1) * _POOLS
        matrix = np.eye(*self.feature_shape, dtype=np.float32)
        matrix[:bands, :bands] -= 1 / bands
        matrix[:bands, first_mean : first_mean + wide_bands] -= 1 / bands
        return matrix

    def extractor(self, stream: StreamFormat) -> Extractor:
        """Return an extractor. The look-back that it reads is kept by the shared analysis."""
        wide_bands = self._wide_bands
        # A faint line shows best in the mean of the envelopes, where it adds up and noise does not.
        mixing = np.vstack([np.eye(wide_bands), np.full(wide_bands, 1 / wide_bands)], dtype="f")
        return partial(_features, len(self.centres_hz), mixing, self._level_remover)


def sound_front_end(sensor: Sensor, rate_hz: float) -> FieldSound:
    """Return the front end with all the bands that a rate holds, and one wide band at least."""
    centres_hz = band_centres_hz(sensor, np.inf)
    is_read = centres_hz < WIDE_BAND_EDGES_HZ[sensor][1]
    is_read[: len(band_centres_hz(sensor, rate_hz))] = True
    return FieldSound(sensor, float(centres_hz[is_read][-1]) + BAND_WIDTH_HZ[sensor])


def _features(bands: int, mixing: Floats, level_remover: Floats, windows: Windows) -> Floats:
    envelopes, wide_bands = cast(SoundWindows, windows).envelopes, mixing.shape[1]
    lines = mixing @ envelopes.spectrum[:, :wide_bands].view(np.float32)
    lines *= lines
    pools = lines.reshape(-1, lines.shape[2]).dot(_envelope_pooling())
    powers = np.concatenate([envelopes.band_mean[:, :bands], pools.reshape(len(lines), -1)], axis=1)
    parts = [
        np.log(powers + _TINY),
        envelopes.mean[:, :wide_bands],
        np.maximum.reduce(envelopes.swing[:, :wide_bands], axis=2),
        envelopes.filled[:, None],
    ]
    features: Floats = np.concatenate(parts, axis=1, dtype=np.float32).dot(level_remover)
    return features
