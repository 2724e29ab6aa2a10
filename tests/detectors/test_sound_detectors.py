import numpy as np
import pytest

from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from tests.detectors.sounds import RATE_HZ, buzz, clicks, hiss, judge, times, train, verdicts

DISCHARGE = {"discharge": "present", "activity": "absent"}
ACTIVITY = {"discharge": "absent", "activity": "present"}
NOTHING = {"discharge": "absent", "activity": "absent"}


@pytest.mark.parametrize("rate_hz", [64_000, 88_200, 96_000, 192_000, 250_000, 384_000, 500_000])
@pytest.mark.parametrize(("per_second", "mains_hz"), [(50, 50), (100, 50), (60, 60), (120, 60)])
def test_discharge_and_its_mains_are_found_at_any_rate(rate_hz, per_second, mains_hz):
    summary = judge(buzz(per_second, 0.6, rate_hz=rate_hz), rate_hz)
    assert verdicts(summary) == DISCHARGE
    assert summary["mains_hz"] == mains_hz


@pytest.mark.parametrize("per_second", [49.6, 50, 59.6, 60, 100.8, 120, 120.9])
def test_sharp_pulses_on_a_drifting_mains_are_discharge(per_second):
    assert verdicts(judge(train(per_second, 1.5))) == DISCHARGE


@pytest.mark.parametrize("gain", [0.02, 0.25, 4])
def test_gain_changes_the_level_and_no_vote(gain):
    sound = buzz(120, 1)
    plain, scaled = judge(sound), judge(gain * sound)
    assert scaled["findings"] == plain["findings"]
    change_db = scaled["measurements"]["level_dbfs"] - plain["measurements"]["level_dbfs"]
    assert change_db == pytest.approx(20 * np.log10(gain), abs=0.02)


@pytest.mark.parametrize("pitch_hz", [24_000, 31_000, 40_000, 55_500])
def test_the_level_of_a_tone_is_its_rms(pitch_hz):
    tone = 0.1 * np.sin(2 * np.pi * pitch_hz * times(0.3, 384_000))
    assert judge(tone, 384_000)["measurements"]["level_dbfs"] == pytest.approx(-23.0, abs=1.5)


@pytest.mark.parametrize("start_s", [0, 0.4, 0.413, 0.45, 0.5, 0.549, 0.59, 4.01])
def test_steady_discharge_is_confirmed_within_six_tenths_of_a_second(start_s):
    sound = np.concatenate([hiss(start_s, seed=5), buzz(100, 0.6)]).astype(np.float32)
    pipeline = Pipeline(StreamFormat(Sensor.ULTRASOUND, RATE_HZ))
    double_check = pipeline.checks[0].double_check()
    for decisions in pipeline.push(sound):
        for vote in decisions.ballots[0].votes:
            double_check.add(vote)
    assert double_check.confirmed() == pipeline.checks[0].labels.index("present")


@pytest.mark.parametrize(
    "per_second",
    [10, 12, 15, 20, 24, 25, 30, 100 / 3, 37, 40, 47, 55, 58, 62, 75, 97, 117, 123, 240],
)
@pytest.mark.parametrize("make", [train, buzz])
def test_other_rhythms_are_activity(make, per_second):
    assert verdicts(judge(make(per_second, 3.4))) == ACTIVITY


@pytest.mark.parametrize("per_second", [15, 20, 25, 30, 40])
@pytest.mark.parametrize("size", [0.03, 0.06, 0.2])
def test_a_faint_train_with_an_overtone_on_the_mains_is_not_discharge(size, per_second):
    for ring_s in (5e-5, 2e-4):
        summary = judge(train(per_second, 4, size=size, ring_s=ring_s))
        assert verdicts(summary)["discharge"] == "absent"


@pytest.mark.parametrize("per_second", [30, 100, 300])
def test_erratic_sparking_is_activity(per_second):
    at_s = np.random.default_rng(per_second).uniform(0, 10, 10 * per_second)
    summary = judge(clicks(at_s, 10, ring_s=4e-4))
    assert verdicts(summary) == ACTIVITY
    assert summary["mains_hz"] is None


@pytest.mark.parametrize("per_second", [49.1, 59, 98.3, 118])
def test_a_bearing_that_jitters_near_the_mains_is_not_steady_discharge(per_second):
    at_s = np.cumsum(np.random.default_rng(0).normal(1, 0.01, 1500)) / per_second
    finding = judge(clicks(at_s[at_s < 10], 10, ring_s=4e-4))["findings"]["discharge"]
    assert finding["votes"]["present"] < 0.05 * finding["votes"]["absent"]


def test_white_noise_gets_no_vote_for_anything():
    summary = judge(hiss(20))
    assert verdicts(summary) == NOTHING
    assert [finding["votes"]["present"] for finding in summary["findings"].values()] == [0, 0]


def test_a_lone_click_is_no_evidence():
    assert verdicts(judge(clicks([1.02], 4))) == NOTHING


@pytest.mark.parametrize("pitch_hz", [50, 120, 2060, 5030, 20_050, 28_030, 40_060, 43_940])
def test_a_loud_tone_is_never_discharge(pitch_hz):
    tone = 0.5 * np.sin(2 * np.pi * pitch_hz * times(1)) + hiss(1, 3e-4)
    assert judge(tone)["findings"]["discharge"]["likely"] != "present"


def test_an_ultrasonic_tone_is_activity_and_does_not_hide_discharge():
    tone = 0.05 * np.sin(2 * np.pi * 33_000 * times(4))
    assert verdicts(judge(tone + hiss(4))) == ACTIVITY
    assert verdicts(judge(tone + buzz(120, 4))) == DISCHARGE


def test_discharge_for_part_of_the_time_is_intermittent():
    finding = judge(np.concatenate([hiss(2, seed=3), buzz(120, 1)]))["findings"]["discharge"]
    assert (finding["verdict"], finding["likely"]) == ("intermittent", "present")


def test_a_stated_mains_rules_out_the_other():
    assert verdicts(judge(buzz(120, 1), mains_hz=60)) == DISCHARGE
    assert verdicts(judge(buzz(120, 4), mains_hz=50)) == ACTIVITY


@pytest.mark.parametrize("rate_hz", [8000, 11_025, 22_050, 44_100, 48_000])
def test_heterodyne_sound_tells_discharge_from_bearings_air_leaks_and_hum(rate_hz):
    def heard(sound):
        return verdicts(judge(sound, rate_hz, Sensor.HETERODYNE))

    silence = np.zeros(rate_hz)
    padded = np.concatenate([silence, buzz(100, 2, rate_hz=rate_hz), silence])
    assert heard(padded)["discharge"] == "present"
    assert heard(buzz(87, 4, rate_hz=rate_hz)) == ACTIVITY
    hum = 0.3 * np.sin(2 * np.pi * 50 * times(4, rate_hz))
    assert heard(hiss(4, 0.02, rate_hz) + hum) == NOTHING
    assert heard(hiss(4, 0.15, rate_hz) + hum) == ACTIVITY
