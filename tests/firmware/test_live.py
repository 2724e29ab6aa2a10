"""The live screen and the link. MicroPython runs these too, so they use nothing of pytest."""

from insulscope_handheld import protocol, rows
from insulscope_handheld.double_check import UNSURE
from insulscope_handheld.ticks import PERIOD_MS
from tests.firmware.bench import Bench, Question, leakage, sound


def test_a_verdict_needs_its_count_of_votes():
    bench = Bench().wait(1).hear([1, 0], 0.15)
    assert "listening" in bench.text()
    assert "| discharge" in bench.wait(0.05).text()
    assert bench.wait(10).beeps == ["finding"]


def test_unsure_votes_confirm_nothing():
    bench = Bench().wait(1).hear([UNSURE - 1, 0], 2)
    assert "listening" in bench.text()
    assert bench.beeps == []
    assert "| discharge" in bench.hear([1, 0], 0.2).text()


def test_a_lost_or_repeated_frame_confirms_nothing():
    bench = Bench().wait(1).hear([1, 0], 0.15)
    bench.pi.indices["ultrasound"] += 1
    assert "listening" in bench.wait(0.15).text()
    bench.pi.indices["ultrasound"] -= 1
    assert "listening" in bench.wait(0.05).text()


def test_windows_of_another_measurement_or_setup_do_not_count():
    bench = Bench().wait(1).press("right").hear([], 0)
    for index in range(9):
        bench.pi.send(protocol.Window("ultrasound", bench.pi.number - 1, 50 + index, [1, 0]))
        bench.pi.send(protocol.Window("ultrasound", bench.pi.number, 60 + index, [1]))
        bench.pi.send(protocol.Window("ultrasound", bench.pi.number, 70 + index, [2, 0]))
    assert "phase B | 2/3 | ultrasound | ? m | listening" in bench.wait(0.1).text()


def test_the_calm_between_bursts_is_intermittent():
    bench = Bench().wait(1)
    for _ in range(3):
        assert "intermittent | discharge" in bench.hear([1, 0], 0.3).hear([0, 0], 1.5).text()
    assert bench.beeps == ["finding"]
    assert "nothing detected | Dry punctures are silent" in bench.wait(1).text()


def test_scattered_arcs_are_intermittent():
    bench = Bench(leakage()).wait(5)
    for _ in range(2):
        bench.hear([1], 2, "leakage").hear([0], 4, "leakage")
    assert "intermittent | arcing" in bench.text()
    bench.press("a").hear([0], 4, "leakage").hear([1], 2, "leakage").hear([0], 4.2, "leakage")
    assert "Result | ? m | inconclusive" in bench.text()


def test_the_peak_is_held_for_aiming_and_then_falls():
    bench = Bench().wait(1).hear([0, 0], 0.05, level_db=-20).hear([0, 0], 1.5, level_db=-50)
    assert "-50 dBFS | max -20" in bench.text()
    assert "-50 dBFS | max -50" in bench.wait(1).text()


def test_an_invalid_window_shows_its_cause_and_restarts_the_count():
    bench = Bench().wait(1).press("x").hear([0, 0], 0.05, status="clipped", lost_samples=77)
    assert "no valid measurement | clipped" in bench.text()
    assert "77 samples lost" in bench.text()
    assert bench.beeps == ["fault"]
    assert "listening" in bench.hear([0, 0], 0.15, status="ok").text()


def test_the_calm_after_a_clipped_or_lost_window_is_not_nothing_detected():
    bench = Bench().wait(1).hear([0, 0], 0.2, status="clipped")
    assert "listening" in bench.hear([0, 0], 1.8, status="ok").text()
    assert "nothing detected" in bench.wait(0.3).text()
    bench.pi.indices["ultrasound"] += 1
    assert "listening" in bench.wait(1.8).text()
    assert (
        "| discharge"
        in bench.hear([1, 0], 0.05, status="clipped").hear([1, 0], 0.2, status="ok").text()
    )


def test_a_stream_that_stops_is_not_left_looking_live():
    bench = Bench().wait(1).hear([], 1.2)
    assert "no signal from the sensor" in bench.text()
    assert "dBFS" not in bench.text()


