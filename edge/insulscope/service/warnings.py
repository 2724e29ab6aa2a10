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
    """Collects short-lived warnings about events, and the computer's health warnings."""

    def __init__(self, folder: Path, clock: Callable[[], float]) -> None:
        self._monitor, self._clock = Monitor(folder), clock
        self._until_s: dict[str, float] = {}
        self._health: list[str] = []
        self._epoch_s = _epoch_s()

    def warn(self, warning: str) -> None:
        """Show a warning for `SHOWN_S`."""
        self._until_s[warning] = self._clock() + SHOWN_S

    def check(self) -> None:
        """Check the disk, the supply and the clock, and drop the expired warnings."""
        try:
            self._health = self._monitor.warnings()
        except OSError:
            self._health = ["disk error"]
        before_s, self._epoch_s = self._epoch_s, _epoch_s()
        if abs(self._epoch_s - before_s) > CLOCK_JUMP_S:
            self.warn("clock jumped")
        self._until_s = {warning: s for warning, s in self._until_s.items() if s > self._clock()}

    def text(self, persistent: Sequence[str]) -> str:
        """Return as many whole warnings as the protocol's field holds."""
        shown: list[str] = []
        for warning in dict.fromkeys([*reversed(self._until_s), *self._health, *persistent]):
            if len(", ".join([*shown, warning])) <= _LONGEST:
                shown.append(warning)
        return ", ".join(shown)

    def close(self) -> None:
        """Stop the health monitor."""
        self._monitor.close()


def _epoch_s() -> float:
    """Return the calendar clock's offset from the monotonic one, which changes when it is set."""
    return time.time() - time.monotonic()
