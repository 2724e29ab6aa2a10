"""Faint discharge is found, and "nothing detected" is earned."""

import numpy as np
import pytest

from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from tests.detectors.sounds import (
    RATE_HZ,
    band_noise,
    clicks,
    discharge,
    hiss,
    judge,
    times,
    verdicts,
)

FOUND = ("present", "intermittent")


def floor_dbfs(noise, rate_hz=RATE_HZ):
    return judge(noise, rate_hz)["measurements"]["floor_dbfs"]


def chirps(seconds, rate_hz):
    band_hz = (20_000, 28_000) if rate_hz > 60_000 else (2500, 4000)
    gate = np.sin(2 * np.pi * 3.1 * times(seconds, rate_hz)) > 0.3
    return hiss(seconds, rate_hz=rate_hz) + gate * band_noise(seconds, 0.02, band_hz, rate_hz, 7)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 96_000, 250_000])
@pytest.mark.parametrize("make", [lambda s, rate_hz: hiss(s, rate_hz=rate_hz), chirps])
def test_the_floor_is_within_3_db_of_what_is_found(make, rate_hz):
    noise = make(5, rate_hz)
    floor = floor_dbfs(noise, rate_hz)
    over = judge(noise + discharge(5, floor + 3, 59.9, rate_hz), rate_hz)
    under = judge(noise + discharge(5, floor - 3, 59.9, rate_hz), rate_hz)
    assert (verdicts(over)["discharge"], over["mains_hz"]) == ("present", 60)
    assert verdicts(under)["discharge"] == "absent"
    assert over["measurements"]["floor_dbfs"] is None


@pytest.mark.parametrize("rate_hz", [16_000, 96_000])
@pytest.mark.parametrize("over_floor_db", [4, 15, 35])
def test_the_strength_of_a_discharge_is_measured_without_the_noise(over_floor_db, rate_hz):
    noise = hiss(5, 0.001, rate_hz)
    level_dbfs = floor_dbfs(noise, rate_hz) + over_floor_db
    found = judge(noise + discharge(5, level_dbfs, rate_hz=rate_hz), rate_hz)["measurements"]
    assert found["discharge_dbfs"] == pytest.approx(level_dbfs, abs=2.5)


def test_there_is_no_floor_under_a_buzz_that_was_refused():
    summary = judge(hiss(4, rate_hz=48_000) + 0.3 * (100 * times(4, 48_000) % 1 - 0.5), 48_000)
    assert verdicts(summary) == {"discharge": "absent", "activity": "present"}
    assert summary["measurements"]["floor_dbfs"] is None


def test_the_floor_follows_the_noise_and_falls_with_time():
    floor = floor_dbfs(hiss(5, 0.0005))
    assert floor_dbfs(hiss(5, 0.005)) == pytest.approx(floor + 20, abs=0.1)
    assert floor_dbfs(hiss(3.4, 0.0005)) > floor + 1


def test_a_long_measurement_states_the_floor_of_its_noisiest_part():
    quiet, noisy = hiss(6, 0.0005), hiss(6, 0.002, seed=1)
    worst = floor_dbfs(noisy)
    assert floor_dbfs(np.concatenate([quiet, noisy, quiet])) == pytest.approx(worst, abs=1)


@pytest.mark.parametrize(
    ("seconds", "verdict"), [(1, "inconclusive"), (2.9, "inconclusive"), (3.2, "absent")]
)
def test_nothing_is_cleared_before_enough_has_been_searched(seconds, verdict):
    summary = judge(hiss(seconds))
    finding = summary["findings"]["discharge"]
    assert (finding["verdict"], finding["likely"]) == (verdict, "absent")
    assert (summary["measurements"]["floor_dbfs"] is None) == (verdict != "absent")


@pytest.mark.parametrize("start_s", [0, 13.3, 25])
def test_a_long_recording_does_not_dilute_a_few_good_seconds(start_s):
    sound = hiss(30, rate_hz=16_000)
    start = round(start_s * 16_000)
    level_dbfs = floor_dbfs(sound[:80_000], 16_000) + 4
    sound[start : start + 80_000] += discharge(5, level_dbfs, rate_hz=16_000)
    assert verdicts(judge(sound, 16_000))["discharge"] == "intermittent"


