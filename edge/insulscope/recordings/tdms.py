"""LabVIEW's TDMS files, through npTDMS."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager
from numpy.typing import NDArray

from insulscope.recordings.axes import channels_among
from insulscope.recordings.facts import stated_rate_hz, stated_unit
from insulscope.recordings.names import agreed_unit, name_and_unit
from insulscope.recordings.traces import CHUNK_SAMPLES, Trace, check_channel_count

# It would warn on standard error of a cut-off file, whose samples it reads all the same.
log_manager.set_level(logging.ERROR)


def read_tdms(path: Path) -> list[Trace]:
    """Return the numeric channels of every group."""
    traces = []
    # Given a path, npTDMS would trust an index file beside it, which may be stale.
    with path.open("rb") as file:
        tdms = TdmsFile.open(file)
        groups = [group for group in tdms.groups() if group.channels()]
        check_channel_count(sum(len(group.channels()) for group in groups))
        for group in groups:
            shared = _facts(group) + _facts(tdms)
            traces += channels_among(
                [
                    _trace(path, channel, shared, is_only_group=len(groups) == 1)
                    for channel in group.channels()
                    if len(channel) and channel.dtype.kind in "fiuM"
                ]
            )
    return traces


def _facts(node: Any) -> list[tuple[str, str]]:
    return [(key, str(value)) for key, value in node.properties.items()]


def _trace(
    path: Path, channel: Any, shared: list[tuple[str, str]], *, is_only_group: bool
) -> Trace:
    name, unit = name_and_unit(channel.name)
    own = _facts(channel)
    return Trace(
        partial(_chunks, path, channel.group_name, channel.name),
        len(channel),
        name,
        "s" if channel.dtype.kind == "M" else agreed_unit(unit, stated_unit(own)),
        stated_rate_hz(own) or stated_rate_hz(shared),
        group=None if is_only_group else channel.group_name,
    )


def _chunks(path: Path, group: str, name: str) -> Iterator[NDArray[Any]]:
    with path.open("rb") as file:
        channel = TdmsFile.open(file)[group][name]
        # Each read decodes whole segments, so a read is never shorter than the first of them.
        step = max(CHUNK_SAMPLES, len(next(channel.data_chunks())))
        for start in range(0, len(channel), step):
            values = channel.read_data(start, step)
            if values.dtype.kind == "M":
                values = (values - channel[0]) / np.timedelta64(1, "s")
            yield values
