"""Front ends turn windows of signal into a network's input, in training and on the Pi alike."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar

from insulscope._util.arrays import Floats
from insulscope._util.decoding import DecodingError, decode
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows import Windows

# Keeps one stream's state, and returns (window, *FrontEnd.feature_shape) features.
Extractor = Callable[[Windows], Floats]

# A model file names a kind, never a module, so it cannot choose what code is run.
_KINDS = {
    "field-sound": ("field_sound", "FieldSound"),
    "field-leakage": ("field_leakage", "FieldLeakage"),
    "paper-ultrasound": ("paper_ultrasound", "PaperUltrasound"),
    "paper-leakage": ("paper_leakage", "PaperLeakage"),
}


@dataclass(frozen=True)
class FrontEnd(ABC):
    """A feature extractor's settings: fields of numbers, text and tuples, which a model stores."""

    kind: ClassVar[str]
    sensor: Sensor

    @property
    @abstractmethod
    def lowest_rate_hz(self) -> float:
        """The lowest sample rate from which the features can be computed."""

    @property
    @abstractmethod
    def feature_shape(self) -> tuple[int, ...]:
        """The shape of one window's features."""

    @abstractmethod
    def extractor(self, stream: StreamFormat) -> Extractor:
        """Return an extractor for one stream. It starts afresh where Windows.position is 0."""

    def accepts_rate(self, rate_hz: float) -> bool:
        """Tell whether a recording is fast enough, to within the 0.1% that counts as equal."""
        return 1.001 * rate_hz >= self.lowest_rate_hz

    def encode(self, features: Floats) -> Floats:
        """Return the network's input for each window's features.

        Training keeps features and encodes them as it needs them. So whatever is fitted to the
        training part, or makes the features larger, belongs here and not in the extractor.
        """
        return features

    def to_json(self) -> dict[str, Any]:
        """Return the kind and the settings."""
        return {"kind": self.kind, **asdict(self)}


def front_end_from_json(stored: Mapping[str, Any]) -> FrontEnd:
    """Return the front end that `to_json` wrote, or raise KeyError, TypeError or ValueError."""
    module, name = _KINDS[stored["kind"]]
    kind: type[FrontEnd] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    # Ignoring a setting would give the network other features than it was trained on.
    if unknown := stored.keys() - {"kind", *(each.name for each in fields(kind))}:
        raise DecodingError(f"the front end has no setting `{min(unknown)}`")
    return decode(stored, kind)
