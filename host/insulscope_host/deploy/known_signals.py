"""Simulated signals with this computer's results, which a release must reproduce on the Pi."""

import io
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.models import DEMO, Model, demo_model
from insulscope.sensors import Sensor
from insulscope.simulator import HeterodyneScene, LeakageScene, Scene, UltrasoundScene
from insulscope.simulator.ice import THICKNESS_CM
from insulscope.upkeep.selfcheck import answers
from insulscope_host.deploy.agent.layout import digest

_WINDOWS = {Sensor.ULTRASOUND: 8, Sensor.HETERODYNE: 8, Sensor.LEAKAGE: 2}


def prepare(
    models: Mapping[str, Model], *, thorough: bool
) -> tuple[list[dict[str, object]], dict[str, bytes]]:
    """Return the self-check's trials, and the files of their signals.

    The demo models take part, so that the runtime is tried on a probe that has no model yet.
    """
    tested = [(DEMO, sensor, demo_model(sensor)) for sensor in Sensor]
    tested += [(f"site/{name}", model.card.sensor, model) for name, model in models.items()]
    trials: list[dict[str, object]] = []
    signals = {}
    for name, sensor, model in tested:
        lowest_hz = model.card.front_end.lowest_rate_hz if model else 0
        for scene in _scenes(sensor, thorough):
            # A model may need a higher rate than the simulator has. Any known signal will do.
            stream = replace(scene.stream, rate_hz=max(lowest_hz, scene.rate_hz))
            count = stream.window_samples * _WINDOWS[sensor] * (5 if thorough else 1)
            samples, content = _signal(scene, count)
            signals[path := f"signals/{digest(content)[:16]}.npz"] = content
            trial = {"model": name, "signal": path, "stream": asdict(stream)}
            trials.append(trial | {"answers": answers(stream, samples, model)})
    return trials, signals


def _scenes(sensor: Sensor, thorough: bool) -> list[Scene]:
    if sensor is Sensor.LEAKAGE:
        return [LeakageScene(icing, air_c=1) for icing in THICKNESS_CM]
    kind = UltrasoundScene if sensor is Sensor.ULTRASOUND else HeterodyneScene
    return [kind(case) for case in (range(1, 7) if thorough else (1, 3, 5))]


@cache
def _signal(scene: Scene, count: int) -> tuple[Floats, bytes]:
    samples = np.concatenate(list(scene.blocks(count / scene.rate_hz)))
    np.savez_compressed(buffer := io.BytesIO(), samples=samples)
    return samples, buffer.getvalue()
