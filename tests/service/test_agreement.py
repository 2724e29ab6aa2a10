"""Files, the live probe and the harness conclude the same from the same samples."""

import numpy as np
import pytest

from insulscope.inspection.batch import Request, inspect_file
from insulscope.models import DEMO, models_for
from insulscope.recordings import ReadOptions
from insulscope.recordings.writing import write_recording
from insulscope_host.datasets import load_dataset
from insulscope_host.evaluation.evaluate import evaluate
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
