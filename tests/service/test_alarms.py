"""A current over the limit, from the DAQ to the asset's record."""

from dataclasses import replace

import numpy as np
import pytest

from insulscope.pipeline import Pipeline
from insulscope.settings import Alarms
from insulscope.sources.base import Discarded, SourceFault
from insulscope.store import Asset
from insulscope.summary import summarise
from insulscope_handheld import protocol
from tests.service.crew import CURRENT, current

DEAD = np.random.default_rng(0).normal(0, 0.004, 100_000).astype(np.float32)


@pytest.fixture
def crew(hire):
    crew = hire(sound=None, leakage=CURRENT)
    crew.sees("nothing detected")
    return crew


def large_cycle(peak_ma=40):
    block = current()[:2000].copy()
    block[1000:1200] = (peak_ma * np.sin(np.arange(200) * np.pi / 100)).clip(-50, 50)
    return block


def surge(crew, peak_ma=40, then=None):
    """Let the DAQ give one block with a single large cycle in it."""
    crew.daq.signal, given = large_cycle(peak_ma), len(crew.daq.given)
    crew.wait_until(lambda: len(crew.daq.given) > given)
    crew.daq.signal = current() if then is None else then


def saved_reading(crew):
    return crew.saved()[-1].readings[0]


def test_an_alarm_is_held_and_pressing_a_saves_it_with_its_signal(crew):
    surge(crew)
    crew.sees("peak over limit | 40.0 mA peak", most_s=2.5)
    crew.wait(20)
    assert "peak over limit | 40.0 mA peak" in crew.screen
    crew.press("a", "a")
    reading = saved_reading(crew)
    assert (reading.headline.title, reading.status) == ("peak over limit", "ok")
    assert reading.findings["current"]["verdict"] == "present"
    assert reading.measurements["peak_ma"] == pytest.approx(40, abs=0.1)
    again = summarise(Pipeline(reading.stream), [crew.evidence(reading)])
    assert again["findings"]["current"]["verdict"] == "present"
    crew.press("right")
    crew.sees("nothing detected")
    assert crew.state.asset == "Pole 2"


def test_a_flashover_that_trips_the_line_is_saved_as_a_finding(crew):
    surge(crew, 2000, then=DEAD)
    crew.press("a", "a")
    reading = saved_reading(crew)
    assert (reading.headline.title, reading.headline.detail) == ("peak over limit", reading.status)
    assert reading.status.startswith("no current")
    assert reading.measurements["peak_at_least_ma"] == 50


def test_a_flashover_that_stops_the_daq_before_its_window_ends_is_held(crew):
    surge(crew)
    crew.daq.paused = True
    crew.daq.inject(SourceFault("DAQ unplugged", "Replug it."))
    crew.sees("peak over limit | 40.0 mA peak, DAQ unplugged", most_s=0.5)
    crew.press("a", "a")
    assert np.nanmax(crew.evidence(saved_reading(crew))) == pytest.approx(40, abs=0.1)


def test_an_alarm_joins_a_result_that_waits_to_be_saved(crew):
    crew.press("a")
    assert "nothing detected" in crew.screen
    surge(crew)
    crew.sees("peak over limit", most_s=2.5)
    crew.press("a")
    assert saved_reading(crew).alarms == ("peak",)
    assert np.nanmax(crew.evidence(saved_reading(crew))) == pytest.approx(40, abs=0.1)


def test_an_alarm_after_the_save_takes_saved_off_the_screen(crew):
    crew.press("a", "a")
    surge(crew)
    crew.sees("B dismiss", most_s=2.5)
    assert "peak over limit" in crew.screen
    assert "Saved" not in crew.screen


def test_a_flashover_on_the_rail_is_news_after_a_smaller_alarm_was_saved(crew):
    surge(crew)
    crew.press("a", "a")
    surge(crew, 2000)
    crew.sees("B dismiss", most_s=2.5)
    crew.press("a", "a")
    assert saved_reading(crew).measurements["peak_at_least_ma"] == 50


def test_a_cycle_in_the_block_on_its_way_when_a_is_pressed_is_saved(crew):
    crew.start("a")
    crew.wait_until(lambda: crew.state.mode == "timed")
    crew.daq.inject(Discarded(large_cycle()))
    crew.wait_until(lambda: not crew.handheld.busy)
    crew.press("a")
    assert (saved_reading(crew).alarms, saved_reading(crew).status) == (("peak",), "ok")
    assert np.nanmax(crew.evidence(saved_reading(crew))) == pytest.approx(40, abs=0.1)


