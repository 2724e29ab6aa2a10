"""All that needs TensorFlow, in one file so that it is loaded once."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from ai_edge_litert import schema_py_generated as schema
from scipy import signal

from insulscope.models import load_model
from insulscope.models.runtime import Int8Network
from insulscope.pipeline import Pipeline
from insulscope.recordings import write_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.summary import summarise
from insulscope_handheld.double_check import UNFAMILIAR
from insulscope_host.datasets import load_dataset
from insulscope_host.training.workflow import prepare
from insulscope_quantize.export import operators_not_int8, to_int8
from insulscope_quantize.fine_tuning import quantization_aware
from insulscope_quantize.framework import keras
from insulscope_quantize.gate import QuantizationError, quantize
from tests.detectors.sounds import buzz, hiss, times, train
from tests.models.signals import current, votes_of

LAB = StreamFormat(Sensor.ULTRASOUND, 96_000, 1.0)


@pytest.fixture(autouse=True)
def few_copies(monkeypatch):
    """The toy datasets need little augmentation. The real clips, in their own process, get all."""
    monkeypatch.setattr("insulscope_host.training.features._MOST_COPIES", 25)


@pytest.fixture(scope="module")
def lab(shared_data, tmp_path_factory):
    """Train as a user would on the earlier real clips; return the model and the later clips."""
    folder, later = tmp_path_factory.mktemp("lab"), []
    for run in sorted(
        path for path in (shared_data / "discharge-sound").iterdir() if path.is_dir()
    ):
        clips = sorted(run.glob("*.wav"))
        (folder / "data" / run.name).mkdir(parents=True)
        for clip in clips[: len(clips) * 6 // 10]:
            shutil.copy(clip, folder / "data" / run.name)
        later += [(run.name, soundfile.read(clip)[0]) for clip in clips[len(clips) * 6 // 10 :]]
    words = ["train", folder / "data", "--sensor", "ultrasound", "--out", folder / "lab.tflite"]
    done = subprocess.run([sys.executable, "-m", "insulscope", *words], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Held-out balanced accuracy" in done.stdout.splitlines()[-1]
    return load_model(folder / "lab.tflite"), later


@pytest.fixture(scope="module")
def currents(tmp_path_factory):
    """Two targets, unbalanced, at mixed rates: one is the level alone and one the wave's shape."""
    folder = tmp_path_factory.mktemp("currents")
    rows = ["file,specimen,level,shape,material"]
    for number in range(15):
        level, shape = ("none", "high")[number % 3 == 0], ("sine", "bent")[number % 2]
        rate_hz = (2000, 5000)[number % 4 == 0]
        samples = current(
            2.1, rate_hz, 1 + 3 * (level == "high"), 0.3 * (shape == "bent"), seed=number
        )
        stream = StreamFormat(Sensor.LEAKAGE, rate_hz)
        write_recording(folder / f"{number}.wav", stream, [samples.astype(np.float32)])
        rows.append(f"{number}.wav,s{number},{level},{shape},glass")
    (folder / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


@pytest.mark.parametrize("gain", [0.1, 0.25, 1, 2])
def test_later_real_clips_are_right_at_any_gain(lab, gain):
    model, later = lab
    labels = model.card.checks[0].labels
    right = [votes_of(model, LAB, gain * clip) == labels.index(label) for label, clip in later]
    assert np.mean(right) >= 0.98


def test_the_card_tells_how_the_model_was_made(lab):
    card = lab[0].card
    (check,), score = card.checks, card.scores["label"]
    assert (check.labels[check.normal], check.count, card.simulated) == ("none", 5, False)
    assert "too short" in score.count_reason
    assert score.unfamiliar <= 0.01
    assert score.int8_accuracy >= score.float_accuracy - 0.005
    assert len(card.data.training_hashes) == card.data.training.recordings
    assert any("each file counts as one" in caution for caution in card.cautions)
    # The quiet clips are near -65 dBFS a band, and the discharges far louder.
    assert card.data.trained_range.distance_m is None
    assert -70 < max(card.data.trained_range.noise_dbfs) < -60
    assert len(lab[0].content) < 50_000
    assert operators_not_int8(schema.ModelT.InitFromPackedBuf(lab[0].content)) == []


def assert_no_alarm(model, samples, rate_hz=96_000):
    pipeline = Pipeline(StreamFormat(Sensor.ULTRASOUND, rate_hz, 1.0), [model])
    finding = summarise(pipeline, [samples.astype(np.float32)])["findings"]["label"]
    assert finding["verdict"] in ("none", "unfamiliar", "inconclusive"), finding


def test_bats_and_crickets_confirm_no_discharge(lab, shared_data):
    for path in (shared_data / "outdoor-ultrasound").glob("*.wav"):
        assert_no_alarm(lab[0], *soundfile.read(path))


@pytest.mark.parametrize("noise_rms", [0, 0.001, 0.05])
def test_tones_and_ticks_confirm_no_discharge(lab, noise_rms):
    for pitch_hz in range(1000, 48_000, 2000):
        assert_no_alarm(lab[0], 0.1 * np.sin(2 * np.pi * pitch_hz * times(1)) + hiss(1, noise_rms))
    for per_second in (7, 37, 83, 170):
        assert_no_alarm(lab[0], train(per_second, 1, pitch_hz=21_000) + hiss(1, noise_rms))


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
@pytest.mark.parametrize("voice", ["en", "en+f3"])
def test_speech_confirms_no_discharge(lab, tmp_path, voice):
    text = "Mind the line, and pass me the long stick. She sees six grey sheds on the next pole."
    subprocess.run(["espeak-ng", "-v", voice, "-w", tmp_path / "speech.wav", text], check=True)
    speech, rate_hz = soundfile.read(tmp_path / "speech.wav")
    resampled = 0.5 * signal.resample_poly(speech, 96_000, rate_hz)
    # Unresampled, it is the same speech four times as high, which reaches every band.
    for sound in (resampled, 0.5 * speech):
        for noise_rms in (0, 0.001):
            assert_no_alarm(lab[0], sound + hiss(len(sound) / 96_000, noise_rms))


def test_several_targets_at_mixed_rates_and_the_same_file_for_a_seed(cli, currents, tmp_path):
    def trained(name):
        words = ("--target", "level", "--target", "shape", "--epochs", 2, "--json")
        outcome = cli("train", currents, "--out", tmp_path / name, *words)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out), load_model(tmp_path / name)

    (card, model), (_, again) = trained("new/a.tflite"), trained("b.tflite")
    assert model.content == again.content
    assert card["data"]["conditions"] == {"material": ["glass"]}
    assert len(model.card.curves["val_accuracy"]) == 2
    assert any("Under 10 specimens were held out" in caution for caution in card["cautions"])
    assert [target["normal"] for target in card["targets"].values()] == ["none", None]
    samples = current(2, 10_000, 4, 0.3, seed=99)
    votes = votes_of(model, StreamFormat(Sensor.LEAKAGE, 10_000), samples)[:, 0]
    assert UNFAMILIAR not in votes
    named = [check.labels[vote] for check, vote in zip(model.card.checks, votes, strict=True)]
    assert named == ["high", "bent"]