def test_faint_discharge_stays_present_for_a_minute_on_a_wandering_mains():
    noise = hiss(60, rate_hz=16_000)
    mains_hz = 50 + 0.08 * np.sin(2 * np.pi * times(60, 16_000) / 25)
    faint = discharge(60, floor_dbfs(noise[:80_000], 16_000) + 3, mains_hz, 16_000)
    assert verdicts(judge(noise + faint, 16_000))["discharge"] == "present"


@pytest.mark.parametrize("mains_hz", [50, 50.2, 49.7, 50.45])
@pytest.mark.parametrize("phases", [(0,), (0, 120, 240)])
def test_a_rising_discharge_is_never_cleared_once_it_has_been_in_doubt(mains_hz, phases):
    noise = hiss(5, rate_hz=16_000)
    found = [
        verdicts(judge(noise + discharge(5, level_dbfs, mains_hz, 16_000, phases), 16_000))
        for level_dbfs in range(-80, -44, 2)
    ]
    is_cleared = [set(each.values()) == {"absent"} for each in found]
    assert is_cleared[0]
    assert is_cleared == sorted(is_cleared, reverse=True)
    assert not is_cleared[-1]


def votes_of(pipeline, blocks):
    runs = [decisions for block in blocks for decisions in pipeline.push(block)]
    return [[vote for run in runs for vote in run.ballots[n].votes] for n in range(2)]


@pytest.mark.parametrize("block_samples", [4800, 7777, 100_000])
def test_the_votes_do_not_depend_on_how_the_samples_arrive(block_samples):
    sound = clicks([0.5, 0.9, 1.7], 6) + discharge(6, floor_dbfs(hiss(5)) + 2)
    sound = sound.astype(np.float32)
    stream = StreamFormat(Sensor.ULTRASOUND, RATE_HZ)
    whole = votes_of(Pipeline(stream), [sound])
    assert 1 in whole[0]
    blocks = np.split(sound, range(block_samples, len(sound), block_samples))
    assert votes_of(Pipeline(stream), blocks) == whole


def test_no_evidence_carries_over_a_gap():
    stream = StreamFormat(Sensor.ULTRASOUND, RATE_HZ)
    quiet, used = hiss(4).astype(np.float32), Pipeline(stream)
    used.push((hiss(3.1, seed=4) + discharge(3.1, -55)).astype(np.float32))
    used.gap()
    assert votes_of(used, [quiet]) == votes_of(Pipeline(stream), [quiet])


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
@pytest.mark.parametrize("gain", [20, 100])
def test_clipping_hides_no_finding_and_gives_no_level(gain, rate_hz):
    sound = hiss(2, rate_hz=rate_hz) + discharge(2, -25, rate_hz=rate_hz)
    summary = judge(np.clip(gain * sound, -1, 1), rate_hz)
    assert (summary["status"], verdicts(summary)["discharge"]) == ("clipped", "present")
    assert summary["measurements"]["discharge_dbfs"] is None


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
@pytest.mark.parametrize("rms", [0.5, 3, 50])
def test_noise_that_clips_is_not_discharge(rms, rate_hz):
    summary = judge(np.clip(hiss(20, rms, rate_hz), -1, 1), rate_hz)
    assert (summary["status"], verdicts(summary)["discharge"]) == ("clipped", "inconclusive")


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
@pytest.mark.parametrize("size", [1.0, 1.02, 1.1, 1.5, 3, 30])
def test_hum_that_clips_is_not_discharge(size, rate_hz):
    hum = size * np.sin(2 * np.pi * 50 * times(4, rate_hz))
    summary = judge(np.clip(hum + hiss(4, 0.02, rate_hz), -1, 1), rate_hz)
    assert (summary["status"], verdicts(summary)["discharge"]) == ("clipped", "inconclusive")
