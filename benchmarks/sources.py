"""How soon each device's faults are known and mended, and what its driver's process costs."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.measure import Figure
from insulscope.settings import Leakage, Sound
from insulscope.sources.base import Block, SourceFault
from insulscope.sources.opening import open_source
from tests.sources.devices import STATES, Mcc, Microphone, Ni
from tests.sources.watch import Watch

_KNOWN_S, _MENDED_S = 1.5, 5.0
# Long enough that the first new start fails too.
_AWAY_S = 0.5
_COST_S = 10


def _is_trouble(event: object) -> bool:
    return isinstance(event, SourceFault) or (isinstance(event, Block) and event.railed)


def _wait(seen: Watch, seconds: float) -> None:
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        time.sleep(0.02)
        seen.source.drain()


def _cost(seen: Watch) -> tuple[float, float]:
    """Return the driver's share of a core, and its megabytes."""
    process = Path(f"/proc/{seen.source._driver_process._process.pid}")

    def busy_s() -> float:
        stats = (path.read_text(encoding="ascii") for path in process.glob("task/*/schedstat"))
        return sum(int(stat.split()[0]) for stat in stats) / 1e9

    before_s = busy_s()
    _wait(seen, _COST_S)
    memory = (process / "smaps_rollup").read_text(encoding="ascii")
    return (busy_s() - before_s) / _COST_S, int(memory.partition("Pss:")[2].split()[0]) / 1024


def _figures_of(device: Any) -> list[Figure]:
    table = (Sound if device.section == "sound" else Leakage)(**device.table)
    known_s, mended_s = [], []
    with open_source(table) as source:
        seen = Watch(source)
        seen.block()
        share, megabytes = _cost(seen)
        for state in STATES[1:]:
            start_s = time.monotonic()
            device.set(state)
            seen.until(_is_trouble)
            known_s.append(time.monotonic() - start_s)
            _wait(seen, _AWAY_S)
            start_s = time.monotonic()
            device.set("working")
            seen.block()
            mended_s.append(time.monotonic() - start_s + table.sensor.window_s)
            _wait(seen, 0.5)
            seen.block()
    device.close()
    name, known, mended = type(device).__name__, max(known_s), max(mended_s)
    return [
        Figure(f"{name}: slowest fault known", f"{known:.2f} s", "", "1.5 s", known < _KNOWN_S),
        Figure(f"{name}: slowest new window", f"{mended:.2f} s", "", "5 s", mended < _MENDED_S),
        Figure(f"{name}: driver's process", f"{share:.2%} of a core, {megabytes:.0f} MB"),
    ]


def figures() -> Iterator[Figure]:
    """Run the three stand-ins side by side."""
    with tempfile.TemporaryDirectory() as folder:
        devices = [kind(Path(folder, kind.__name__)) for kind in (Microphone, Mcc, Ni)]
        environment = {key: value for each in devices for key, value in each.environment.items()}
        with mock.patch.dict(os.environ, environment), ThreadPoolExecutor() as threads:
            for some in threads.map(_figures_of, devices):
                yield from some
