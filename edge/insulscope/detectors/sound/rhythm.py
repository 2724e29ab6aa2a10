"""Tells the mains' rhythm from an engine's or an animal's that has a line in the same place."""

import math

import numpy as np

from insulscope._util.arrays import Doubles, Flags, Floats, Reals
from insulscope.detectors.sound.look_backs import HARMONICS
from insulscope.detectors.sound.search import MAINS_TOLERANCE, Candidate
from insulscope.dsp.bands import STEP_RATE_HZ

_PADDING = 4
# A line's noise is the median of this much round it, and of no fewer independent bins.
_NOISE_WIDTH_HZ = 12
_LEAST_NOISE_BINS = 16
# The rhythm's own frequency is sought this far from the mains.
_SOUGHT_SHARE = 0.05
# One phase or three, at one voltage peak or at both.
_LEADING_HARMONICS = np.array([1, 2, 3, 6])
# The leading line has this share of the strongest, or less if it clearly stands out by itself.
_LEAD_SHARE = 0.3
_CLEAR_LEAD_SHARE = 0.1
# Slower swings than this come from aiming, and from the source flaring.
_SLOWEST_LINE_HZ = 20
_SLOWEST_TRAIN_HZ = 7.5
_TRAIN_SHARE = 0.2
# Noise makes a line this prominent somewhere in the spectrum by chance.
_CHANCE_PROMINENCE = 14
# The share of the search's limit that the lines must reach over the noise right beside them.
_LEAST_SHARPNESS = 0.5
# Within this share of its frequency, a steady line leaks a fifth of its power to its sides.
_SKIRT_SHARE = 0.02
_MOST_SKIRT_POWER = 0.6
# The shape of a fainter line is lost in the noise.
CLEAR_SCORE = 1.5


