"""The shared recordings of sound, each with its right answer."""

import csv
import json

import numpy as np
import pytest
import soundfile

from tests.detectors.sounds import judge, verdicts

FOUND = ("present", "intermittent")


def test_every_hard_case_of_sound_is_right(cli, shared_data):
    folder = shared_data / "hard-cases"
    with (folder / "right-answers.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["file"].startswith("sound/")]
    assert len(rows) >= 16
    for row in rows:
        line = json.loads(
            cli("inspect", folder / row["file"], *row["options"].split(), "--json").out
        )
        discharge = line["findings"]["discharge"]["verdict"]
        is_right = {
            "discharge": discharge == "present",
            "not discharge": discharge == "absent",
            "not nothing detected": line["result"] != "nothing detected",
        }.get(row["right answer"], line["result"] == row["right answer"])
        assert is_right, row


@pytest.mark.parametrize("gain", [1, 30, 100])
def test_a_real_guns_discharge_is_found_however_it_clips(gain, shared_data):
    paths = sorted((shared_data / "gun-sound").glob("[act]*/*.flac"))
    assert len(paths) == 13
    for path in paths:
        samples, rate_hz = soundfile.read(path)
        assert verdicts(judge(np.clip(gain * samples, -1, 1), rate_hz))["discharge"] in FOUND, path
