"""Reads the computer's own state: disk space, clock, power supply and processor load."""

import ctypes
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

# A saved measurement takes about 4 MB, so these leave room for about a hundred, and for a few.
DISK_LOW_BYTES = 500_000_000
DISK_FULL_BYTES = 20_000_000
_POWER_EVERY_S = 5.0
_TIME_ERROR = 5
# Larger than any system's struct timex. All zeros asks for the state and changes nothing.
_TIMEX_BYTES = 512


@dataclass(frozen=True)
class Power:
    """The supply and throttling flags that a Raspberry Pi's firmware reports."""

    under_voltage: bool
    under_voltage_earlier: bool
    throttled: bool


def nearest_existing(folder: Path) -> Path:
    """Return the folder if it exists, or else its nearest existing parent."""
    folder = folder.absolute()
    return next(path for path in (folder, *folder.parents) if path.exists())


def free_bytes(folder: Path) -> int:
    """Return the free space on the disk where the folder is, or will be."""
    return shutil.disk_usage(nearest_existing(folder)).free


def clock_synchronised() -> bool | None:
    """Tell whether the clock is synchronised to a time source. None if that is unknown."""
    if sys.platform != "linux":
        return None
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return None if state < 0 else bool(state != _TIME_ERROR)


def power() -> Power | None:
    """Return the supply's state, or None where there is no `vcgencmd` to ask."""
    try:
        answer = subprocess.check_output(
            ["vcgencmd", "get_throttled"], stderr=subprocess.DEVNULL, timeout=2
        )
        bits = int(answer.partition(b"=")[2], 16)
    except (OSError, subprocess.SubprocessError, ValueError):
        return None
    return Power(bool(bits & 1), bool(bits & 1 << 16), bool(bits & 1 << 2))


def spare_cores(over_s: float = 0.5) -> float | None:
    """Return the number of idle cores, averaged over `over_s`."""
    if sys.platform != "linux":
        return None

    def idle_s() -> float:
        idle, waiting = Path("/proc/stat").read_text(encoding="ascii").split()[4:6]
        return (int(idle) + int(waiting)) / os.sysconf("SC_CLK_TCK")

    start_s, idle_before_s = time.monotonic(), idle_s()
    time.sleep(over_s)
    return (idle_s() - idle_before_s) / (time.monotonic() - start_s)


class Monitor:
    """Reports disk and power warnings. A thread polls the firmware, so callers never block."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._power: Power | None = None
        self._closed = threading.Event()
        if shutil.which("vcgencmd"):
            threading.Thread(target=self._watch_power, daemon=True).start()

    def warnings(self) -> list[str]:
        """Return what is wrong now, most urgent first."""
        free, supply = free_bytes(self._folder), self._power or Power(False, False, False)
        states = {
            "disk full": free < DISK_FULL_BYTES,
            "under-voltage": supply.under_voltage,
            "disk low": DISK_FULL_BYTES <= free < DISK_LOW_BYTES,
            "Pi throttled": supply.throttled and not supply.under_voltage,
            "power dipped earlier": supply.under_voltage_earlier and not supply.under_voltage,
        }
        return [warning for warning, holds in states.items() if holds]

    def close(self) -> None:
        """Stop polling."""
        self._closed.set()

    def _watch_power(self) -> None:
        while not self._closed.is_set():
            self._power = power()
            self._closed.wait(_POWER_EVERY_S)
