import json
import re

import numpy as np
import pytest
import soundfile

from insulscope.inspection import batch as inspection
from tests.detectors.sounds import RATE_HZ, buzz, hiss


def inspected(cli, *words):
    outcome = cli("inspect", *words, "--json")
    assert (outcome.status, outcome.err) == (0, "")
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.fixture
def folder(tmp_path):
    soundfile.write(tmp_path / "bad.wav", buzz(120, 1), RATE_HZ)
    soundfile.write(tmp_path / "quiet.wav", hiss(4), RATE_HZ)
    return tmp_path


def test_json_has_the_documented_keys(cli, folder):
    (line,) = inspected(cli, folder / "bad.wav")
    assert line["file"] == str(folder / "bad.wav")
    facts = [line[key] for key in ("sensor", "rate_hz", "seconds", "mains_hz", "status")]
    assert facts == ["ultrasound", RATE_HZ, 1.0, 60.0, "ok"]
    assert -45 < line["measurements"]["level_dbfs"] < -35
    assert line["findings"]["discharge"]["votes"] == {"absent": 0, "present": 17}


def test_the_text_gives_no_clearance(cli, folder):
    out = cli("inspect", folder).out
    assert "bad.wav: DISCHARGE" in out
    assert "quiet.wav: NOTHING DETECTED" in out
    assert re.search(r"floor: broadband discharge of -7\d dBFS would have been found", out)
    assert "No clearance to climb" in out
    assert "safe" not in out.lower()


def test_the_demo_model_judges_real_files_only_on_request_and_says_so(cli, folder):
    (plain,) = inspected(cli, folder / "bad.wav")
    assert (set(plain["findings"]), plain["simulated"]) == ({"discharge", "activity"}, False)
    (asked,) = inspected(cli, folder / "bad.wav", "--model", "demo")
    assert asked["simulated"]
    assert asked["findings"]["perforated"]["simulated"]
    assert "SIMULATED" in cli("inspect", folder / "bad.wav", "--model", "demo").out


@pytest.mark.parametrize("parallel_bytes", [0, 10**12], ids=["on all cores", "on one"])
def test_bad_files_are_named_and_do_not_stop_the_batch(cli, folder, monkeypatch, parallel_bytes):
    monkeypatch.setattr(inspection, "_PARALLEL_BYTES", parallel_bytes)
    (folder / "empty.wav").touch()
    (folder / "junk.wav").write_text("not sound")
    soundfile.write(folder / "phone.wav", hiss(1, rate_hz=44_100), 44_100)
    outcome = cli("inspect", folder, folder / "missing.wav", "--json")
    assert outcome.status == 1
    judged = [json.loads(line)["file"] for line in outcome.out.splitlines()]
    assert judged == [str(folder / "bad.wav"), str(folder / "quiet.wav")]
    for name in ("empty.wav", "junk.wav", "phone.wav", "missing.wav"):
        assert outcome.err.count(name) == 1


def test_a_rate_too_low_for_the_model_is_refused(cli, tmp_path):
    soundfile.write(tmp_path / "slow.wav", hiss(1, rate_hz=64_000), 64_000)
    outcome = cli("inspect", tmp_path / "slow.wav", "--model", "demo")
    assert (outcome.status, outcome.out) == (1, "")
    assert "slow.wav" in outcome.err
    assert "Hz" in outcome.err


@pytest.mark.parametrize("gain", [1, 0.25])
def test_real_discharge_is_told_from_a_quiet_laboratory(cli, shared_data, tmp_path, gain):
    right = {"present": [], "absent": []}
    for clip in sorted((shared_data / "discharge-sound").glob("*/*.wav")):
        samples, rate_hz = soundfile.read(clip)
        soundfile.write(tmp_path / clip.name, gain * samples, rate_hz, "PCM_24")
        (line,) = inspected(cli, tmp_path / clip.name)
        truth = "absent" if clip.parent.name == "none" else "present"
        right[truth].append(line["findings"]["discharge"]["likely"] == truth)
    assert [len(clips) for clips in right.values()] == [32, 26]
    assert min(np.mean(clips) for clips in right.values()) >= 0.95


def test_real_bats_and_crickets_are_not_discharge(cli, shared_data):
    lines = inspected(cli, shared_data / "outdoor-ultrasound")
    assert [line["findings"]["discharge"]["likely"] for line in lines] == ["absent"] * 8


def test_a_real_tracking_test_is_arcing(cli, shared_data):
    options = ["--sensor", "leakage", "--channel", "2", "--unit", "mA"]
    (line,) = inspected(cli, shared_data / "leakage-arcing", *options)
    assert line["mains_hz"] == 50
    assert line["measurements"]["peak_ma"] == pytest.approx(29.0135, abs=1e-3)
    assert line["measurements"]["rms_ma"] == pytest.approx(10.4928, abs=1e-3)
    assert line["findings"]["arcing"]["verdict"] == "present"


def test_a_folder_with_no_recordings_is_an_error(cli, tmp_path):
    outcome = cli("inspect", tmp_path)
    assert outcome.status == 1
    assert "no recordings" in outcome.err
