"""`evaluate` on ten times the ultrasound paper's sound: its memory, workers included, and speed."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measure import Figure
from insulscope.sensors import Sensor
from insulscope.simulator import design, write_dataset

COPIES, SECONDS = 100, 5
LIMIT_MB = 2000


def write_large_dataset(folder: Path) -> None:
    """Write 2.3 GB. Each file is one of six, started elsewhere, as simulating all would be slow."""
    recordings = design(Sensor.ULTRASOUND, paper=True, seconds=SECONDS)
    rows = []
    for row in write_dataset(folder / "originals", recordings):
        samples, rate_hz = soundfile.read(folder / "originals" / row["file"], dtype="int16")
        for copy in range(COPIES):
            rows.append(
                row | {"file": f"{copy}-{row['file']}", "specimen": f"{row['case']}-{copy}"}
            )
            soundfile.write(folder / rows[-1]["file"], np.roll(samples, 9973 * copy), rate_hz)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def resident_mb(pid: int) -> float:
    """Return the memory of a process and its children now, as Linux reports it."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text("ascii").split()[1])
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for task in tasks for child in task.read_text("ascii").split()]
    except OSError:
        return 0
    return pages * 4096 / 1e6 + sum(map(resident_mb, children))


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_large_dataset(folder)
        words = ["evaluate", "demo", folder, "--json", "--out", folder / "report.html"]
        peak_mb, start_s = 0.0, time.perf_counter()
        with (folder / "out.json").open("wb") as out:
            process = subprocess.Popen([sys.executable, "-m", "insulscope", *words], stdout=out)
            while process.poll() is None:
                peak_mb = max(peak_mb, resident_mb(process.pid))
                time.sleep(0.05)
        wall_s = time.perf_counter() - start_s
        scored = json.loads((folder / "out.json").read_bytes())["targets"]["perforated"]
    seconds = scored["windows"]["count"] * Sensor.ULTRASOUND.window_s
    what = f"evaluate, {seconds:,.0f} s of 384 kHz sound, with its page"
    met = 0 < peak_mb < LIMIT_MB
    yield Figure(f"{what}: peak memory", f"{peak_mb:.0f} MB", "", f"under {LIMIT_MB} MB", met)
    yield Figure(f"{what}: time", f"{wall_s:.0f} s, {seconds / wall_s:.0f} × real time")