def test_one_heterodyne_recording_a_label_is_split_in_time_and_says_so(cli, tmp_path):
    for label, sound in (("good", hiss(1, 0.01, 16_000)), ("buzz", buzz(100, 1, rate_hz=16_000))):
        (tmp_path / label).mkdir()
        soundfile.write(tmp_path / label / "gun.wav", sound, 16_000)
    words = ("--sensor", "heterodyne", "--out", tmp_path / "gun.tflite", "--epochs", 2)
    outcome = cli("train", tmp_path, *words)
    assert "last fifth of each recording" in outcome.out
    assert "Too few specimens" in outcome.out
    model, stream = load_model(tmp_path / "gun.tflite"), StreamFormat(Sensor.HETERODYNE, 48_000)
    assert np.mean(votes_of(model, stream, buzz(120, 1, rate_hz=48_000)) == 1) > 0.8


def test_made_up_windows_never_carry_held_out_recordings_into_training(currents):
    job = prepare(load_dataset(currents))
    made, (taught, _) = job.features.augmented, job.examples()
    is_held_out = np.isin(made.recording, job.features.recording[job.held_out])
    assert is_held_out.any()
    assert not {*map(bytes, made.values[is_held_out])} & {*map(bytes, taught.features)}
    assert len(taught.features) == np.sum(~is_held_out) + np.sum(~job.held_out)


def test_with_two_specimens_a_label_every_label_is_trained_and_tested(tmp_path):
    for number in range(8):
        (tmp_path / "abcd"[number % 4]).mkdir(exist_ok=True)
        soundfile.write(
            tmp_path / "abcd"[number % 4] / f"{number}.wav", hiss(0.2, seed=number), 96_000
        )
    for part in prepare(load_dataset(tmp_path), architecture="paper").examples():
        assert np.bincount(part.labels[:, 0]).tolist() == [4, 4, 4, 4]


