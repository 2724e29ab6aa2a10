"""All the scores of one target: overall, by the manifest's columns, and of the double check."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from insulscope_host.datasets import Dataset
from insulscope_host.evaluation.scores import Scores, score_recordings, score_windows
from insulscope_host.evaluation.traces import VoteTrace, four_conditions
from insulscope_host.evaluation.trade_off import Setting, setting, trade_off

_MOST_GROUPS = 24


@dataclass(frozen=True)
class GroupScores:
    """The recordings with one value of a column."""

    windows: Scores
    # None where windows were shuffled, which leaves no whole recording to judge.
    recordings: Scores | None
    # At the model's own count.
    double_check: Setting | None


@dataclass(frozen=True)
class TargetAssessment:
    """One target's results."""

    labels: tuple[str, ...]
    normal: str | None
    # The model's double-check count. Where each fold chose its own, the highest.
    count: int
    windows: Scores
    recordings: Scores | None
    # For each count from 1 up.
    double_check: list[Setting]
    # For each column, and each of its values.
    by: dict[str, dict[str, GroupScores]]


def assess(
    traces: dict[str, list[VoteTrace]], columns: Sequence[str], *, whole: bool = True
) -> dict[str, TargetAssessment]:
    """Assess each target that has valid windows. `whole` is false for shuffled windows."""
    valid = {name: [each for each in its if each.valid_windows] for name, its in traces.items()}
    assessments = {name: _assess(its, columns, whole, whole) for name, its in valid.items() if its}
    conditions = four_conditions(valid.get("perforated", []), valid.get("contaminated", []))
    if conditions and "condition" not in traces:
        # The handheld confirms the two targets apart, so this has no double check of its own.
        assessments["condition"] = _assess(conditions, columns, whole, checked=False)
    return assessments


def grouping_columns(dataset: Dataset, named: Sequence[str], targets: Sequence[str]) -> list[str]:
    """Return the named columns, and then all but the targets that form a few groups."""
    others = (
        column
        for column in dataset.columns
        if column not in targets and 1 < len(set(dataset.values(column))) <= _MOST_GROUPS
    )
    return list(dict.fromkeys([*named, *others]))


def natural_order(text: str) -> list[str | float]:
    """Return a sort key that puts `2 m` before `10 m`."""
    parts = re.split(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def _assess(
    traces: list[VoteTrace], columns: Sequence[str], whole: bool, checked: bool
) -> TargetAssessment:
    target, count = traces[0].target, max(trace.count for trace in traces)

    def groups(column: str) -> dict[str, GroupScores]:
        members = defaultdict(list)
        for trace in traces:
            members[trace.entry.value(column)].append(trace)
        return {
            value: GroupScores(
                score_windows(members[value], intervals=whole),
                score_recordings(members[value]) if whole else None,
                setting(members[value], count) if checked else None,
            )
            for value in sorted(members, key=natural_order)
        }

    return TargetAssessment(
        labels=target.labels,
        normal=None if target.normal is None else target.labels[target.normal],
        count=count,
        windows=score_windows(traces, intervals=whole),
        recordings=score_recordings(traces) if whole else None,
        double_check=trade_off(traces) if checked else [],
        by={column: groups(column) for column in columns},
    )
