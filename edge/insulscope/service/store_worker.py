"""Does the slow work on the disk, in order and off the loop, so that a commit stalls nothing."""

import contextlib
import logging
import socket
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from insulscope.errors import UserError, explain
from insulscope.service.health import DISK_FULL_BYTES, free_bytes
from insulscope.store import Store

T = TypeVar("T")

log = logging.getLogger(__name__)


class _PendingJob(NamedTuple):
    future: Future[Any]
    done: Callable[[Any], None]
    failed: Callable[[str], None]
    given_s: float


class StoreWorker:
    """Jobs get the store on a thread of their own. Their outcomes come back through `deliver`."""

    def __init__(self, folder: Path) -> None:
        """Raise unless the store opens or the disk is full, since live verdicts need no room."""
        self._folder = folder
        self._stack = contextlib.ExitStack()
        self._store: Store | None = None
        self._trouble = ""
        try:
            self._open()
        except (UserError, OSError):
            if not self._disk_is_full():
                raise
        self._errands: deque[_PendingJob] = deque()
        self.wakeup, self._bell = map(self._stack.enter_context, socket.socketpair())
        self.wakeup.setblocking(False)
        self._thread = ThreadPoolExecutor(1, "worker")

    @property
    def busy_s(self) -> float:
        """How long the oldest job has been waiting."""
        return time.monotonic() - self._errands[0].given_s if self._errands else 0.0

    def submit(
        self,
        job: Callable[[Store], T],
        done: Callable[[T], None],
        failed: Callable[[str], None],
    ) -> None:
        """Queue a job. `failed` gets the reason, in words for the crew."""
        future = self._thread.submit(lambda: job(self._open()))
        self._errands.append(_PendingJob(future, done, failed, time.monotonic()))
        future.add_done_callback(lambda _: self._bell.send(b"."))

    def deliver(self) -> None:
        """Pass on the outcomes of the jobs that have ended, on the caller's thread."""
        with contextlib.suppress(BlockingIOError):
            self.wakeup.recv(4096)
        while self._errands and self._errands[0].future.done():
            errand = self._errands.popleft()
            try:
                outcome = errand.future.result()
            except (UserError, OSError) as error:
                if explain(error) != self._trouble:
                    self._trouble = explain(error)
                    log.error("%s", self._trouble)
                errand.failed("disk full" if self._disk_is_full() else "disk error")
            else:
                errand.done(outcome)

    def catch_up(self) -> None:
        """Wait for every job, and pass on its outcome."""
        while self._errands:
            wait([self._errands[0].future])
            self.deliver()

    def close(self) -> None:
        """Finish the jobs, and close the store."""
        self._thread.shutdown()
        self._stack.close()

    def _open(self) -> Store:
        if self._store is None:
            self._store = self._stack.enter_context(Store(self._folder, create=True))
        return self._store

    def _disk_is_full(self) -> bool:
        with contextlib.suppress(OSError):
            return free_bytes(self._folder) < DISK_FULL_BYTES
        return False
