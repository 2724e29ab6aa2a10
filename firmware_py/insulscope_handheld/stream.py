"""A MicroPython stream, read and written without waiting."""

import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

READ_BYTES = 512


class Stream:
    """Non-blocking I/O on `source` and `sink`, which are binary streams that can be polled."""

    def __init__(self, source: "Any", sink: "Any") -> None:
        self.source, self.sink = source, sink
        self.readable: Any = select.poll()
        self.readable.register(source, select.POLLIN)
        self.writable: Any = select.poll()
        self.writable.register(sink, select.POLLOUT)
        self.byte = bytearray(1)
        self.received = memoryview(bytearray(READ_BYTES))

    def read(self) -> bytes:
        """Return the bytes received. They are read singly, since a longer read would block."""
        count = 0
        while count < READ_BYTES and _ready(self.readable, select.POLLIN):
            if not self.source.readinto(self.byte):
                break
            self.received[count] = self.byte[0]
            count += 1
        return bytes(self.received[:count])

    def write(self, frame: bytes) -> None:
        """Send a frame, or drop it if the other end has stopped reading."""
        if _ready(self.writable, select.POLLOUT):
            self.sink.write(frame)


def _ready(poller: "Any", event: int) -> bool:
    for _, events in poller.ipoll(0):
        return bool(events & event)
    return False
