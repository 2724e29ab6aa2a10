"""Scores from a confusion matrix, with confidence intervals over specimens.

Windows of one insulator are alike, so it is specimens that are resampled: a Bayesian bootstrap,
with one imagined specimen more that is all wrong for the lower limit and all right for the upper
(Gaffke's bound). A plain bootstrap would call three faultless specimens "100% to 100%". This
gives Clopper and Pearson's exact interval where each specimen is wholly right or wholly wrong.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix

from insulscope._util.arrays import Doubles, Floats, Ints
from insulscope.models.confidence import labels_of
from insulscope_handheld.double_check import NO_VOTE, UNFAMILIAR
from insulscope_host.datasets import Target
from insulscope_host.evaluation.traces import VoteTrace

CONFIDENCE = 0.95
_RESAMPLES = 2000
_OF_EACH_LABEL = ("sensitivity", "specificity", "precision", "f1")


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1, or None where the data cannot give one."""

    specimens: int
    # The windows or recordings that were scored.
    count: int
    accuracy: float | None
    balanced_accuracy: float | None
    # These four are the abnormal label's, where that is one of two. Otherwise they are the mean
    # over the labels that occur.
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    # Of the network's outputs against the one-hot truth.
    r2: float | None
    # Whatever is not right is one of these two.
    wrong: float | None
    unfamiliar: float | None
    # A row for each true label, and a column for each voted label and then for `unfamiliar`.
    confusion: list[list[int]]
    by_label: dict[str, dict[str, float | None]]
    intervals: dict[str, tuple[float, float]]


def score_windows(traces: Sequence[VoteTrace], *, intervals: bool = True) -> Scores:
    """Score each valid window's own vote."""

    def answers(trace: VoteTrace) -> tuple[Ints, Floats]:
        valid = trace.votes != NO_VOTE
        return labels_of(trace.votes[valid]), trace.probabilities[valid]

    return _score(traces, answers, intervals)


def score_recordings(traces: Sequence[VoteTrace]) -> Scores:
    """Score each recording's `likely`, as `inspect` gives it."""

    def answers(trace: VoteTrace) -> tuple[Ints, Floats]:
        outputs = trace.probabilities[trace.votes != NO_VOTE]
        return np.array([trace.likely]), outputs.mean(axis=0, keepdims=True)

    return _score(traces, answers, intervals=True)


def _score(
    traces: Sequence[VoteTrace],
    answers: Callable[[VoteTrace], tuple[Ints, Floats]],
    intervals: bool,
) -> Scores:
    target = traces[0].target
    size = len(target.labels)
    by_specimen = defaultdict(list)
    for trace in traces:
        by_specimen[trace.entry.specimen].append(trace)
    # (specimen, true label, column): the counts, and last the outputs' squared error.
    tables = np.zeros((len(by_specimen), size, size + 2))
    for table, its_traces in zip(tables, by_specimen.values(), strict=True):
        truth, votes = [], []
        for trace in its_traces:
            its_votes, outputs = answers(trace)
            truth += [trace.truth] * len(its_votes)
            votes += its_votes.tolist()
            table[trace.truth, -1] += ((outputs - np.eye(size)[trace.truth]) ** 2).sum()
        table[:, :-1] = confusion_matrix(truth, votes, labels=[*range(size), UNFAMILIAR])[:-1]
    total = tables.sum(axis=0)
    of_labels = _of_each_label(total)
    return Scores(
        specimens=len(tables),
        count=int(total[:, :-1].sum()),
        **{name: _number(value) for name, value in _metrics(total, target).items()},
        confusion=total[:, :-1].astype(int).tolist(),
        by_label={
            label: {name: _number(values[index]) for name, values in of_labels.items()}
            for index, label in enumerate(target.labels)
        },
        intervals=_intervals(tables, target) if intervals and len(tables) > 1 else {},
    )


