"""The leakage current of an iced or bare insulator, as a DAQ samples it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.random import Generator

from insulscope._util.arrays import Doubles, Floats
from insulscope.sensors import Sensor, StreamFormat
from insulscope.simulator.ice import MATERIALS, THICKNESS_CM, HalfCycle, Surface
from insulscope.simulator.randomness import Mains, Wander, log_uniform
from insulscope.simulator.scene import Scene, digitise, require_among, require_within

_BLOCK_S = 0.5
# Steps of 5 μA, which take few digits in a text file.
_FULL_SCALE_MA = 40.96
_BITS = 14
# Icicle tips glow above this voltage on each unit, and more so when they are negative.
_GLOW_ONSET_V = 7000.0
_POSITIVE_GLOW = 0.6
_TABLE_POINTS = 4096


@dataclass(frozen=True)
class LeakageScene(Scene):
    """One of the icing paper's classes on one string at `kv` RMS, in milliamperes.

    The ice starts at the air's temperature, or at 0 °C in a thaw. With no `air_c`, the specimen
    draws one between -9 and +3 °C.
    """

    icing: str = "ice-free"
    material: str = "porcelain"
    units: int = 1
    kv: float = 30.0
    _: KW_ONLY
    air_c: float | None = None
    mains_hz: float = 50.0
    rate_hz: float = 10_000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_among("icing", self.icing, THICKNESS_CM)
        require_among("material", self.material, MATERIALS)
        require_within("string", self.units, 1, 10, "units")
        require_within("voltage", self.kv, 1, 100, "kV")
        require_within("temperature", self.air_c or 0, -40, 30, "°C")
        require_within("sample rate", self.rate_hz, 500, 250_000, "Hz")

    @property
    def stream(self) -> StreamFormat:
        """The format of the samples."""
        return StreamFormat(Sensor.LEAKAGE, self.rate_hz, full_scale=_FULL_SCALE_MA, simulated=True)

    def _condition(self) -> dict[str, str]:
        return {
            "icing": self.icing,
            "material": self.material,
            "units": str(self.units),
            "kv": f"{self.kv:g}",
            "configuration": f"{self.material}-{self.units}-{self.kv:g}kV",
        }

    def _endless(self) -> Iterator[Floats]:
        condition = (self.icing, self.material, self.units, float(self.kv))
        rng = self._specimen_rng(*condition, "noise")
        mains, sag = Mains(rng, self.mains_hz), Wander(rng, 0.2)
        drawn_c = rng.uniform(-9, 3)
        air_c = drawn_c if self.air_c is None else self.air_c
        material = MATERIALS[self.material]
        surface = Surface(self.icing, material, self.units, air_c, self._specimen_rng(*condition))
        farads = 1e-12 * material.capacitance_pf / self.units * (1 + 0.15 * surface.thickness_cm)
        farads *= self._specimen_rng("capacitance").lognormal(0, 0.08)

        site = self._site_rng("supply")
        wave, slope_per_cycle = _supply_cycle(site)
        noise_ma = log_uniform(site, 0.006, 0.015) * 10 ** (self.background_db / 20)
        offset_ma = site.normal(0, 0.01)
        crest_v = math.sqrt(2) * 1000 * self.kv

        block_samples = round(_BLOCK_S * self.rate_hz)
        # The half-cycle under way at a block's end goes on into the next block.
        halves: list[HalfCycle] = []
        first_half = int(2 * mains.cycles(np.zeros(1))[0])
        for start in itertools.count(0, block_samples):
            # Point samples with no anti-alias filter, as on the paper's DAQ.
            times_s = np.arange(start, start + block_samples) / self.rate_hz
            cycles = mains.cycles(times_s)
            which = (2 * cycles).astype(np.intp) - first_half
            while len(halves) <= which[-1]:
                halves.append(surface.step(crest_v, 0.5 / self.mains_hz))
            ends_s = np.array([start, start + block_samples]) / self.rate_hz
            crests_v = np.interp(times_s, ends_s, crest_v * (1 + 0.004 * sag.at(ends_s)))
            phases = cycles % 1
            points = (phases * _TABLE_POINTS).astype(np.intp)
            amperes = self._conducted_a(
                np.array(halves).T[:, which], crests_v * wave[points], phases
            )
            amperes += farads * self.mains_hz * crests_v * slope_per_cycle[points]
            first_half += len(halves) - 1
            del halves[:-1]
            noise = rng.normal(offset_ma, noise_ma, block_samples)
            yield digitise(1000 * amperes + noise, _FULL_SCALE_MA, _BITS)

    def _conducted_a(self, halves: Doubles, volts: Doubles, phases: Doubles) -> Doubles:
        """Return the current through film, glow and arc, given each sample's `HalfCycle`."""
        film_siemens, glow_siemens, strike_v, arc_v, arc_siemens = halves
        magnitude = np.abs(volts)
        glow_v = np.maximum(magnitude - _GLOW_ONSET_V * self.units, 0)
        glow = glow_siemens * glow_v * np.where(volts > 0, _POSITIVE_GLOW, 1.0)
        # The arc waits for its striking voltage, which leaves a shoulder after each current zero.
        lit = (magnitude >= strike_v) | (phases % 0.5 > 0.25)
        arc = lit * arc_siemens * (magnitude - arc_v)
        return np.asarray(np.copysign(np.maximum(film_siemens * magnitude + glow, arc), volts))


def _supply_cycle(rng: Generator) -> tuple[Doubles, Doubles]:
    """Return one cycle of a supply with a few percent of odd harmonics, and its slope."""
    orders = np.array([1, 3, 5, 7, 11])
    sizes = np.append(1, rng.uniform(0.1, 1, 4) * [0.015, 0.03, 0.015, 0.004])
    shifts = np.append(0, rng.uniform(0, 2 * np.pi, 4))
    angles = 2 * np.pi * np.outer((np.arange(_TABLE_POINTS) + 0.5) / _TABLE_POINTS, orders) + shifts
    return np.sin(angles) @ sizes, np.cos(angles) @ (2 * np.pi * orders * sizes)
