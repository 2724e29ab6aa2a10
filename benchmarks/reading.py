"""How fast, and in how much memory, recordings are read."""

import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.measure import Figure, interleaved_seconds
from insulscope.recordings import open_recording, write_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows.windowing import batch_samples

SOUND = StreamFormat(Sensor.ULTRASOUND, 384_000)
CSV_ROWS = 10_000_000
SHORT_FILES = 500
# The peak that Linux keeps for a process; getrusage would include its parent's.
_PEAK_SCRIPT = """
import re, sys
from insulscope.recordings import open_recording
for block in open_recording(sys.argv[1]).blocks(100_000): pass
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status", encoding="utf-8").read())[1])
"""


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _sound(Path(folder))
        yield from _csv(Path(folder))


def _read(path: Path) -> None:
    recording = open_recording(path)
    deque(recording.blocks(batch_samples(recording.stream)), maxlen=0)


def _sound(folder: Path) -> Iterator[Figure]:
    second = np.random.default_rng(0).normal(0, 0.05, 384_000).astype(np.float32)
    long, short = folder / "long.wav", folder / "short.wav"
    write_recording(long, SOUND, [second] * 60)
    write_recording(short, SOUND, [second[:76_800]])
    ours_s, plain_s, short_s = interleaved_seconds(
        lambda: _read(long),
        lambda: deque(soundfile.blocks(long, batch_samples(SOUND), dtype="float32"), maxlen=0),
        lambda: [_read(short) for _ in range(SHORT_FILES)],
    )
    windows = 60 / SOUND.sensor.window_s
    yield Figure(
        "Reading 50 ms of 16-bit 384 kHz WAV",
        f"{ours_s / windows * 1e6:.1f} µs",
        f"soundfile.blocks: {plain_s / windows * 1e6:.1f} µs",
    )
    yield Figure("Opening and reading a 0.2 s WAV", f"{short_s / SHORT_FILES * 1e3:.2f} ms")


def _csv(folder: Path) -> Iterator[Figure]:
    small, large = folder / "small.csv", folder / "large.csv"
    currents_ma = 12 * np.sin(np.arange(5000) * np.pi / 50) + np.random.default_rng(0).random(5000)
    second = "".join(f"@.{2 * row:04},{value:.4f}\n" for row, value in enumerate(currents_ma))
    for path, rows in ((small, CSV_ROWS // 10), (large, CSV_ROWS)):
        with path.open("w", encoding="utf-8") as file:
            file.write("time (s),current (mA)\n")
            file.writelines(second.replace("@", str(whole_s)) for whole_s in range(rows // 5000))
    ours_s, pandas_s = interleaved_seconds(
        lambda: _read(large), lambda: pd.read_csv(large), rounds=3
    )
    yield Figure(
        "Reading a 10-million-row CSV",
        f"{ours_s:.2f} s, {pandas_s / ours_s:.2f} × pandas' speed",
        f"pandas.read_csv: {pandas_s:.2f} s",
        "at least 0.5 ×",
        pandas_s / ours_s >= 0.5,
    )
    if sys.platform == "linux":
        small_mb, large_mb = (
            int(subprocess.check_output([sys.executable, "-c", _PEAK_SCRIPT, path])) / 1024
            for path in (small, large)
        )
        yield Figure(
            "Peak memory, reading that CSV",
            f"{large_mb:.0f} MB",
            f"a tenth of it: {small_mb:.0f} MB",
        )
