"""What the handheld's double check gains, and what it costs, at each count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insulscope_handheld.double_check import INCONCLUSIVE, INTERMITTENT, NO_VOTE
from insulscope_handheld.withholding import conclusion
from insulscope_host.evaluation.traces import VoteTrace

_LEAST_COUNTS = 10


@dataclass(frozen=True)
class Shares:
    """They add up to 1. `unfamiliar` and `inconclusive` are undecided."""

    right: float
    wrong: float
    undecided: float


@dataclass(frozen=True)
class Setting:
    """The double check at one count."""

    count: int
    # Each recording's verdict. `intermittent` counts as the label that it points at.
    recordings: Shares
    # What is confirmed at each valid window.
    windows: Shares
    # The share of the confirmed windows that are wrong: the paper's score, from the other side.
    confirmed_wrong: float | None
    # From a recording's start until a label is first confirmed, where one is.
    median_seconds_to_verdict: float | None
    longest_seconds_to_verdict: float | None
    # The times that another label comes to be confirmed on a recording of the normal one.
    false_alarms: int
    normal_hours: float
    false_alarms_per_hour: float | None


def trade_off(traces: Sequence[VoteTrace]) -> list[Setting]:
    """Try each count from 1 to well past the model's, as far as the recordings are long enough."""
    own = max(trace.count for trace in traces)
    longest = max(trace.valid_windows for trace in traces)
    most = max(own, min(max(2 * own, _LEAST_COUNTS), longest))
    return [setting(traces, count) for count in range(1, most + 1)]


def setting(traces: Sequence[VoteTrace], count: int) -> Setting:
    """Run every recording through the double check."""
    recordings: Counter[str] = Counter()
    windows: Counter[str] = Counter()
    waits_s, alarms, normal_s = [], 0, 0.0
    for trace in traces:
        window_s = trace.entry.stream.sensor.window_s
        shown, verdict = _replay(trace, count)
        recordings[_outcome(verdict, trace.truth)] += 1
        for label, times in Counter(np.compress(trace.votes != NO_VOTE, shown).tolist()).items():
            windows[_outcome(label, trace.truth)] += times
        confirmed = np.flatnonzero(np.greater_equal(shown, 0))
        if len(confirmed):
            waits_s.append(round(float(confirmed[0] + 1) * window_s, 6))
        if trace.truth == trace.target.normal:
            is_alarm = np.greater_equal(shown, 0) & np.not_equal(shown, trace.truth)
            alarms += int(np.count_nonzero(np.diff(is_alarm, prepend=False) & is_alarm))
            normal_s += trace.valid_windows * window_s
    decided = windows["right"] + windows["wrong"]
    return Setting(
        count=count,
        recordings=_shares(recordings),
        windows=_shares(windows),
        confirmed_wrong=windows["wrong"] / decided if decided else None,
        median_seconds_to_verdict=float(np.median(waits_s)) if waits_s else None,
        longest_seconds_to_verdict=max(waits_s, default=None),
        false_alarms=alarms,
        normal_hours=normal_s / 3600,
        false_alarms_per_hour=3600 * alarms / normal_s if normal_s else None,
    )


def _replay(trace: VoteTrace, count: int) -> tuple[list[int], int]:
    """Return what is confirmed after each window, and the verdict at the end."""
    check, shown = trace.double_check(count), []
    for vote in trace.votes.tolist():
        check.add(vote)
        shown.append(check.confirmed())
    verdict, _ = conclusion(check, trace.status)
    if verdict == INTERMITTENT:
        # With no normal label, the handheld shows this as inconclusive.
        verdict = INCONCLUSIVE if trace.target.normal is None else check.finding()
    return shown, verdict


def _outcome(label: int, truth: int) -> str:
    return "undecided" if label < 0 else "right" if label == truth else "wrong"


def _shares(outcomes: Counter[str]) -> Shares:
    return Shares(*(outcomes[name] / outcomes.total() for name in ("right", "wrong", "undecided")))
