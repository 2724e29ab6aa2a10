import json
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from insulscope.sources.base import Gap, Opened, SourceFault
from insulscope.store import Asset, Store
from insulscope_handheld import phases, protocol
from tests.service.crew import CURRENT, SOUND, TIMED_S, TIMED_WINDOWS, discharge, quiet


def replies(messages):
    return [each for each in messages if isinstance(each, protocol.SaveReply)]


def test_a_save_holds_the_frozen_verdict_and_exactly_its_signal(hire):
    name = "=Mât <script>\n../塔"
    crew = hire(leakage=CURRENT, route=[Asset(name, "S1", kv=30.0)])
    crew.choose(["Distance", "5 m"])
    crew.microphone.signal = discharge()
    crew.press("a")
    sound, current_ma = (
        np.hstack(crew.microphone.given[:TIMED_WINDOWS]),
        np.hstack(crew.daq.given[:20]),
    )
    # The probe is lowered before the crew looks at the screen.
    crew.microphone.signal = quiet()
    crew.wait(3)
    crew.choose(["Weather", "rain"])
    crew.choose(["Not the insulator", "lamp"])
    crew.press("a")

    [record] = crew.saved()
    assert (record.asset, record.probe) == (Asset(name, "S1", kv=30.0), "probe-1")
    assert (record.distance_m, record.weather, record.other_source) == (5, "rain", "lamp")
    assert abs(datetime.now().astimezone() - record.time) < timedelta(minutes=5)
    assert record.settings["sound"]["timed_s"] == TIMED_S
    heard, measured = record.readings
    assert np.array_equal(crew.evidence(heard), sound)
    assert np.array_equal(crew.evidence(measured), current_ma)
    assert (heard.device, heard.mains_hz, heard.status) == ("probe A", 60, "ok")
    assert heard.findings["discharge"] == {
        "verdict": "present",
        "likely": "present",
        "votes": {"absent": 0, "present": TIMED_WINDOWS - 3},
        "normal": "absent",
    }
    assert measured.findings["arcing"]["verdict"] == "absent"
    assert measured.measurements["peak_ma"] == pytest.approx(np.abs(current_ma).max(), rel=1e-5)


def test_the_evidence_starts_at_the_first_window_that_the_handheld_got(crew):
    crew.passes = lambda each: not (isinstance(each, protocol.Window) and each.index < 2)
    crew.press("a", "a")
    [reading] = crew.saved()[0].readings
    assert np.array_equal(crew.evidence(reading), np.hstack(crew.microphone.given[2:TIMED_WINDOWS]))


def test_lost_samples_stay_a_hole_in_the_evidence(crew):
    crew.start("a")
    crew.wait_until(lambda: len(crew.microphone.given) == 7 and crew.state.mode == "timed")
    crew.microphone.inject(Gap(123))
    crew.sees("A save")
    crew.press("a")
    windows = crew.evidence(crew.saved()[0].readings[0]).reshape(TIMED_WINDOWS, -1)
    assert np.isnan(windows[7]).all()
    assert np.array_equal(np.delete(windows, 7, axis=0), crew.microphone.given[: TIMED_WINDOWS - 1])


def test_a_measurement_with_no_signal_is_saved_as_that(crew):
    crew.microphone.paused = True
    crew.microphone.inject(SourceFault("microphone not found"))
    crew.press("a", "a")
    [reading] = crew.saved()[0].readings
    assert (reading.status, reading.evidence) == ("microphone not found", "")
    assert reading.findings["discharge"]["verdict"] == "inconclusive"


def test_another_microphone_in_mid_measurement_is_never_mixed_in(crew):
    crew.start("a")
    crew.wait(0.5)
    crew.microphone.inject(Opened(SOUND, "probe B"))
    crew.sees("Measure again", most_s=0.2)


def test_a_repeated_save_is_stored_once_even_across_a_restart(crew):
    crew.press("a")
    crew.passes = lambda each: not isinstance(each, protocol.SaveReply)
    crew.start("a")
    crew.wait(2)
    crew.restart_pi()
    crew.wait(2)
    assert crew.handheld.phase == phases.SAVING
    crew.passes = lambda each: True
    crew.sees("restarted after saving")
    assert len(crew.saved()) == 1


def test_a_save_that_the_restarted_pi_never_got_is_refused(crew):
    crew.press("a")
    crew.passes = lambda each: not isinstance(each, protocol.Save)
    crew.start("a")
    crew.restart_pi()
    crew.passes = lambda each: True
    crew.sees("not saved | The Pi restarted")
    assert not crew.saved()


@pytest.mark.parametrize(
    "results",
    [
        [],
        [("leakage", 0, 20, "ok", [0, 0], [0, 0], [])],
        [("ultrasound", 0, TIMED_WINDOWS + 1, "ok", [0, 0], [0, 0], [])],
        [("ultrasound", 0, 20, "ok", [0], [0], [])],
        [("ultrasound", 0, 20, "ok", [0, 2], [0, 0], [])],
    ],
)
def test_a_result_that_cannot_be_the_pis_measurement_is_refused(crew, results):
    crew.press("a")
    [reply] = replies(crew.say(protocol.Save(crew.state.measurement, results)))
    assert not reply.saved
    assert not crew.saved()


def test_a_slow_commit_stalls_nothing_and_is_acknowledged_only_when_done(crew, monkeypatch):
    disk, save, calls = threading.Event(), Store.save, []

    def slow_save(*arguments):
        calls.append(disk.wait(60))
        return save(*arguments)

    crew.press("a")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "save", slow_save)
        patch.setattr(crew.service.worker, "catch_up", lambda: None)
        patch.setattr("insulscope.service.session.SLOW_DISK_S", 0)
        before = len(crew.windows())
        crew.start("a")
        crew.wait(3)
        assert len(crew.windows()) >= before + 60
        assert not replies(crew.sent)
        assert "disk not answering" in crew.screen
        disk.set()
    crew.sees("Saved")
    assert (calls, len(crew.saved())) == ([True], 1)


def test_every_acknowledged_inspection_is_whole_after_kills_at_random_points(tmp_path):
    command = [sys.executable, "-m", "tests.service.kills", "30", tmp_path]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[2], timeout=300)
    counts = json.loads(output)
    assert counts["acknowledged"] >= 10
    assert (counts["kills"], counts["lost"], counts["broken"]) == (30, 0, 0)
