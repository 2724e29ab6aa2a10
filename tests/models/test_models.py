import json
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st

from insulscope.errors import UserError
from insulscope.models import Model, container, demo_model, demo_path, load_model, models_for
from insulscope.models.runtime import Int8Network
from insulscope.sensors import Sensor, StreamFormat
from insulscope.simulator import LeakageScene, UltrasoundScene
from insulscope_handheld.double_check import UNFAMILIAR
from tests.detectors.sounds import hiss, times, train
from tests.models.signals import votes_of

BUNDLED = (Sensor.ULTRASOUND, Sensor.LEAKAGE)
REAL = StreamFormat(Sensor.ULTRASOUND, 384_000)
SIMULATED = replace(REAL, simulated=True)
CONTENT = demo_path(Sensor.ULTRASOUND).read_bytes()
TFLITE_RUNTIME = Path(
    os.environ.get("TFLITE_RUNTIME_PYTHON")
    or Path(__file__).parents[2] / ".tools/tflite-runtime/bin/python"
)


def repacked(entry):
    """Return the bundled file with another metadata entry, or with none."""
    import flatbuffers

    model = schema.ModelT.InitFromPackedBuf(CONTENT)
    if entry is None:
        model.metadata.pop()
    else:
        model.buffers[model.metadata[-1].buffer].data = np.frombuffer(entry, np.uint8)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return container.seal(bytes(builder.Output())) if entry else bytes(builder.Output())


def heard(scene, seconds):
    samples = np.concatenate(list(scene.blocks(seconds)))
    return votes_of(demo_model(scene.stream.sensor), scene.stream, samples)


@pytest.mark.parametrize(
    ("sensor", "targets", "least"),
    [(Sensor.ULTRASOUND, ["perforated", "contaminated"], 5), (Sensor.LEAKAGE, ["icing"], 2)],
)
def test_bundled_models_are_small_and_say_that_they_are_simulated(sensor, targets, least):
    model = demo_model(sensor)
    assert len(model.content) < 50_000
    assert model.card.front_end.lowest_rate_hz <= 96_000
    assert [check.name for check in model.card.checks] == targets
    assert all(check.simulated and check.count >= least for check in model.card.checks)


@pytest.mark.parametrize("sensor", BUNDLED)
def test_bundled_models_still_fit_the_front_end_and_the_simulator(sensor):
    """If this fails after a change to either, run `make models`."""
    if sensor is Sensor.LEAKAGE:
        scenes = [
            LeakageScene(icing, specimen=n, seed=77)
            for icing in ("ice-free", "iced")
            for n in range(8)
        ]
    else:
        scenes = [
            UltrasoundScene(case, specimen=n, seed=77) for case in (1, 3, 6) for n in range(6)
        ]
    checks = demo_model(sensor).card.checks
    right = [
        votes == check.labels.index(scene.labels[check.name])
        for scene in scenes
        for check, votes in zip(checks, heard(scene, 4 * sensor.window_s), strict=True)
    ]
    assert np.mean(right) > 0.8


@pytest.mark.parametrize("sound", [hiss(1) + 0.2 * np.sin(2e5 * times(1)), train(37, 1)])
def test_strange_sounds_are_unfamiliar(sound):
    votes = votes_of(demo_model(Sensor.ULTRASOUND), replace(REAL, rate_hz=96_000), sound)
    assert np.mean(votes == UNFAMILIAR) > 0.7


def test_a_current_in_the_wrong_unit_is_unfamiliar_and_a_doubled_one_is_not():
    scene, model = LeakageScene("slightly-iced", seed=77), demo_model(Sensor.LEAKAGE)
    samples, stream = (
        np.concatenate(list(scene.blocks(6))),
        replace(scene.stream, full_scale=None, noise_floor_ma=1e-6),
    )
    assert (votes_of(model, stream, samples / 1000) == UNFAMILIAR).all()
    assert (votes_of(model, stream, 2 * samples) != UNFAMILIAR).all()


def test_a_simulated_model_judges_a_real_stream_only_on_request():
    demo = demo_model(Sensor.ULTRASOUND)
    assert models_for(REAL, []) == []
    assert models_for(REAL, ["demo", "demo"]) == models_for(SIMULATED, []) == [demo]
    assert models_for(replace(SIMULATED, rate_hz=64_000), []) == []
    gun = StreamFormat(Sensor.HETERODYNE, 48_000, simulated=True)
    assert models_for(gun, []) == []
    with pytest.raises(UserError, match="no demo model for heterodyne"):
        models_for(gun, ["demo"])


def test_a_model_refuses_another_sensor_and_too_low_a_rate():
    with pytest.raises(UserError, match="is for leakage, and this signal is ultrasound"):
        demo_model(Sensor.LEAKAGE).voter(REAL)
    with pytest.raises(UserError, match=r"64000 Hz is too low .* needs 96000 Hz"):
        demo_model(Sensor.ULTRASOUND).voter(replace(REAL, rate_hz=64_000))
    assert demo_model(Sensor.ULTRASOUND).voter(replace(REAL, rate_hz=95_950)).checks


