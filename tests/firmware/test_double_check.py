import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulscope_handheld.double_check import (
    INCONCLUSIVE,
    INTERMITTENT,
    NO_VOTE,
    SEARCHING,
    UNFAMILIAR,
    UNSURE,
    DoubleCheck,
    name_of,
    proven,
)

VOTES = st.lists(st.tuples(st.integers(UNFAMILIAR, 2), st.integers(1, 9))).map(
    lambda runs: [vote for vote, length in runs for _ in range(length)]
)


def after(votes, normal=0, count=4):
    check = DoubleCheck(3, normal, count)
    for vote in votes:
        check.add(vote)
    return check


@pytest.mark.parametrize(
    ("votes", "verdict", "likely"),
    [
        ([], INCONCLUSIVE, NO_VOTE),
        ([NO_VOTE] * 9, INCONCLUSIVE, NO_VOTE),
        ([1] * 3, INCONCLUSIVE, 1),
        ([1] * 4, 1, 1),
        ([0] * 4, 0, 0),
        ([1, 1, NO_VOTE, 1, 1], INCONCLUSIVE, 1),
        ([1] * 8 + [0] * 2, 1, 1),
        ([1] * 7 + [0] * 3, INTERMITTENT, 1),
        ([0] * 96 + [2] * 4, INTERMITTENT, 2),
        ([0] * 20 + [1] * 3, 0, 0),
        ([0] * 4 + [1, 0] * 9, INCONCLUSIVE, 0),
        ([0, 1] * 9, INCONCLUSIVE, 1),
        ([UNFAMILIAR] * 6 + [0] * 5, UNFAMILIAR, UNFAMILIAR),
        ([1] * 4 + [2] * 6, INTERMITTENT, 2),
        ([UNSURE - 2] * 9, INCONCLUSIVE, 2),
        ([1, 1, UNSURE - 1, 1, 1], INCONCLUSIVE, 1),
        ([UNSURE - 1] * 9 + [1] * 4, INCONCLUSIVE, 1),
        ([UNSURE] * 9 + [0] * 4, INCONCLUSIVE, 0),
        ([UNSURE - 1] * 3 + [1] * 4, 1, 1),
        ([UNSURE] * 30 + [1] * 4, INTERMITTENT, 1),
        ([0] * 90 + [UNSURE - 1] * 6 + [1] * 4, INCONCLUSIVE, 0),
    ],
)
def test_a_measurement_is_summed_up(votes, verdict, likely):
    check = after(votes)
    assert (check.verdict(), check.likely()) == (verdict, likely)


@given(VOTES, st.integers(1, 8))
def test_only_the_last_votes_being_equal_confirms(votes, count):
    last = votes[-count:]
    equal = len(last) == count and len(set(last)) == 1 and last[0] != NO_VOTE
    assert after(votes, count=count).confirmed() == (last[0] if equal else INCONCLUSIVE)


@given(VOTES)
def test_a_verdict_needs_a_run_and_a_confirmed_finding_is_never_normal(votes):
    confirmed = {vote for vote, run in itertools.groupby(votes) if len(list(run)) >= 4}
    verdict = after(votes).verdict()
    assert verdict in confirmed | {INCONCLUSIVE, INTERMITTENT}
    assert (verdict in (0, INCONCLUSIVE)) <= (not confirmed & {1, 2})


@given(VOTES, VOTES)
def test_nothing_carries_over_a_clear(before, votes):
    check = after(before)
    check.clear()
    for vote in votes:
        check.add(vote)
    assert vars(check) == vars(after(votes))


def test_with_no_normal_label_any_label_is_a_verdict():
    assert after([0] * 4, normal=None).verdict() == 0


def test_outcomes_have_words():
    outcomes = (1, NO_VOTE, UNFAMILIAR, INCONCLUSIVE, INTERMITTENT)
    words = [name_of(outcome, ("no", "yes")) for outcome in outcomes]
    assert words == ["yes", "", "unfamiliar", "inconclusive", "intermittent"]


@pytest.mark.parametrize(
    ("votes", "verdict"),
    [
        ([SEARCHING] * 50, INCONCLUSIVE),
        ([SEARCHING] * 50 + [0] * 5, 0),
        ([0] * 50 + [SEARCHING], INCONCLUSIVE),
        ([SEARCHING] * 56 + [0] * 40 + [proven(99)], 1),
        ([SEARCHING] * 56 + [0] * 40 + [proven(7), 1, 1], INTERMITTENT),
        ([proven(7)] + [0] * 90, INTERMITTENT),
    ],
)
def test_gathered_evidence_confirms_at_once_and_speaks_for_its_own_span(votes, verdict):
    check = DoubleCheck(2, 0, 5)
    for vote in votes:
        check.add(vote)
    assert (check.verdict(), check.total()) == (verdict, len(votes))
