"""An insulator's surface, half-cycle by half-cycle: the Obenaus/Rizk model with melting.

Equation numbers are those of the icing paper, and so are the units: cm, μS, volts and amperes.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from insulscope.simulator.randomness import log_uniform


class Material(NamedTuple):
    """One unit of a string."""

    path_cm: float
    diameter_cm: float
    capacitance_pf: float
    # How well water spreads into a film. Silicone makes it bead.
    wetting: float


MATERIALS = {
    "porcelain": Material(28, 25, 40, 1.0),
    "glass": Material(28, 25, 48, 0.9),
    "silicone": Material(90, 12, 10, 0.7),
}
THICKNESS_CM = {"ice-free": (0.0, 0.0), "slightly-iced": (0.4, 1.2), "iced": (2.0, 3.2)}

# An arc on ice burns at A·I^-n volts a centimetre, and restrikes at K·I^-b.
_ARC_A, _ARC_N = 204.7, 0.5607
_REIGNITION_K, _REIGNITION_B = 1118.0, 0.5277
_ARC_BOW = 1.2
_ROOT_A_PER_CM2 = 0.875
_BREAKDOWN_V_PER_CM = 25_000.0
_SERIES_OHMS = 1e6
# The outer 2 mm of ice, in light wind. Radiation and evaporation are counted in the cooling.
_HEAT_J_PER_M2_K = 3850.0
_COOLING_W_PER_M2_K = 25.0
_MELTING_C = 0.1


class HalfCycle(NamedTuple):
    """What shapes the current from one voltage zero to the next."""

    film_siemens: float
    glow_siemens: float
    # The arc lights once the supply reaches this, and then takes `arc_v` of it.
    strike_v: float = 0.0
    arc_v: float = 0.0
    arc_siemens: float = 0.0


class Surface:
    """The ice, or the bare damp glaze, on one string."""

    def __init__(
        self, icing: str, material: Material, units: int, air_c: float, rng: Generator
    ) -> None:
        self._rng = rng
        self._air_c = air_c
        self.temperature_c = min(air_c, 0.0)
        self.thickness_cm = thickness_cm = rng.uniform(*THICKNESS_CM[icing])
        self._path_cm = material.path_cm * units
        self._width_cm = material.diameter_cm + 2 * thickness_cm
        self._area_m2 = math.pi * self._width_cm * self._path_cm / 2e4
        self._sun_w_per_m2 = rng.uniform(0, 40)

        water_us_per_cm = rng.uniform(130, 220) * material.wetting
        # Equation 4. Even cold ice has liquid veins, and bare glaze a trace of damp.
        film_cm = 4e-4 * thickness_cm * rng.lognormal(0, 0.3) + rng.lognormal(math.log(6e-5), 0.9)
        self._frozen_us = film_cm * water_us_per_cm
        # Freezing drives the salts outwards, so the first meltwater conducts far better.
        self._melt_us = 6.5e-4 * thickness_cm * water_us_per_cm * rng.uniform(2, 3.4)
        # The gaps between sheds, against the ice's own resistance. Icicles bridge them.
        self._gap_ratio = 25 / (1 + thickness_cm) * rng.lognormal(0, 0.2)
        self._drips_per_s = thickness_cm * log_uniform(rng, 0.4, 1.6)
        self._glow_siemens = 4e-9 * thickness_cm * rng.lognormal(0, 0.5) / units
        # Drops and sharp fittings glow a little on a bare string too.
        self._glow_siemens += 4e-10 * rng.lognormal(0, 1) / units
        self._fluctuation = rng.normal()
        self._arc_cm = self._arc_a = self._stretch_cm_per_s = 0.0

    def step(self, crest_v: float, seconds: float) -> HalfCycle:
        """Advance by one half-cycle."""
        rng = self._rng
        # Equation 3. Most of the rise comes between -2 and 0 °C.
        melt = 1 / (1 + math.exp(-(self.temperature_c + 0.8) / 0.35))
        self._fluctuation += -self._fluctuation * seconds + math.sqrt(2 * seconds) * rng.normal()
        conductivity_us = self._frozen_us * math.exp(self.temperature_c / 15) + self._melt_us * melt
        conductivity_us *= math.exp((0.02 + 0.08 * melt) * self._fluctuation)

        film_ohms = self._ohms(conductivity_us, 0.0, 0.0) * (1 + self._gap_ratio) + _SERIES_OHMS
        half = HalfCycle(1 / film_ohms, self._glow_siemens * rng.lognormal(0, 0.2))
        strike_v = self._strike_v(melt, seconds)
        if strike_v < crest_v:
            half = self._burn(half, crest_v, strike_v, conductivity_us)
        else:
            self._arc_a = 0.0

        # Equations 5 and 6. At the melting point, further heat makes water, which runs off.
        joule_w = max(crest_v / film_ohms, self._arc_a) * crest_v / 2
        cooling = _COOLING_W_PER_M2_K * (self.temperature_c - self._air_c)
        net_w_per_m2 = joule_w / self._area_m2 + self._sun_w_per_m2 - cooling
        warmed_c = self.temperature_c + net_w_per_m2 * seconds / _HEAT_J_PER_M2_K
        self.temperature_c = min(warmed_c, _MELTING_C)
        return half

    def _strike_v(self, melt: float, seconds: float) -> float:
        """Return the voltage that would light an arc in this half-cycle."""
        rng = self._rng
        if self._arc_a:
            # The arc melts its icicle back and rises in its own heat, until it cannot restrike.
            self._arc_cm += self._stretch_cm_per_s * seconds
            needed_v = _REIGNITION_K * self._arc_cm / math.pow(self._arc_a, _REIGNITION_B)
            return needed_v * rng.lognormal(0, 0.12)
        if rng.random() < self._drips_per_s * melt * seconds:
            # A hanging drop all but closes the gap below an icicle.
            self._arc_cm = rng.uniform(0.15, 0.9)
            self._stretch_cm_per_s = log_uniform(rng, 6, 45)
            return _BREAKDOWN_V_PER_CM * self._arc_cm
        return math.inf

    def _burn(
        self, half: HalfCycle, crest_v: float, strike_v: float, conductivity_us: float
    ) -> HalfCycle:
        """Solve equation 1 for the arc's peak current. Where there is no solution, it goes out."""
        # From above, the iteration settles on the larger root, which is the stable one.
        amperes = crest_v / _SERIES_OHMS
        for _ in range(5):
            root_cm = math.sqrt(amperes / (_ROOT_A_PER_CM2 * math.pi))
            ohms = self._ohms(conductivity_us, self._arc_cm, root_cm) + _SERIES_OHMS
            arc_v = _ARC_A * _ARC_BOW * self._arc_cm * amperes**-_ARC_N
            amperes = (crest_v - arc_v) / ohms
            if amperes <= 0:
                self._arc_a = 0.0
                return half
        self._arc_a = amperes
        return half._replace(strike_v=strike_v, arc_v=arc_v, arc_siemens=1 / ohms)

    def _ohms(self, conductivity_us: float, arc_cm: float, root_cm: float) -> float:
        """Equation 2, with one arc root on the ice where `root_cm` is above zero."""
        squares = 4 * max(self._path_cm - arc_cm, 0) / self._width_cm
        if root_cm:
            squares += math.log(self._width_cm / (4 * root_cm))
        return 1e6 / (2 * math.pi * conductivity_us) * squares
