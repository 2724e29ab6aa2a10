"""Adds up the mains lines of many look-backs in phase, and tells how far they pass chance.

The mains' exact frequency is unknown, so each one that a grid may have is tried.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from insulscope._util.arrays import Doubles, Floats, Spectra
from insulscope.detectors.sound.look_backs import (
    HARMONICS,
    LOOK_BACK_S,
    NOISE_BINS,
    LookBack,
    mains_waves,
)

# EN 50160 holds a grid within 1%. A grid that is not an island stays within half of that,
# and only that is searched for faint discharge.
MAINS_TOLERANCE = 0.01
USUAL_TOLERANCE = 0.005
_WIDELY_SEARCHED_LOOK_BACKS = 5

# The sets of harmonics that are summed, each with its share of the false alarms.
PULSE_SHAPES = {
    (2,): 0.3,  # A broad burst at each voltage peak.
    (2, 4): 0.15,
    (2, 4, 6): 0.1,
    (2, 4, 6, 8, 10, 12): 0.04,  # A sharp pulse at each.
    (1,): 0.04,  # One polarity only, or one more than the other.
    (1, 2): 0.15,
    (1, 2, 3, 4): 0.1,
    (1, 2, 3, 4, 5, 6): 0.05,
    tuple(range(1, 13)): 0.04,
    (6,): 0.02,  # Three phases, equally loud.
    (3, 6): 0.01,
}
_SHAPES = list(PULSE_SHAPES)
_MEMBERS = np.array([np.isin(HARMONICS, shape) for shape in _SHAPES], np.float32)


@dataclass(frozen=True, slots=True)
class Candidate:
    """The best fit of a mains rhythm to one weighting's envelope."""

    mains: int
    weighting: int
    frequency_hz: float
    harmonics: tuple[int, ...]
    # What the test asks of the lines' summed power over the noise's, and their multiple of that.
    limit: float
    score: float


class Span:
    """The latest look-backs, weighted so that a noisy one counts for less."""

    def __init__(self, look_backs: Sequence[LookBack], mains_hz: tuple[int, ...]) -> None:
        self.look_backs, self.mains_hz = look_backs, mains_hz
        noise = np.array([each.noise for each in look_backs])
        # (look-back, weighting, band): the rise of each envelope for a unit of power in each band.
        self.response = np.array([each.response for each in look_backs])
        spread = noise[:, :, :6].mean(axis=(1, 2))
        # Loud discharge is its own noise, so a short span's look-backs count alike.
        weights = self.response.sum(axis=2) / spread if len(noise) > 2 else spread**-0.5
        # (look-back, weighting)
        self.weights: Floats = weights / weights.sum(axis=0)
        squares = self.weights**2
        # (mains, harmonic, weighting): the noise's power in the weighted sum.
        self.noise: Floats = np.einsum("kw,kmhw->mhw", squares, noise) + np.float32(1e-30)
        shares = squares * spread
        shares /= shares.sum(axis=0)
        self._noise_bins = NOISE_BINS / (shares**2).sum(axis=0)

    def search(self, chance: float) -> list[Candidate]:
        """Return each mains' and weighting's best fit that noise passes by `chance`, best first."""
        count, weightings = self.weights.shape
        frequencies_hz, turns = _trials(count, self.mains_hz)
        limits = thresholds(count, chance / (len(self.mains_hz) * weightings))
        lines = np.array([each.lines for each in self.look_backs])
        lines *= self.weights[:, None, None] / np.sqrt(self.noise)
        # (mains, harmonic, trial, weighting)
        prominence = np.abs(turns @ lines.transpose(1, 2, 0, 3))
        prominence *= prominence
        # Most searches end here, since the next step can only lower the sums.
        if (_summed(prominence).max(axis=2) <= limits).all():
            return []
        # The noise is itself estimated. This turns Fisher's F back into an exponential variable.
        prominence = np.log1p(prominence / self._noise_bins) * self._noise_bins
        scores = (_summed(prominence) / limits[:, None]).reshape(len(self.mains_hz), -1, weightings)
        scores = scores.transpose(0, 2, 1)
        best = scores.argmax(axis=2).tolist()
        found = []
        for mains, weighting in product(range(len(self.mains_hz)), range(weightings)):
            shape, trial = divmod(best[mains][weighting], frequencies_hz.shape[1])
            if (score := scores.item(mains, weighting, best[mains][weighting])) > 1:
                fit = frequencies_hz.item(mains, trial), _SHAPES[shape], limits.item(shape)
                found.append(Candidate(mains, weighting, *fit, score))
        return sorted(found, key=lambda each: -each.score)

    def floor(self, spectrum: Floats, line_share: float, chance: float) -> float:
        """Return the least power that `search` would find half of the time.

        It is spread over the bands as in `spectrum`, and `line_share` of it is at twice the mains.
        """
        count, weightings = self.weights.shape
        limit = thresholds(count, chance / (len(self.mains_hz) * weightings))[_SHAPES.index((2,))]
        response = line_share * (self.weights * (self.response @ spectrum)).sum(0, np.float64)
        return math.sqrt(limit / float((response**2 / self.noise[:, 1].max(axis=0)).max()))

    def sensitivity(self, weighting: int) -> float:
        """Return the line that a unit of power would make in one weighting, over its noise."""
        response = self.weights[:, weighting] @ self.response[:, weighting].sum(axis=1)
        return float(response) / math.sqrt(self.noise[:, 1, weighting].max())

    def envelope(self, weighting: int) -> Floats:
        """Return one weighting's envelope over the whole span."""
        envelopes = np.array([each.envelopes[weighting] for each in self.look_backs])
        return np.ravel(envelopes * self.weights[:, weighting, None])

    def band_lines(self, candidate: Candidate) -> tuple[Floats, Floats]:
        """Return the power of a candidate's strongest line in each band, and its standard error."""
        power = np.concatenate([each.power for each in self.look_backs], axis=1)
        gains = np.concatenate([each.gains for each in self.look_backs], axis=1)
        gains /= gains.sum(axis=1, keepdims=True)
        excess = gains * (power - (gains * power).sum(axis=1, keepdims=True))
        harmonics_hz = candidate.frequency_hz * np.array(candidate.harmonics)
        waves = mains_waves(harmonics_hz, len(self.look_backs))
        found = self.envelope(candidate.weighting) @ waves
        strongest = int(np.abs(found).argmax())
        wave = (waves[:, strongest] * np.exp(-1j * np.angle(found[strongest]))).real
        return excess @ wave, np.sqrt(np.einsum("bs,bs->b", excess, excess) / 2 + 1e-36)


