"""Files, the live probe and the harness conclude the same from the same samples."""

import numpy as np
import pytest

from insulscope.inspection.batch import Request, inspect_file
from insulscope.models import DEMO, models_for
from insulscope.recordings import ReadOptions
from insulscope.recordings.writing import write_recording
from insulscope.simulator import UltrasoundScene
from insulscope_handheld import protocol
from insulscope_host.datasets import load_dataset
from insulscope_host.evaluation.evaluate import _judge, evaluate
from tests.detectors.sounds import buzz, hiss
from tests.service.crew import SOUND


def zeroed(samples, start_s, end_s):
    samples[round(start_s * SOUND.rate_hz) : round(end_s * SOUND.rate_hz)] = 0
    return samples


CASES = {
    "quiet": (lambda: hiss(5, 3e-4), "ok", "absent"),
    "late start": (lambda: zeroed(hiss(5, 3e-4), 0, 2), "silent", "inconclusive"),
    "discharge, then silence": (lambda: zeroed(buzz(100, 5), 3, 5), "silent", "present"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_a_saved_measurement_and_the_harness_agree(case, hire, tmp_path):
    make, status, verdict = CASES[case]
    crew = hire(timed_s=5)
    crew.microphone.play_from_next_measurement(make().astype(np.float32))
    crew.press("a", "a")
    [reading] = crew.saved()[0].readings

    write_recording(tmp_path / "same.wav", SOUND, [crew.evidence(reading)])
    summary = inspect_file(tmp_path / "same.wav", Request(ReadOptions()))

    assert (reading.status, reading.findings["discharge"]["verdict"]) == (status, verdict)
    assert (summary["status"], summary["findings"]) == (reading.status, reading.findings)

    (tmp_path / "manifest.csv").write_text("file,perforated,contaminated\nsame.wav,no,no\n")
    [model] = models_for(SOUND, [DEMO])
    assert evaluate(model, load_dataset(tmp_path)).invalid.get("same.wav", "ok") == status


@pytest.mark.parametrize(
    ("distance_m", "background_db", "verdict"),
    [(2, 0, "no"), (12, 0, "inconclusive"), (2, 25, "inconclusive")],
)
def test_they_agree_on_a_models_range(distance_m, background_db, verdict, hire, tmp_path):
    scene = UltrasoundScene(1, rate_hz=SOUND.rate_hz, background_db=background_db)
    crew = hire(timed_s=2, models=(DEMO,))
    crew.choose(["Distance", f"{distance_m} m"])
    crew.microphone.play_from_next_measurement(np.concatenate(list(scene.blocks(4))))
    crew.press("a", "a")
    [reading] = crew.saved()[0].readings
    finding = reading.findings["contaminated"]
    assert (finding["verdict"], "cannot_judge" in finding) == (verdict, verdict != "no")
    assert ("too far or noisy" in crew.state.warning) == (verdict != "no")

    write_recording(tmp_path / "same.wav", SOUND, [crew.evidence(reading)])
    request = Request(ReadOptions(), [DEMO], distance_m=distance_m)
    assert inspect_file(tmp_path / "same.wav", request)["findings"] == reading.findings

    manifest = f"file,perforated,contaminated,distance_m\nsame.wav,no,no,{distance_m}\n"
    (tmp_path / "manifest.csv").write_text(manifest)
    [model], [entry] = models_for(SOUND, [DEMO]), load_dataset(tmp_path).entries
    votes, _ = _judge(entry, model)[1][model.card.checks[1]]
    assert (np.mean(votes == 0) > 0.5) == (verdict == "no")


def test_a_distance_corrected_to_beyond_the_models_range_is_measured_again(hire):
    crew = hire(models=(DEMO,))
    crew.press("a")
    measured = crew.state.measurement
    crew.say(protocol.Conditions(3, None))
    assert (crew.state.measurement, crew.state.mode) == (measured, "timed")
    crew.say(protocol.Conditions(20, None))
    assert crew.state.mode == "live"
    crew.sees("Measure again", most_s=1)
