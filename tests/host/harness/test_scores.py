from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from insulscope_handheld.double_check import NO_VOTE, UNFAMILIAR, UNSURE
from insulscope_host.datasets import Target
from insulscope_host.evaluation.assessment import assess
from insulscope_host.evaluation.scores import score_recordings, score_windows
from insulscope_host.evaluation.significance import compare_labels
from insulscope_host.evaluation.trade_off import setting, trade_off
from tests.host.harness.made import FAULT, trace

ICING = Target("icing", ("ice-free", "iced", "slightly-iced"), 0)


@pytest.mark.parametrize(("target", "average"), [(FAULT, "binary"), (ICING, "macro")])
def test_scores_agree_with_scikit_learn(target, average):
    rng, size = np.random.default_rng(0), len(target.labels)
    traces = []
    for number in range(9):
        outputs = rng.dirichlet(1 + np.eye(size)[number % size], 10 + 3 * number)
        votes = outputs.argmax(axis=1)
        traces.append(trace(number % size, votes, f"s{number // 2}", target, 4, outputs))
    truth = np.concatenate([[each.truth] * len(each.votes) for each in traces])
    votes = np.concatenate([each.votes for each in traces])
    outputs = np.concatenate([each.probabilities for each in traces])
    scores = score_windows(traces)

    expected = metrics.precision_recall_fscore_support(truth, votes, average=average)[:3]
    assert (scores.precision, scores.sensitivity, scores.f1) == pytest.approx(expected)
    negatives = [metrics.recall_score(truth != n, votes != n) for n in range(size)]
    assert scores.specificity == pytest.approx(negatives[1] if size == 2 else np.mean(negatives))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, votes))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, votes))
    r2 = metrics.r2_score(np.eye(size)[truth], outputs, multioutput="variance_weighted")
    assert scores.r2 == pytest.approx(r2)
    for name, (low, high) in scores.intervals.items():
        assert low < getattr(scores, name) < high


def test_unfamiliar_is_apart_from_errors_and_invalid_windows_count_for_nothing():
    scores = score_windows([trace(0, [0, 0, 1, UNFAMILIAR, NO_VOTE])])
    assert (scores.accuracy, scores.wrong, scores.unfamiliar) == (0.5, 0.25, 0.25)
    assert scores.confusion == [[2, 1, 1], [0, 0, 0]]
    assert scores.specificity == 0.5
    assert (scores.sensitivity, scores.precision, scores.r2, scores.intervals) == (None,) * 3 + (
        {},
    )


@pytest.mark.parametrize(("right", "specimens"), [(3, 3), (7, 10), (40, 40)])
def test_intervals_count_specimens_however_many_windows_each_has(right, specimens):
    traces = [trace(1, [int(n < right)] * 200, f"s{n}") for n in range(specimens)]
    exact = stats.binomtest(right, specimens).proportion_ci()
    assert score_windows(traces).intervals["accuracy"] == pytest.approx(tuple(exact), abs=0.02)


def test_a_recording_is_scored_by_the_handhelds_best_guess():
    # A confirmed finding outweighs a calm majority.
    traces = [trace(1, [0] * 10 + [1] * 4), trace(1, [0] * 10 + [1] * 3, "b")]
    assert score_recordings(traces).confusion == [[0, 0, 0], [1, 1, 0]]


def test_the_double_check_is_replayed_vote_by_vote():
    traces = [trace(0, [0, 0, 1, 1, 0, 1, 1, 1]), trace(1, [1, NO_VOTE, 1, 1]), trace(1, [0, 1])]
    result = setting(traces, 2)
    assert astuple(result.recordings) == pytest.approx((1 / 3,) * 3)
    assert astuple(result.windows) == pytest.approx((2 / 13, 3 / 13, 8 / 13))
    assert result.confirmed_wrong == 0.6
    assert (result.median_seconds_to_verdict, result.longest_seconds_to_verdict) == pytest.approx(
        (0.15, 0.2)
    )
    assert (result.false_alarms, result.false_alarms_per_hour) == (2, pytest.approx(2 * 3600 / 0.4))
    assert [each.count for each in trade_off(traces)] == list(range(1, 9))


@pytest.mark.parametrize("share", [0.78, 0.38])
def test_the_double_check_amplifies_whatever_the_majority_is(share):
    votes = np.random.default_rng(0).random(100_000) < share
    expected = (1 - share) ** 4 / (share**4 + (1 - share) ** 4)
    assert setting([trace(1, votes)], 4).confirmed_wrong == pytest.approx(expected, abs=0.02)


def test_two_targets_combine_into_four_conditions_and_groups_are_in_order():
    def traces(*answers):
        return [trace(*each, kv=kv) for each, kv in zip(answers, ("100", "20"), strict=True)]

    result = assess(
        {
            "perforated": traces((1, [1, 1, 0], "a"), (0, [0, UNFAMILIAR], "b")),
            "contaminated": traces((1, [1, UNSURE, UNSURE - 1], "a"), (0, [0, 0], "b")),
        },
        ["kv"],
    )["condition"]
    assert result.labels[1:] == ("contaminated", "perforated", "perforated and contaminated")
    assert result.windows.confusion == [[1, 0, 0, 0, 1], [0] * 5, [0] * 5, [0, 1, 1, 1, 0]]
    accuracies = [(kv, group.windows.accuracy) for kv, group in result.by["kv"].items()]
    assert accuracies == [("20", 0.5), ("100", 1 / 3)]


def test_levene_chooses_the_test_and_the_effect_is_the_explained_share():
    noise = np.random.default_rng(0).standard_normal((2, 5000))
    alike = compare_labels({"a": noise[0], "b": noise[0] + 2})
    assert (alike.test, alike.p) == ("anova", alike.anova_p)
    assert alike.effect_size == pytest.approx(0.5, abs=0.02)
    unlike = compare_labels({"a": noise[0], "b": 3 * noise[1]})
    assert (unlike.test, unlike.p) == (
        "kruskal-wallis",
        stats.kruskal(noise[0], 3 * noise[1]).pvalue,
    )
    assert unlike.effect_size < 0.01


@pytest.mark.parametrize("values", [([1], [2, 3]), ([1, 1], [1, 1]), ([1, 2, 3],)])
def test_too_few_values_get_no_test(values):
    assert (
        compare_labels({str(n): np.array(each, float) for n, each in enumerate(values)}).p is None
    )
