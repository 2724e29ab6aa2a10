"""Named arrays, as NumPy and MATLAB save them: long ones are samples, short ones metadata."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insulscope.errors import UserError
from insulscope.recordings.axes import channels_among
from insulscope.recordings.facts import (
    Facts,
    stated_factor,
    stated_rate_hz,
    stated_time_unit,
    stated_unit,
)
from insulscope.recordings.names import is_time, name_and_unit
from insulscope.recordings.traces import CHUNK_SAMPLES, Trace, check_channel_count

_LONGEST_SETTING = 16


@dataclass(frozen=True)
class Variable:
    """A numeric array that is read a slice at a time."""

    # The structures that hold it, and then its own name.
    path: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[tuple[int | slice, ...]], NDArray[Any]]


def traces_of(variables: list[Variable], texts: dict[tuple[str, ...], str]) -> list[Trace]:
    """Return the channels, each with the facts of its own structure or else of the file."""
    real = [variable for variable in variables if variable.dtype.kind in "fiu"]
    facts = texts | {v.path: str(v.read(()).item()) for v in real if np.prod(v.shape) == 1}
    # Far shorter than the samples, a date or a range is no channel.
    longest = max((np.prod(variable.shape) for variable in real), default=0)
    signals = [v for v in real if np.prod(v.shape) > np.clip(longest / 50, 1, _LONGEST_SETTING)]
    # Facts at the top, or in a structure with no samples of its own, hold for the whole file.
    holders = {variable.path[:-1] for variable in signals} - {()}
    shared = [(path[-1], text) for path, text in facts.items() if path[:-1] not in holders]
    columns = []
    for variable in signals:
        near = [(path[-1], text) for path, text in facts.items() if path[:-1] == variable.path[:-1]]
        columns += _columns(variable, near, shared)
        check_channel_count(len(columns))
    return channels_among(columns)


def _columns(variable: Variable, near: Facts, shared: Facts) -> list[Trace]:
    rate_hz = stated_rate_hz(near) or stated_rate_hz(shared)
    unit = stated_unit(near) or stated_unit(shared)
    time_unit = stated_time_unit([*near, *shared])
    shape = variable.shape
    if sum(length > 1 for length in shape) > 2:
        return []
    time_axis = int(np.argmax(shape))
    across = [1 if axis == time_axis else length for axis, length in enumerate(shape)]
    count = int(np.prod(across))
    check_channel_count(count)
    name, own_unit = name_and_unit(variable.path[-1])

    def chunks(corner: tuple[int, ...]) -> Iterator[NDArray[Any]]:
        for start in range(0, shape[time_axis], CHUNK_SAMPLES):
            span = slice(start, start + CHUNK_SAMPLES)
            yield variable.read((*corner[:time_axis], span, *corner[time_axis + 1 :]))

    # Sound held as int16 is in counts. Wider integers may hold a converter of any depth.
    is_counts = variable.dtype.kind == "i" and variable.dtype.itemsize == 2
    group = variable.path[:-1] if count == 1 else variable.path
    return [
        Trace(
            partial(chunks, corner),
            shape[time_axis],
            name if count == 1 else None,
            own_unit or (time_unit if is_time(name) else None) or unit,
            rate_hz,
            group=".".join(group) or None,
            full_scale=1.0 if is_counts else None,
            step=2.0**-15 if is_counts else 1.0,
            stated_factor=stated_factor([*near, *shared]),
        )
        for corner in np.ndindex(*across)
    ]


def read_npy(path: Path) -> list[Trace]:
    """Return the channels of a NumPy array, plain or with named fields."""

    def mapped() -> Any:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise UserError(
                "this is no whole array of plain numbers. Save one with numpy.save."
            ) from error

    def read(field: str, index: tuple[int | slice, ...]) -> NDArray[Any]:
        # Mapping the file anew each time keeps the pages already read from piling up.
        return np.array((mapped()[field] if field else mapped())[index])

    array = mapped()
    parts = {field: array[field] for field in array.dtype.names or ()} or {"": array}
    variables = [
        Variable((field,), part.shape, part.dtype, partial(read, field))
        for field, part in parts.items()
    ]
    return traces_of(variables, {})
