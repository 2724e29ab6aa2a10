"""Quantization-aware training for any Keras network, with no labels.

A copy learns to give the original's outputs while its inputs and weights are rounded as int8 will
round them. The TensorFlow Model Optimization toolkit would do this, but not for Keras 3.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from insulscope._util.arrays import Floats
from insulscope_quantize.framework import keras, tf

_PASSES_A_ROUND, _BATCH = 3, 32
# A round takes a second on flat features, and up to minutes on images.
_FLAT_ROUNDS, _IMAGE_ROUNDS = 8, 2
_LEARNING_RATE = 2e-4


def quantization_aware(network: Any, inputs: Floats, clipped: Floats) -> Iterator[Any]:
    """Yield a copy of the network after each round. It sees `clipped` in place of `inputs`."""
    # A fresh wrapper leaves behind the loss and metrics, which Keras may be unable to copy.
    student = keras.models.clone_model(keras.Model(network.inputs[0], network.outputs[0]))
    student.set_weights(network.get_weights())
    student.trainable = True
    optimizer = keras.optimizers.Adam(_LEARNING_RATE)
    optimizer.build(student.trainable_variables)
    low, high = min(float(clipped.min()), 0), max(float(clipped.max()), 0)

    def step(given: Any, wanted: Any) -> None:
        given = tf.quantization.fake_quant_with_min_max_args(given, low, high)
        with tf.GradientTape() as tape:
            weights = [_rounded(weight) for weight in student.trainable_variables]
            fixed = [variable.value for variable in student.non_trainable_variables]
            outputs, _ = student.stateless_call(weights, fixed, given, training=False)
            loss = tf.reduce_mean(tf.square(outputs - wanted))
        optimizer.apply(tape.gradient(loss, student.trainable_variables))

    compiled_step = tf.function(step, autograph=False, reduce_retracing=True)
    batches = np.array_split(np.arange(len(inputs)), max(len(inputs) // _BATCH, 1))
    teacher_outputs = [network(inputs[rows], training=False) for rows in batches]
    for _ in range(_FLAT_ROUNDS if inputs.ndim == 2 else _IMAGE_ROUNDS):
        for _ in range(_PASSES_A_ROUND):
            for rows, wanted in zip(batches, teacher_outputs, strict=True):
                compiled_step(clipped[rows], wanted)
        yield student


def _rounded(variable: Any) -> Any:
    """Round a kernel to int8 steps, and let the gradient pass straight through."""
    weight = tf.convert_to_tensor(variable)
    if len(weight.shape) < 2:
        return weight
    # A convolution has a scale for each channel, and a dense layer has one in all.
    axes = list(range(len(weight.shape) - 1)) if len(weight.shape) > 2 else None
    step = tf.reduce_max(tf.abs(weight), axes) / 127 + 1e-12
    return weight + tf.stop_gradient(tf.round(weight / step) * step - weight)
