"""Imports TensorFlow and Keras with their logging silenced. Import them from here."""

import contextlib
import io
import logging
import os
import warnings
from collections.abc import Iterator

from insulscope.models.runtime import muted_stderr


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Suppress printing and warnings."""
    with (
        muted_stderr(),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's kernels round differently from one processor to the next.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
with quietly():
    import keras
    import tensorflow as tf

    tf.config.experimental.enable_op_determinism()
    tf.config.list_physical_devices()
for _name in ("tensorflow", "absl"):
    logging.getLogger(_name).setLevel(logging.ERROR)

__all__ = ["keras", "quietly", "tf"]
