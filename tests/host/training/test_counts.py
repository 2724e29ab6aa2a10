import pytest

from insulscope.sensors import Sensor
from insulscope_handheld.double_check import UNFAMILIAR
from insulscope_host.training.counts import Stretch, choose_count

CALM = Stretch([0] * 100, 0)


def chosen(*stretches):
    return choose_count(stretches, 2, 5, Sensor.ULTRASOUND)


def test_clean_votes_take_the_least_count():
    count = chosen(CALM, Stretch([1] * 100, 1))
    assert (count.count, count.confirmed_wrong) == (5, 0)


def test_the_count_rises_just_past_the_runs_of_wrong_votes():
    count = chosen(CALM, Stretch(([1] * 42 + [0] * 8) * 4, 1))
    assert (count.count, count.confirmed_wrong) == (9, 0)


def test_the_count_stays_within_reach_of_every_label():
    # A count of 9 would end the wrong confirmations, but label 1 would never be confirmed again.
    count = chosen(Stretch(([0] * 42 + [1] * 8) * 4, 0), Stretch(([1] * 6 + [UNFAMILIAR]) * 20, 1))
    assert count.count <= 6
    assert count.confirmed_wrong > 0.01
    assert "no reachable count" in count.reason


def test_a_specimen_that_is_always_wrong_does_not_lengthen_the_wait():
    count = chosen(CALM, Stretch([0] * 100, 1))
    assert (count.count, count.confirmed_wrong) == (5, pytest.approx(0.5))


@pytest.mark.parametrize(
    ("votes", "reason"), [([1] * 4, "too short to calibrate"), ([0, 1] * 50, "nothing held out")]
)
def test_without_evidence_it_takes_the_least_and_says_why(votes, reason):
    count = chosen(Stretch(votes, 1))
    assert (count.count, count.confirmed_wrong) == (5, None)
    assert reason in count.reason
