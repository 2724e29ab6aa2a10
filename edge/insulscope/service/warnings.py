"""The warnings that the handheld shows beside its verdict."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from insulscope.service.health import Monitor

# The handheld shows each in turn for 2 s.
SHOWN_S = 10.0
CLOCK_JUMP_S = 5.0
_LONGEST = 48


class Warnings:
    """Warnings about what has just happened, then the computer's own."""

    def __init__(self, folder: Path, clock: Callable[[], float]) -> None:
        self._monitor, self._clock = Monitor(folder), clock
        self._until_s: dict[str, float] = {}
        self._health: list[str] = []
        self._epoch_s = _epoch_s()

    def warn(self, words: str) -> None:
        """Show this for a while."""
        self._until_s[words] = self._clock() + SHOWN_S

    def check(self) -> None:
        """Look at the disk, the supply and the clock."""
        try:
            self._health = self._monitor.warnings()
        except OSError:
            self._health = ["disk error"]
        before_s, self._epoch_s = self._epoch_s, _epoch_s()
        if abs(self._epoch_s - before_s) > CLOCK_JUMP_S:
            self.warn("clock jumped")
        self._until_s = {words: s for words, s in self._until_s.items() if s > self._clock()}

    def text(self, standing: Sequence[str]) -> str:
        """Return as many whole warnings as the protocol's field holds."""
        shown: list[str] = []
        for words in dict.fromkeys([*reversed(self._until_s), *self._health, *standing]):
            if len(", ".join([*shown, words])) <= _LONGEST:
                shown.append(words)
        return ", ".join(shown)

    def close(self) -> None:
        """Stop watching."""
        self._monitor.close()


def _epoch_s() -> float:
    """Return what changes only when the calendar clock is set. No timer of ours runs on that."""
    return time.time() - time.monotonic()