def lone_score(look_back: LookBack, chance: float) -> list[float]:
    """Return the best score of one look-back for each mains, more quickly than a Span would."""
    mains, _, weightings = look_back.lines.shape
    power = np.log1p(np.abs(look_back.lines) ** 2 / (NOISE_BINS * look_back.noise))
    limits = thresholds(1, chance / (mains * weightings)) / NOISE_BINS
    scores: list[float] = (_summed(power).max(axis=2) / limits).max(axis=1).tolist()
    return scores


def _summed(prominence: Floats) -> Floats:
    """Return the sums of (mains, harmonic, ...) prominences as (mains, pulse shape, the rest)."""
    sums: Floats = _MEMBERS @ prominence.reshape(len(prominence), len(HARMONICS), -1)
    return sums


def _half_range_hz(look_backs: int, mains_hz: float) -> float:
    is_short = look_backs <= _WIDELY_SEARCHED_LOOK_BACKS
    return mains_hz * (MAINS_TOLERANCE if is_short else USUAL_TOLERANCE)


@cache
def _trials(look_backs: int, mains_hz: tuple[int, ...]) -> tuple[Doubles, Spectra]:
    """Return (mains, trial) frequencies, and (mains, harmonic, trial, look-back) phase turns."""
    # Three trials to the width of the sixth harmonic's line.
    each_side = math.ceil(3 * 6 * (look_backs - 1) * LOOK_BACK_S * _half_range_hz(look_backs, 55))
    steps = np.arange(-each_side, each_side + 1) / max(each_side, 1)
    offsets_hz = np.outer([_half_range_hz(look_backs, each) for each in mains_hz], steps)
    cycles = np.einsum("mt,h,k->mhtk", offsets_hz, HARMONICS, LOOK_BACK_S * np.arange(look_backs))
    turns = np.exp(-2j * np.pi * cycles).astype(np.complex64)
    return offsets_hz + np.array(mains_hz)[:, None], turns


@cache
def thresholds(look_backs: int, chance: float) -> Floats:
    """Return each pulse shape's limit. Noise passes any, at any frequency, by `chance`."""
    sums = np.arange(0.5, 100, 0.05)
    width = 2 * _half_range_hz(look_backs, 55) * LOOK_BACK_S * math.sqrt(look_backs**2 - 1)
    limits = []
    for shape, share in PULSE_SHAPES.items():
        terms = [np.exp(-sums) * sums**n / math.factorial(n) for n in range(len(shape))]
        # The gamma distribution's tail, plus Rice's count of crossings along the frequencies.
        crossings = width * math.sqrt(np.mean(np.square(shape)) * math.pi / 3) * np.sqrt(sums)
        tail = sum(terms) + crossings * terms[-1]
        limits.append(sums[np.argmax(tail < share * chance)])
    return np.array(limits, np.float32)
