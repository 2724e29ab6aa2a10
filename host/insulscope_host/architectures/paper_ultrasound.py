"""The ultrasound paper's model: a 6-N-2 sigmoid network for each target, side by side."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from insulscope._util.arrays import Doubles, Floats, Ints
from insulscope.frontends import FrontEnd
from insulscope.frontends.paper_ultrasound import PAPER_RATE_HZ, PaperUltrasound
from insulscope_host.architectures.base import Architecture, Examples, Fitted
from insulscope_quantize.framework import keras

# The setting behind the paper's Tables 3 and 4: four passes over 5,700 windows.
_NEURONS, _PASSES, _UPDATES = 16, 4, 4 * 5700
# The paper gives no rate. This is the textbook one for sigmoids and squared error.
_LEARNING_RATE = 0.5
_ERROR_CURVE_POINTS = 100


class _Perceptron:
    """A perceptron trained a window at a time, as in the paper. Keras is ten times slower."""

    def __init__(self, sizes: tuple[int, int, int], rng: np.random.Generator) -> None:
        inputs, neurons, outputs = sizes
        self.hidden = [rng.uniform(-1, 1, (inputs, neurons)), np.zeros(neurons)]
        self.output = [rng.uniform(-1, 1, (neurons, outputs)), np.zeros(outputs)]
        self._one_hot = np.eye(outputs)

    def _forward(self, inputs: Floats) -> tuple[Doubles, Doubles]:
        hidden = expit(inputs @ self.hidden[0] + self.hidden[1])
        return hidden, expit(hidden @ self.output[0] + self.output[1])

    def learn(self, inputs: Floats, labels: Ints) -> Doubles:
        """Backpropagate each window's squared error in turn; return its absolute error before."""
        errors = self._one_hot[labels]
        for row, error in zip(inputs, errors, strict=True):
            hidden, output = self._forward(row)
            error -= output
            output_step = _LEARNING_RATE * error * output * (1 - output)
            hidden_step = self.output[0] @ output_step * hidden * (1 - hidden)
            self.output[0] += hidden[:, None] * output_step
            self.output[1] += output_step
            self.hidden[0] += row[:, None] * hidden_step
            self.hidden[1] += hidden_step
        mean_errors: Doubles = np.abs(errors).mean(axis=1)
        return mean_errors

    def score(self, inputs: Floats, labels: Ints) -> tuple[float, float]:
        """Return the mean squared error and the accuracy."""
        outputs = self._forward(inputs)[1]
        squared_errors = (outputs - self._one_hot[labels]) ** 2
        return float(squared_errors.mean()), float(np.mean(outputs.argmax(axis=1) == labels))

    def in_keras(self, inputs: "keras.KerasTensor") -> "keras.KerasTensor":
        """Apply the same network as Keras layers."""
        for weights in (self.hidden, self.output):
            layer = keras.layers.Dense(len(weights[1]), "sigmoid")
            inputs = layer(inputs)
            layer.set_weights(weights)
        return inputs


@dataclass(frozen=True)
class PaperMlp(Architecture):
    """Applied Sciences 11(4):1592. A target with more than two labels gets more outputs."""

    compands: ClassVar[bool] = True

    @property
    def least_count(self) -> int:
        """The paper's double check."""
        return 4

    def front_end(self, lowest_rate_hz: float) -> FrontEnd:
        """Work at the paper's rate, or at the dataset's if that is lower."""
        return PaperUltrasound(self.sensor, min(lowest_rate_hz, PAPER_RATE_HZ))

    def fit(self, front_end: FrontEnd, training: Examples, held_out: Examples) -> Fitted:
        """Train on shuffled windows. A small dataset gets as many updates as the paper's got."""
        assert isinstance(front_end, PaperUltrasound)
        front_end = front_end.fitted_to(training.features, compand=self.compands)
        inputs = front_end.encode(training.features)
        neurons = self.options.neurons or _NEURONS
        passes = self.options.epochs or max(_PASSES, math.ceil(_UPDATES / len(inputs)))
        rng = np.random.default_rng(self.options.seed)
        nets = [_Perceptron((inputs.shape[1], neurons, n), rng) for n in training.label_counts]
        scored = {"": (inputs, training.labels)}
        if len(held_out.labels):
            scored["val_"] = (front_end.encode(held_out.features), held_out.labels)

        curves: defaultdict[str, list[float]] = defaultdict(list)
        errors = []
        for _ in range(passes):
            order = rng.permutation(len(inputs))
            pairs = zip(nets, training.labels[order].T, strict=True)
            errors.append(np.mean([net.learn(inputs[order], truth) for net, truth in pairs], 0))
            for prefix, (encoded, labels) in scored.items():
                pairs = zip(nets, labels.T, strict=True)
                loss, accuracy = np.mean([net.score(encoded, truth) for net, truth in pairs], 0)
                curves[prefix + "loss"].append(float(loss))
                curves[prefix + "accuracy"].append(float(accuracy))
        stretches = np.array_split(np.concatenate(errors), _ERROR_CURVE_POINTS)
        curves["error"] = [float(stretch.mean()) for stretch in stretches if len(stretch)]

        features = keras.Input(front_end.feature_shape)
        outputs = keras.ops.concatenate([net.in_keras(features) for net in nets], axis=1)
        scaling = "companded min-max" if self.compands else "min-max"
        settings = {"neurons": neurons, "epochs": passes, "scaling": scaling}
        return Fitted(keras.Model(features, outputs), front_end, dict(curves), settings)


class LinearPaperMlp(PaperMlp):
    """The paper's exact model. Int8 blurs its quiet cases, so it may fail the gate."""

    compands = False
