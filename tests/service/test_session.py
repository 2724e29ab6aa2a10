import gc
import sys
from dataclasses import replace
from unittest import mock

import pytest

from insulscope.errors import UserError
from insulscope.models import demo_model, load_model
from insulscope.sensors import Sensor
from insulscope.settings.schema import HandheldSettings
from insulscope.sources.listening import Headphones
from insulscope.store import Asset, Store
from insulscope_handheld import phases, protocol
from insulscope_handheld.double_check import SEARCHING
from tests.service.crew import CURRENT, SOUND, discharge, quiet

SHUT_DOWN = ["Shut down", "Shut down the Pi"]


def check_names(crew):
    return [check.info.name for each in crew.handheld.link.channels for check in each.checks]


def test_steady_discharge_is_confirmed_within_half_a_second_with_its_pattern(crew):
    crew.sees("nothing detected")
    crew.microphone.signal = discharge()
    assert crew.sees("| discharge") <= 0.5
    crew.wait(0.5)
    pattern = crew.handheld.channel.pattern
    assert (min(pattern.phase), max(pattern.spectrum)) == (0, 100)
    assert max(pattern.phase) > 50
    assert crew.windows()[-1].mains_hz == 60


def test_the_crew_moves_along_the_route_and_stops_at_its_ends(crew):
    places = []
    for button in ("left", "right", "right", "right", "left"):
        number = crew.state.measurement
        crew.press(button)
        assert crew.state.measurement == number + 1
        places.append((crew.state.asset, crew.state.position, crew.state.route_length))
    assert places == [(f"Pole {n}", n, 3) for n in (1, 2, 3, 3, 2)]


def test_skip_is_recorded_and_an_unplanned_asset_keeps_the_place(crew):
    crew.choose(["Skip this asset"])
    crew.choose(["Unplanned asset"])
    assert (crew.state.asset[:9], crew.state.position) == ("Unplanned", 0)
    crew.press("right")
    assert crew.state.asset == "Pole 2"
    with Store(crew.folder) as store:
        assert store.patrol.route().skipped == {"Pole 1"}


def test_a_repeated_command_moves_once(crew):
    command = protocol.Command(crew.state.measurement, "next")
    crew._cable.far_write(protocol.encode(command))
    crew.say(command)
    crew.say(command)
    assert crew.state.asset == "Pole 2"


def test_nothing_heard_at_one_pole_counts_at_the_next(crew):
    crew.microphone.signal = discharge()
    crew.sees("| discharge")
    crew.start("right")
    crew.wait_until(lambda: crew.state.position == 2)
    crew.microphone.signal = quiet()
    crew.wait(1)
    windows = crew.windows()
    assert [each.index for each in windows] == list(range(len(windows)))
    assert [each.votes for each in windows[:5]] == [[-1, -1]] * 3 + [[SEARCHING, 0]] * 2


def test_conditions_carry_over_and_the_route_resumes_after_a_battery_swap(crew):
    crew.choose(["Distance", "8 m"])
    crew.choose(["Weather", "fog"])
    crew.press("right")
    number = crew.state.measurement
    crew.restart_pi()
    crew.switch_handheld_on()
    crew.sees("8 m fog")
    assert (crew.state.asset, crew.state.mode) == ("Pole 2", "live")
    assert abs(crew.state.measurement - number) > 1000


def test_the_last_visits_result_is_shown(crew):
    crew.microphone.signal = discharge()
    crew.press("a", "a", "right")
    assert crew.state.last_result == ""
    crew.press("left")
    crew.sees("last: discharge")


def test_a_new_route_is_followed_but_never_under_an_unsaved_result(crew):
    crew.choose(["Weather", "fog"])
    crew.load([Asset("Tower A"), Asset("Tower B")])
    assert crew.sees("Tower A | 1/2") <= 1
    assert crew.state.weather is None
    crew.press("a")
    crew.load([Asset("Mast X"), Asset("Mast Y")])
    crew.wait(2)
    crew.press("a", "right")
    assert [each.asset.name for each in crew.saved()] == ["Tower A"]
    assert crew.state.asset == "Mast X"


