"""The loss and the accuracy of a network whose one output holds each target's probabilities."""

from typing import Any

from insulscope.models.model import output_columns
from insulscope_quantize.framework import tf


def cross_entropy(targets: Any, outputs: Any) -> Any:
    """Return each window's loss, summed over the targets."""
    return -tf.reduce_sum(targets * tf.math.log(outputs + 1e-9), axis=1)


def mean_accuracy(label_counts: tuple[int, ...]) -> Any:
    """Return a metric: the mean over the targets, on the windows that have labels."""
    spans = output_columns(label_counts)

    def accuracy(targets: Any, outputs: Any) -> Any:
        hits = [
            tf.argmax(targets[:, span], axis=1) == tf.argmax(outputs[:, span], axis=1)
            for span in spans
        ]
        is_labelled = tf.reduce_sum(targets[:, spans[0]], axis=1) > 0
        return tf.boolean_mask(tf.reduce_mean(tf.cast(hits, tf.float32), 0), is_labelled)

    return accuracy
