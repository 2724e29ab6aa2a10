"""The channel that every format's reader returns, and the user's options for reading it."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from insulscope.errors import UserError
from insulscope.sensors import Sensor

MAX_CHANNELS = 1024
# Long enough to hide Python's overhead, and short enough to stay in the processor's cache.
CHUNK_SAMPLES = 1 << 16

# Each call starts afresh. A chunk may be overwritten once the next is asked for.
Chunks = Callable[[], Iterator[NDArray[Any]]]


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading a file. None leaves the choice to the file."""

    sensor: Sensor | None = None
    rate_hz: float | None = None
    channel: str | int | None = None
    unit: str | None = None
    scale: float | None = None
    dc: bool | None = None
    noise_floor_ma: float | None = None

    @classmethod
    def from_arguments(cls, arguments: Namespace) -> Self:
        """Take whichever of --sensor and the reading options the command has."""
        given = vars(arguments)
        names = ("sensor", "rate", "channel", "unit", "scale", "dc", "noise_floor")
        return cls(*map(given.get, names))


@dataclass(frozen=True)
class Trace:
    """One column of numbers, and what its file says about it."""

    chunks: Chunks
    samples: int
    name: str | None = None
    unit: str | None = None
    rate_hz: float | None = None
    # Each sample's time in seconds, where the file has a column for it.
    times: Chunks | None = None
    # Failing that, each sample's number.
    numbers: Chunks | None = None
    # Failing that too, how many samples are known to be missing before which rows.
    gaps: Sequence[tuple[int, int]] = ()
    # The sheet, group or structure that holds it.
    group: str | None = None
    # The magnitude at which the numbers clip.
    full_scale: float | None = None
    # What one step of integer sound is worth.
    step: float = 1.0
    # A factor that the file states. Some files have applied theirs, and some have not.
    stated_factor: str | None = None
    is_audio: bool = False
    sensor: Sensor | None = None
    simulated: bool = False
    noise_floor_ma: float | None = None
    # Whether the file holds fewer samples than its header states.
    is_cut_off: bool = False
    dc: bool = False

    @property
    def title(self) -> str | None:
        """The name that tells it from those of other groups."""
        return "/".join(filter(None, (self.group, self.name))) or None


def check_channel_count(count: int) -> None:
    """Refuse a file of too many channels, before any work is spent on them."""
    if count > MAX_CHANNELS:
        raise UserError(
            f"it has {count:,} columns, and the limit is {MAX_CHANNELS:,}. "
            "Save each channel as a column, with one sample a row."
        )
