"""The double check: a label counts only after several equal votes in a row.

The handheld, `inspect` and the evaluation harness all judge with this one class.
"""

# A vote is the index of a label, or one of these.
NO_VOTE = -1
UNFAMILIAR = -2
# A verdict is the index of a label, UNFAMILIAR, or one of these.
INCONCLUSIVE = -3
INTERMITTENT = -4
# A model that only leans to label n votes UNSURE - n. That is counted, but confirms nothing.
UNSURE = -5
# A detector that gathers evidence has the labels absent (0) and present (1), and two more votes.
# This one leans to absent, but has not searched enough to say so.
SEARCHING = -40
# This one confirms present at once. PROVEN - n also speaks for the n windows before it.
PROVEN = -41

STEADY_PERCENT = 80


class DoubleCheck:
    """Confirms one detector's or target's votes, and sums up a whole measurement."""

    def __init__(
        self, label_count: int, normal: int | None, count: int, sporadic: bool = False
    ) -> None:
        """`normal` is the label that means nothing detected; `count` equal votes confirm.

        A `sporadic` check looks for rare events and seldom errs. Its votes for one confirm
        however far apart they are, and even a single one rules out the normal verdict.
        With a count of 1 it latches: its finding stands, whatever comes before or after.
        """
        self.sporadic = sporadic
        self.label_count = label_count
        self.normal = normal
        self.count = count
        # Few labels ever come into these, and the handheld's memory is small.
        self.votes: dict[int, int] = {}
        self.confirmed_votes: dict[int, int] = {}
        self.unsure_votes: dict[int, int] = {}
        self.run_vote = NO_VOTE
        self.run_length = 0
        self.searching = False
        # The latest votes in a row that were counted as normal, which PROVEN may overrule.
        self.normal_run = 0

    def clear(self) -> None:
        """Start a new measurement."""
        self.votes.clear()
        self.confirmed_votes.clear()
        self.unsure_votes.clear()
        self.searching, self.normal_run = False, 0
        self.gap()

    def gap(self) -> None:
        """Restart the count, since a window was lost or invalid."""
        self.run_vote = NO_VOTE
        self.run_length = 0

    def add(self, vote: int) -> None:
        """Count the next window's vote."""
        if vote == NO_VOTE:
            self.gap()
            return
        label = label_of(vote)
        self.votes[label] = self.votes.get(label, 0) + 1
        if vote <= PROVEN:
            overruled = min(PROVEN - vote, self.normal_run)
            self.votes[0] = self.votes.get(0, 0) - overruled
            self.votes[label] += overruled
            self.unsure_votes.clear()
            vote, self.run_vote, self.run_length = label, label, self.count - 1
        self.searching = vote == SEARCHING
        self.normal_run = self.normal_run + 1 if label == self.normal else 0
        if vote <= UNSURE:
            if not self.searching:
                self.unsure_votes[label] = self.unsure_votes.get(label, 0) + 1
            self.gap()
            return
        self.run_length = self.run_length + 1 if vote == self.run_vote else 1
        self.run_vote = vote
        if self.sporadic and vote != self.normal:
            self.confirmed_votes[vote] = self.votes[vote] if self.votes[vote] >= self.count else 0
        elif self.run_length >= self.count:
            more = self.count if self.run_length == self.count else 1
            self.confirmed_votes[vote] = self.confirmed_votes.get(vote, 0) + more

    def total(self) -> int:
        """Return how many windows have voted."""
        return sum(self.votes.values())

    def latches(self) -> bool:
        """Tell whether one vote for a finding settles the verdict."""
        return self.sporadic and self.count == 1

    def confirmed(self) -> int:
        """Return what the latest votes confirm: a label, UNFAMILIAR or INCONCLUSIVE."""
        return self.run_vote if self.run_length >= self.count else INCONCLUSIVE

    def finding(self) -> int:
        """Return the longest-confirmed label other than the normal one, or INCONCLUSIVE."""
        best, most = INCONCLUSIVE, 0
        for label in range(self.label_count):
            if label != self.normal and self.confirmed_votes.get(label, 0) > most:
                best, most = label, self.confirmed_votes[label]
        return best

    def verdict(self) -> int:
        """Return the verdict on the whole measurement so far."""
        finding = self.finding()
        if finding != INCONCLUSIVE and (self.latches() or self._is_steady(finding)):
            return finding
        if self.confirmed_votes.get(UNFAMILIAR) and 2 * self.votes[UNFAMILIAR] > self.total():
            return UNFAMILIAR
        if finding != INCONCLUSIVE:
            return INTERMITTENT if self._is_sure(finding) else INCONCLUSIVE
        # A short calm among doubtful votes must not read as nothing detected.
        normal = self.normal
        if normal is None or self.searching or not self.confirmed_votes.get(normal):
            return INCONCLUSIVE
        is_calm = self.votes[normal] == self.total() if self.sporadic else self._is_steady(normal)
        return normal if is_calm else INCONCLUSIVE

    def likely(self) -> int:
        """Return the best guess: a confirmed finding, else the commonest vote, else NO_VOTE."""
        if self.verdict() == INTERMITTENT or (self.latches() and self.finding() >= 0):
            return self.finding()
        best, most = NO_VOTE, 0
        for label in range(self.label_count):
            votes = self.votes.get(label, 0)
            # A tie goes against the normal label.
            if votes > most or (votes == most and best == self.normal):
                best, most = label, votes
        return UNFAMILIAR if self.votes.get(UNFAMILIAR, 0) > most else best

    def _is_steady(self, label: int) -> bool:
        return self._is_sure(label) and 100 * self.votes[label] >= STEADY_PERCENT * self.total()

    def _is_sure(self, label: int) -> bool:
        # Wait long enough, and an unsure model will be sure for a moment.
        return 2 * self.unsure_votes.get(label, 0) <= self.votes[label]


def proven(earlier_windows: int) -> int:
    """Return the vote that confirms present, for its own window and that many before it."""
    return PROVEN - earlier_windows


def label_of(vote: int) -> int:
    """Return the label that a vote is for or leans to, and NO_VOTE and UNFAMILIAR as they are."""
    if vote <= SEARCHING:
        return int(vote <= PROVEN)
    return UNSURE - vote if vote <= UNSURE else vote


def name_of(outcome: int, labels: "tuple[str, ...] | list[str]") -> str:
    """Return the word for a vote or a verdict, which is empty for NO_VOTE."""
    if label_of(outcome) >= 0:
        return labels[label_of(outcome)]
    return ("", "unfamiliar", "inconclusive", "intermittent")[-1 - outcome]
