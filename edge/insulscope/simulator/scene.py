"""What the scenes of every sensor have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from insulscope._util.arrays import Doubles, Floats
from insulscope.errors import UserError
from insulscope.sensors import StreamFormat
from insulscope.simulator.randomness import generator


@dataclass(frozen=True, kw_only=True)
class Scene(ABC):
    """One insulator in one condition, measured by one sensor.

    The seed and `specimen` pick the insulator. The seed and `site` pick its surroundings and the
    instrument; by default each specimen has a site of its own. `background_db` raises or lowers
    the noise against that of a quiet site.
    """

    specimen: int | str = 0
    seed: int = 0
    site: str | None = None
    background_db: float = 0.0
    mains_hz: float
    rate_hz: float

    def __post_init__(self) -> None:
        require_within("background", self.background_db, -60, 60, "dB")
        require_within("mains frequency", self.mains_hz, 45, 65, "Hz")

    @property
    @abstractmethod
    def stream(self) -> StreamFormat:
        """The format of the samples."""

    @property
    def labels(self) -> dict[str, str]:
        """The scene's columns in a manifest."""
        return {
            # Another seed gives another insulator, so the seed is part of the specimen's name.
            "specimen": f"sim{self.seed}-{self.specimen}",
            **self._condition(),
            "mains_hz": f"{self.mains_hz:g}",
            "background_db": f"{self.background_db:g}",
            "sensor": self.stream.sensor.value,
            "simulated": "yes",
        }

    def blocks(self, seconds: float | None = None) -> Iterator[Floats]:
        """Yield the signal from its start, for ever if no length is given."""
        if seconds is None:
            yield from self._endless()
            return
        wanted = round(seconds * self.rate_hz)
        blocks = self._endless()
        while wanted > 0:
            block = next(blocks)[:wanted]
            wanted -= len(block)
            yield block

    @abstractmethod
    def _condition(self) -> dict[str, str]:
        """Return the targets and groupings of this kind of scene."""

    @abstractmethod
    def _endless(self) -> Iterator[Floats]:
        """Yield the signal in blocks of one length."""

    def _specimen_rng(self, *names: object) -> Generator:
        return generator(self.seed, "specimen", self.specimen, *names)

    def _site_rng(self, *names: object) -> Generator:
        return generator(self.seed, "site", self.site or self.specimen, *names)


def digitise(samples: Floats | Doubles, full_scale: float, bits: int) -> Floats:
    """Round and clip as a converter does."""
    counts = 2 ** (bits - 1)
    step = full_scale / counts
    return np.asarray(np.clip(np.rint(samples / step), -counts, counts - 1) * step, np.float32)


def require_within(what: str, value: float, low: float, high: float, unit: str) -> None:
    """Refuse a value outside the range that the simulator models."""
    if not low <= value <= high:
        raise UserError(
            f"Cannot simulate a {what} of {value:g} {unit}: choose {low:g} to {high:g} {unit}."
        )


def require_among(what: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in choices:
        listed = ", ".join(map(str, choices))
        raise UserError(f"Cannot simulate the {what} {value!r}: choose one of {listed}.")
