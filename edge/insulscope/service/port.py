"""The handheld's serial port: found by USB id, non-blocking, and reopened after a loss."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import serial
from serial.tools import list_ports

PICO_USB_ID = (0x2E8A, 0x0005)
RETRY_S = 0.5
# A handheld reads this much in about a third of a second. With more queued, new frames are dropped.
BACKLOG_BYTES = 1024
_READ_BYTES = 4096

log = logging.getLogger(__name__)


def find_handheld() -> str | None:
    """Return the port of an attached Pico that runs MicroPython."""
    ports = [each.device for each in list_ports.comports() if (each.vid, each.pid) == PICO_USB_ID]
    return min(ports, default=None)


def open_port(path: str, timeout_s: float = 0) -> serial.Serial:
    """Open a serial port with the exclusive lock that mpremote uses, so the two never share it."""
    return serial.Serial(path, 115_200, timeout=timeout_s, write_timeout=1, exclusive=True)


class SerialWire:
    """A serial connection. While the handheld is unplugged, reads are empty and writes dropped."""

    def __init__(self, path: str | None, clock: Callable[[], float] = time.monotonic) -> None:
        """With no path, search for the Pico at each attempt, since a replug can change its port."""
        self._path, self._clock = path, clock
        self._port: serial.Serial | None = None
        # Opening or closing the port of a wedged USB device can take many seconds.
        self._opener = ThreadPoolExecutor(1, "handheld port")
        self._opening: Future[serial.Serial] | None = None
        self._retry_s = clock()
        self._last_error = ""

    @property
    def fds(self) -> list[int]:
        """File descriptors that become readable when bytes arrive."""
        return [self._port.fileno()] if self._port else []

    @property
    def connected(self) -> bool:
        """Whether the port is open."""
        return self._port is not None

    def read(self) -> bytes:
        """Return the bytes received, or try to reconnect if the port is closed."""
        if self._port is None:
            self._reconnect()
            return b""
        try:
            return self._port.read(_READ_BYTES)
        except OSError as error:
            self._disconnect(error)
            return b""

    def write(self, frames: bytes) -> None:
        """Send frames without blocking, or drop them. A truncated frame fails only its own CRC."""
        if self._port is None:
            return
        try:
            if self._port.out_waiting <= BACKLOG_BYTES:
                # pyserial's own write spins for ever on a full port, even with no time-out.
                os.write(self._port.fileno(), frames)
        except BlockingIOError:
            self.discard()
        except OSError as error:
            self._disconnect(error)

    def discard(self) -> None:
        """Drop the frames in the system's output buffer."""
        if self._port:
            _discard(self._port)

    def close(self) -> None:
        """Close the port."""
        if self._opening and not self._opening.exception():
            self._port = self._opening.result()
        self._close_port()
        self._opener.shutdown()

    def _reconnect(self) -> None:
        if self._opening is None:
            if self._clock() >= self._retry_s:
                self._opening = self._opener.submit(self._open)
        elif self._opening.done():
            opening, self._opening = self._opening, None
            try:
                self._port, self._last_error = opening.result(), ""
            except OSError as error:
                self._disconnect(error)

    def _open(self) -> serial.Serial:
        import termios

        path = self._path or find_handheld()
        if path is None:
            raise OSError("none is attached. Plug it in, or use --handheld console")
        try:
            return open_port(path)
        except termios.error as error:
            raise OSError(*error.args) from None

    def _disconnect(self, error: OSError) -> None:
        if str(error) != self._last_error:
            self._last_error = str(error)
            log.warning("handheld: %s", error.strerror or error)
        self._retry_s = self._clock() + RETRY_S
        self._close_port()

    def _close_port(self) -> None:
        if self._port:
            self._opener.submit(self._port.close)
        self._port = None


def _discard(port: serial.Serial) -> None:
    import termios

    # The next read notices a port that has gone.
    with contextlib.suppress(termios.error):
        port.reset_output_buffer()
