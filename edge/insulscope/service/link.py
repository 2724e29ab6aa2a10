"""The Pi's end of the serial link: the hello exchange, and messages to and from the handheld."""

import logging
import time
from collections.abc import Callable
from typing import Protocol

from insulscope import __version__
from insulscope.service.port import find_handheld, open_port
from insulscope_handheld import protocol

__all__ = ["HandheldLink", "Wire", "find_handheld", "greet"]

# The handheld says hello twice a second, so one that misses two has stopped reading too.
SILENCE_S = 1.3
_HELLO = protocol.encode(protocol.Hello("pi", protocol.VERSION, __version__))

log = logging.getLogger(__name__)


class Wire(Protocol):
    """A non-blocking byte connection to a handheld."""

    @property
    def fds(self) -> list[int]:
        """File descriptors that become readable when bytes arrive."""

    @property
    def connected(self) -> bool:
        """Whether the connection is open."""

    def read(self) -> bytes:
        """Return the bytes received."""

    def write(self, frames: bytes) -> None:
        """Send frames now, or drop them."""

    def discard(self) -> None:
        """Drop the frames that are not yet sent."""

    def close(self) -> None:
        """Close the connection."""


class HandheldLink:
    """Exchanges messages with the handheld, and sends only while it is heard."""

    def __init__(self, wire: Wire, clock: Callable[[], float] = time.monotonic) -> None:
        self.wire, self._clock = wire, clock
        self._decoder = protocol.Decoder()
        self._connected = False
        # The handheld's hello, for as long as it is heard.
        self._handheld: protocol.Hello | None = None
        self._heard_s = 0.0

    @property
    def up(self) -> bool:
        """Whether a handheld of this version is listening."""
        return self._handheld is not None and self._handheld.version == protocol.VERSION

    def receive(self) -> list[protocol.Record]:
        """Return the handheld's messages, having answered its hellos."""
        data = self.wire.read()
        if self.wire.connected and not self._connected:
            self.wire.write(_HELLO)
        self._connected = self.wire.connected
        messages = []
        for message in self._decoder.feed(data) if data else ():
            if isinstance(message, protocol.Hello):
                if message.sender != "handheld":
                    continue
                self._answer_hello(message)
            if self.up:
                messages.append(message)
        if self._handheld and self._clock() - self._heard_s > SILENCE_S:
            log.warning("handheld: no longer heard")
            self._handheld = None
            self.wire.discard()
        return messages

    def send(self, *messages: protocol.Record, after: bytes = b"") -> None:
        """Send messages in one write, preceded by the encoded frames `after`."""
        if self.up and messages:
            self.wire.write(after + b"".join(map(protocol.encode, messages)))

    def _answer_hello(self, hello: protocol.Hello) -> None:
        if hello != self._handheld:
            if hello.version == protocol.VERSION:
                log.info("handheld: connected, release %s", hello.release)
            else:
                versions = f"protocol {hello.version}, and this Pi {protocol.VERSION}"
                log.warning("handheld: it speaks %s. Flash both.", versions)
        self._handheld, self._heard_s = hello, self._clock()
        self.wire.write(_HELLO)


def greet(path: str, wait_s: float = 2.0) -> protocol.Hello | None:
    """Wait for a handheld's hello on a port. Raise OSError if the port does not open."""
    decoder, end_s = protocol.Decoder(), time.monotonic() + wait_s
    with open_port(path, timeout_s=0.05) as port:
        while time.monotonic() < end_s:
            for message in decoder.feed(port.read(4096)):
                if isinstance(message, protocol.Hello) and message.sender == "handheld":
                    return message
    return None
