"""What the crew sees while the search for discharge goes on, and what is saved of it."""

import numpy as np
import pytest

from tests.detectors.sounds import discharge, hiss, judge
from tests.service.crew import quiet


def saved_reading(crew):
    return crew.saved()[0].readings[0]


def test_the_handheld_listens_until_enough_is_searched_and_then_states_the_floor(crew):
    crew.press("right")
    assert crew.sees("listening | Still searching.") < 0.5
    assert 2.5 < crew.sees("nothing detected") < 3.5
    assert "floor -9" in crew.screen
    assert "poor floor" not in crew.screen


def test_a_crew_in_noise_is_told_that_the_floor_is_poor(crew):
    crew.microphone.signal = hiss(6, 0.005).astype(np.float32)
    crew.press("a")
    assert "nothing detected" in crew.screen
    assert "noisy: poor floor" in crew.screen
    crew.press("a")
    assert f"floor {saved_reading(crew).measurements['floor_dbfs']:.0f} dBFS" in crew.screen


@pytest.mark.parametrize(("level_dbfs", "verdict"), [(-200, "inconclusive"), (-50, "present")])
def test_a_save_made_early_keeps_a_finding_and_clears_nothing(hire, level_dbfs, verdict):
    crew = hire(timed_s=5)
    crew.microphone.signal = (quiet()[:480_000] + discharge(5, level_dbfs)).astype(np.float32)
    crew.start("a")
    crew.wait(4)
    crew.press("a", "a")
    reading = saved_reading(crew)
    assert (reading.status, reading.findings["discharge"]["verdict"]) == ("ok", verdict)
    assert reading.seconds < 4.5
    assert reading.measurements["floor_dbfs"] is None


def test_faint_discharge_is_saved_as_a_file_of_the_same_samples_reads(hire):
    crew, noise = hire(timed_s=5), quiet()[:480_000]
    level_dbfs = judge(noise)["measurements"]["floor_dbfs"] + 2
    crew.microphone.play_from_next_measurement(
        (noise + discharge(5, level_dbfs)).astype(np.float32)
    )
    crew.press("a", "a")
    reading = saved_reading(crew)
    assert reading.findings["discharge"]["verdict"] == "present"
    assert reading.findings["discharge"]["votes"]["absent"] > 20
    assert judge(crew.evidence(reading))["findings"] == reading.findings

    crew.microphone.signal = quiet()
    crew.press("right", "a")
    assert "nothing detected" in crew.screen


def test_a_loud_discharge_that_clips_is_a_finding_on_the_handheld(crew):
    crew.microphone.signal = np.clip(hiss(4, 0.05) + discharge(4, 0), -1, 1).astype(np.float32)
    crew.press("right")
    assert crew.sees("discharge") <= 0.6
    crew.press("a", "a")
    assert (saved_reading(crew).status, saved_reading(crew).headline.title) == (
        "clipped",
        "discharge",
    )
