"""Runs store operations in order on a thread, so that disk access never stalls the main loop."""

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
    submitted_s: float


class StoreWorker:
    """Runs jobs on the store's thread. `deliver` passes their results to their callbacks."""

    def __init__(self, folder: Path) -> None:
        """Open the store. A full disk is tolerated, since live verdicts need no storage."""
        self._folder = folder
        self._stack = contextlib.ExitStack()
        self._store: Store | None = None
        self._last_error = ""
        try:
            self._open()
        except (UserError, OSError):
            if not self._disk_is_full():
                raise
        self._pending: deque[_PendingJob] = deque()
        self.wakeup, self._wakeup_sender = map(self._stack.enter_context, socket.socketpair())
        self.wakeup.setblocking(False)
        self._thread = ThreadPoolExecutor(1, "store")

    @property
    def busy_s(self) -> float:
        """How long the oldest job has been waiting."""
        return time.monotonic() - self._pending[0].submitted_s if self._pending else 0.0

    def submit(
        self,
        job: Callable[[Store], T],
        done: Callable[[T], None],
        failed: Callable[[str], None],
    ) -> None:
        """Queue a job. `failed` gets the reason, in words for the crew."""
        future = self._thread.submit(lambda: job(self._open()))
        self._pending.append(_PendingJob(future, done, failed, time.monotonic()))
        future.add_done_callback(lambda _: self._wakeup_sender.send(b"."))

    def deliver(self) -> None:
        """Call the callbacks of the finished jobs, on the caller's thread."""
        with contextlib.suppress(BlockingIOError):
            self.wakeup.recv(4096)
        while self._pending and self._pending[0].future.done():
            job = self._pending.popleft()
            try:
                outcome = job.future.result()
            except (UserError, OSError) as error:
                if explain(error) != self._last_error:
                    self._last_error = explain(error)
                    log.error("%s", self._last_error)
                job.failed("disk full" if self._disk_is_full() else "disk error")
            else:
                job.done(outcome)

    def catch_up(self) -> None:
        """Wait for every job, and call its callback."""
        while self._pending:
            wait([self._pending[0].future])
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
