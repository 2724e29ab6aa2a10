"""The one interface of microphones, DAQs, replayed files and the simulator."""

import socket
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

from insulscope._util.arrays import Floats
from insulscope.sensors import StreamFormat

# A source buffers at most this much signal for a caller that is late.
QUEUE_S = 2.0


@dataclass(frozen=True)
class Opened:
    """The format of the blocks that follow, and a device name that survives a replug."""

    stream: StreamFormat
    name: str


@dataclass(frozen=True)
class Block:
    """The next samples. A window of sound is one block, and one of leakage is any ten."""

    samples: Floats
    # When the last sample was taken, on the source's clock: `time.monotonic` unless injected.
    captured_s: float
    # Whether so many samples are at the input's limit that the window will count as clipped.
    railed: bool = False


@dataclass(frozen=True)
class Discarded:
    """A block of leakage that began before `Source.discard`. It may hold a flashover."""

    samples: Floats


@dataclass(frozen=True)
class Gap:
    """A discontinuity, sent just before the block that follows it."""

    lost_samples: int


@dataclass(frozen=True)
class SourceFault:
    """Why there are no blocks. It is sent once, and holds until the next Block or SourceFault."""

    # For the crew: it fits the handheld's 64 characters.
    cause: str
    # For a terminal or a log: details, and what to do.
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.cause[:1].upper()}{self.cause[1:]}. {self.fix}".strip()


class Starting(SourceFault):
    """The driver is slow to start, but has not failed yet."""


class Ended(SourceFault):
    """A replayed file is over."""


Event = Opened | Block | Discarded | Gap | SourceFault


class Source(ABC):
    """A stream that reconnects by itself. No method blocks, except `close` briefly.

    Call `drain` when `wakeup` is readable, and at the latest after `wait_s()`.
    """

    # The format that is expected, and after `Opened` the true one.
    stream: StreamFormat
    # Readable when there are events. It never changes, and is None for a clock-driven source.
    wakeup: socket.socket | None = None

    @abstractmethod
    def wait_s(self) -> float:
        """Return how long the caller may wait before it drains again."""

    @abstractmethod
    def drain(self) -> list[Event]:
        """Return the events since the last call."""

    @abstractmethod
    def discard(self) -> None:
        """Drop all signal captured before now, including any in transit, with no Gap event."""

    @abstractmethod
    def close(self) -> None:
        """Release the device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
