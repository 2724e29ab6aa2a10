"""Runs the handheld's firmware inside the service, with the terminal as screen and buttons."""

import contextlib
import logging
import os
import select
import sys
from collections.abc import Iterator

from insulscope import __version__
from insulscope_handheld.app import Handheld
from insulscope_handheld.console import ConsoleBoard


class MemoryWire:
    """An in-memory connection to a handheld that runs in this process."""

    connected = True

    def __init__(self) -> None:
        self.fds: list[int] = []
        self._to_handheld, self._to_pi = bytearray(), bytearray()

    def read(self) -> bytes:
        return _drain(self._to_pi)

    def write(self, frames: bytes) -> None:
        self._to_handheld += frames

    def discard(self) -> None:
        self._to_handheld.clear()

    def close(self) -> None:
        self.discard()

    def far_read(self) -> bytes:
        """Return what the Pi has sent."""
        return _drain(self._to_handheld)

    def far_write(self, frame: bytes) -> None:
        """Send to the Pi."""
        self._to_pi += frame


class ConsoleWire(MemoryWire):
    """A connection to the console handheld, whose firmware is stepped on every read."""

    def __init__(self) -> None:
        super().__init__()
        self._stack = contextlib.ExitStack()
        self._board = ConsoleBoard(self.far_read, self.far_write, sys.stdout, sys.stdout.isatty())
        self._handheld = Handheld(self._board, __version__)
        self.fds = self._stack.enter_context(_keyboard())
        for handler in logging.getLogger("insulscope").handlers:
            handler.addFilter(self._keep_log_line)

    def read(self) -> bytes:
        if self.fds and select.select(self.fds, [], [], 0)[0]:
            typed = os.read(self.fds[0], 256)
            self._board.type(typed.decode("utf-8", "replace"))
            self.fds = self.fds if typed else []
        self._handheld.step()
        return super().read()

    def close(self) -> None:
        self._stack.close()

    def _keep_log_line(self, _: logging.LogRecord) -> bool:
        """Start the next screen below a log line, so that the redraw does not erase it."""
        self._board.height, self._handheld.rows = 0, []
        return True


def _drain(queue: bytearray) -> bytes:
    content = bytes(queue)
    queue.clear()
    return content


@contextlib.contextmanager
def _keyboard() -> Iterator[list[int]]:
    """Yield standard input's descriptor, with a terminal set to unbuffered keys and no echo."""
    import termios
    import tty

    if not os.isatty(0):
        yield [0] if sys.stdin else []
    elif not _in_foreground():
        yield []
    else:
        before = termios.tcgetattr(0)
        tty.setcbreak(0)
        try:
            yield [0]
        finally:
            with contextlib.suppress(termios.error):
                termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _in_foreground() -> bool:
    """Tell whether the terminal is usable: a background job that reads it gets stopped."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        # It is not our controlling terminal, so no job control applies.
        return True
