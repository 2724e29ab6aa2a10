"""The quantization gate: an int8 network must score as well as the float one that it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.models.runtime import Int8Network
from insulscope_quantize.export import QuantizationError, to_int8
from insulscope_quantize.fine_tuning import quantization_aware

__all__ = ["ALLOWED_LOSS", "Predictor", "QuantizationError", "Quantized", "quantize"]

ALLOWED_LOSS = 0.005
# The shares of the inputs that each calibration lets saturate, to give the rest finer steps.
_SATURATED_SHARES = (0, 0.001, 0.01)

# Gives a network's outputs for a batch of inputs.
Predictor = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Quantized:
    """An int8 network, with each target's accuracy before and after."""

    content: bytes
    method: str
    float_accuracy: dict[str, float]
    int8_accuracy: dict[str, float]

    def loss(self, target: str) -> float:
        """Return the accuracy that int8 lost on one target."""
        return self.float_accuracy[target] - self.int8_accuracy[target]

    @property
    def worst_target(self) -> str:
        """The target that lost most."""
        return max(self.float_accuracy, key=self.loss)


def quantize(
    network: Any,
    calibration: Floats,
    accuracy: Callable[[Predictor], dict[str, float]],
    *,
    strict: bool = True,
) -> Quantized:
    """Return the first int8 form that passes the gate.

    If none does, raise QuantizationError. When not `strict`, return the first whatever it loses.
    """
    float_accuracy = accuracy(lambda inputs: np.asarray(network(inputs, training=False)))
    tried = []
    for method, content in _attempts(network, calibration):
        attempt = Quantized(content, method, float_accuracy, accuracy(Int8Network(content)))
        if not strict or attempt.loss(attempt.worst_target) <= ALLOWED_LOSS + 1e-9:
            return attempt
        tried.append(attempt)
    best = min(tried, key=lambda attempt: attempt.loss(attempt.worst_target))
    target = best.worst_target
    raise QuantizationError(
        f"In int8, '{target}' falls from {float_accuracy[target]:.1%} to "
        f"{best.int8_accuracy[target]:.1%}, even after recalibration and quantization-aware "
        f"training; {100 * ALLOWED_LOSS:g} points are allowed.\nIts decisions rest on differences "
        "finer than an int8 step: add recordings, or keep inputs and activations to a like range."
    )


def _attempts(network: Any, calibration: Floats) -> Iterator[tuple[str, bytes]]:
    def clipped(share: float) -> Floats:
        low, high = np.quantile(calibration, [share / 2, 1 - share / 2]).tolist()
        return calibration.clip(low, high)

    for share in _SATURATED_SHARES:
        yield f"calibration on {1 - share:.1%} of the range", to_int8(network, clipped(share))
    inputs = clipped(_SATURATED_SHARES[1])
    for student in quantization_aware(network, calibration, inputs):
        yield "quantization-aware training", to_int8(student, inputs)
