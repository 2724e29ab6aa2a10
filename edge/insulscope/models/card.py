"""The model card: how to run a model, what it was trained on, and how it scored."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from insulscope._util.decoding import decode
from insulscope.frontends import FrontEnd, front_end_from_json
from insulscope.models.trained_range import TrainedRange
from insulscope.models.unfamiliar import UnfamiliarGate
from insulscope.sensors import Sensor
from insulscope.voting import Check

HASH_DIGITS = 12


@dataclass(frozen=True)
class PartSize:
    """The size of the training part or the held-out part."""

    specimens: int
    recordings: int
    windows: int


@dataclass(frozen=True)
class TrainingData:
    """The data that a model was made from."""

    dataset: str
    simulated: bool
    # How the held-out part was chosen.
    split: str
    training: PartSize
    held_out: PartSize
    # The values that training saw in any columns named `material`, `units` and `kv`.
    conditions: dict[str, list[str]]
    # The first HASH_DIGITS of each training recording's fingerprint.
    training_hashes: list[str]
    # For sound only.
    trained_range: TrainedRange = field(default_factory=TrainedRange)


@dataclass(frozen=True)
class Score:
    """One target's results on the held-out part, as shares from 0 to 1."""

    # Balanced accuracy per window, before the unfamiliar gate.
    float_accuracy: float
    int8_accuracy: float
    unfamiliar: float
    # The votes whose probability is too low to count towards a confirmation.
    unsure: float
    # The share of confirmed windows that show a wrong label. None if nothing was confirmed.
    confirmed_wrong: float | None
    # Why the double check's count is what it is.
    count_reason: str


@dataclass(frozen=True)
class Card:
    """A model's description. `checks` has one entry a target, and `scores` the same by name."""

    architecture: str
    front_end: FrontEnd
    checks: tuple[Check, ...]
    gate: UnfamiliarGate | None
    data: TrainingData
    scores: dict[str, Score]
    # The quantization method that passed the accuracy gate, and how the network was trained.
    quantization: str
    settings: dict[str, Any]
    # A value an epoch: `loss` and `accuracy`, and the same with `val_` for the held-out part.
    curves: dict[str, list[float]]
    # Reasons to doubt the scores.
    cautions: list[str]

    @property
    def sensor(self) -> Sensor:
        """The kind of probe that the model is for."""
        return self.front_end.sensor

    @property
    def simulated(self) -> bool:
        """Whether it was trained on the simulator."""
        return self.data.simulated

    def to_json(self) -> dict[str, Any]:
        """Return the card as it is stored."""
        return asdict(self) | {"front_end": self.front_end.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Card":
        """Undo `to_json`, or raise KeyError, TypeError or ValueError."""
        # The front end's class depends on its `kind`.
        return replace(decode(stored, cls), front_end=front_end_from_json(stored["front_end"]))
