"""What detectors and models have in common: each answers its questions with a vote a window."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NotRequired, Protocol, TypedDict

from insulscope._util.arrays import Floats
from insulscope.sensors import StreamFormat
from insulscope.windows import Windows
from insulscope_handheld.double_check import NO_VOTE, DoubleCheck, name_of
from insulscope_handheld.headlines import INCONCLUSIVE


class Finding(TypedDict):
    """One detector's or target's answer."""

    verdict: str
    likely: str | None
    votes: dict[str, int]
    normal: str | None
    simulated: NotRequired[bool]
    note: NotRequired[str]
    # Why a model withheld its normal label.
    cannot_judge: NotRequired[str]


@dataclass(frozen=True)
class Check:
    """One question: a detector, or one target of a model."""

    name: str
    labels: tuple[str, ...]
    # The index of the label that means nothing detected, if one does.
    normal: int | None
    # The equal votes in a row that confirm.
    count: int
    # Whether the answers come from a model that was trained on the simulator.
    simulated: bool = False
    # Whether it looks for rare events, whose votes need not be in a row: see DoubleCheck.
    sporadic: bool = False

    def double_check(self) -> DoubleCheck:
        """Return a fresh instance of the handheld's double check for this question."""
        return DoubleCheck(len(self.labels), self.normal, self.count, self.sporadic)

    def finding(self, verdict: int, likely: int, votes: Mapping[int, int]) -> Finding:
        """Return a conclusion in words, given how often each vote was cast."""
        cast = Counter(dict.fromkeys(self.labels, 0))
        for vote in votes.keys() - {NO_VOTE}:
            cast[name_of(vote, self.labels)] += votes[vote]
        finding = Finding(
            verdict=name_of(verdict, self.labels),
            likely=name_of(likely, self.labels) or None,
            # Votes for a normal label that was withheld would read as an all-clear.
            votes={} if likely == NO_VOTE else dict(cast),
            normal=None if self.normal is None else self.labels[self.normal],
        )
        if self.simulated:
            finding["simulated"] = True
        return finding


@dataclass(slots=True)
class Ballots:
    """One check's answers for consecutive windows."""

    # Label indices, or the double check's NO_VOTE or UNFAMILIAR.
    votes: list[int]
    # (window, label), from models only.
    probabilities: Floats | None = None
    # Why some votes for the normal label were made unsure, if any were.
    doubt: str | None = None


def doubts_of(checks: Sequence[Check], ballots: Sequence[Ballots]) -> dict[str, str]:
    """Return why checks withheld their normal label, by their names."""
    pairs = zip(checks, ballots, strict=True)
    return {check.name: each.doubt for check, each in pairs if each.doubt}


def with_doubt(finding: Finding, doubt: str | None) -> Finding:
    """Return the finding with that reason, if it leans to the normal label but is inconclusive."""
    if doubt and (finding["verdict"], finding["likely"]) == (INCONCLUSIVE, finding["normal"]):
        finding["cannot_judge"] = doubt
    return finding


class Voter(Protocol):
    """A model at work on one stream. It sees valid windows only; a detector gets the whole Run."""

    @property
    def checks(self) -> tuple[Check, ...]:
        """The questions that it answers."""

    def vote(self, windows: Windows) -> list[Ballots]:
        """Return the ballots of each check, in order."""


class VoterFactory(Protocol):
    """A loaded model, which can serve many streams."""

    def voter(self, stream: StreamFormat) -> Voter:
        """Return a voter with state of its own, or raise UserError if the stream does not suit."""
