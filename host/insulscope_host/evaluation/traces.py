"""One target's votes on one recording: what every score is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from insulscope._util.arrays import Floats, Ints
from insulscope.models.confidence import labels_of
from insulscope_handheld.double_check import NO_VOTE, UNSURE, DoubleCheck
from insulscope_handheld.headlines import condition
from insulscope_handheld.vocabulary import OK
from insulscope_handheld.withholding import conclusion
from insulscope_host.datasets import Entry, Target


@dataclass(frozen=True)
class VoteTrace:
    """A recording's windows, in order."""

    entry: Entry
    target: Target
    truth: int
    # A label's index, an unsure vote, UNFAMILIAR, or NO_VOTE where there is no valid measurement.
    votes: Ints
    # (window, label): the network's outputs.
    probabilities: Floats
    # The model's count of equal votes that confirm.
    count: int
    # That of the whole recording, as `inspect` gives it.
    status: str = OK

    @cached_property
    def valid_windows(self) -> int:
        """How many windows got a vote."""
        return int(np.count_nonzero(self.votes != NO_VOTE))

    @cached_property
    def likely(self) -> int:
        """The handheld's best guess for the whole recording."""
        check = self.double_check(self.count)
        for vote in self.votes.tolist():
            check.add(vote)
        return conclusion(check, self.status)[1]

    def double_check(self, count: int) -> DoubleCheck:
        """Return the handheld's double check, with no votes in it yet."""
        return DoubleCheck(len(self.target.labels), self.target.normal, count)


def four_conditions(
    perforated: Sequence[VoteTrace], contaminated: Sequence[VoteTrace]
) -> list[VoteTrace]:
    """Combine the ultrasound paper's two answers. There are none unless both are no or yes."""
    faults = (condition(False, True), condition(True, False), condition(True, True))
    target = Target("condition", ("neither", *faults), 0)
    by_recording = {trace.entry.fingerprint: trace for trace in contaminated}
    combined = []
    for first in perforated:
        second = by_recording.get(first.entry.fingerprint)
        if second and first.target.labels == second.target.labels == ("no", "yes"):
            pair = np.stack([first.votes, second.votes])
            lower, both = labels_of(pair).min(axis=0), [2, 1] @ labels_of(pair)
            votes = np.select([lower < 0, pair.min(axis=0) <= UNSURE], [lower, UNSURE - both], both)
            joint = first.probabilities[:, :, None] * second.probabilities[:, None, :]
            truth, count = 2 * first.truth + second.truth, max(first.count, second.count)
            combined.append(
                VoteTrace(
                    first.entry, target, truth, votes, joint.reshape(-1, 4), count, first.status
                )
            )
    return combined