def test_one_sensor_goes_on_when_the_other_fails_and_neither_is_hidden():
    bench = Bench(sound(), leakage()).wait(1)
    bench.pi.faults["leakage"] = "DAQ unplugged"
    assert "nothing detected" in bench.wait(1).text()
    assert rows.row(rows.ALERT, "▼leak: DAQ unplugged") in bench.press("x x").app.rows
    bench.pi.faults.clear()
    bench.hear([1], 4, "leakage", peak_ma=29.01, rms_ma=10.49).press("x down")
    assert "arcing | peak 29.0 | RMS 10.5 mA | ▼sound: nothing detected" in bench.text()


def test_a_site_limit_is_a_finding_until_it_is_dismissed():
    bench = Bench(leakage()).wait(5).hear([0], 2, "leakage", alarms=["rms"])
    assert "RMS over limit" in bench.text()
    assert "RMS over limit | 1.20 mA peak" in bench.hear([0], 20, "leakage", alarms=[]).text()
    assert "Dismiss the alarm" in bench.press("right").text()
    assert "RMS over limit" in bench.press("a").text()
    assert "nothing detected" in bench.press("b down a").wait(5).text()
    assert bench.pi.obeyed == ["dismiss"]


def test_a_simulated_source_or_model_is_marked_in_every_view():
    for sensor in (sound(simulated=True), sound(Question("perforated", simulated=True))):
        bench = Bench(sensor).wait(1)
        assert all("SIMULATED" in bench.press("x").text() for _ in range(3))
    assert "SIMULATED" not in Bench().wait(1).text()


def test_the_pis_warnings_take_turns():
    bench = Bench()
    bench.pi.warning = "disk low, under-voltage"
    assert "disk low" in bench.wait(1).text()
    assert "under-voltage" in bench.wait(2).text()


def test_a_lost_link_shows_within_two_seconds_and_mends_itself_across_the_wrap_of_ticks():
    for before_wrap_ms in (10**8, 500, 1500, 2500, 3500):
        bench = Bench(now_ms=PERIOD_MS - before_wrap_ms).wait(1)
        assert "nothing detected" in bench.text()
        bench.passes = lambda frame: False
        assert bench.wait(1.75).text() == "insulscope | link lost | Check the cable."
        bench.passes = lambda frame: True
        assert "listening" in bench.wait(1).text()
        assert "nothing detected" in bench.wait(2).text()


def test_a_link_lost_for_a_whole_period_of_ticks_stays_lost():
    bench = Bench().wait(1)
    bench.passes = lambda frame: False
    bench.wait(2).now_ms += PERIOD_MS - 2000
    assert "link lost" in bench.wait(0.2).text()


def test_either_end_may_reboot():
    for reboot in (Bench.reboot_pi, Bench.reboot_handheld):
        bench = Bench().wait(30)
        reboot(bench)
        assert "| discharge" in bench.hear([1, 0], 1.5).text()


def test_a_setup_with_a_frame_missing_is_asked_for_again():
    for lost in (b"setup", b"sensor", b"discharge", b"activity", b"absent", b"label", b"ready"):
        bench = Bench()
        bench.passes = lambda frame, lost=lost: lost not in frame
        assert "starting" in bench.wait(2).text()
        bench.passes = lambda frame: True
        assert "nothing detected" in bench.wait(1).text()


def test_the_most_checks_and_labels_are_all_shown():
    labels = [f"grade {grade}" for grade in range(protocol.MOST_LABELS)]
    bench = Bench(sound(*[Question(f"target {each}", labels) for each in range(6)]))
    assert "| target 5: grade 31 |" in bench.hear([0] * 7 + [31], 1).text()
    assert "discharge | absent" in bench.press("x x").text()
    assert "target 5 | grade 31" in bench.wait(2).text()


def test_other_versions_are_named_and_not_believed():
    bench = Bench().wait(1)
    bench.pi.version = 1
    assert "versions differ | Pi: protocol 1. Handheld: 2." in bench.wait(1).text()
    assert "finding" not in bench.hear([1, 0], 1).beeps


def test_an_echo_of_its_own_hello_is_no_pi():
    bench = Bench()
    bench.pi.receive = lambda frame: bench.pi.outbox.append(frame)
    assert bench.wait(2).app.link.pi is None


def test_a_clipped_window_can_vote_for_a_finding_but_not_against_one():
    bench = Bench().wait(1).hear([1, 0], 1, status="clipped")
    assert "discharge | clipped" in bench.text()
    assert bench.app.channel.verdicts() == [1, -3]
    result = bench.press("a").wait(6).app.channel.result
    assert (result.status, result.verdicts, result.likely) == ("clipped", [1, -3], [1, -1])
