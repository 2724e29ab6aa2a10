"""Reports on 10,000 inspections, and saves one."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.measure import Figure
from insulscope.pipeline import Pipeline
from insulscope.simulator import UltrasoundScene
from insulscope.store import Asset, Inspection, Store
from insulscope.store.building import build_reading
from insulscope.summary import summarise

INSPECTIONS = 10_000
TARGET_S = 30
_CLIPS = 100
_START = datetime(2026, 3, 2, 8, tzinfo=UTC)


def fill(store: Store) -> float:
    """Save the hardest case, a finding on every asset. Return the median seconds of a real save."""
    assets = [
        Asset(f"P{n // 3}-{'ABC'[n % 3]}", f"P{n // 3}", "", 48 + n % 300 / 3e3, 11 + n / 2e4)
        for n in range(INSPECTIONS)
    ]
    store.patrol.load("benchmark", assets)
    route = store.patrol.place().route
    scene = UltrasoundScene(case=6)
    samples = np.concatenate(list(scene.blocks(5)))
    reading = build_reading(scene.stream, summarise(Pipeline(scene.stream), [samples]))
    records = (
        Inspection(str(n), asset, [reading], _START + timedelta(minutes=n), True, "probe", 5, "fog")
        for n, asset in enumerate(assets)
    )
    seconds = []
    for shift, record in enumerate(itertools.islice(records, _CLIPS)):
        signal, start_s = np.roll(samples, shift), time.perf_counter()
        store.save(replace(record, route=route), [signal])
        seconds.append(time.perf_counter() - start_s)
    # The others are quieter, so their evidence is never read, and they need none.
    quieter = replace(reading, measurements={"level_dbfs": -90.0})
    with store.database.transaction():
        for record in records:
            store.save(replace(record, readings=[quieter], route=route), [samples[:0]])
    return float(np.median(seconds))


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        with Store(Path(name), create=True) as store:
            yield Figure("Saving 5 s of 384 kHz, durably", f"{1000 * fill(store):.0f} ms")
        for suffix in ("html", "csv", "geojson"):
            out, start_s = Path(name, f"report.{suffix}"), time.perf_counter()
            command = [sys.executable, "-m", "insulscope", "report", name, "--out", str(out)]
            subprocess.run(command, check=True, capture_output=True)
            seconds = time.perf_counter() - start_s
            yield Figure(
                f"report as {suffix}: {INSPECTIONS:,} inspections, all findings",
                f"{seconds:.1f} s, {out.stat().st_size / 1e6:.1f} MB",
                target=f"under {TARGET_S} s",
                met=seconds < TARGET_S,
            )