def test_with_no_route_each_asset_is_unplanned(hire):
    crew = hire(route=None)
    crew.press("a", "a", "right", "a", "a")
    assert len({each.asset.name for each in crew.saved()}) == 2


def test_the_demo_model_judges_real_signals_only_when_asked_and_is_then_marked(hire):
    real = hire()
    assert (check_names(real), "SIMULATED" in real.screen) == (["discharge", "activity"], False)
    for crew in (hire(models=("demo",)), hire(sound=replace(SOUND, simulated=True))):
        assert "perforated" in check_names(crew)
        crew.sees("SIMULATED")


def model_file(path, conditions):
    """A copy of the demo model, which stays loaded as if trained on these conditions."""
    path.write_bytes(demo_model(Sensor.LEAKAGE).content)
    model = load_model(path)
    model.card = replace(model.card, data=replace(model.card.data, conditions=conditions))
    return str(path)


def test_a_model_for_one_kind_of_string_is_used_only_on_such_assets(hire, tmp_path):
    conditions = {"material": ["glass"], "units": ["2"], "kv": ["30"]}
    model = model_file(tmp_path / "m.tflite", conditions)
    glass = Asset("match", material="Glass", units=2, kv=30.0)
    others = [{"material": "porcelain"}, {"units": 3}, {"kv": 50.0}, {"material": ""}]
    route = [replace(glass, name=f"other {n}", **change) for n, change in enumerate(others)]
    crew = hire(sound=None, leakage=CURRENT, models=(model,), route=[glass, *route])
    assert (check_names(crew), crew.state.warning) == (["arcing", "current", "icing"], "")
    crew.press("a", "a")
    for _ in others:
        crew.press("right")
        assert (check_names(crew), crew.state.warning) == (
            ["arcing", "current"],
            "model does not apply",
        )
    crew.press("a", "a")
    used, left_out = crew.saved()
    assert list(used.readings[0].models) == ["m.tflite"]
    assert not left_out.readings[0].models
    assert "material glass" in left_out.settings["models_left_out"][model]


def test_more_checks_than_the_handheld_holds_are_refused_at_the_start(hire, tmp_path):
    models = tuple(model_file(tmp_path / f"{n}.tflite", {}) for n in range(8))
    with pytest.raises(UserError, match="at most 8 checks"):
        hire(leakage=CURRENT, models=models)


def test_shutdown_runs_the_sites_command_and_says_so_if_the_pi_stays_on(hire, tmp_path):
    mark = tmp_path / "off"
    touch = (sys.executable, "-S", "-c", f"open({str(mark)!r}, 'w')")
    crew = hire(handheld=HandheldSettings(power_off_command=touch))
    crew.choose(SHUT_DOWN)
    assert (crew.handheld.phase, mark.exists()) == (phases.SHUTDOWN, True)
    crew.microphone.paused = True
    assert crew.sees("cannot shut down", most_s=40) > 25


@pytest.mark.parametrize("command", [(), ("false",), ("no-such-program",)])
def test_a_shutdown_that_cannot_happen_returns_to_work(hire, command):
    crew = hire(handheld=HandheldSettings(power_off_command=command))
    crew.choose(SHUT_DOWN)
    crew.sees("cannot shut down", most_s=1)
    assert crew.handheld.phase == phases.LIVE


def test_the_service_keeps_nothing_from_one_pole_to_the_next(hire):
    crew = hire(leakage=CURRENT, models=("demo",), route=None)

    def blocks_held_after(poles):
        for _ in range(poles):
            crew.press("a", "a", "right")
            crew.wait(2)
        crew.sent.clear()
        gc.collect()
        return sys.getallocatedblocks()

    warm = blocks_held_after(3)
    # Eight poles are some 1,600 windows.
    assert blocks_held_after(8) - warm < 800


def test_the_headphones_are_tuned_from_the_menu(hire, crew):
    headphones = mock.create_autospec(Headphones, instance=True)
    headphones.output = "Headphones"
    listener = hire(headphones=headphones)
    listener.choose(["Tune headphones", "30 kHz"])
    headphones.tune.assert_called_once_with(30_000)
    assert (listener.state.centre_khz, listener.state.warning) == (30, "")
    crew.choose(["Tune headphones", "30 kHz"])
    crew.sees("no headphones")
