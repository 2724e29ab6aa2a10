"""The interface of an architecture, with its inputs and results."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from insulscope._util.arrays import Floats, Ints
from insulscope.frontends import FrontEnd
from insulscope.sensors import Sensor


@dataclass(frozen=True)
class TrainingOptions:
    """Training options. None leaves the choice to the architecture."""

    seed: int = 0
    epochs: int | None = None
    # The side of a square image, for the image networks.
    image_size: int | None = None
    # The hidden layer's width, for the dense networks.
    neurons: int | None = None


@dataclass(frozen=True)
class Examples:
    """Labelled windows."""

    # (window, *FrontEnd.feature_shape), not yet encoded.
    features: Floats
    # (window, target): the index of each label.
    labels: Ints
    # How many labels each target has.
    label_counts: tuple[int, ...]
    # The features of synthetic negatives (sounds from no insulator), for the field architecture.
    negatives: Floats | None = None
    # Each target's normal label, where it has one.
    normals: tuple[int | None, ...] = ()


@dataclass(frozen=True)
class Fitted:
    """A trained float network, ready to be quantized."""

    # A Keras model from `front_end.encode(features)` to one (window, sum of label_counts) output,
    # which holds each target's probabilities in turn.
    network: Any
    # The front end, with whatever its `encode` took from the training part.
    front_end: FrontEnd
    # A value an epoch: `loss` and `accuracy`, and the same with `val_` for the held-out part.
    curves: dict[str, list[float]]
    # What the card should say about how it was trained, such as the epochs.
    settings: dict[str, Any] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Architecture(ABC):
    """A front end, a network and the way to fit it."""

    # Whether it trains on augmented signals too, and has the unfamiliar gate.
    for_the_field: ClassVar[bool] = False

    name: str
    sensor: Sensor
    options: TrainingOptions

    @property
    @abstractmethod
    def least_count(self) -> int:
        """The fewest equal votes in a row that may confirm."""

    @abstractmethod
    def front_end(self, lowest_rate_hz: float) -> FrontEnd:
        """Return the front end for a dataset whose slowest recording has this rate."""

    @abstractmethod
    def fit(self, front_end: FrontEnd, training: Examples, held_out: Examples) -> Fitted:
        """Train a network. The seed is already set. `held_out` is for the curves alone."""
