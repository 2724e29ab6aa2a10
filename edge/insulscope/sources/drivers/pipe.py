"""A driver's side of the pipes to the process that started it."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from insulscope.sources.drivers import frames
from insulscope.sources.drivers.frames import DeviceError

RETRY_S = 0.5
# The time that a driver gets to release its device once the parent has gone.
_EXIT_TIMEOUT_S = 0.4
# Blocks are paced to this share of real time, which holds back only a source that never waits.
_FASTEST = 1.01
_READ_BYTES = 1 << 16


class ParentPipe:
    """Takes over standard input and output. When the input ends, so does this process."""

    def __init__(self, on_input: Callable[[bytes], None] = lambda _: None) -> None:
        self.request: dict[str, Any] = json.loads(sys.argv[1])
        self._parent_gone = threading.Event()
        # Ctrl-C reaches every process of a terminal, and only the parent should act on it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # Drivers print, and on Windows loading a library waits for any read of standard input.
        self._in, self._out = os.dup(0), os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        threading.Thread(target=self._listen, args=(on_input,), daemon=True).start()

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        """Send one frame, stamped now."""
        self._out.write(frames.HEADER.pack(kind, time.monotonic(), len(payload)) + payload)
        self._out.flush()

    def opened(self, rate_hz: float, name: str, identity: str) -> None:
        """Report the opened device. Its identity is kept as `known`, to find it after a replug."""
        self.request["known"] = identity
        facts = {"rate_hz": rate_hz, "name": name, "identity": identity}
        self.send(frames.OPENED, json.dumps(facts).encode())

    def fault(self, error: DeviceError) -> None:
        """Report why there are no samples."""
        self.send(frames.FAULT, json.dumps({"cause": error.cause, "fix": error.fix}).encode())

    def forward(self, blocks: Iterator[bytes], bytes_per_s: float) -> None:
        """Send blocks until the parent goes. An ALSA `file` or `null` pcm would flood it."""
        due_s = time.monotonic()
        for block in blocks:
            due_s += len(block) / bytes_per_s / _FASTEST
            if self._parent_gone.wait(max(due_s - time.monotonic(), 0)):
                return
            self.send(frames.SAMPLES, block)

    def serve(self, attempt: Callable[["ParentPipe"], None], noun: str, *, retry: bool) -> NoReturn:
        """Run the attempt and report its end. Without `retry`, the parent starts a new process."""
        try:
            while True:
                try:
                    attempt(self)
                except DeviceError as error:
                    self.fault(error)
                except Exception as error:
                    self.fault(DeviceError(f"{noun} driver failed", f"{error!r}"))
                if not retry or self._parent_gone.wait(RETRY_S):
                    break
        finally:
            # Not sys.exit: PortAudio's clean-up can loop for ever on a device that has gone.
            os._exit(0)

    def _listen(self, on_input: Callable[[bytes], None]) -> None:
        while data := os.read(self._in, _READ_BYTES):
            on_input(data)
        self._parent_gone.set()
        time.sleep(_EXIT_TIMEOUT_S)
        os._exit(0)
