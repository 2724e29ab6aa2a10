"""Runs an int8 TFLite network in LiteRT, or in tflite-runtime where that is what is installed."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from insulscope._util.arrays import Floats

try:
    from ai_edge_litert.interpreter import Interpreter
except ModuleNotFoundError:
    from tflite_runtime.interpreter import Interpreter

_LARGEST_BATCH = 128
_LOWEST, _HIGHEST = np.float32(-128), np.float32(127)
_MUTING = threading.RLock()


@contextlib.contextmanager
def muted_stderr() -> Iterator[None]:
    """Silence standard error, where C++ libraries log regardless of their settings."""
    with _MUTING, Path(os.devnull).open("wb") as nowhere:
        sys.stderr.flush()
        terminal = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)


class Int8Network:
    """A network with one int8 input and one int8 output, called with floats, from any thread."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._lock = threading.Lock()
        # Resizing an interpreter costs more than running it, so each size of batch has its own.
        self._interpreter = lru_cache(maxsize=None)(self._new_interpreter)
        # XNNPACK announces itself when it is first used.
        with muted_stderr():
            (input_details,) = self._interpreter(1).get_input_details()
        (output_details,) = self._interpreter(1).get_output_details()
        if input_details["dtype"] != np.int8 or output_details["dtype"] != np.int8:
            raise ValueError("the network is not int8")
        self.input_shape = tuple(input_details["shape"][1:].tolist())
        self.output_shape = tuple(output_details["shape"][1:].tolist())
        self._input, self._output = input_details["index"], output_details["index"]
        self._batch = _LARGEST_BATCH if input_details["shape_signature"][0] == -1 else 1
        scale, zero = input_details["quantization"]
        self._gain, self._zero = np.float32(1 / scale), np.float32(zero)
        scale, zero = output_details["quantization"]
        self._value_of_byte = (np.arange(256).astype(np.int8) - np.float32(zero)) * np.float32(
            scale
        )

    def _new_interpreter(self, batch: int) -> Any:
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        if batch > 1:
            interpreter.resize_tensor_input(self._input, (batch, *self.input_shape))
        interpreter.allocate_tensors()
        return interpreter

    def __call__(self, inputs: Floats) -> Floats:
        """Return the output for each row of inputs."""
        count = len(inputs)
        if count > self._batch:
            starts = range(0, count, self._batch)
            return np.concatenate([self(inputs[start : start + self._batch]) for start in starts])
        steps = inputs * self._gain
        steps += self._zero
        np.rint(steps, out=steps)
        # Unlike clip, these also turn a NaN into a number.
        np.fmin(np.fmax(steps, _LOWEST, out=steps), _HIGHEST, out=steps)
        batch = steps.astype(np.int8, order="C")
        if count & (count - 1):
            batch.resize((1 << count.bit_length(), *self.input_shape), refcheck=False)
        with self._lock:
            interpreter = self._interpreter(len(batch))
            interpreter.set_tensor(self._input, batch)
            interpreter.invoke()
            outputs = interpreter.get_tensor(self._output)
        values: Floats = self._value_of_byte.take(outputs[:count])
        return values
