"""The default architecture: physical features, heavy augmentation, and a small dense network."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.frontends import FrontEnd
from insulscope.frontends.field import FieldFrontEnd
from insulscope.frontends.field_leakage import FULL_RATE_HZ, LOWEST_RATE_HZ, FieldLeakage
from insulscope.frontends.field_sound import sound_front_end
from insulscope.models.model import output_columns
from insulscope.sensors import Sensor
from insulscope_host.architectures.base import Architecture, Examples, Fitted
from insulscope_host.architectures.objectives import cross_entropy, mean_accuracy
from insulscope_quantize.framework import keras, tf

_NEURONS, _EPOCHS = 64, 16
_STEPS_AN_EPOCH, _BATCH = 200, 256
_LEARNING_RATE = 5e-3
# There are far fewer specimens than windows, and without this the network memorises them.
_WEIGHT_PENALTY = 0.004
# In standard deviations. It is several int8 steps, so no decision depends on less than one.
_INPUT_NOISE = 0.15
# Bounds the logits, which then lose little to int8.
_LABEL_SMOOTHING = 0.02
# In natural-log units, so that a feature that barely varies is not magnified into evidence.
_LEAST_SPREAD = 0.1
_NEGATIVE_WEIGHT = 0.3


class FieldNetwork(Architecture):
    """A dense network with a head for each target, and for sound one for synthetic negatives."""

    for_the_field = True

    @property
    def least_count(self) -> int:
        """Enough that the first and last votes of a confirmation share no samples."""
        return 2 if self.sensor is Sensor.LEAKAGE else LOOK_BACK_WINDOWS + 1

    def front_end(self, lowest_rate_hz: float) -> FrontEnd:
        """Return the front end that uses all that the slowest recording holds."""
        if self.sensor is Sensor.LEAKAGE:
            return FieldLeakage(self.sensor, min(max(lowest_rate_hz, LOWEST_RATE_HZ), FULL_RATE_HZ))
        return sound_front_end(self.sensor, lowest_rate_hz)

    def fit(self, front_end: FrontEnd, training: Examples, held_out: Examples) -> Fitted:
        """Train for a set number of steps, however many windows there are."""
        front_end = replace(
            cast(FieldFrontEnd, front_end),
            centres=_stored(training.features.mean(axis=0, dtype=np.float64)),
            spreads=_stored(np.hypot(training.features.std(axis=0), _LEAST_SPREAD)),
        )
        features, targets = training.features, _targets(training)
        negatives = features[:0] if training.negatives is None else training.negatives
        if len(negatives):
            features = np.concatenate([features, negatives])
            targets = _with_negatives(targets, len(negatives), training)
        neurons, epochs = self.options.neurons or _NEURONS, self.options.epochs or _EPOCHS
        network = _network(features.shape[1], neurons, training.label_counts, len(negatives) > 0)
        schedule = keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, epochs * _STEPS_AN_EPOCH)
        network.compile(
            keras.optimizers.Adam(schedule),
            cross_entropy,
            metrics=[mean_accuracy(training.label_counts)],
            steps_per_execution=_STEPS_AN_EPOCH,
            jit_compile=False,
        )
        tested = np.zeros((len(held_out.labels), targets.shape[1]), np.float32)
        tested[:, : sum(held_out.label_counts)] = _targets(held_out)
        history = network.fit(
            _batches(front_end.encode(features), targets, self.options.seed),
            validation_data=tf.data.Dataset.from_tensors(
                (front_end.encode(held_out.features), tested)
            ),
            epochs=epochs,
            steps_per_epoch=_STEPS_AN_EPOCH,
            shuffle=False,
            verbose=0,
        )
        return Fitted(network, front_end, history.history, {"epochs": epochs, "neurons": neurons})


def _stored(values: np.ndarray) -> tuple[float, ...]:
    return tuple(values.astype(np.float64).round(3).tolist())


def _network(
    features: int, neurons: int, label_counts: tuple[int, ...], has_negatives: bool
) -> Any:
    dense, penalty = keras.layers.Dense, keras.regularizers.L2(_WEIGHT_PENALTY)
    given = keras.Input((features,))
    noisy = keras.layers.GaussianNoise(_INPUT_NOISE)(given)
    hidden = dense(neurons, "relu", kernel_regularizer=penalty)(noisy)
    heads = [dense(count, "softmax", kernel_regularizer=penalty)(hidden) for count in label_counts]
    if has_negatives:
        # The negatives are many and varied, so their branch needs no penalty.
        heads.append(dense(2, "softmax")(dense(_NEURONS, "relu")(noisy)))
    return keras.Model(given, keras.layers.Concatenate()(heads) if heads[1:] else heads[0])


def _targets(examples: Examples) -> Floats:
    """Return each window's smoothed labels, weighted so that every label counts alike."""
    parts = []
    for labels, count in zip(examples.labels.T, examples.label_counts, strict=True):
        sizes = np.bincount(labels)
        weights = len(labels) / np.count_nonzero(sizes) / sizes[labels]
        smoothed = np.eye(count)[labels] * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / count
        parts.append(smoothed * weights[:, None])
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _with_negatives(targets: Floats, negatives: int, examples: Examples) -> Floats:
    """Add the last head's targets (familiar, unfamiliar), and a row for each synthetic negative."""
    wider = np.pad(targets, ((0, negatives), (0, 2)))
    wider[: len(targets), -2:] = 1 - _LABEL_SMOOTHING / 10, _LABEL_SMOOTHING / 10
    weight = _NEGATIVE_WEIGHT * len(targets) / negatives
    wider[len(targets) :, -1] = weight
    # A negative that passes the gate should still vote normal.
    for span, normal in zip(output_columns(examples.label_counts), examples.normals, strict=True):
        if normal is not None:
            wider[len(targets) :, span.start + normal] = weight
    return wider


def _batches(inputs: Floats, targets: Floats, seed: int) -> Any:
    """Return endless batches of rows, drawn at random."""
    tables = tf.constant(inputs), tf.constant(targets)

    def batch(step: Any) -> tuple[Any, ...]:
        rows = tf.random.stateless_uniform([_BATCH], [step, seed], 0, len(inputs), tf.int32)
        return tuple(tf.gather(table, rows) for table in tables)

    return tf.data.Dataset.counter().map(batch)
