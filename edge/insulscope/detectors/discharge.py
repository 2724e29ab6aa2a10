"""`discharge`: sound whose envelope is locked to the mains.

A gap breaks down near the voltage peaks, so its sound comes once or twice a cycle. Each look-back
must show lines at the mains' harmonics that are significant, deep, not part of another rhythm,
and turning at the mains' own rate.
"""

import cmath
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from insulscope.arrays import Doubles, Floats
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS
from insulscope.sensors import SOUND_WINDOW_S

# The chance that an envelope with no rhythm passes the test of significance in one look-back.
FALSE_ALARM_PER_LOOK_BACK = 0.01
# Lamps and power supplies leave a fainter line than this in rooms with no discharge.
LEAST_DEPTH_DB = 1.5
# EN 50160 holds a grid within 1%.
MAINS_TOLERANCE = 0.012

_HARMONICS = 6
# From one broad burst a cycle, or two, to sharp pulses.
_PULSE_SHAPES = ((1,), (2,), (1, 2, 3), (2, 4, 6), (1, 2, 3, 4, 5, 6))
_NEIGHBOURS = 12
_BINS = np.arange(LOOK_BACK_STEPS // 2 + 1)
# Slower swings than this come from aiming and from the source flaring.
_SLOWEST_LINE_BIN = round(40 / ENVELOPE_BIN_HZ)
_LEAD_SHARE = 0.5
# Trains at twice the mains over these have a harmonic on it. They go down to 10 a second.
_SUBHARMONICS = range(3, 11)
_SUBHARMONIC_SHARE = 0.4
# The log envelope is in nepers of power.
_LEAST_DEPTH_SQUARED = (LEAST_DEPTH_DB * math.log(10) / 10) ** 2


class MainsLock:
    """Tests the envelope spectra of one stream, in each band, against each mains frequency."""

    def __init__(self, bands: int, mains_hz: tuple[int, ...]) -> None:
        self._mains_hz = mains_hz
        self._lines, self._rivals = _line_weights(mains_hz), _rival_weights(mains_hz)
        self._shapes = _shape_weights(bands * len(mains_hz))
        self._before = np.zeros((bands, len(_BINS)), np.complex64)

    def find(self, spectrum: NDArray[np.complex64], power: Floats) -> list[int | None]:
        """Return the mains that each (band, bin) look-back is locked to, or None."""
        count = len(power)
        measured = power.reshape(-1, len(_BINS)) @ self._lines
        measured = measured.reshape(count, -1, 2, _HARMONICS)
        line, noise = measured[:, :, 0], measured[:, :, 1]
        prominence = line / (noise + np.float32(1e-12))
        significance = prominence @ self._shapes
        significance *= (line - noise).sum(axis=2, keepdims=True) > _LEAST_DEPTH_SQUARED
        significance = significance.reshape(count, -1)

        locks: list[int | None] = [None] * count
        for window, best in enumerate(significance.argmax(axis=1).tolist()):
            if significance[window, best] > 1:
                pair = best // len(_PULSE_SHAPES)
                band, mains = divmod(pair, len(self._mains_hz))
                before = spectrum[window - 1] if window else self._before
                if self._is_own_rhythm(power[window, band], mains) and self._turns_with_mains(
                    spectrum[window, band], before[band], prominence[window, pair], mains
                ):
                    locks[window] = self._mains_hz[mains]
        self._before = spectrum[-1]
        return locks

    def _is_own_rhythm(self, power: Floats, mains: int) -> bool:
        """Tell whether the lines are more than overtones or aliases of another pulse train."""
        first = round(self._mains_hz[mains] / ENVELOPE_BIN_HZ)
        strongest = power.item(_SLOWEST_LINE_BIN + int(power[_SLOWEST_LINE_BIN:].argmax()))
        if max(power.item(first), power.item(2 * first)) < _LEAD_SHARE * strongest:
            return False
        return bool(max(self._rivals[mains].dot(power).tolist()) < 0)

    def _turns_with_mains(
        self,
        now: NDArray[np.complex64],
        before: NDArray[np.complex64],
        prominence: Floats,
        mains: int,
    ) -> bool:
        """Tell whether the clearer line's phase has advanced since the last window as it should."""
        harmonic = 1 if prominence.item(0) > prominence.item(1) else 2
        line_hz = harmonic * self._mains_hz[mains]
        index = round(line_hz / ENVELOPE_BIN_HZ)
        radians_per_hz = math.tau * SOUND_WINDOW_S
        expected = before.item(index) * cmath.rect(1, radians_per_hz * line_hz)
        error_hz = cmath.phase(now.item(index) * expected.conjugate()) / radians_per_hz
        # Look-backs share three quarters of their noise, which sets how far it moves the phase.
        noise_hz = 0.5 / math.sqrt(prominence.item(harmonic - 1)) / radians_per_hz
        return abs(error_hz) < MAINS_TOLERANCE * line_hz + 3 * noise_hz


@cache
def _line_weights(mains_hz: tuple[int, ...]) -> Floats:
    """Return (bin, column) weights: for each mains its harmonics, then the noise round each."""
    weights = np.zeros((len(_BINS), len(mains_hz), 2, _HARMONICS), np.float32)
    for mains, frequency_hz in enumerate(mains_hz):
        spacing = round(frequency_hz / ENVELOPE_BIN_HZ)
        # A drifting mains spills into the bins beside its own.
        clear = _BINS[((_BINS + 1) % spacing > 2) & (_BINS > 3)]
        for harmonic in range(_HARMONICS):
            centre = (harmonic + 1) * spacing
            nearest = clear[np.argsort(abs(clear - centre), kind="stable")[:_NEIGHBOURS]]
            weights[centre, mains, 0, harmonic] = 1
            weights[nearest, mains, 1, harmonic] = 1 / _NEIGHBOURS
    return weights.reshape(len(_BINS), -1)


@cache
def _rival_weights(mains_hz: tuple[int, ...]) -> Floats:
    """Return (mains, subharmonic, bin) weights that sum above zero for that slower train."""

    def mean_of(lines_hz: Doubles) -> Doubles:
        spread = np.sinc(_BINS - lines_hz[:, None] / ENVELOPE_BIN_HZ) ** 2
        spread[spread < 0.1] = 0
        mean: Doubles = (spread / (spread**2).sum(axis=1, keepdims=True)).mean(axis=0)
        return mean

    def weights(frequency_hz: int, divisor: int) -> Doubles:
        overtones = np.arange(2, 2 * divisor + 1)
        lines_hz = overtones * 2 * frequency_hz / divisor
        shared = 2 * overtones % divisor == 0
        return mean_of(lines_hz[~shared]) - _SUBHARMONIC_SHARE * mean_of(lines_hz[shared])

    return np.array([[weights(hz, by) for by in _SUBHARMONICS] for hz in mains_hz], np.float32)


@cache
def _shape_weights(tests_per_shape: int) -> Floats:
    """Return (harmonic, shape) weights under which significant prominences sum to more than 1."""
    chance = FALSE_ALARM_PER_LOOK_BACK / (tests_per_shape * len(_PULSE_SHAPES))
    weights = np.zeros((_HARMONICS, len(_PULSE_SHAPES)), np.float32)
    for shape, harmonics in enumerate(_PULSE_SHAPES):
        weights[np.array(harmonics) - 1, shape] = 1 / _threshold(len(harmonics), chance)
    return weights


def _threshold(lines: int, chance: float) -> float:
    """Return the sum of that many lines' prominences that noise passes with the given chance."""
    # The tail of Fisher's F, in closed form, as importing scipy.stats takes over a second.
    sums = np.arange(1, 100, 0.1)
    odds, cells = sums / (sums + _NEIGHBOURS), lines * _NEIGHBOURS
    tail = (1 - odds) ** cells * sum(math.comb(cells + i - 1, i) * odds**i for i in range(lines))
    return float(sums[np.argmax(tail < chance)])
