"""How each command's time grows with ten times the input, as whole processes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure
from insulscope.models import demo_path
from insulscope.sensors import Sensor

GROWTH = 10
LIMIT = 11


def figures() -> Iterator[Figure]:
    small_s, large_s = _seconds(1), _seconds(GROWTH)
    for what, seconds in large_s.items():
        ratio = seconds / small_s[what]
        baseline = f"{small_s[what]:.1f} s for a tenth"
        yield Figure(
            what, f"{seconds:.1f} s: {ratio:.1f} ×", baseline, f"{LIMIT} ×", ratio <= LIMIT
        )


def _seconds(size: int) -> dict[str, float]:
    """Time each command once. Some read what an earlier one wrote."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for route, assets in (("long.csv", 1000 * size), ("short.csv", 10 * size)):
            (folder / route).write_text("asset\n" + "".join(f"P{n}\n" for n in range(assets)))

        def timed(line: str, *more: object) -> float:
            start_s = time.perf_counter()
            words = [sys.executable, "-m", "insulscope", *line.split(), *map(str, more)]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start_s

        timed(f"simulate --sensor leakage --specimens 1 --seconds {30 * size} --out ice")
        timed(f"simulate --sensor ultrasound --specimens 1 --seconds {2 * size} --out long")
        table, sound = (
            min((folder / "ice").rglob("*ice*.csv")),
            min((folder / "long").rglob("*.wav")),
        )
        return {
            "`simulate`, 180 clips": timed(
                f"simulate --sensor ultrasound --specimens {3 * size} --seconds 1 --out clips"
            ),
            "`info`, a CSV of 3 million rows": timed("info", table),
            "`inspect`, that CSV": timed("inspect", table),
            "`listen --out`, 20 s": timed("listen --out heard.wav", sound),
            "`stats`, 180 clips": timed("stats clips"),
            "`train`, 180 clips": timed("train clips --out model.tflite"),
            "`evaluate`, 180 clips": timed("evaluate", demo_path(Sensor.ULTRASOUND), "clips"),
            "`inspect --save`, 180 clips": timed("inspect clips --save archive"),
            "`route`, 10,000 assets": timed("route long.csv --data planned"),
            "`demo --route`, 100 assets": timed("demo --route short.csv --data patrol"),
            "`report`, 180 inspections": timed("report archive --out report.html"),
        }
