"""`discharge`: broadband sound whose envelope is locked to the mains.

A gap breaks down near the voltage peaks, so its sound comes once or twice a cycle. Evidence is
gathered over spans of several lengths: the short ones find loud discharge quickly and keep a few
good seconds from being diluted, and the long ones find what is faint.
"""

import math
from collections import deque
from dataclasses import dataclass

from insulscope.detectors.checks import ABSENT, PRESENT
from insulscope.detectors.sound.band_power import BandPower
from insulscope.detectors.sound.guess import guessed_mains_hz
from insulscope.detectors.sound.levels import Levels
from insulscope.detectors.sound.look_backs import LOOK_BACK_S, LookBack, weightings
from insulscope.detectors.sound.search import Candidate, Span, lone_score
from insulscope.detectors.sound.vetoes import Vetoes
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.sensors import StreamFormat
from insulscope_handheld.double_check import SEARCHING, UNSURE, proven

# All lengths here are in look-backs. The long spans are searched once a second.
SECOND = round(1 / LOOK_BACK_S)
_SHORT_SPANS = (2, 3)
_LONG_SPANS = (SECOND, 12, 5 * SECOND, 10 * SECOND)
# Nothing is called absent before this much has been searched.
LEAST_SEARCH = 3 * SECOND

# The chance that noise passes one look. Most of it is spent where a timed measurement ends.
_USUAL_MEASUREMENT = 5 * SECOND
_MEASUREMENT_CHANCE = 2.5e-4
_LONG_CHANCE = 5e-6
_SHORT_CHANCE = 1e-7
# What all looks of the first five seconds add up to. Those of ten minutes add up to 1 in 75.
FALSE_ALARM_IN_FIVE_SECONDS = 1 / 2000
# These confirm nothing. One picks look-backs worth a search, and one keeps what was confirmed.
_PROMISING_CHANCE = 0.02
_HOLD_CHANCE = 0.05


@dataclass(frozen=True, slots=True)
class SearchState:
    """What the search knows after a look-back."""

    # The mains that a source, or a first look-back, is locked to.
    mains_hz: int | None = None
    # The level of a source; or, once enough has been searched, of the faintest that would show.
    discharge_dbfs: float | None = None
    floor_dbfs: float | None = None
    # The floor of the noisiest five seconds so far, which is what a whole measurement can state.
    worst_floor_dbfs: float | None = None


@dataclass(slots=True)
class HeardDischarge:
    """A discharge that has been confirmed, and is still heard."""

    candidate: Candidate
    # The span in which it shows clearly, so that its absence from one means that it has stopped.
    hold: int
    # That of the span in which it was last measured.
    sensitivity: float
    age: int = 0


