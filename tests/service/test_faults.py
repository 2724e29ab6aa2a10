"""Faults on the signal's clock, where time limits are exact. test_run.py has the real drivers."""

import contextlib
import resource
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.settings import Alarms
from insulscope.sources.base import Gap, Opened, SourceFault
from insulscope_handheld import phases, protocol
from insulscope_handheld.double_check import UNSURE
from tests.service.crew import CURRENT, SOUND, TIMED_S, TIMED_WINDOWS, current, discharge


@contextlib.contextmanager
def free_disk(monkeypatch, free_bytes):
    """With none free, the kernel really refuses this process's writes."""
    usage, limits = shutil.disk_usage("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=free_bytes))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits[0] if free_bytes else 0, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def statuses(crew):
    return [each.status for each in crew.handheld.link.channels]


def test_a_fault_shows_at_once_and_stands_while_the_other_sensor_goes_on(hire):
    crew = hire(leakage=CURRENT)
    crew.daq.paused = True
    crew.daq.inject(SourceFault("DAQ unplugged"))
    assert crew.sees("DAQ unplugged") <= 0.1
    crew.microphone.signal = discharge()
    crew.switch_handheld_on()
    assert crew.sees("| discharge") <= 1
    assert "DAQ unplugged" in crew.screen
    crew.daq.paused = False
    crew.daq.inject(Gap(10_000))
    crew.wait(1.8)
    assert statuses(crew) == ["ok", "DAQ unplugged"]
    assert crew.wait_until(lambda: statuses(crew) == ["ok", "ok"]) <= 0.3
    assert "10000 samples lost" in crew.screen


def test_no_window_or_look_back_spans_a_gap(hire):
    crew = hire(leakage=CURRENT)
    crew.microphone.signal = discharge()
    crew.wait_until(lambda: len(crew.daq.given) == 15)
    before = len(crew.windows())
    for source in (crew.microphone, crew.daq):
        source.inject(Gap(7))
    crew.daq.signal = 10 * current()
    crew.wait(2.1)
    last, *after = crew.windows()[before - 1 : before + 4]
    assert after[0].index == last.index + 2
    assert [each.votes[0] for each in after] == [-1, -1, -1, UNSURE - 1]
    first, second = crew.windows("leakage")
    assert (second.index, second.lost_samples) == (first.index + 2, 7)
    assert second.rms_ma == pytest.approx(10 * first.rms_ma, rel=0.02)


def test_a_railed_current_shows_long_before_its_window_ends_and_keeps_its_alarm(hire):
    crew = hire(sound=None, leakage=CURRENT, alarms=Alarms(peak_ma=20))
    crew.sees("nothing detected")
    crew.daq.signal = (1000 * current()).clip(-50, 50)
    assert crew.sees("no valid measurement | clipped") <= 0.3
    crew.sees("peak over limit", most_s=2)
    for _ in range(100):
        crew.tick()
        assert "peak over limit | at least 50.0 mA peak, clipped" in crew.screen
    crew.daq.signal = current()
    assert crew.wait_until(lambda: statuses(crew) == ["ok"]) <= 4


def test_an_open_lead_never_reads_as_nothing_detected(hire):
    crew = hire(sound=None, leakage=CURRENT)
    crew.daq.signal = np.random.default_rng(0).normal(0, 0.005, 100_000).astype(np.float32)
    assert crew.sees("no current: lead open or line dead") <= 2


def test_a_microphone_too_slow_for_the_model_leaves_the_detectors_and_says_so(hire):
    crew = hire(models=("demo",))
    crew.microphone.inject(Opened(replace(SOUND, rate_hz=80_000), "slow probe"))
    crew.sees("model does not apply", most_s=1)
    crew.sees("nothing detected", most_s=4)
    assert len(crew.windows()[-1].votes) == 2


def test_windows_that_a_stalled_loop_reaches_late_are_not_shown_as_live(crew):
    crew.wait(1)
    before = len(crew.windows())
    crew.clock.ms += 1000
    crew.tick()
    last, *late = crew.windows()[before - 1 :]
    assert late[-1].index == last.index + 21
    assert 10 <= len(late) <= 11


def test_a_stuck_loop_reads_as_a_lost_link(crew, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(crew.service, "turn", lambda: None)
        assert crew.sees("link lost") <= 2
    assert crew.sees("nothing detected") <= 2


def test_a_rebooted_handheld_is_back_within_a_second(crew):
    crew.press("right")
    crew.wait(TIMED_S)
    crew.switch_handheld_on()
    assert crew.sees("nothing detected") <= 1
    assert crew.state.asset == "Pole 2"


def test_a_handheld_that_has_stopped_is_sent_no_backlog(crew, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(crew.handheld, "step", lambda: None)
        crew.wait(20)
    start = len(crew.sent)
    crew.far_read()
    assert sum(isinstance(each, protocol.Window) for each in crew.sent[start:]) <= 27
    assert crew.sees("link lost") <= 0.1
    assert crew.sees("nothing detected") <= 1


def test_a_handheld_of_another_version_gets_only_hellos_and_is_not_obeyed(crew):
    crew.handheld.link.hello = protocol.Hello("handheld", protocol.VERSION + 1, "9.0")
    crew.wait(0.6)
    number, crew.sent = crew.service.session.number, []
    crew.say(protocol.Command(number, "next"))
    crew.wait(1)
    assert {type(each) for each in crew.sent} == {protocol.Hello}
    assert crew.service.session.number == number


def test_a_low_disk_is_shown_before_it_is_full(crew, monkeypatch):
    with free_disk(monkeypatch, 400_000_000):
        assert crew.sees("disk low") <= 1
        crew.press("a", "a")
        assert crew.handheld.phase == phases.SAVED


def test_a_full_disk_refuses_the_save_and_keeps_the_result_for_another_try(crew, monkeypatch):
    with free_disk(monkeypatch, 0):
        assert crew.sees("disk full") <= 1
        crew.press("right")
        assert crew.state.asset == "Pole 1"
        assert "not moved: disk full" in crew.state.warning
        crew.press("a", "a")
        assert crew.handheld.notice == ("not saved", "The Pi cannot write: disk full.")
    crew.press("a", "a")
    assert crew.handheld.phase == phases.SAVED
    assert crew.saved()[0].readings[0].seconds == TIMED_S


def test_a_disk_that_is_full_at_the_start_still_gives_verdicts(hire, monkeypatch):
    with free_disk(monkeypatch, 0):
        crew = hire(route=None)
        assert crew.sees("disk full") <= 1
        crew.sees("nothing detected")
    assert crew.sees("Unplanned") <= 1


def test_a_damaged_database_stops_the_start(hire, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "inspections.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(UserError, match="damaged"):
        hire(route=None)


@pytest.mark.parametrize("jump_s", [-86_400, 86_400])
def test_a_jump_of_the_clock_is_shown_and_costs_no_window(crew, monkeypatch, jump_s):
    crew.start("a")
    crew.wait(0.2)
    true_time = time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + jump_s)
    assert crew.sees("clock jumped") <= 1
    crew.sees("A save")
    assert (
        crew.handheld.channel.result.windows
        == crew.handheld.channel.statuses["ok"]
        == TIMED_WINDOWS
    )
    crew.wait_until(lambda: not crew.state.warning, most_s=11)
