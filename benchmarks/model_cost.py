"""What the field models cost: bytes, time per window, and time to train."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.baselines.icing_chain import icing_chain
from benchmarks.baselines.minirocket import minirocket
from benchmarks.measure import Figure, interleaved_seconds
from insulscope.models import demo_model
from insulscope.models.runtime import Int8Network
from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor
from insulscope.simulator import LeakageScene, Scene, UltrasoundScene, design, write_dataset
from insulscope.summary import summarise
from insulscope.windows.windowing import Windower
from insulscope_host.architectures import load_architecture
from insulscope_host.architectures.base import TrainingOptions
from insulscope_quantize.export import to_int8

_WINDOWS = 50
_IMAGE = (256, 8, 3)


def figures() -> Iterator[Figure]:
    yield from per_window()
    yield from against_the_icing_paper()
    yield from training_time()


def per_window() -> Iterator[Figure]:
    for scene in (UltrasoundScene(6), LeakageScene("iced")):
        sensor, samples = scene.stream.sensor, _samples(scene)
        size = len(demo_model(sensor).content)
        yield Figure(f"The {sensor} model", f"{size / 1000:.1f} KB", "", "under 50 KB", size < 50e3)
        batched_s, single_s = interleaved_seconds(*_model_jobs(scene), rounds=30)
        yield Figure(
            f"Its features, network and gate, a window at {scene.stream.rate_hz:g} Hz",
            f"{_microseconds(batched_s)} batched; {_microseconds(single_s)} singly",
        )

        def whole_chain(scene=scene, samples=samples) -> None:
            Pipeline(scene.stream, [demo_model(scene.stream.sensor)]).push(samples)

        windows = samples.reshape(_WINDOWS, -1)
        if peer := minirocket(windows, np.arange(_WINDOWS)[:, None] % 2, windows):
            (ours_s,) = interleaved_seconds(whole_chain)
            theirs_s = peer.seconds_per_window * _WINDOWS
            yield _ratio("The same from samples, against MiniRocket", ours_s, theirs_s)


def against_the_icing_paper() -> Iterator[Figure]:
    scene = LeakageScene("iced")
    current_ma, model = _samples(scene), demo_model(Sensor.LEAKAGE)
    # Weights do not change the time, so the network is left untrained.
    network = load_architecture("paper", Sensor.LEAKAGE, TrainingOptions()).network(_IMAGE, (3,))
    images = np.random.default_rng(0).random((_WINDOWS, *_IMAGE), np.float32)
    in_int8 = Int8Network(to_int8(network, images[:4]))
    features = model.card.front_end.extractor(scene.stream)(_analysed(scene, _WINDOWS)[0])
    paper_s, network_s, batched_s, single_s, chain_s, plain_s = interleaved_seconds(
        lambda: in_int8(images),
        lambda: [model.ballots(row[None]) for row in features],
        *_model_jobs(scene),
        lambda: summarise(Pipeline(scene.stream, [model]), [current_ma]),
        icing_chain(network, current_ma, scene.stream.rate_hz),
    )
    against = "against the paper's int8 network"
    yield _ratio(f"The leakage network and gate, singly, {against}", network_s, paper_s)
    yield _ratio(f"With resampling and features, batched, {against}", batched_s, paper_s)
    yield _ratio(f"With resampling and features, singly, {against}", single_s, paper_s)
    yield _ratio("Leakage from samples to verdict, against scipy and Keras", chain_s, plain_s)


def training_time() -> Iterator[Figure]:
    designs = {
        "100 s of sound at 384 kHz": design(Sensor.ULTRASOUND, specimens=10, seconds=1.7),
        "20 minutes of leakage at 10 kHz": design(Sensor.LEAKAGE, specimens=20, seconds=20),
    }
    for what, recordings in designs.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder, out = Path(scratch) / "data", Path(scratch) / "model.tflite"
            write_dataset(folder, recordings)
            start_s = time.perf_counter()
            command = [sys.executable, "-m", "insulscope", "train", folder, "--out", out]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - start_s
        yield Figure(f"`train` on {what}", f"{seconds:.0f} s", "", "under 120 s", seconds < 120)


def _samples(scene: Scene) -> np.ndarray:
    return np.concatenate(list(scene.blocks(_WINDOWS * scene.stream.sensor.window_s)))


def _analysed(scene: Scene, windows_a_call: int) -> list:
    windower, blocks = Windower(scene.stream), np.split(_samples(scene), _WINDOWS // windows_a_call)
    return [run.windows for block in blocks for run in windower.push(block)]


def _model_jobs(scene: Scene) -> Iterator[Callable[[], object]]:
    """Yield jobs that vote on analysed windows: all at one call, then one a call."""
    voter = demo_model(scene.stream.sensor).voter(scene.stream)
    for calls in (_analysed(scene, _WINDOWS), _analysed(scene, 1)):
        yield lambda calls=calls: [voter.vote(windows) for windows in calls]


def _microseconds(job_s: float) -> str:
    return f"{1e6 * job_s / _WINDOWS:,.0f} µs"


def _ratio(what: str, ours_s: float, theirs_s: float) -> Figure:
    ours = f"{_microseconds(ours_s)}, {theirs_s / ours_s:.1f} ×"
    return Figure(what, ours, _microseconds(theirs_s), "10 ×", theirs_s >= 10 * ours_s)
