"""Random draws, and the slow random changes of the weather and the grid."""

import hashlib
import math

import numpy as np
from numpy.random import Generator

from insulscope._util.arrays import Doubles


def generator(*names: object) -> Generator:
    """Return an independent random generator, seeded by these names."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw from a log-uniform distribution."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


class Wander:
    """A smooth random curve of unit variance. It is a function of time, so blocks always join."""

    _TONES = 12

    def __init__(self, rng: Generator, fastest_hz: float) -> None:
        self._radians_per_s = 2 * np.pi * fastest_hz * 20 ** -rng.random(self._TONES)
        self._phases = rng.uniform(0, 2 * np.pi, self._TONES)

    def at(self, times_s: Doubles) -> Doubles:
        """Return the curve's value at each time."""
        tones = np.sin(np.outer(times_s, self._radians_per_s) + self._phases)
        return np.asarray(tones.sum(axis=1) * math.sqrt(2 / self._TONES))


class Mains:
    """A supply that starts at any phase and strays some hundredths of a hertz, as grids do."""

    def __init__(self, rng: Generator, nominal_hz: float) -> None:
        self._start_cycles = rng.random()
        self._mean_hz = nominal_hz + rng.normal(0, 0.03)
        self._swing_radians_per_s = 2 * np.pi / rng.uniform(20, 90)
        self._swing_cycles = rng.normal(0, 0.02) / self._swing_radians_per_s

    def cycles(self, times_s: Doubles) -> Doubles:
        """Return the cycles run by each time. The voltage rises through zero at whole numbers."""
        swing = self._swing_cycles * np.sin(self._swing_radians_per_s * times_s)
        return np.asarray(self._start_cycles + self._mean_hz * times_s + swing)
