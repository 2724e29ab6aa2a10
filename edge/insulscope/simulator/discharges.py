"""Where and when an insulator discharges, and how each spot sounds at the source."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from insulscope._util.arrays import Doubles
from insulscope.simulator.randomness import Mains, Wander, log_uniform

SOUND_M_PER_S = 343.0
_BRANCHES = 3


@dataclass(frozen=True)
class Mechanism:
    """One kind of discharge. Each specimen draws its own values from the ranges."""

    name: str
    # Typical RMS level at 0.4 m, before echoes and the microphone's response.
    level_dbfs: float
    # The voltage at which it starts, as a share of the supply's crest.
    inception: tuple[float, float]
    # Charge left by the last half-cycle adds to the field, so pulses come before the crest.
    lead_degrees: tuple[float, float]
    pulses_per_s: tuple[float, float]
    # The positive half-cycle's pulses against the negative's, in number and in size.
    positive_count: tuple[float, float]
    positive_size: tuple[float, float]
    # A larger spark heats a wider channel, whose pressure wave peaks at a lower frequency.
    peak_khz: tuple[float, float]
    length_mm: float
    # Standard deviations of log amplitude: from pulse to pulse, and as the surface dries and wets.
    scatter: float
    flicker: float
    # Whether it sounds through the puncture, which rings like a stopped pipe.
    in_channel: bool = False


# fmt: off
_CORONA = Mechanism(
    "tie-wire corona", -112, inception=(0.85, 0.98), lead_degrees=(-3, 5), pulses_per_s=(500, 1500),
    positive_count=(0.0, 0.1), positive_size=(1.5, 3), peak_khz=(45, 90), length_mm=2,
    scatter=0.2, flicker=0.1,
)
_KAOLIN = Mechanism(
    "dry bands", -62, inception=(0.55, 0.85), lead_degrees=(10, 35), pulses_per_s=(700, 2000),
    positive_count=(0.35, 0.8), positive_size=(1.3, 2.6), peak_khz=(28, 55), length_mm=15,
    scatter=0.6, flicker=0.3,
)
_SALT = Mechanism(
    "salty dry bands", -57, inception=(0.4, 0.75), lead_degrees=(5, 30), pulses_per_s=(900, 2600),
    positive_count=(0.4, 0.9), positive_size=(1.2, 2.4), peak_khz=(22, 45), length_mm=25,
    scatter=0.7, flicker=0.4,
)
_DROPS = Mechanism(
    "water drops", -63, inception=(0.65, 0.9), lead_degrees=(0, 25), pulses_per_s=(500, 1600),
    positive_count=(0.3, 0.8), positive_size=(1.2, 2.4), peak_khz=(35, 70), length_mm=8,
    scatter=0.5, flicker=0.3,
)
# Dry porcelain keeps most of the voltage off the hole. A film of water or kaolin brings it there.
_DRY_HOLE = Mechanism(
    "dry puncture", -78, inception=(0.8, 0.95), lead_degrees=(35, 60), pulses_per_s=(150, 450),
    positive_count=(0.8, 1.2), positive_size=(0.85, 1.2), peak_khz=(20, 40), length_mm=3,
    scatter=0.35, flicker=0.15, in_channel=True,
)
_WET_HOLE = Mechanism(
    "wet puncture", -37, inception=(0.45, 0.75), lead_degrees=(30, 55), pulses_per_s=(600, 1500),
    positive_count=(0.8, 1.2), positive_size=(0.85, 1.25), peak_khz=(14, 30), length_mm=8,
    scatter=0.3, flicker=0.15, in_channel=True,
)
# Kaolin feeds the hole across its own dry bands, so these sparks resemble surface discharge.
_DIRTY_HOLE = Mechanism(
    "dirty puncture", -37, inception=(0.4, 0.7), lead_degrees=(20, 45), pulses_per_s=(800, 2000),
    positive_count=(0.5, 1.0), positive_size=(1.1, 1.9), peak_khz=(16, 36), length_mm=18,
    scatter=0.5, flicker=0.25, in_channel=True,
)
# fmt: on


class Case(NamedTuple):
    """One of the ultrasound paper's six conditions."""

    perforated: bool
    contaminated: bool
    wet: bool
    mechanisms: tuple[Mechanism, ...]


