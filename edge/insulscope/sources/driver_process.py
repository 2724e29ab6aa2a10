"""Runs a driver in its own process, and collects its frames without blocking."""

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

_EXIT_TIMEOUT_S = 0.6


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
        self, driver: str, request: dict[str, Any], most_frames: int, wakeup: socket.socket | None
    ) -> None:
        """Start the driver. Keep its newest `most_frames`, and send a byte on `wakeup` for each."""
        # -P keeps the current folder off the import path.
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
        self._wakeup = wakeup
        self.heard_s = time.monotonic()
        # Set once all that it sent is in the queue.
        self.ended = False
        self._reader = threading.Thread(target=self._read, name=f"{driver} reader", daemon=True)
        self._reader.start()

    def drain(self) -> list[Frame]:
        """Return the frames received. The OPENED frame is kept even if the queue overflowed."""
        with self._lock:
            received, opened, self._opened = list(self._frames), self._opened, None
            self._frames.clear()
        return [opened, *received] if opened and opened.number < received[0].number else received

    def write(self, data: bytes) -> None:
        """Send bytes to a driver that is known to have room for them."""
        # A driver that has died is noticed through `ended`.
        with contextlib.suppress(OSError):
            self._input.write(data)
            self._input.flush()

    def kill(self) -> None:
        """Kill the driver. The reader reaps it, as one stuck in the kernel is slow to die."""
        self._process.kill()
        self._close_input()

    def close(self) -> None:
        """Give the driver a moment to release its device, and then kill it."""
        self._close_input()
        self._reader.join(_EXIT_TIMEOUT_S)
        self.kill()
        self._reader.join(_EXIT_TIMEOUT_S)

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
                self._wake()
        self.ended = True
        self._wake()
        self._process.wait()

    def _wake(self) -> None:
        # A full socket is already readable, and a closed one has no reader.
        if self._wakeup:
            with contextlib.suppress(OSError):
                self._wakeup.send(b".")
