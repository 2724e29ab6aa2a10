"""The lengths of blocks, chosen so that a window is complete the moment its last sample is read."""

from collections.abc import Iterator
from itertools import cycle

from insulscope.sensors import Sensor, StreamFormat

_LEAKAGE_BLOCKS = 10


def block_lengths(stream: StreamFormat) -> Iterator[int]:
    """Yield block lengths for ever. A window that starts at a block's start ends at one's end."""
    window = stream.window_samples
    parts = _LEAKAGE_BLOCKS if stream.sensor is Sensor.LEAKAGE else 1
    return cycle([(part + 1) * window // parts - part * window // parts for part in range(parts)])
