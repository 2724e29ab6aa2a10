import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from insulscope.errors import UserError
from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, Status, StreamFormat
from insulscope.summary import summarise
from insulscope.windows.patterns import PHASE_BINS, phase_pattern, spectrum_db
from insulscope_handheld.double_check import NO_VOTE, UNSURE
from tests.detectors.sounds import RATE_HZ, buzz, hiss, judge, times, verdicts

STREAM = StreamFormat(Sensor.ULTRASOUND, RATE_HZ, 1.0)


def spoiled(sound, value, where):
    sound[where] = value
    return sound


@settings(max_examples=15)
@given(st.lists(st.integers(0, 44_100), max_size=12))
@pytest.mark.parametrize("stream", [STREAM, StreamFormat(Sensor.HETERODYNE, 44_100, 1.0)])
def test_the_result_does_not_depend_on_how_the_stream_is_cut(stream, cuts):
    parts = [hiss(0.4, rate_hz=stream.rate_hz), buzz(100, 0.6, rate_hz=stream.rate_hz)]
    sound = np.concatenate(parts).astype(np.float32)
    whole = summarise(Pipeline(stream), [sound])
    assert summarise(Pipeline(stream), np.split(sound, sorted(cuts))) == whole


def test_no_window_or_look_back_spans_a_gap():
    pipeline, sound = Pipeline(STREAM), buzz(120, 0.24).astype(np.float32)
    assert pipeline.push(sound)[0].ballots[0].votes == [NO_VOTE] * 3 + [UNSURE - 1]
    pipeline.gap()
    assert pipeline.push(sound)[0].ballots[0].votes == [NO_VOTE] * 3 + [UNSURE - 1]


@pytest.mark.parametrize(
    ("sound", "status"),
    [
        (np.zeros(RATE_HZ), Status.SILENT),
        (np.full(RATE_HZ, 0.3), Status.SILENT),
        (np.round(hiss(1, 0.5)) / 32768, Status.SILENT),
        (np.clip(hiss(1, 2), -1, 1), Status.CLIPPED),
        (0.2 * np.clip(hiss(1, 2), -1, 1), Status.CLIPPED),
        (np.concatenate([hiss(1), np.clip(hiss(0.2, 2), -1, 1)]), Status.CLIPPED),
        (np.full(RATE_HZ, np.nan), Status.MISSING_SAMPLES),
        (spoiled(hiss(3), np.nan, 5000), Status.MISSING_SAMPLES),
        (spoiled(hiss(1), np.inf, slice(None, None, 1000)), Status.MISSING_SAMPLES),
        (spoiled(hiss(1.01), np.nan, -1), Status.MISSING_SAMPLES),
        (hiss(0.04), Status.TOO_SHORT),
        (hiss(0.15), Status.TOO_SHORT),
        (np.zeros(0), Status.TOO_SHORT),
    ],
)
@pytest.mark.filterwarnings("error")
def test_no_measurement_is_never_absent(sound, status):
    summary = judge(sound)
    assert summary["status"] is status
    assert set(verdicts(summary).values()) == {"inconclusive"}
    assert [finding["likely"] for finding in summary["findings"].values()] == [None, None]
    json.dumps(summary, allow_nan=False)


def test_what_the_valid_windows_found_still_stands():
    summary = judge(spoiled(buzz(120, 2), np.nan, 5000))
    assert verdicts(summary) == {"discharge": "present", "activity": "inconclusive"}
    assert summary["invalid_windows"] == {Status.MISSING_SAMPLES: 1}


def test_a_digital_tone_is_not_taken_for_clipping():
    assert judge(0.5 * np.sin(2 * np.pi * 32_000 * times(1) + 0.3))["status"] is Status.OK


@pytest.mark.parametrize(
    ("sensor", "rate_hz"), [("ultrasound", 48_000), ("heterodyne", 4000), ("leakage", 100)]
)
def test_too_low_a_rate_is_refused(sensor, rate_hz):
    with pytest.raises(UserError, match="too low"):
        Pipeline(StreamFormat(Sensor(sensor), rate_hz))


@pytest.mark.parametrize("seconds", [0.2, 4])
def test_the_phase_pattern_shows_two_bursts_a_cycle_on_a_drifting_mains(seconds):
    windows = Pipeline(STREAM).push(buzz(100.4, seconds).astype(np.float32))[0].run.windows
    loud = phase_pattern(windows, RATE_HZ, 50) > 10
    assert np.count_nonzero(loud & ~np.roll(loud, 1)) == 2
    assert loud.sum() == pytest.approx(PHASE_BINS / 3, abs=3)


def test_the_spectrum_peaks_at_a_tone():
    tone = (0.1 * np.sin(2 * np.pi * 36_000 * times(0.1)) + hiss(0.1)).astype(np.float32)
    frequency_hz, level_db = spectrum_db(Pipeline(STREAM).push(tone)[0].run.windows, RATE_HZ)
    assert frequency_hz[level_db.argmax()] == 36_000
