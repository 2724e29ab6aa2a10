"""A Keras network that the user built and trained on one of our front ends."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from insulscope.errors import UserError
from insulscope.frontends import FrontEnd
from insulscope.models.model import output_columns
from insulscope_host.architectures.base import Architecture, Examples, Fitted
from insulscope_quantize.framework import keras, quietly

_SAMPLE_WINDOWS = 16
_CAUTION = (
    "The network was trained elsewhere. If it saw the held-out part, the scores are too kind."
)


def load_network(path: Path) -> Any:
    """Return the model in a .keras file. One that holds code, as in a Lambda layer, is refused."""
    # Keras's safe mode does not cover its older formats.
    if path.suffix != ".keras" or not path.is_file():
        raise UserError(f"{path} is not a .keras file. Write one with model.save('name.keras').")
    try:
        with quietly():
            return keras.saving.load_model(path.resolve(), compile=False, safe_mode=True)
    except Exception as error:  # Keras lets through whatever its parsers raise.
        raise UserError(
            f"Cannot load {path}: it is damaged, or has Lambda or custom layers, which could run "
            "code. Build it from standard Keras layers."
        ) from error


@dataclass(frozen=True)
class Supplied(Architecture):
    """A user's trained network, with the front end and settings of a built-in architecture."""

    base: Architecture
    network: Any

    @property
    def for_the_field(self) -> bool:  # type: ignore[override]
        """On a field front end it gets the unfamiliar gate and calibrated counts."""
        return self.base.for_the_field

    @property
    def least_count(self) -> int:
        """The base architecture's, which follows from its front end's look-back."""
        return self.base.least_count

    def front_end(self, lowest_rate_hz: float) -> FrontEnd:
        """Return the base architecture's front end."""
        return self.base.front_end(lowest_rate_hz)

    def fit(self, front_end: FrontEnd, training: Examples, held_out: Examples) -> Fitted:
        """Check the network's shapes and join its outputs into one, without training it."""
        sample = front_end.encode(training.features[:_SAMPLE_WINDOWS])
        try:
            given = keras.Input(sample.shape[1:])
            outputs = keras.ops.concatenate(keras.tree.flatten(self.network(given)), axis=-1)
        except (TypeError, ValueError) as error:
            raise UserError(
                f"The network does not take the {front_end.kind} front end's input, of shape "
                f"{sample.shape[1:]} for this dataset. Check --front-end, or see docs/training.md."
            ) from error
        if outputs.shape[1:] != (sum(training.label_counts),):
            raise UserError(
                f"The network's output has shape {outputs.shape[1:]}, and the targets need one "
                f"value a label, {sum(training.label_counts)} in all. Check --target."
            )
        values = np.asarray(keras.Model(given, outputs)(sample))
        if values.min() < 0 or values.max() > 1:
            spans = output_columns(training.label_counts)
            outputs = keras.ops.concatenate([keras.ops.softmax(outputs[:, at]) for at in spans], 1)
        return Fitted(keras.Model(given, outputs), front_end, {}, cautions=(_CAUTION,))