def _number(value: ArrayLike) -> float | None:
    number = float(np.asarray(value))
    return None if math.isnan(number) else number


def _ratio(part: Doubles, whole: Doubles) -> Doubles:
    ratio: Doubles = part / np.where(whole > 1e-9, whole, np.nan)
    return ratio


def _of_each_label(tables: Doubles) -> dict[str, Doubles]:
    """Return each label's metrics for a stack of tables, which scikit-learn cannot batch."""
    counts = tables[..., :-1]
    right = counts.diagonal(axis1=-2, axis2=-1)
    true, voted = counts.sum(axis=-1), counts[..., :-1].sum(axis=-2)
    others = true.sum(axis=-1, keepdims=True) - true
    # An `unfamiliar` vote does not count as a true negative.
    unfamiliar = counts[..., -1].sum(axis=-1, keepdims=True) - counts[..., -1]
    return {
        "sensitivity": _ratio(right, true),
        "specificity": _ratio(others - unfamiliar - (voted - right), others),
        "precision": _ratio(right, voted),
        "f1": _ratio(2 * right, true + voted),
    }


def _metrics(tables: Doubles, target: Target) -> dict[str, Doubles]:
    true = tables[..., :-1].sum(axis=-1)
    total, occurs = true.sum(axis=-1), true > 0
    of_labels = _of_each_label(tables)

    def mean(values: Doubles) -> Doubles:
        return _ratio((np.nan_to_num(values) * occurs).sum(axis=-1), occurs.sum(axis=-1))

    if len(target.labels) == 2 and target.normal is not None:
        metrics = {name: values[..., 1 - target.normal] for name, values in of_labels.items()}
    else:
        metrics = {name: mean(values) for name, values in of_labels.items()}
    # With one true label there is nothing to tell apart, so these would mean nothing.
    undefined = np.where(occurs.sum(axis=-1) > 1, 0, np.nan)
    for name in ("precision", "f1") if len(target.labels) == 2 else _OF_EACH_LABEL[1:]:
        metrics[name] = metrics[name] + undefined
    right, unfamiliar = tables.trace(axis1=-2, axis2=-1), tables[..., -2].sum(axis=-1)
    spread = total - _ratio((true**2).sum(axis=-1), total)
    return metrics | {
        "accuracy": _ratio(right, total),
        "balanced_accuracy": mean(of_labels["sensitivity"]),
        "r2": 1 - _ratio(tables[..., -1].sum(axis=-1), spread) + undefined,
        "wrong": _ratio(total - right - unfamiliar, total),
        "unfamiliar": _ratio(unfamiliar, total),
    }


def _intervals(tables: Doubles, target: Target) -> dict[str, tuple[float, float]]:
    specimens, size, _ = tables.shape
    weights = np.random.default_rng(0).standard_exponential((_RESAMPLES, specimens + 1))
    resampled = np.tensordot(weights[:, 1:], tables, axes=1)
    true = tables[..., :-1].sum(axis=-1)
    # The imagined specimen is of the usual size: in all, or in each label for scores by label.
    shapes = {
        ("accuracy", "r2"): true.mean(axis=0),
        ("balanced_accuracy", *_OF_EACH_LABEL): true.sum(0) / np.maximum((true > 0).sum(0), 1),
    }
    right = np.eye(size, size + 2)
    wrong = np.hstack([(1 - np.eye(size)) / (size - 1), np.tile([0, 2], (size, 1))])
    intervals, tail = {}, (1 - CONFIDENCE) / 2
    estimates = _metrics(tables.sum(axis=0), target)
    for names, rows in shapes.items():
        imagined = weights[:, :1, None] * rows[:, None]
        lows, highs = (_metrics(resampled + imagined * each, target) for each in (wrong, right))
        for name in names:
            if not np.isnan(estimates[name]):
                low, high = np.quantile(lows[name], tail), np.quantile(highs[name], 1 - tail)
                intervals[name] = (float(low), float(high))
    return intervals
