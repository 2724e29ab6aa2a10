"""`inspect` against the textbook chain: in batches, live, and as whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.baselines.textbook import RATE_HZ, textbook_chain
from benchmarks.measure import Figure, interleaved_seconds
from insulscope._util.arrays import Floats
from insulscope.inspection.batch import Request, inspect_file
from insulscope.models import models_for
from insulscope.pipeline import Pipeline
from insulscope.recordings import ReadOptions, write_recording
from insulscope.simulator import UltrasoundScene
from insulscope.summary import summarise

SECONDS = 20
TEXTBOOK_SECONDS = 2
RATES_HZ = (RATE_HZ, 96_000, 192_000, 250_000, 500_000)
SHORT_FILES = 2000
COMMAND = (sys.executable, "-m", "insulscope")
IMPORTS = (sys.executable, "-c", "import numpy, scipy.fft, ai_edge_litert.interpreter")


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        yield from _in_process(Path(name))
        yield from _whole_process(Path(name))


def _sound(rate_hz: int) -> tuple[UltrasoundScene, Floats]:
    """Half quiet and half discharge, as the two take different paths through the detectors."""
    scenes = [
        UltrasoundScene(case, seed=rate_hz, distance_m=2, mains_hz=mains_hz, rate_hz=rate_hz)
        for case, mains_hz in ((1, 50), (6, 50), (1, 60), (5, 60))
    ]
    blocks = [block for scene in scenes for block in scene.blocks(SECONDS / len(scenes))]
    return scenes[0], np.concatenate(blocks)


def _in_process(folder: Path) -> Iterator[Figure]:
    jobs: list[Callable[[], object]] = []
    for rate_hz in RATES_HZ:
        scene, sound = _sound(rate_hz)
        path = folder / f"{rate_hz}.wav"
        write_recording(path, scene.stream, [sound])
        jobs.append(partial(inspect_file, path, Request(ReadOptions(), ["demo"])))
    scene, sound = _sound(RATE_HZ)
    windows = list(sound.reshape(-1, scene.stream.window_samples))
    models = models_for(scene.stream, ["demo"])
    textbook_s, live_s, *files_s = interleaved_seconds(
        textbook_chain(sound[: TEXTBOOK_SECONDS * RATE_HZ]),
        lambda: summarise(Pipeline(scene.stream, models), windows),
        *jobs,
        rounds=15,
    )
    textbook_speed = TEXTBOOK_SECONDS / textbook_s
    for what, cost_s, target in (("`inspect`", files_s[0], 20), ("Live, 50 ms blocks", live_s, 10)):
        ratio = SECONDS / cost_s / textbook_speed
        yield Figure(
            f"{what}, 384 kHz, with detectors, model and double check",
            f"{SECONDS / cost_s:.0f} × real time: {ratio:.1f} × the textbook chain",
            f"{textbook_speed:.0f} × real time",
            f"{target} ×",
            ratio >= target,
        )
    for rate_hz, cost_s in zip(RATES_HZ[1:], files_s[1:], strict=True):
        ratio = (cost_s / rate_hz) / (files_s[0] / RATE_HZ)
        yield Figure(
            f"`inspect`, {rate_hz // 1000} kHz, cost a sample",
            f"{ratio:.2f} × that at 384 kHz ({SECONDS / cost_s:.0f} × real time)",
            target="1.5 ×",
            met=ratio <= 1.5,
        )


def _run(*words: object, cores: int | None = None) -> int:
    """Run a process and return its peak memory in MB, which only Linux and macOS can tell."""
    environment = os.environ | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {})
    timed = [sys.executable, "-S", "-c", _PEAK_MEMORY, *map(str, words)]
    return int(subprocess.check_output(timed, env=environment)) // 1024


# A child of this large process would start with its parent's peak, so a small one stands between.
_PEAK_MEMORY = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def _whole_process(folder: Path) -> Iterator[Figure]:
    scene, sound = _sound(RATE_HZ)
    wall_seconds = partial(interleaved_seconds, clock=time.perf_counter)
    inspect = partial(_run, *COMMAND, "inspect", "--json", "--model", "demo")

    write_recording(folder / "5s.wav", scene.stream, [sound[: 5 * RATE_HZ]])
    ours_s, help_s, imports_s = wall_seconds(
        partial(inspect, folder / "5s.wav"),
        partial(_run, *COMMAND, "--help"),
        partial(_run, *IMPORTS),
    )
    yield Figure(
        "`inspect` of 5 s, whole process",
        f"{ours_s:.2f} s: {ours_s / imports_s:.2f} ×",
        f"{imports_s:.2f} s to import numpy, scipy.fft and LiteRT",
        "1.3 ×",
        ours_s <= 1.3 * imports_s,
    )
    yield Figure("`--help`, whole process", f"{help_s:.2f} s")

    paths = [folder / "6min.wav", folder / "hour.wav"]
    for path, seconds in zip(paths, (360, 3600), strict=True):
        write_recording(path, scene.stream, [sound] * (seconds // SECONDS))
    short_s, long_s = wall_seconds(*(partial(inspect, path) for path in paths), rounds=2)
    short_mb, long_mb = map(inspect, paths)
    yield Figure(
        "`inspect` of an hour at 384 kHz",
        f"{long_s:.1f} s, {long_mb} MB",
        f"{short_s:.1f} s, {short_mb} MB for a tenth of it",
        "11 × the time; flat memory, under 200 MB",
        long_s <= 11 * short_s and long_mb < min(200, 1.1 * short_mb),
    )
    paths[1].unlink()

    (many := folder / "many").mkdir()
    for number in range(SHORT_FILES):
        start = number % (SECONDS - 1) * RATE_HZ
        write_recording(many / f"{number}.wav", scene.stream, [sound[start : start + RATE_HZ]])
    one_s, two_s = wall_seconds(*(partial(inspect, many, cores=n) for n in (1, 2)), rounds=3)
    yield Figure(
        f"`inspect` of {SHORT_FILES:,} files of 1 s on two cores",
        f"{two_s:.1f} s: {one_s / two_s:.2f} × as fast",
        f"{one_s:.1f} s on one",
        "1.7 ×",
        one_s >= 1.7 * two_s,
    )
