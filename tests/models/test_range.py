"""A model's normal label counts only within the distance and the noise that it was trained on."""

import json
from pathlib import Path

import pytest

from insulscope.models import demo_model
from insulscope.recordings import write_recording
from insulscope.sensors import Sensor
from insulscope.simulator import UltrasoundScene
from tests.detectors.sounds import RATE_HZ

RELEASED = Path(__file__).parents[1] / "released" / "96a5ed8" / "models" / "field-sound.tflite"


@pytest.fixture
def inspect(cli, tmp_path):
    def run(*words, case=1, background_db=0, model="demo"):
        scene = UltrasoundScene(case, rate_hz=RATE_HZ, distance_m=1, background_db=background_db)
        (tmp_path / "a.wav").unlink(missing_ok=True)
        write_recording(tmp_path / "a.wav", scene.stream, scene.blocks(5))
        outcome = cli("inspect", tmp_path / "a.wav", "--model", model, *words, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def test_the_demo_models_card_has_its_range():
    trained = demo_model(Sensor.ULTRASOUND).card.data.trained_range
    assert trained.distance_m == pytest.approx((0.4, 5), rel=0.15)
    assert all(-85 < level < -60 for level in trained.noise_dbfs)


def test_beyond_its_distance_a_model_cannot_judge_and_the_detectors_still_answer(inspect):
    near, far = inspect("--distance", "5"), inspect("--distance", "12 m")
    assert (near["result"], far["result"]) == ("nothing detected", "inconclusive")
    assert "trained at 0.4" in far["findings"]["contaminated"]["cannot_judge"]
    assert far["findings"]["contaminated"]["votes"] == near["findings"]["contaminated"]["votes"]
    assert far["findings"]["discharge"] == near["findings"]["discharge"]


def test_its_other_labels_stand(inspect):
    findings = inspect("--distance", "12", case=5)["findings"]
    assert findings["perforated"]["verdict"] == "yes"
    assert "cannot_judge" not in findings["perforated"]


def test_in_louder_noise_a_model_cannot_judge(cli, inspect, tmp_path):
    finding = inspect(background_db=25)["findings"]["contaminated"]
    assert (finding["verdict"], finding["likely"]) == ("inconclusive", "no")
    assert "contaminated: cannot judge: the background" in cli("inspect", tmp_path / "a.wav").out


@pytest.mark.parametrize(
    "columns", ["file,distance_m\na.wav,15", "file,sensor,Distance\na.wav,,15"]
)
def test_a_manifests_distance_counts(inspect, tmp_path, columns):
    (tmp_path / "manifest.csv").write_text(columns)
    assert inspect()["result"] == "inconclusive"
    assert inspect("--save", tmp_path / "data")["result"] == "inconclusive"


def test_a_card_without_a_range_serves_only_nearby(inspect):
    near, far = inspect(model=RELEASED), inspect("--distance", "8", model=RELEASED)
    assert near["findings"]["perforated"]["verdict"] == "no"
    assert far["findings"]["perforated"]["votes"] == near["findings"]["perforated"]["votes"]
    assert "train it again" in far["findings"]["perforated"]["cannot_judge"]
