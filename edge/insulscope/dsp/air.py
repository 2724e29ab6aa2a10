"""How much sound the air absorbs, by ISO 9613-1, at sea-level pressure."""

import numpy as np
from numpy.typing import ArrayLike

from insulscope._util.arrays import Doubles

_REFERENCE_K = 293.15
_TRIPLE_POINT_K = 273.16


def absorption_db_per_m(
    frequency_hz: ArrayLike, temperature_c: float = 20.0, humidity_percent: float = 50.0
) -> Doubles:
    """Return the loss in each metre of air, which comes on top of spreading."""
    kelvin = temperature_c + 273.15
    warmth = kelvin / _REFERENCE_K
    vapour = humidity_percent * 10 ** (4.6151 - 6.8346 * (_TRIPLE_POINT_K / kelvin) ** 1.261)
    # Each gas absorbs most around the frequency at which its molecules' vibration relaxes.
    oxygen_hz = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = warmth**-0.5 * (9 + 280 * vapour * np.exp(-4.17 * (warmth ** (-1 / 3) - 1)))
    squared = np.square(np.asarray(frequency_hz, np.float64))
    oxygen = 0.01275 * np.exp(-2239.1 / kelvin) / (oxygen_hz + squared / oxygen_hz)
    nitrogen = 0.1068 * np.exp(-3352.0 / kelvin) / (nitrogen_hz + squared / nitrogen_hz)
    nepers = squared * (1.84e-11 * warmth**0.5 + warmth**-2.5 * (oxygen + nitrogen))
    return np.asarray(8.686 * nepers, np.float64)