def test_a_label_with_no_valid_window_is_named(cli, tmp_path):
    for label, sound in (("none", hiss(0.2)), ("dead", np.zeros(19_200))):
        (tmp_path / label).mkdir()
        soundfile.write(tmp_path / label / "a.wav", sound, 96_000)
    outcome = cli("train", tmp_path, "--out", tmp_path / "m.tflite")
    assert outcome.status == 1
    assert "no valid window of 'dead'" in outcome.err


@pytest.mark.parametrize("name", ["manifest.csv", ".", "0.wav/m.tflite"])
def test_nothing_but_a_model_is_overwritten(cli, currents, name):
    before = (currents / "manifest.csv").read_bytes()
    outcome = cli("train", currents, "--out", currents / name)
    assert outcome.status == 1
    assert "--out" in outcome.err
    assert (currents / "manifest.csv").read_bytes() == before


def test_quantize_takes_a_users_own_network(cli, currents, tmp_path):
    training, _ = prepare(load_dataset(currents)).examples()
    keras.utils.set_random_seed(0)
    scaling, logits = keras.layers.Normalization(), keras.layers.Dense(2, kernel_regularizer="l1")
    scaling.adapt(training.features)
    network = keras.Sequential([keras.Input(training.features.shape[1:]), scaling, logits])
    network.compile(keras.optimizers.Adam(0.05), keras.losses.SparseCategoricalCrossentropy(True))
    network.fit(training.features, training.labels[:, 0], 16, 10, verbose=0)
    network.save(tmp_path / "own.keras")

    words = ("quantize", tmp_path / "own.keras", currents, "--out", tmp_path / "own.tflite")
    assert "need one value a label, 4" in cli(*words, "--target", "level", "--target", "shape").err
    assert "trained elsewhere" in cli(*words).out
    model = load_model(tmp_path / "own.tflite")
    assert model.card.scores["level"].int8_accuracy == 1
    assert model.card.gate is not None


def test_quantize_runs_no_code_from_a_file(cli, currents, tmp_path):
    keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x)]).save(
        tmp_path / "a.keras"
    )
    (tmp_path / "b.keras").write_bytes(b"not a zip")
    for name in ("a.keras", "b.keras", "c.h5"):
        outcome = cli("quantize", tmp_path / name, currents, "--out", tmp_path / "m.tflite")
        assert (outcome.status, outcome.err.count("\n")) == (1, 1)
        assert name in outcome.err


def sign_network(*weights):
    """Return a network that tells the sign of a weighted sum of its inputs."""
    network = keras.Sequential([keras.Input((len(weights),)), keras.layers.Dense(2, "softmax")])
    network.set_weights([np.outer(weights, [-1, 1]), np.zeros(2)])
    return network


def gated(inputs, network):
    def accuracy(predict):
        return {"sign": float(np.mean(predict(inputs).argmax(axis=1) == (inputs[:, 0] > 0)))}

    return quantize(network, inputs, accuracy)


def two_columns():
    inputs = np.random.default_rng(0).normal(0, 1, (1000, 2)).astype(np.float32)
    inputs[:, 0] += 0.2 * np.sign(inputs[:, 0])
    return inputs


def test_the_gate_recovers_from_an_outlier_by_recalibrating():
    inputs = two_columns()
    inputs[0, 1] = 1e4
    result = gated(inputs, sign_network(5, 0))
    assert result.int8_accuracy == result.float_accuracy == {"sign": 1}
    assert "100.0%" not in result.method


def test_the_gate_fails_and_says_why_where_int8_cannot_hold_the_evidence():
    with pytest.raises(QuantizationError, match=r"'sign' falls from 100\.0% to \d\d\.\d%"):
        gated(two_columns() * np.float32([1e-4, 1]), sign_network(1e4, 0))


def test_quantization_aware_training_mends_a_rounded_weight():
    # The small weights round to zero beside the large one, and their inputs are alike.
    network = sign_network(1, *np.linspace(0.001, 0.0039, 30))
    inputs = np.random.default_rng(0).normal(0, 1, (1000, 1)).repeat(31, axis=1).astype(np.float32)
    wanted = np.asarray(network(inputs))
    student = next(quantization_aware(network, inputs, inputs))
    before, after = (
        np.abs(Int8Network(to_int8(each, inputs))(inputs) - wanted).mean()
        for each in (network, student)
    )
    assert after < 0.6 * before
    assert np.array_equal(network(inputs), wanted)


def test_an_operator_without_an_int8_form_is_refused():
    given = keras.Input((2,))
    with pytest.raises(QuantizationError, match="no int8 form"):
        to_int8(keras.Model(given, keras.ops.sin(given)), two_columns()[:10])
