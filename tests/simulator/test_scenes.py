import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.sensors import Status
from insulscope.simulator import HeterodyneScene, LeakageScene, UltrasoundScene
from insulscope.windows.validity import assess
from tests.simulator.signals import samples

SCENES = [UltrasoundScene(6, rate_hz=96_000), HeterodyneScene(3), LeakageScene("iced", air_c=1)]
each_sensor = pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.stream.sensor)


@each_sensor
def test_the_same_seed_gives_the_same_samples_at_any_length(scene):
    short = samples(scene, 0.73)
    endless = np.concatenate(list(itertools.islice(scene.blocks(), 8)))
    assert (short.dtype, len(short)) == (np.float32, round(0.73 * scene.rate_hz))
    assert np.array_equal(short, endless[: len(short)])
    assert scene.stream.simulated


@each_sensor
@pytest.mark.parametrize("change", [{"seed": 1}, {"specimen": "pole-17"}])
def test_another_seed_or_specimen_is_another_insulator(scene, change):
    other = replace(scene, **change)
    assert other.labels["specimen"] != scene.labels["specimen"]
    assert samples(other, 0.2).std() != pytest.approx(samples(scene, 0.2).std(), rel=1e-3)


@each_sensor
def test_an_endless_stream_keeps_nothing(scene):
    blocks = scene.blocks()
    next(blocks)
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in itertools.islice(blocks, 25)]
    tracemalloc.stop()
    assert held[-1] - held[4] < 30_000


@pytest.mark.parametrize(
    "scene",
    [
        *(UltrasoundScene(case, rate_hz=96_000) for case in range(1, 7)),
        *(HeterodyneScene(case, background_db=-60, rate_hz=16_000) for case in (1, 5)),
        LeakageScene("ice-free", "silicone"),
        LeakageScene("ice-free", kv=10, rate_hz=666.7),
        LeakageScene("iced", units=3, kv=50, air_c=2),
    ],
)
def test_the_quietest_and_loudest_scenes_are_valid_measurements(scene):
    stream = scene.stream
    windows = samples(scene, 5 * stream.sensor.window_s)[: 4 * stream.window_samples]
    assert [assess(row, stream)[0] for row in windows.reshape(4, -1)] == [Status.OK] * 4


@pytest.mark.parametrize(
    ("kind", "settings", "advice"),
    [
        (UltrasoundScene, {"case": 7}, "1, 2, 3, 4, 5, 6"),
        (UltrasoundScene, {"rate_hz": 48_000}, "96000 to 500000 Hz"),
        (UltrasoundScene, {"distance_m": 0}, "0.1 to 100 m"),
        (HeterodyneScene, {"background_db": float("nan")}, "-60 to 60 dB"),
        (LeakageScene, {"icing": "snow"}, "ice-free, slightly-iced, iced"),
        (LeakageScene, {"kv": 30_000}, "1 to 100 kV"),
    ],
)
def test_a_scene_outside_the_model_is_refused(kind, settings, advice):
    with pytest.raises(UserError, match=advice):
        kind(**settings)
