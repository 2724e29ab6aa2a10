"""Measuring, saving and the menus. MicroPython runs these too, so they use nothing of pytest."""

from insulscope_handheld import protocol
from insulscope_handheld.channel import LOST_WINDOWS
from insulscope_handheld.double_check import INCONCLUSIVE, INTERMITTENT
from tests.firmware.bench import Bench, leakage, sound


def measured(votes=(1, 0)):
    return Bench().wait(1).hear(list(votes), 0).press("a").wait(5.1)


def saved(bench):
    bench.press("a")
    assert bench.app.phase == "saved", bench.text()
    return bench.pi.store[bench.pi.number]


def test_a_save_holds_what_was_measured_and_nothing_from_before_or_after():
    bench = Bench().wait(1).hear([1, 0], 3).hear([0, 0], 0).press("a").wait(4)
    assert "measuring" in bench.text()
    frozen = bench.wait(1.1).text()
    bench.pi.faults["ultrasound"] = "unplugged"
    bench.wait(1).pi.faults.clear()
    assert bench.hear([1, 0], 20, level_db=-3).text() == frozen
    assert saved(bench).results == [protocol.Result("ultrasound", 0, 100, "ok", [0, 0], [0, 0], [])]


def test_a_short_burst_is_intermittent():
    bench = Bench().wait(1).press("a").hear([1, 0], 0.3).hear([0, 0], 5)
    assert saved(bench).results[0].verdicts == [INTERMITTENT, 0]


def test_a_measurement_with_holes_never_says_nothing_detected():
    bench = Bench().wait(1).press("a").hear([0, 0], 1.5, status="clipped")
    assert "no valid measurement | clipped" in bench.hear([0, 0], 4, status="ok").text()
    result = saved(bench).results[0]
    assert (result.status, result.verdicts) == ("clipped", [INCONCLUSIVE, INCONCLUSIVE])


def test_a_burst_that_clips_is_not_measured_as_nothing():
    for status, seconds, said in (
        ("clipped", 0.1, "nothing detected"),
        ("clipped", 0.15, "no valid measurement | clipped"),
        ("missing samples", 0.05, "no valid measurement | missing samples"),
        ("silent", 0.1, "nothing detected"),
        ("no ultrasound", 0.05, "no valid measurement | no ultrasound"),
        ("silent", 0.15, "no valid measurement | silent"),
    ):
        bench = Bench().wait(1).press("a").wait(1).hear([0, 0], seconds, status=status)
        assert said in bench.hear([0, 0], 4, status="ok").text()
        assert bench.app.phase == "result"


def test_one_lost_window_withholds_nothing_detected():
    bench = Bench().wait(1).press("a").wait(1)
    bench.pi.indices["ultrasound"] += 1
    assert "no valid measurement | part of the signal was lost" in bench.wait(4).text()


def test_a_stream_that_stops_ends_the_measurement_and_keeps_its_finding():
    bench = Bench().wait(1).hear([1, 0], 0).press("a").wait(1).hear([], 3.2)
    assert "discharge | no signal from the sensor" in bench.text()
    result = saved(bench).results[0]
    assert (result.first, result.windows, result.verdicts) == (0, 21, [1, INCONCLUSIVE])


def test_the_windows_covered_leave_out_those_that_never_came():
    bench = Bench().wait(1)
    bench.passes = lambda frame: b'"state"' not in frame
    bench.press("a")
    bench.passes = lambda frame: b",99,[" not in frame
    result = saved(bench.wait(5.2)).results[0]
    assert (result.first, result.windows, result.status) == (9, 90, LOST_WINDOWS)
    assert bench.pi.obeyed == ["timed"]


def test_both_sensors_are_measured_and_the_worse_is_shown():
    bench = Bench(sound(), leakage()).wait(1).press("a")
    bench.hear([0], 3, "leakage", alarms=["peak"], peak_ma=90, rms_ma=4)
    assert bench.hear([0], 5, "leakage", alarms=[], peak_ma=1, rms_ma=1).app.phase == "measuring"
    assert "peak over limit | 90.0 mA peak | peak 90.0 | RMS 2.00 mA" in bench.wait(2.1).text()
    assert [(each.windows, each.alarms) for each in saved(bench).results] == [
        (100, []),
        (5, ["peak"]),
    ]


def test_a_dead_sensor_does_not_hold_up_the_other():
    bench = Bench(sound(), leakage())
    bench.pi.faults["leakage"] = "DAQ unplugged"
    results = saved(bench.wait(1).press("a").wait(5.2)).results
    assert [(each.windows, each.status) for each in results] == [(100, "ok"), (0, "DAQ unplugged")]


