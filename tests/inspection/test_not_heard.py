"""What the probe did not hear is never cleared."""

import json

import numpy as np
import pytest
import soundfile
from scipy import signal

from tests.detectors.sounds import RATE_HZ, buzz, hiss, times

COUNT = 2.0**-15
GUN_HZ = 48_000
GUN = ("--sensor", "heterodyne")


@pytest.fixture
def inspect(cli):
    def run(path, *words):
        outcome = cli("inspect", path, *words, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def written(folder, sound, rate_hz=RATE_HZ, name="a.wav", **kind):
    soundfile.write(folder / name, sound, rate_hz, **kind)
    return folder / name


def hum(seconds, rate_hz=RATE_HZ):
    return 0.1 * np.sin(2 * np.pi * 50 * times(seconds, rate_hz))


def test_a_mono_file_has_a_result_and_a_channel(cli, inspect, tmp_path):
    path = written(tmp_path, buzz(100, 2))
    assert [inspect(path)[key] for key in ("result", "channel")] == ["finding", 1]
    assert "channel" not in cli("inspect", path).out.replace(str(path), "")


def test_a_named_channel_is_given_by_its_name(inspect, tmp_path):
    rows = [f"{t},{8 * np.sin(314 * t)},{np.sin(314 * t)}" for t in times(6, 1000)]
    (tmp_path / "a.csv").write_text("\n".join(["time (s),voltage (kV),current (mA)", *rows]))
    assert inspect(tmp_path / "a.csv")["channel"] == "current"


def test_a_gun_on_a_fast_recorder_is_sent_to_its_sensor(cli, inspect, tmp_path):
    audio = signal.resample(buzz(100, 2, rate_hz=16_000), 2 * RATE_HZ)
    path = written(tmp_path, audio + hiss(2, 3 * COUNT))
    line = inspect(path)
    assert (line["result"], line["status"]) == ("no valid measurement", "no ultrasound")
    assert "--sensor heterodyne" in cli("inspect", path).out
    assert inspect(path, *GUN)["result"] == "finding"


@pytest.mark.parametrize(("offset", "counts"), [(0, 0), (0.2, 0), (0, 1), (0.01, 2)])
def test_a_microphone_that_dies_at_the_very_end_clears_nothing(inspect, tmp_path, offset, counts):
    sound = np.concatenate([hiss(20, 8 * COUNT), offset + hiss(0.2, counts * COUNT)])
    line = inspect(written(tmp_path, sound))
    assert (line["result"], line["status"]) == ("no valid measurement", "silent")


def test_a_late_start_is_forgiven(inspect, tmp_path):
    sound = np.concatenate([np.zeros(RATE_HZ // 10), hiss(6, 8 * COUNT)])
    assert inspect(written(tmp_path, sound))["result"] == "nothing detected"


@pytest.mark.parametrize("container", ["WAV", "RF64", "FLAC"])
def test_a_file_that_was_cut_off_keeps_only_its_findings(cli, inspect, tmp_path, container):
    name = "a.flac" if container == "FLAC" else "a.wav"
    for sound, result in [(buzz(100, 6), "finding"), (hiss(6, 3e-4), "no valid measurement")]:
        path = written(tmp_path, sound, name=name, format=container)
        assert inspect(path)["status"] == "ok"
        path.write_bytes(path.read_bytes()[:-2000])
        assert [inspect(path)[key] for key in ("result", "status")] == [result, "cut off"]
    assert "header states" in cli("inspect", path).out


@pytest.mark.parametrize("stated_bytes", [0, 0x7FFFF000, 2**31 - 1, 2**32 - 1])
def test_a_streamed_wav_is_not_cut_off(inspect, tmp_path, stated_bytes):
    path = written(tmp_path, hiss(6, 3e-4))
    data = bytearray(path.read_bytes())
    data[40:44] = stated_bytes.to_bytes(4, "little")
    path.write_bytes(data)
    assert inspect(path)["result"] == "nothing detected"


def test_a_streamed_flac_is_not_cut_off(inspect, tmp_path):
    path = written(tmp_path, hiss(6, 3e-4), name="a.flac")
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)
    path.write_bytes(data)
    assert inspect(path)["result"] == "nothing detected"


@pytest.mark.parametrize("gun_channel", [1, 2])
@pytest.mark.parametrize(
    ("hum_share", "counts"),
    [(1, 0), (1, 3), (1, 8), (0, 0), (0, 8), (0, 8000)],
    ids=["hum", "hum and 3 counts", "hum and hiss", "silence", "hiss", "far louder noise"],
)
def test_the_gun_is_found_beside(cli, inspect, tmp_path, gun_channel, hum_share, counts):
    other = hum_share * hum(3, GUN_HZ) + hiss(3, counts * COUNT, GUN_HZ, seed=5)
    both = np.c_[buzz(100, 3, rate_hz=GUN_HZ), other][:, :: 3 - 2 * gun_channel]
    path = written(tmp_path, both, GUN_HZ)
    assert [inspect(path, *GUN)[key] for key in ("result", "channel")] == ["finding", gun_channel]
    assert f"channel {gun_channel}," in cli("inspect", path, *GUN).out


def test_a_quiet_gun_is_cleared_on_its_own_channel(inspect, tmp_path):
    path = written(tmp_path, np.c_[hum(6, GUN_HZ), hiss(6, 3e-4, GUN_HZ)], GUN_HZ)
    assert [inspect(path, *GUN)[key] for key in ("result", "channel")] == ["nothing detected", 2]
    assert inspect(path, *GUN, "--channel", 1)["result"] == "no valid measurement"


def test_a_gun_that_dies_is_not_cleared_by_the_other_channels_hiss(inspect, tmp_path):
    gun = hiss(6, 0.02, GUN_HZ, seed=1) * (times(6, GUN_HZ) < 1)
    line = inspect(written(tmp_path, np.c_[hiss(6, 3e-4, GUN_HZ), gun], GUN_HZ), *GUN)
    assert line["channel"] == 2
    assert line["result"] != "nothing detected"


def test_the_channel_that_was_judged_is_the_one_saved(inspect, tmp_path):
    gun = buzz(100, 3, rate_hz=GUN_HZ)
    path = written(tmp_path, np.c_[hiss(3, 0.2, GUN_HZ, seed=5), gun], GUN_HZ)
    assert inspect(path, *GUN, "--save", tmp_path / "data")["channel"] == 2
    (clip,) = (tmp_path / "data" / "evidence").rglob("*.*")
    np.testing.assert_allclose(soundfile.read(clip)[0], gun, atol=2 * COUNT)


@pytest.mark.parametrize(
    ("name", "options", "status"),
    [
        ("hum-only.flac", (), "no ultrasound"),
        ("resampled-audio.flac", (), "no ultrasound"),
        ("gun-on-a-fast-recorder.flac", (), "no ultrasound"),
        ("microphone-dies.flac", (), "silent"),
        ("cut-off-copy.wav", (), "cut off"),
        ("gun-on-the-right-hum-on-the-left.flac", GUN, "ok"),
    ],
)
def test_the_hard_cases(inspect, shared_data, name, options, status):
    line = inspect(shared_data / "hard-cases" / "sound" / name, *options)
    result = "finding" if status == "ok" else "no valid measurement"
    assert (line["result"], line["status"]) == (result, status)
