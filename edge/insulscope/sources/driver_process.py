"""Runs a driver in a process of its own, and collects what it sends without ever waiting on it."""

import contextlib
import json
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from typing import Any, NamedTuple

from insulscope.sources.drivers.frames import HEADER, OPENED

_PARTING_S = 0.6


class Frame(NamedTuple):
    """One message from a driver."""

    # Counts from 0, so a jump shows that the queue overflowed.
    number: int
    kind: bytes
    sent_s: float
    payload: bytes


class DriverProcess:
    """A running driver. A thread empties its pipe, since Windows cannot select on one."""

    def __init__(
        self, driver: str, request: dict[str, Any], most_frames: int, bell: socket.socket | None
    ) -> None:
        """Only the newest `most_frames` are kept. A byte is sent on the bell for each."""
        # -P: the folder that the user happens to be in is no place to import from.
        command = [
            sys.executable,
            "-P",
            "-m",
            f"insulscope.sources.drivers.{driver}",
            json.dumps(request),
        ]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdin
        self._input = self._process.stdin
        self._frames: deque[Frame] = deque(maxlen=most_frames)
        self._opened: Frame | None = None
        self._lock = threading.Lock()
        self._bell = bell
        self.heard_s = time.monotonic()
        # Set once all that it sent is in the queue.
        self.ended = False
        self._reader = threading.Thread(target=self._read, name=f"{driver} reader", daemon=True)
        self._reader.start()

    def take(self) -> list[Frame]:
        """Return the frames that have come. The one that gives their format is never lost."""
        with self._lock:
            taken, opened, self._opened = list(self._frames), self._opened, None
            self._frames.clear()
        return [opened, *taken] if opened and opened.number < taken[0].number else taken

    def write(self, data: bytes) -> None:
        """Send bytes to a driver that is known to have room for them."""
        # One that has died shows itself by `ended`.
        with contextlib.suppress(OSError):
            self._input.write(data)
            self._input.flush()

    def kill(self) -> None:
        """End it. The reader reaps it, as a process stuck in the kernel may be slow to die."""
        self._process.kill()
        self._close_input()

    def close(self) -> None:
        """Give it a moment to release its device, and then end it."""
        self._close_input()
        self._reader.join(_PARTING_S)
        self.kill()
        self._reader.join(_PARTING_S)

    def _close_input(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()

    def _read(self) -> None:
        assert self._process.stdout
        number = 0
        with self._process.stdout as pipe:
            while len(header := pipe.read(HEADER.size)) == HEADER.size:
                kind, sent_s, length = HEADER.unpack(header)
                if len(payload := pipe.read(length)) < length:
                    break
                with self._lock:
                    self._frames.append(Frame(number, kind, sent_s, payload))
                    if kind == OPENED:
                        self._opened = self._frames[-1]
                self.heard_s, number = time.monotonic(), number + 1
                self._ring()
        self.ended = True
        self._ring()
        self._process.wait()

    def _ring(self) -> None:
        # A full bell is ringing already, and a closed one has no listener.
        if self._bell:
            with contextlib.suppress(OSError):
                self._bell.send(b".")