def test_a_file_is_loaded_once_until_it_changes(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(CONTENT)
    assert load_model(path) is load_model(str(path))
    path.write_bytes(demo_path(Sensor.LEAKAGE).read_bytes())
    assert pickle.loads(pickle.dumps(load_model(path))).card.sensor is Sensor.LEAKAGE


def with_card(**changes):
    return repacked(container.pack(container.unpack(CONTENT, "") | changes))


def with_front_end(**changes):
    return with_card(front_end=container.unpack(CONTENT, "")["front_end"] | changes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "not an insulscope model"),
        (lambda: b"RIFF....WAVE", "not an insulscope model"),
        (lambda: repacked(None), "not an insulscope model"),
        (lambda: CONTENT[:-100], "damaged"),
        (lambda: repacked(b"\2" + container.pack({})[1:]), "format 2.*Upgrade"),
        (lambda: with_card(front_end={"kind": "os.system", "sensor": "leakage"}), "damaged"),
        (
            lambda: with_card(front_end=demo_model(Sensor.LEAKAGE).card.front_end.to_json()),
            "damaged",
        ),
        (lambda: with_card(checks=[]), "damaged"),
        (lambda: with_card(cautions="none"), "Expected `array`, got `str` at `cautions`"),
        (lambda: with_front_end(highest_hz="48 kHz"), "got `str` at `highest_hz`"),
        (lambda: with_front_end(tilt=3), "no setting `tilt`"),
    ],
)
def test_other_files_get_a_clear_refusal(cli, tmp_path, content, message):
    path = tmp_path / "model.tflite"
    path.write_bytes(content())
    with pytest.raises(UserError, match=message):
        load_model(path)
    outcome = cli("info", path)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "gone.tflite", tmp_path):
        with pytest.raises(UserError, match="Cannot read the model"):
            load_model(path)


@given(at=st.integers(0, len(CONTENT) - 1), bit=st.integers(0, 7), cut=st.booleans())
def test_any_flipped_bit_or_cut_is_refused(at, bit, cut):
    flipped = CONTENT[:at] + bytes([CONTENT[at] ^ 1 << bit]) + CONTENT[at + 1 :]
    with pytest.raises(UserError):
        Model(CONTENT[:at] if cut else flipped)


def test_a_batch_gives_what_single_windows_give():
    network = Int8Network(CONTENT)
    inputs = np.random.default_rng(0).normal(0, 1, (300, *network.input_shape)).astype(np.float32)
    inputs[0] = 1e9
    assert np.array_equal(network(inputs), [network(row[None])[0] for row in inputs])


def test_info_shows_the_card(cli):
    card = json.loads(cli("info", demo_path(Sensor.LEAKAGE), "--json").out)
    assert card["data"]["conditions"]["material"] == ["glass", "porcelain", "silicone"]
    assert card["targets"]["icing"]["normal"] == "ice-free"
    assert card["size_bytes"] == demo_path(Sensor.LEAKAGE).stat().st_size
    assert card["seconds_per_window"] > 0
    text = cli("info", demo_path(Sensor.LEAKAGE)).out
    assert "SIMULATED" in text
    assert f"{card['targets']['icing']['int8_accuracy']:.1%} in int8" in text


def test_running_a_model_is_silent_and_imports_nothing_heavy():
    script = (
        "import sys; from insulscope.models import description, load_model\n"
        "for path in sys.argv[1:]: description.card_text(load_model(path))\n"
        "print(*{'scipy', 'tensorflow', 'sklearn', 'flatbuffers'} & set(sys.modules), end='')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *map(demo_path, BUNDLED)], capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.skipif(not TFLITE_RUNTIME.exists(), reason="no Python with tflite-runtime is set up")
@pytest.mark.parametrize("sensor", BUNDLED)
def test_tflite_runtime_gives_the_same_probabilities(sensor):
    script = (
        "import sys, numpy as np; from insulscope.models import load_model\n"
        "model = load_model(sys.argv[1]); front_end = model.card.front_end\n"
        "noise = np.random.default_rng(0).standard_normal((9, *front_end.feature_shape))\n"
        "features = (front_end.centres + noise * front_end.spreads).astype('f')\n"
        "print(model.ballots(features)[0].probabilities.tolist())"
    )
    root = Path(__file__).parents[2]
    paths = {"PYTHONPATH": os.pathsep.join(str(root / name) for name in ("edge", "firmware_py"))}
    ours, theirs = (
        json.loads(
            subprocess.check_output(
                [python, "-c", script, demo_path(sensor)], env=os.environ | paths
            )
        )
        for python in (sys.executable, TFLITE_RUNTIME)
    )
    assert np.allclose(ours, theirs, atol=0.03)