def test_the_block_on_its_way_at_a_move_is_not_the_next_assets(crew):
    crew.press("right")
    crew.daq.inject(Discarded(large_cycle()))
    crew.press("a", "a")
    assert (crew.saved()[-1].asset.name, saved_reading(crew).alarms) == ("Pole 2", ())


def test_a_move_that_crosses_an_alarm_on_the_cable_does_not_drop_it(crew):
    crew.passes = lambda message: not isinstance(message, protocol.Alarm | protocol.Window)
    surge(crew)
    crew.wait(2)
    crew.press("right")
    crew.passes = lambda message: True
    crew.sees("peak over limit", most_s=1)
    assert crew.state.asset == "Pole 1"


def test_a_steady_excess_that_is_saved_lets_the_crew_move_on(crew):
    crew.daq.signal = 40 * current()
    crew.press("a", "a")
    crew.wait(5)
    assert "Saved" in crew.screen
    crew.daq.play_from_next_measurement(current())
    crew.press("right")
    crew.sees("nothing detected")
    assert (crew.state.asset, saved_reading(crew).alarms) == ("Pole 2", ("peak",))


@pytest.mark.parametrize("end", ["restart_pi", "switch_handheld_on"])
def test_either_end_keeps_the_alarm_while_the_other_restarts(crew, end):
    surge(crew)
    crew.sees("peak over limit")
    getattr(crew, end)()
    crew.wait(3)
    crew.press("a", "a")
    reading = saved_reading(crew)
    assert (reading.alarms, reading.measurements["peak_ma"]) == (
        ("peak",),
        pytest.approx(40, abs=0.1),
    )


def test_an_alarm_outlasts_a_broken_link(crew):
    crew.passes = lambda message: False
    surge(crew)
    crew.wait(5)
    crew.passes = lambda message: True
    crew.sees("peak over limit", most_s=2)


def test_an_alarm_holds_the_crew_at_its_asset_until_it_is_dismissed(crew):
    surge(crew)
    crew.press("right")
    crew.sees("peak over limit")
    crew.load([Asset("Other")])
    crew.wait(2)
    crew.press("right")
    assert (crew.state.asset, crew.handheld.menu.title) == ("Pole 1", "Alarm not saved")


def test_a_dismissed_alarm_counts_for_no_asset_but_is_noted(crew):
    surge(crew)
    crew.sees("peak over limit")
    crew.press("b", "down", "a", "a", "a")
    assert saved_reading(crew).headline.kind == "nothing detected"
    assert crew.saved()[-1].settings["dismissed_alarm_ma"] == pytest.approx(40, abs=0.1)
    surge(crew)
    crew.sees("B dismiss")
    crew.press("right", "down", "a", "a", "a")
    record = crew.saved()[-1]
    assert (record.asset.name, record.readings[0].alarms) == ("Pole 2", ())
    assert record.settings["dismissed_alarm_ma"] is None


def test_a_damaged_alarm_frame_loses_nothing(crew):
    crew.passes = lambda message: not isinstance(message, protocol.Alarm)
    surge(crew)
    crew.sees("peak over limit")
    crew.press("a", "a")
    assert saved_reading(crew).findings["current"]["verdict"] == "present"


def test_the_sites_limits_replace_the_default(hire):
    crew = hire(sound=None, leakage=CURRENT, alarms=Alarms(peak_ma=30))
    crew.daq.signal = 40 * current()
    crew.sees("nothing detected")
    rms_ma = crew.windows("leakage")[-1].rms_ma
    crew.settings = replace(crew.settings, alarms=Alarms(30, 0.9 * rms_ma))
    crew.restart_pi()
    crew.sees("RMS over limit")
    assert "peak over" not in crew.screen


def test_a_slow_daq_clears_nothing_and_says_which_rate_would(hire):
    crew = hire(sound=None, leakage=replace(CURRENT, rate_hz=1000))
    crew.daq.signal = current()[::10]
    crew.press("a", "a")
    assert "arcs need 2000 Hz" in crew.screen
    assert saved_reading(crew).headline.kind == "inconclusive"
    assert "2,000 Hz" in saved_reading(crew).findings["arcing"]["note"]