CASES = {
    1: Case(False, False, False, (_CORONA,)),
    2: Case(False, True, False, (_CORONA, _KAOLIN)),
    3: Case(False, True, False, (_CORONA, _SALT)),
    4: Case(True, False, False, (_CORONA, _DRY_HOLE)),
    5: Case(True, False, True, (_CORONA, _DROPS, _WET_HOLE)),
    6: Case(True, True, False, (_CORONA, _KAOLIN, _DIRTY_HOLE)),
}


class Spot:
    """One discharge mechanism on one specimen."""

    def __init__(self, mechanism: Mechanism, traits: Generator, events: Generator) -> None:
        self._mechanism = mechanism
        self._events = events
        self._flicker = Wander(events, 3.0)
        self._inception = traits.uniform(*mechanism.inception)
        self._lead_radians = math.radians(traits.uniform(*mechanism.lead_degrees))
        self._positive_count = traits.uniform(*mechanism.positive_count)
        self._positive_size = traits.uniform(*mechanism.positive_size)
        self._peak_hz = 1000 * log_uniform(traits, *mechanism.peak_khz)
        self._slope = traits.uniform(0.8, 1.5)
        self._round_trip_s = 2 * traits.uniform(0.012, 0.028) / SOUND_M_PER_S
        self._ringing = traits.uniform(0.3, 0.65) if mechanism.in_channel else 0.0

        pulses_per_s = log_uniform(traits, *mechanism.pulses_per_s)
        duty = self._likelihood(np.linspace(0, 1, 360, endpoint=False), 0.0).mean()
        self._tries_per_s = pulses_per_s / duty
        count, size = self._positive_count, self._positive_size
        mean_square = (1 + count * size**2) / (1 + count) * math.exp(2 * mechanism.scatter**2)
        rms = 10 ** ((mechanism.level_dbfs + traits.normal(0, 3.5)) / 20)
        self._amplitude = rms / math.sqrt(pulses_per_s * mean_square * _BRANCHES)

    def spectrum(self, frequency_hz: Doubles) -> Doubles:
        """Return the magnitude spectrum of a pulse of unit energy."""
        # Scaled over a fixed range, so that the sample rate does not change the source.
        energy = 2 * 50 * np.sum(self._shape(np.arange(0.0, 160e3, 50)) ** 2)
        return self._shape(frequency_hz) / math.sqrt(energy)

    def pulses(self, mains: Mains, start_s: float, seconds: float) -> tuple[Doubles, Doubles]:
        """Return the delay after `start_s` and the amplitude of each pressure impulse."""
        rng, mechanism = self._events, self._mechanism
        delays_s = rng.uniform(0, seconds, rng.poisson(self._tries_per_s * seconds))
        cycles = mains.cycles(start_s + delays_s)
        flicker = mechanism.flicker * self._flicker.at(start_s + delays_s)
        fires = rng.random(len(cycles)) < self._likelihood(cycles, flicker)
        sizes = self._amplitude * rng.lognormal(flicker[fires], mechanism.scatter)
        sizes[self._field(cycles[fires]) > 0] *= self._positive_size
        # A spark's branches lie at different ranges, so no two pulses have the same waveform.
        spread_s = mechanism.length_mm / 1000 / SOUND_M_PER_S
        branches_s = delays_s[fires] + rng.uniform(0, spread_s, (_BRANCHES, len(sizes)))
        return branches_s.ravel(), np.tile(sizes, _BRANCHES)

    def _field(self, cycles: Doubles) -> Doubles:
        return np.sin(2 * np.pi * cycles + self._lead_radians)

    def _likelihood(self, cycles: Doubles, flicker: Doubles | float) -> Doubles:
        """Return the chance of a pulse, which grows with the field's excess over inception."""
        field = self._field(cycles)
        excess = np.abs(field) * (1 + 0.15 * flicker) - self._inception
        polarity = np.where(field > 0, self._positive_count, 1.0)
        return np.asarray(0.5 * np.maximum(excess, 0) / (1 - self._inception) * polarity)

    def _shape(self, frequency_hz: Doubles) -> Doubles:
        ratio = frequency_hz / self._peak_hz
        blast = ratio / (1 + ratio**2) ** ((1 + self._slope) / 2)
        # The mouth of a 3 mm hole reflects less as the wavelength shrinks to its size.
        reflection = self._ringing / (1 + (frequency_hz / 70e3) ** 2)
        returned = reflection * np.exp(-2j * np.pi * frequency_hz * self._round_trip_s)
        return np.asarray(blast / np.abs(1 + returned))