def test_saved_shows_only_after_the_pi_says_so_and_repeats_save_once():
    bench = measured()
    bench.passes = lambda frame: b'"saved"' not in frame
    assert "Saving" in bench.press("a a right").wait(9).text()
    bench.passes = lambda frame: True
    assert "Saved" in bench.wait(0.6).text()
    assert (bench.pi.commits, bench.pi.obeyed) == (1, ["timed"])


def test_a_save_cut_by_a_reboot_of_the_pi_is_reported_truly():
    for lost, words, records in ((b'"saved"', "| saved", 1), (b'"save"', "| not saved", 0)):
        bench = measured()
        bench.passes = lambda frame, lost=lost: lost not in frame
        bench.press("a").reboot_pi()
        assert "saving" in bench.wait(1).text()
        bench.passes = lambda frame: True
        assert words in bench.wait(1).text()
        assert len(bench.pi.store) == records
        assert "A measure" in bench.press("a").text()


def test_a_refused_save_can_be_tried_again():
    bench = measured()
    bench.pi.refusal = "The disk is full."
    assert "not saved | The disk is full." in bench.press("a").text()
    assert bench.beeps[-1] == "fault"
    bench.pi.refusal = ""
    assert saved(bench.press("a")).results[0].verdicts == [1, 0]


def test_a_result_outlasts_a_loose_cable_but_not_the_pis_signal():
    bench = measured()
    bench.passes = lambda frame: False
    assert "link lost" in bench.wait(5).text()
    bench.passes = lambda frame: True
    assert "Result | ? m | discharge" in bench.wait(1).text()
    bench.reboot_pi()
    assert "not saved" in bench.wait(1).text()


def test_a_result_is_not_dropped_by_one_slip_of_a_glove():
    for key in ("b", "left", "right"):
        assert measured().press(key + " a").app.phase == "result"
    assert measured().press("b down a").app.phase == "live"


def test_a_cancelled_measurement_cannot_be_saved():
    bench = Bench().wait(1).press("a right b").wait(6)
    assert (bench.app.phase, bench.pi.obeyed) == ("live", ["timed", "live"])


def test_the_mark_belongs_to_one_result():
    bench = measured().press("y a down a")
    assert saved(bench).other_source == "transformer"
    assert saved(bench.press("right a").wait(5.1)).other_source is None


def test_conditions_can_be_put_right_before_saving_and_carry_over():
    bench = measured().press("y down a down a y up a a")
    assert bench.pi.conditions == protocol.Conditions(2, "dry")
    saved(bench)
    assert "phase B | 2/3 | ultrasound | 2 m dry" in bench.press("right").text()


def test_the_route_is_walked_from_the_stick_and_the_menu():
    bench = Bench().wait(1)
    bench.keys += ["right", "right", "left"]
    bench.wait(0.5).press("y down down a y down down down press")
    assert bench.pi.obeyed == ["next", "next", "previous", "skip", "unplanned"]
    bench.pi.last_result = "discharge"
    assert "last: discharge" in bench.wait(0.5).text()


def test_a_command_that_never_arrives_is_given_up():
    bench = Bench().wait(1)
    bench.passes = lambda frame: b'"do"' not in frame
    assert "no answer" in bench.press("right").wait(3.1).text()
    bench.passes = lambda frame: True
    assert bench.wait(2).pi.obeyed == []


def test_a_probe_check_shows_only_its_own_outcome():
    bench = Bench().wait(1).press("y up up a a")
    bench.pi.send(protocol.ProbeResult(bench.pi.number - 1, True, "old"))
    assert "checking" in bench.wait(0.1).text()
    bench.pi.send(protocol.ProbeResult(bench.pi.number, False, "9 dB low"))
    assert "check failed | 9 dB low" in bench.wait(0.1).text()
    bench.press("a y up up a down a down a")
    assert bench.pi.obeyed == ["probe_check", "live", "probe_baseline"]


def test_shutting_down_asks_first_and_is_no_fault():
    bench = Bench().wait(1).press("y up a a")
    assert bench.pi.obeyed == []
    assert "Keep the power on" in bench.press("y up a down a").text()
    bench.passes = lambda frame: False
    assert "Unplug" in bench.wait(3).text()
    assert bench.beeps == []
    bench.reboot_pi()
    bench.passes = lambda frame: True
    assert "nothing detected" in bench.wait(1.5).text()
