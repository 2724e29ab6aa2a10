from dataclasses import replace

import pytest

from insulscope.errors import UserError
from insulscope.report.assessment import assess, missed
from insulscope.report.rules import DEFAULT_RULES, read_rules
from insulscope.sensors import Sensor, StreamFormat
from insulscope.store import Asset, Reading, Store
from insulscope.store.archive import read_archive
from tests.store.samples import finding, reading, save

YES, NO = finding("yes", "no"), finding("no", "no")
CLIPPED = reading("inconclusive", status="clipped")


def leakage(arcing="absent", alarms=(), **findings):
    stream, measured = StreamFormat(Sensor.LEAKAGE, 1000), {"peak_ma": 9.0, "rms_ma": 2.0}
    return Reading(stream, "ok", {"arcing": finding(arcing), **findings}, measured, 50, alarms)


def assessed(store, rules=DEFAULT_RULES):
    return assess(read_archive([store.folder]), read_rules(rules))


def left_out(*stores):
    return {x.asset.name: x.state for x in missed(read_archive(each.folder for each in stores))}


@pytest.mark.parametrize(
    ("readings", "fields", "action"),
    [
        ([reading("present", perforated=YES, contaminated=YES)], {}, "replace"),
        ([reading(**{"perforated": NO, "perforated 2": YES})], {}, "replace"),
        ([reading(label=finding("perforated", "good"))], {}, "replace"),
        ([reading("present", perforated=NO, contaminated=YES)], {}, "wash"),
        ([reading(perforated=finding("intact", None))], {}, "review"),
        ([reading(perforated=finding("intermittent", "no"))], {}, "revisit"),
        ([reading(perforated=finding("unfamiliar", "no"))], {}, "revisit"),
        ([reading(activity=finding("present"))], {}, "revisit"),
        ([reading("present")], {}, "revisit"),
        ([CLIPPED], {}, "revisit"),
        ([reading()], {}, "none"),
        ([reading(perforated=YES | {"simulated": True})], {}, "none"),
        ([reading("present", perforated=YES)], {"other_source": "lamp"}, "refer"),
        ([reading("present"), leakage("present")], {"other_source": "lamp"}, "wash"),
        ([reading(), leakage(alarms=["peak"])], {}, "wash"),
        ([leakage("present", icing=finding("iced", "ice-free"))], {}, "revisit"),
        ([leakage("present")], {"weather": "snow"}, "revisit"),
    ],
)
def test_the_action_for_one_visit(store, readings, fields, action):
    save(store, "P1", *readings, **fields)
    assert [each.rule.action for each in assessed(store)] == [action]


@pytest.mark.parametrize(
    ("before", "after", "when"),
    [
        (reading("present", -50), reading("present", -44), "found = discharge & repeated"),
        (reading("present", -50), reading("present", -45), "finding"),
        (reading("absent", -70), reading("present", -44), "finding"),
        (reading("present"), reading(), "earlier finding"),
        (reading(perforated=YES), CLIPPED, "found = perforated"),
        (leakage("present"), reading(), "found = arcing"),
        (reading(), CLIPPED, "no valid measurement"),
        (CLIPPED, reading(), "nothing detected"),
    ],
)
def test_the_rule_after_two_visits(store, before, after, when):
    save(store, "P1", before)
    save(store, "P1", after, day=90)
    assert assessed(store)[0].rule.when.startswith(when)


def test_an_undated_old_recording_clears_no_finding(store):
    save(store, "P1", reading(perforated=YES))
    save(store, "P1", day=90, file="old.wav", clock_trusted=False)
    assert assessed(store)[0].rule.action == "replace"


def test_the_worst_come_first_and_simulated_ones_last(store):
    save(store, "quiet")
    save(store, "quiet", reading(perforated=YES, simulated=True), day=1)
    save(store, "faint", reading("present", -60))
    save(store, "loud", reading("present", -30))
    save(store, "punctured", reading("present", -70, perforated=YES))
    order = [(each.asset.name, each.rule.action) for each in assessed(store)]
    assert order == [
        ("punctured", "replace"),
        ("loud", "revisit"),
        ("faint", "revisit"),
        ("quiet", "none"),
        ("quiet", "replace"),
    ]


@pytest.mark.parametrize(
    ("other", "fields", "expected_db"),
    [
        (reading(), {}, 20),
        (reading(), {"distance_m": 8}, None),
        (reading(), {"weather": "dry"}, None),
        (reading(), {"other_source": "lamp"}, None),
        (replace(reading(), device="another"), {}, None),
        (reading("present", status="clipped"), {}, None),
        (reading(simulated=True), {}, None),
    ],
)
def test_only_like_levels_are_compared(store, other, fields, expected_db):
    save(store, Asset("A", "T1"), other, **fields)
    save(store, Asset("B", "T1"), other, day=9, **fields)
    save(store, Asset("C", "T2"), reading(level_db=-80), day=9)
    save(store, Asset("D", "T1"), reading(level_db=-80), day=5)
    save(store, Asset("A", "T1"), reading("present", -40), day=9)
    worst = assessed(store)[0]
    assert (worst.rise and worst.rise[0]) == expected_db
    assert (worst.comparison and worst.comparison.above_median_db) == expected_db


def test_unknown_conditions_match_nothing(store):
    for day in (0, 9):
        save(store, "A", reading("present"), day=day, weather=None)
    assert assessed(store)[0].rise is None


def test_each_stands_against_the_median_of_the_others(store):
    for name, level_db in {"A": -40, "B": -50, "C": -54, "D": -70}.items():
        save(store, Asset(name, "T1"), reading(level_db=level_db))
    assert [each.comparison.above_median_db for each in assessed(store)] == [14, 4, -4, -20]


def test_edited_rules_apply_and_cannot_hide_a_finding(cli, store, tmp_path):
    save(store, Asset("glass", material="glass"), reading("present", -30))
    save(store, "other", reading("present", -30))
    save(store, "quiet")
    rules = tmp_path / "rules.csv"
    rules.write_text("When;Action\nFinding & material = glass & level_dbfs > -35,5;Swap\n")
    assert [each.rule.action for each in assessed(store, rules)] == ["swap", "review", "none"]
    rules.write_text(cli("report", "--print-rules").out.replace("over limit", "overlimit"))
    with pytest.raises(UserError, match="row 6: 'overlimit' is no condition"):
        read_rules(rules)


def test_missed_assets_stay_listed_until_they_are_inspected(store):
    def load(*names):
        store.patrol.load("route", [Asset(name) for name in names], restart=True)
        return store.patrol.place().route

    load("mistake")
    save(store, "A", route=(route := load("A", "B", "C", "D")))
    save(store, "D", reading(simulated=True), route=route)
    for action in ("skip", "skip"):
        store.patrol.move(action)
    assert left_out(store) == {"B": "skipped", "C": "not reached", "D": "not reached"}
    save(store, "C", route=load("C", "A"), clock_trusted=False)
    assert left_out(store) == {"A": "not reached", "B": "skipped", "D": "not reached"}


def test_two_crews_share_one_list(store, tmp_path):
    with Store(tmp_path / "second", create=True) as second:
        for probe, name in ((store, "A"), (second, "B")):
            probe.patrol.load("route", [Asset("A"), Asset("B"), Asset("C")])
            save(probe, name, route=probe.patrol.place().route, clock_trusted=False)
    assert left_out(store, second) == {"C": "not reached"}
