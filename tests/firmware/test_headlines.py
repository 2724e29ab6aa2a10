import itertools

import pytest

from insulscope_handheld import headlines
from insulscope_handheld.headlines import headline

NORMALS = {"discharge": "absent", "activity": "absent", "perforated": "no", "contaminated": "no"}


def answers(**verdicts):
    normals = NORMALS | {"icing": "ice-free", "label": "good"}
    return [(name, word, normals.get(name)) for name, word in (NORMALS | verdicts).items()]


@pytest.mark.parametrize(
    ("verdicts", "title", "detail"),
    [
        ({}, "nothing detected", headlines.CAUTION),
        ({"discharge": "present"}, "discharge", ""),
        ({"discharge": "present", "perforated": "yes"}, "perforated", "discharge"),
        ({"perforated": "yes", "contaminated": "yes"}, "perforated and contaminated", ""),
        (
            {"contaminated": "yes", "perforated": "inconclusive"},
            "contaminated",
            "perforated: inconclusive",
        ),
        ({"icing": "heavy"}, "icing: heavy", ""),
        ({"label": "cracked"}, "cracked", ""),
        (
            {"discharge": "intermittent", "activity": "present"},
            "intermittent",
            "discharge, activity",
        ),
        ({"activity": "intermittent"}, "activity: listen", "not locked to the mains"),
        ({"perforated": "unfamiliar"}, "unfamiliar", "cannot judge: perforated"),
        ({"activity": "inconclusive"}, "inconclusive", "cannot judge: activity"),
        ({"material": "glass"}, "material: glass", ""),
        ({"material": "glass", "discharge": "present"}, "discharge", "material: glass"),
    ],
)
def test_the_most_urgent_answer_leads(verdicts, title, detail):
    said = headline(answers(**verdicts))
    assert (said.title, said.detail) == (title, detail)


def test_nothing_is_detected_only_when_every_check_says_so_of_a_valid_signal():
    doubts = ("intermittent", "unfamiliar", "inconclusive")
    choices = [(normal, "yes", *doubts) for normal in NORMALS.values()]
    for *words, status, alarms in itertools.product(*choices, ("ok", "silent"), ([], ["rms"])):
        verdicts = dict(zip(NORMALS, words, strict=True))
        said = headline(answers(**verdicts), status, alarms)
        all_clear = verdicts == NORMALS and status == "ok" and not alarms
        assert (said.kind == headlines.NOTHING) == all_clear
        assert ("nothing" in said.title + said.detail) == all_clear
    assert headline([]).kind == headlines.INCONCLUSIVE


def test_a_fault_names_its_cause_and_hides_no_alarm():
    said = headline(answers(discharge="inconclusive"), "clipped")
    assert (said.title, said.detail) == ("no valid measurement", "clipped")
    said = headline(answers(), "clipped", ["peak"])
    assert (said.kind, said.title, said.detail) == ("finding", "peak over limit", "clipped")


@pytest.mark.parametrize("pair", list(itertools.product((False, True), repeat=2)))
def test_the_four_conditions_are_the_headlines_of_their_targets(pair):
    perforated, contaminated = ("yes" if each else "no" for each in pair)
    said = headline(answers(perforated=perforated, contaminated=contaminated))
    assert said.title == headlines.condition(*pair)