class DischargeDetector:
    """Votes on one look-back after another. Its attributes tell what it knows after each."""

    def __init__(self, stream: StreamFormat, mains_hz: tuple[int, ...], bands: BandPower) -> None:
        self._mains_hz, self._bands = mains_hz, bands
        self._pooling = weightings(stream.sensor, stream.rate_hz)
        self._levels = Levels(stream)
        self._history: deque[LookBack] = deque(maxlen=_LONG_SPANS[-1])
        self.restart()

    def restart(self) -> None:
        """Forget all evidence."""
        self._forget()
        self._is_first = True
        self._promising_run = 0

    def _forget(self) -> None:
        self._history.clear()
        self._count = self._suspicious_until = 0
        self.source: HeardDischarge | None = None
        self.evidence = SearchState()
        # Why the latest search refused lines that it found, and the span that they were in.
        self.veto: str | None = None
        self.vetoed_span = 0
        self._has_lines = False

    @property
    def is_promising(self) -> bool:
        """Whether the latest look-back may yet turn out to hold discharge."""
        return self._promising_run > 0 and not self.veto

    def vote(self, look_back: LookBack, *, is_busy: bool) -> int:
        """Return the vote on the next look-back, given whether other sounds have stood out."""
        self._history.append(look_back)
        self._count += 1
        scores = lone_score(look_back, _PROMISING_CHANCE)
        self._promising_run = self._promising_run + 1 if max(scores) > 1 else 0
        is_first, self._is_first = self._is_first, False
        if self.source:
            if self._holds(self.source, scores[self.source.candidate.mains] > 1):
                return PRESENT
            # What was loud would otherwise be found again in the long spans.
            self._forget()
            return SEARCHING
        if self.evidence.mains_hz:
            self.evidence = SearchState()
        if is_first and (mains_hz := guessed_mains_hz(look_back, self._mains_hz)):
            self._promising_run, self.evidence = 1, SearchState(mains_hz)
            return UNSURE - PRESENT
        if found := self._best(self._looks(), is_busy):
            span, candidate = found
            self.source = HeardDischarge(
                candidate, self._hold(span, candidate), span.sensitivity(candidate.weighting)
            )
            self._measure(span, candidate)
            return proven(LOOK_BACK_WINDOWS * self._lasted(span, candidate) - 1)
        # Lines that pass chance and no veto rule out "absent", even where they confirm nothing.
        is_open = self._has_lines and not self.veto
        return SEARCHING if is_open or self._count < LEAST_SEARCH else ABSENT

    def _looks(self) -> list[tuple[int, float]]:
        """Return the spans that are due for a search, each with its chance of a false alarm."""
        count = self._count
        if count % SECOND == 0:
            self.veto, self._has_lines = None, False
        promising = 0 if self.veto else min(self._promising_run, count)
        looks = {length: _SHORT_CHANCE for length in _SHORT_SPANS if length <= promising}
        if count % SECOND == 0:
            # The longest span costs as much as all the others, and changes slowly.
            due = _LONG_SPANS if count % _USUAL_MEASUREMENT == 0 else _LONG_SPANS[:-1]
            looks |= {min(length, count): _LONG_CHANCE for length in due}
            if count <= _USUAL_MEASUREMENT:
                share = (count / _USUAL_MEASUREMENT) ** 4
                looks[count] = max(share * _MEASUREMENT_CHANCE, _LONG_CHANCE)
        return list(looks.items())

    def _span(self, length: int) -> Span:
        return Span(list(self._history)[-length:], self._mains_hz)

    def _best(self, looks: list[tuple[int, float]], is_busy: bool) -> tuple[Span, Candidate] | None:
        """Return the best candidate that passes every veto, in the shortest span that has one."""
        if not looks:
            return None
        is_suspicious = self._count < self._suspicious_until
        vetoes = Vetoes(self._bands, self._pooling, is_suspicious=is_suspicious, is_busy=is_busy)
        for length, chance in looks:
            span = self._span(length)
            if LEAST_SEARCH <= length <= _USUAL_MEASUREMENT:
                self._note_floor(self._levels.floor_dbfs(span, chance))
            for candidate in span.search(chance):
                ruling = vetoes.rule(span, candidate)
                self._has_lines |= ruling.is_open
                if ruling.is_discharge:
                    self.veto = None
                    return span, candidate
                if ruling.other_source:
                    self.veto, self.vetoed_span = ruling.other_source, length
                    self._suspicious_until = self._count + _USUAL_MEASUREMENT
        if self.veto:
            # A faint discharge could hide in the lines that were refused.
            self.evidence = SearchState()
        return None

    def _note_floor(self, floor_dbfs: float) -> None:
        worst_dbfs = self.evidence.worst_floor_dbfs if self._count > _USUAL_MEASUREMENT else None
        worst_dbfs = max(floor_dbfs, -math.inf if worst_dbfs is None else worst_dbfs)
        self.evidence = SearchState(floor_dbfs=floor_dbfs, worst_floor_dbfs=worst_dbfs)

    def _same(self, span: Span, candidate: Candidate) -> Candidate | None:
        """Return the best fit in a span for a source that is already known."""
        fits = span.search(_HOLD_CHANCE)
        return next((each for each in fits if each.mains == candidate.mains), None)

    def _hold(self, span: Span, candidate: Candidate) -> int:
        length = round(3 * len(span.look_backs) / candidate.score)
        return min(max(length, _SHORT_SPANS[0]), _LONG_SPANS[-1])

    def _holds(self, source: HeardDischarge, is_heard_alone: bool) -> bool:
        source.age += 1
        is_due = source.age % SECOND == 0
        if not is_due and (is_heard_alone or source.hold > SECOND):
            return True
        span = self._span(source.hold)
        candidate = self._same(span, source.candidate)
        if candidate is None:
            # A gust can drown it for a moment, and a source at the limit can fall short by chance.
            is_drowned = 2 * span.sensitivity(source.candidate.weighting) < source.sensitivity
            is_in_doubt = is_drowned or source.hold >= LEAST_SEARCH
            if not is_in_doubt or source.hold >= len(self._history):
                return False
            source.hold *= 2
            return True
        if is_due:
            source.candidate, source.hold = candidate, self._hold(span, candidate)
            source.sensitivity = span.sensitivity(candidate.weighting)
            self._measure(span, candidate)
        # Another sound may have taken its place.
        vetoes = Vetoes(self._bands, self._pooling)
        return source.age % _LONG_SPANS[-1] > 0 or not vetoes.rule(span, candidate).other_source

    def _measure(self, span: Span, candidate: Candidate) -> None:
        is_clipped = any(window.is_clipped for each in span.look_backs for window in each.windows)
        level_dbfs = None if is_clipped else self._levels.discharge_dbfs(span, candidate)
        self.evidence = SearchState(self._mains_hz[candidate.mains], level_dbfs)

    def _lasted(self, span: Span, candidate: Candidate) -> int:
        """Return how long a source has been there: a longer span would dilute a later start."""
        lasted = len(span.look_backs)
        found = self._same(span, candidate)
        best = found.score if found else candidate.score
        for length in sorted({min(each, len(self._history)) for each in _LONG_SPANS}):
            if length > lasted:
                found = self._same(self._span(length), candidate)
                if not found or found.score < 0.8 * best:
                    break
                lasted, best = length, max(best, found.score)
        # What took the longest spans to show may have been there all along.
        is_faint = len(span.look_backs) >= _USUAL_MEASUREMENT and lasted == len(self._history)
        return self._count if is_faint else lasted
