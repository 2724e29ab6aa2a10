"""`discharge`: sound whose envelope is locked to the mains.

A gap breaks down near the voltage peaks, so its sound comes once or twice a cycle. Each look-back
must show lines at the mains' harmonics that are significant, deep, not part of another rhythm,
and turning at the mains' own rate.
"""

import cmath
import math
from functools import cache

import numpy as np

from insulscope._util.arrays import Doubles, Flags, Floats, Ints, Spectra
from insulscope.dsp.envelopes import ENVELOPE_BIN_HZ, LOOK_BACK_STEPS, LOOK_BACK_WINDOWS
from insulscope.sensors import SOUND_WINDOW_S

# The chance that an envelope with no rhythm passes the test of significance in one look-back.
FALSE_ALARM_PER_LOOK_BACK = 0.01
# Lamps and power supplies leave a fainter line than this in rooms with no discharge.
LEAST_DEPTH_DB = 1.5
# EN 50160 holds a grid within 1%.
MAINS_TOLERANCE = 0.01
# The first look-back has only a part of itself to compare its phase with.
_FIRST_TOLERANCE = 0.025
# What each window keeps of the phase's earlier advances: about half a second's worth.
_MEMORY = 0.9

# The bins that are tested, as (harmonic, bins off it). Discharge wanders in phase as its surface
# changes, which spreads the two leading lines into the bins beside them.
_LINES = ((1, -1), (1, 0), (1, 1), (2, -1), (2, 0), (2, 1), (3, 0), (4, 0), (5, 0), (6, 0))
# Sets of those: one burst a cycle or two, steady or wandering, and then sharp pulses.
_PULSE_SHAPES = ((1,), (4,), (0, 1, 2), (3, 4, 5), (1, 4, 6), (4, 7, 9), (1, 4, 6, 7, 8, 9))
_ALL_LINES = np.ones((len(_LINES), len(_PULSE_SHAPES)), np.float32)
_NEIGHBOURS = 12
_TINY = np.float32(1e-12)
_BINS = np.arange(LOOK_BACK_STEPS // 2 + 1)
# Slower swings than this come from aiming and from the source flaring.
_SLOWEST_LINE_BIN = round(40 / ENVELOPE_BIN_HZ)
_LEAD_SHARE = 0.5
# Trains at twice the mains over these have a harmonic on it. They go down to 10 a second.
_SUBHARMONICS = range(3, 11)
_SUBHARMONIC_SHARE = 0.4
_SLOWEST_RIVAL_HZ = 25
# The log envelope is in nepers of power.
_LEAST_DEPTH_SQUARED = (LEAST_DEPTH_DB * math.log(10) / 10) ** 2


class MainsLock:
    """Tests the envelope spectra of one stream, in each band, against each mains frequency."""

    def __init__(self, bands: int, mains_hz: tuple[int, ...]) -> None:
        self._mains_hz = mains_hz
        self._line_bins, self._noise = _lines_and_noise(mains_hz)
        self._rivals = _rival_weights(mains_hz)
        self._shapes = _shape_weights(bands * len(mains_hz))
        self._before = np.zeros((bands, len(_BINS)), np.complex64)
        self._turns: dict[int, tuple[complex, float]] = {}

    def find(self, spectrum: Spectra, power: Floats, position: int) -> list[int | None]:
        """Return the mains that each (band, bin) look-back is locked to, or None."""
        count = len(power)
        rows = power.reshape(-1, len(_BINS))
        # Each has a row for every window, band and mains.
        line = rows.take(self._line_bins, axis=1).reshape(-1, len(_LINES))
        noise = rows.dot(self._noise).reshape(line.shape)
        depth = (line - noise).dot(_ALL_LINES)
        noise += _TINY
        prominence = line / noise
        significance = (prominence.dot(self._shapes) * (depth > _LEAST_DEPTH_SQUARED)).reshape(
            count, -1
        )
        prominence = prominence.reshape(count, -1, len(_LINES))
        # A faint band may miss another train's lines by chance, so those are sought in the deepest.
        deepest = depth[:, 0].reshape(count, -1, len(self._mains_hz)).argmax(axis=1).tolist()

        locks: list[int | None] = [None] * count
        for window, best in enumerate(significance.argmax(axis=1).tolist()):
            is_significant = significance.item(window, best) > 1
            if not is_significant or position + window <= LOOK_BACK_WINDOWS:
                self._turns.clear()
            if not is_significant:
                continue
            pair = best // len(_PULSE_SHAPES)
            band, mains = divmod(pair, len(self._mains_hz))
            before = spectrum[window - 1, band] if window else self._before[band]
            stray = self._stray(spectrum[window, band], before, prominence[window, pair], mains)
            limit = _FIRST_TOLERANCE if position + window < LOOK_BACK_WINDOWS else MAINS_TOLERANCE
            if stray < limit and self._is_own_rhythm(power[window, deepest[window][mains]], mains):
                locks[window] = self._mains_hz[mains]
        self._before = spectrum[-1]
        return locks

    def _stray(self, now: Spectra, before: Spectra, prominence: Floats, mains: int) -> float:
        """Return the least share by which the rhythm is off the mains, from its phase's advance."""
        prominences = prominence.tolist()
        first, second = sum(prominences[:3]), sum(prominences[3:6])
        # The second harmonic shows an error twice as large.
        clarity, harmonic = (first, 1) if first > 4 * second else (second, 2)
        line_hz = harmonic * self._mains_hz[mains]
        index = round(line_hz / ENVELOPE_BIN_HZ)
        # While the line lasts, its recent advances add up, and their noise does not.
        turn, looks = self._turns.get(line_hz, (0j, 0.0))
        turn, looks = _MEMORY * turn, _MEMORY * looks + 1
        for near in (index - 1, index, index + 1):
            turn += now.item(near) * before.item(near).conjugate()
        self._turns[line_hz] = turn, looks
        expected = math.tau * line_hz * SOUND_WINDOW_S
        error = abs(cmath.phase(turn * cmath.rect(1, -expected)))
        # Look-backs share three quarters of their noise, which sets how far it moves the phase.
        sigma = 0.5 / math.sqrt((clarity + 1) * looks)
        return (error - 2.5 * sigma) / expected

    def _is_own_rhythm(self, power: Floats, mains: int) -> bool:
        """Tell whether the lines are more than overtones or aliases of another pulse train."""
        first = round(self._mains_hz[mains] / ENVELOPE_BIN_HZ)
        strongest = _SLOWEST_LINE_BIN + int(power[_SLOWEST_LINE_BIN:].argmax())
        leads = (first - 1, first, first + 1, 2 * first - 1, 2 * first, 2 * first + 1)
        if strongest not in leads and power.take(leads).max() < _LEAD_SHARE * power[strongest]:
            return False
        return bool(max(self._rivals[mains].dot(power).tolist()) < 0)


@cache
def _lines_and_noise(mains_hz: tuple[int, ...]) -> tuple[Ints, Floats]:
    """Return the bin of each line of each mains, and (bin, line) weights for the noise round it."""
    bins = []
    weights = np.zeros((len(_BINS), len(mains_hz), len(_LINES)), np.float32)
    for mains, frequency_hz in enumerate(mains_hz):
        spacing = round(frequency_hz / ENVELOPE_BIN_HZ)
        # A drifting mains spills into the bins beside its own.
        clear = _BINS[((_BINS + 1) % spacing > 2) & (_BINS > 3)]
        for line, (harmonic, offset) in enumerate(_LINES):
            centre = harmonic * spacing
            nearest = clear[np.argsort(abs(clear - centre), kind="stable")[:_NEIGHBOURS]]
            bins.append(centre + offset)
            weights[nearest, mains, line] = 1 / _NEIGHBOURS
    return np.array(bins), weights.reshape(len(_BINS), -1)


@cache
def _rival_weights(mains_hz: tuple[int, ...]) -> Floats:
    """Return (mains, subharmonic, bin) weights that sum above zero for that slower train."""

    def mean_of(lines_hz: Doubles) -> Doubles:
        spread = np.sinc(_BINS - lines_hz[:, None] / ENVELOPE_BIN_HZ) ** 2
        spread[spread < 0.1] = 0
        mean: Doubles = (spread / (spread**2).sum(axis=1, keepdims=True)).mean(axis=0)
        return mean

    def weights(frequency_hz: int, divisor: int) -> Doubles:
        train_hz = 2 * frequency_hz / divisor
        overtones = np.arange(math.ceil(_SLOWEST_RIVAL_HZ / train_hz), 3 * divisor + 1)
        lines_hz: Doubles = train_hz * overtones.astype(np.float64)
        shared = 2 * overtones % divisor == 0
        own = _is_clear(lines_hz, frequency_hz, bins=2.5)
        bins_hz: Doubles = ENVELOPE_BIN_HZ * _BINS[3:].astype(np.float64)
        bins_hz = bins_hz[_is_clear(bins_hz, frequency_hz, bins=1.5)]
        bins_hz = bins_hz[_is_clear(bins_hz, train_hz, bins=0.7)]
        # The noise falls with frequency, so each line is held against the bins nearest to it.
        nearest = np.argsort(abs(bins_hz - lines_hz[own, None]), kind="stable")[:, :4]
        floor = mean_of(bins_hz[nearest].ravel())
        # An erratic source raises chance lines, so a rival must clear the floor by two sigma.
        excess = mean_of(lines_hz[own]) - floor * (1 + 2 / math.sqrt(own.sum()))
        return excess - _SUBHARMONIC_SHARE * (mean_of(lines_hz[shared]) - floor)

    return np.array([[weights(hz, by) for by in _SUBHARMONICS] for hz in mains_hz], np.float32)


def _is_clear(lines_hz: Doubles, rhythm_hz: float, bins: float) -> Flags:
    """Tell which frequencies lie more than that many bins from every harmonic of a rhythm."""
    return abs((lines_hz + rhythm_hz / 2) % rhythm_hz - rhythm_hz / 2) > bins * ENVELOPE_BIN_HZ


@cache
def _shape_weights(tests_per_shape: int) -> Floats:
    """Return (line, shape) weights under which significant prominences sum to more than 1."""
    chance = FALSE_ALARM_PER_LOOK_BACK / (tests_per_shape * len(_PULSE_SHAPES))
    weights = np.zeros((len(_LINES), len(_PULSE_SHAPES)), np.float32)
    for shape, lines in enumerate(_PULSE_SHAPES):
        cells = _NEIGHBOURS * len({_LINES[line][0] for line in lines})
        weights[lines, shape] = 1 / _threshold(len(lines), cells, chance)
    return weights


def _threshold(lines: int, cells: int, chance: float) -> float:
    """Return the sum of prominences over the mean of `cells` bins that noise passes by `chance`."""
    # The tail of Fisher's F, in closed form, as importing scipy.stats takes over a second.
    sums = np.arange(1, 100, 0.1)
    odds = sums / (sums + cells)
    tail = (1 - odds) ** cells * sum(math.comb(cells + i - 1, i) * odds**i for i in range(lines))
    return float(sums[np.argmax(tail < chance)])