class EnvelopeSpectrum:
    """The finely resolved spectrum of an envelope, and the noise under each of its lines."""

    def __init__(self, envelope: Floats) -> None:
        self.resolution_hz = STEP_RATE_HZ / len(envelope)
        self.bin_hz = self.resolution_hz / _PADDING
        self.power: Doubles = np.abs(np.fft.rfft(envelope, _PADDING * len(envelope))) ** 2 + 1e-30
        width = max(round(_NOISE_WIDTH_HZ / self.bin_hz), _PADDING * _LEAST_NOISE_BINS)
        stretches = np.lib.stride_tricks.sliding_window_view(self.power, width)[:: width // 2]
        centres = width // 2 * np.arange(1, len(stretches) + 1)
        # The median of an exponential variable is ln 2 of its mean.
        medians = np.partition(stretches, width // 2)[:, width // 2] / math.log(2)
        self.noise: Doubles = np.exp(
            np.interp(np.arange(len(self.power)), centres, np.log(medians))
        )

    def at(self, frequencies_hz: Reals) -> tuple[Doubles, Doubles]:
        """Return the power and the noise at these frequencies."""
        bins = np.minimum(np.rint(frequencies_hz / self.bin_hz).astype(int), len(self.power) - 1)
        return self.power[bins], self.noise[bins]


class Rhythm:
    """A candidate's lines, seen in the whole spectrum of its envelope."""

    def __init__(self, envelope: Floats, candidate: Candidate, mains_hz: int) -> None:
        self._spectrum = spectrum = EnvelopeSpectrum(envelope)
        # The frequency that fits the lines best, also outside what a grid may have.
        reach_hz = _SOUGHT_SHARE * mains_hz
        trials_hz = mains_hz + np.arange(-reach_hz, reach_hz, spectrum.bin_hz / len(HARMONICS))
        power, noise = spectrum.at(trials_hz[:, None] * np.array(candidate.harmonics))
        fit = (power / noise.mean(axis=0)).sum(axis=1)
        self.frequency_hz = float(trials_hz[fit == fit.max()].mean())

        self._power, self._noise = spectrum.at(self.frequency_hz * HARMONICS)
        own = np.array(candidate.harmonics) - 1
        prominence = (self._power / self._noise)[own]
        # Two standard errors of the frequency, by the Cramer-Rao bound.
        error_hz = 0.8 * spectrum.resolution_hz / math.sqrt(prominence @ HARMONICS[own] ** 2)
        # The least share by which it is off the mains.
        self.offset = (abs(self.frequency_hz - mains_hz) - error_hz) / mains_hz
        excess = self._power - self._noise
        self.lead = int(_LEADING_HARMONICS[excess[_LEADING_HARMONICS - 1].argmax()])
        # A sound whose pitch wanders makes a hump, where the mains makes a line.
        stands_clear = bool(prominence.sum() >= _LEAST_SHARPNESS * candidate.limit)
        self.is_sharp = stands_clear and (candidate.score < CLEAR_SCORE or not self._has_skirts())

    def _has_skirts(self) -> bool:
        """Tell whether the leading line has more power close beside it than noise could give."""
        spectrum, line_hz = self._spectrum, self.lead * self.frequency_hz
        steps = np.arange(2, _SKIRT_SHARE * line_hz / spectrum.resolution_hz + 1) - 0.5
        beside_hz = line_hz + spectrum.resolution_hz * np.concatenate([-steps, steps])
        power, noise = spectrum.at(beside_hz)
        excess = (power - noise).sum() - 2 * np.sqrt((noise**2).sum())
        return bool(excess > _MOST_SKIRT_POWER * self._power[self.lead - 1])

    def other_source(self) -> str | None:
        """Return why the lines belong to some other rhythm, if they do."""
        spectrum, power = self._spectrum, self._power
        if self.offset > MAINS_TOLERANCE:
            return "a rhythm near the mains'"
        is_clear = power[self.lead - 1] > _CHANCE_PROMINENCE * self._noise[self.lead - 1]
        share = _CLEAR_LEAD_SHARE if is_clear else _LEAD_SHARE
        if power[self.lead - 1] < share * (power - 3 * self._noise).max():
            return "a faster train"
        if _is_overtone(spectrum, self.frequency_hz, self.lead):
            return "an overtone of a slower train"
        return None

    def has_rival(self) -> bool:
        """Tell whether the envelope has a stronger line that is no harmonic of this rhythm."""
        spectrum = self._spectrum
        bins_hz = spectrum.bin_hz * np.arange(len(spectrum.power))
        apart = _is_apart(bins_hz, self.frequency_hz, spectrum) & (bins_hz > _SLOWEST_LINE_HZ)
        rivals = spectrum.power[apart & (spectrum.power > _CHANCE_PROMINENCE * spectrum.noise)]
        return bool(rivals.max(initial=0) > self._power.max())


def _is_overtone(spectrum: EnvelopeSpectrum, frequency_hz: float, lead: int) -> bool:
    """Tell whether a slower train, whose overtones include the leading line, shows its others."""
    line_hz = lead * frequency_hz
    power, noise = spectrum.at(np.array([line_hz]))
    # A row for each train, with its six overtones on either side of the line.
    divisors = np.arange(2, int(line_hz / _SLOWEST_TRAIN_HZ) + 1)[:, None]
    others_hz = np.maximum(line_hz * (divisors + np.arange(-6, 7)) / divisors, 0)
    is_used = (others_hz > _SLOWEST_LINE_HZ) & (others_hz < 2 * line_hz)
    is_used &= _is_apart(others_hz, frequency_hz, spectrum)
    counts = np.maximum(is_used.sum(axis=1), 1)
    others, their_noise = spectrum.at(others_hz)
    is_real = (is_used * others / their_noise).sum(axis=1) > counts + 6 * np.sqrt(counts)
    excess = (is_used * (others - their_noise)).sum(axis=1) / counts
    return bool((is_real & (excess > _TRAIN_SHARE * (power - noise)[0])).any())


def _is_apart(lines_hz: Reals, frequency_hz: float, spectrum: EnvelopeSpectrum) -> Flags:
    """Tell which lines lie clear of every harmonic of a frequency."""
    distance_hz = abs((lines_hz + frequency_hz / 2) % frequency_hz - frequency_hz / 2)
    return distance_hz > max(1.5 * spectrum.resolution_hz, 3)
