"""The insulators of the demo, and what is simulated at each."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.simulator import LeakageScene, UltrasoundScene
from insulscope.simulator.ice import MATERIALS
from insulscope.store import Asset

DISTANCE_M = 2
MAINS_HZ = 50
# The demo models were trained on seed 0, so these insulators are not in their training data.
_SEED = 1
_OPEN_LEAD_NOISE_MA = 0.005
_SURGE_MA = 30.0


@dataclass(frozen=True)
class Stop:
    """The simulated condition of one insulator."""

    description: str
    # The ultrasound paper's case.
    case: int = 1
    icing: str = "ice-free"
    air_c: float = -9
    muted: bool = False
    lead_open: bool = False
    surges: bool = False
    distance_m: int = DISTANCE_M
    remark: str = ""

    @property
    def truth(self) -> dict[str, str]:
        """The right label for each of the demo models' targets."""
        return UltrasoundScene(self.case).labels | LeakageScene(self.icing).labels


SOUND = Stop("A sound insulator, clean and dry.")
POLLUTED = Stop("Salt on the sheds, with sparks across its dry bands.", case=3)
PUNCTURED = Stop("A punctured insulator, wet, sparking through the hole.", case=5)
PUNCTURED_DIRTY = Stop("A punctured insulator under a coat of kaolin.", case=6)
ICED = Stop("Thick ice that has begun to melt, with arcs along it.", icing="iced", air_c=1)
DRY_PUNCTURE = Stop(
    "A punctured insulator, but dry, and so all but silent.",
    case=4,
    remark='From further off a probe misses this, so its best answer is only "nothing detected".',
)
SURGE = Stop(
    "A surge of leakage current for one cycle, just before the crew measures.",
    surges=True,
    remark="The current was calm again throughout the measurement, but the alarm was held.",
)
FAINT = Stop(
    "Kaolin on the sheds, heard from the ground 8 m away.",
    case=2,
    distance_m=8,
    remark="No single moment shows it. The evidence of several seconds does.",
)
NO_SIGNAL = Stop(
    "The microphone is muted, and the leakage lead has come off.",
    case=5,
    muted=True,
    lead_open=True,
    remark="No measurement, no verdict: a dead input never passes for a good insulator.",
)
TOUR = (SOUND, POLLUTED, PUNCTURED, PUNCTURED_DIRTY, ICED, DRY_PUNCTURE, SURGE, FAINT, NO_SIGNAL)


def tour_assets() -> list[Asset]:
    """Return a route with one asset for each stop of the tour."""
    return [
        Asset(f"Demo pole {n}", f"Demo pole {n}", material="porcelain", units=2, kv=30.0)
        for n in range(1, len(TOUR) + 1)
    ]


def stop_for(asset: Asset) -> Stop:
    """Return a condition for an asset of a user's route: mostly sound, and the same each time."""
    stops = (SOUND, POLLUTED, PUNCTURED, PUNCTURED_DIRTY, ICED)
    return random.Random(asset.name).choices(stops, weights=(6, 1, 1, 1, 1))[0]


def scenes(stop: Stop, asset: Asset, sound_rate_hz: float) -> tuple[UltrasoundScene, LeakageScene]:
    """Return each sensor's scene, for the simulated string that is most like the asset's."""
    material = asset.material.casefold()
    sound = (_MutedMicrophone if stop.muted else UltrasoundScene)(
        stop.case,
        specimen=asset.name,
        seed=_SEED,
        distance_m=stop.distance_m,
        mains_hz=MAINS_HZ,
        rate_hz=sound_rate_hz,
    )
    kind = _OpenLead if stop.lead_open else _Surge if stop.surges else LeakageScene
    leakage = kind(
        stop.icing,
        material if material in MATERIALS else "porcelain",
        min(max(asset.units or 2, 1), 3),
        min(max(asset.kv or 30, 10), 50),
        specimen=asset.name,
        seed=_SEED,
        air_c=stop.air_c,
        mains_hz=MAINS_HZ,
    )
    return sound, leakage


class _MutedMicrophone(UltrasoundScene):
    def _endless(self) -> Iterator[Floats]:
        while True:
            yield np.zeros(self.stream.window_samples, np.float32)


class _OpenLead(LeakageScene):
    def _endless(self) -> Iterator[Floats]:
        rng = self._site_rng("open lead")
        while True:
            yield _OPEN_LEAD_NOISE_MA * rng.standard_normal(self.stream.window_samples, np.float32)


class _Surge(LeakageScene):
    def _endless(self) -> Iterator[Floats]:
        blocks = super()._endless()
        first, cycle = next(blocks), round(self.rate_hz / self.mains_hz)
        first[-cycle:] += _SURGE_MA * np.sin(2 * np.pi * np.arange(cycle) / cycle)
        yield first
        yield from blocks
