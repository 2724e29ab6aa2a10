"""Decides whether lines that pass chance are discharge, some other sound, or not yet clear."""

from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.detectors.sound.band_power import BandPower
from insulscope.detectors.sound.look_backs import LOOK_BACK_S
from insulscope.detectors.sound.rhythm import Rhythm
from insulscope.detectors.sound.search import USUAL_TOLERANCE, Candidate, Span
from insulscope.detectors.sound.waveform import Waveform

# An engine or a voice can hold the mains' pitch for a moment, but not for long. So a short span
# needs this multiple of the limit that noise alone would set, by its length in seconds.
_BRIEF_MARGINS = ((0.6, 1.0, 2.0, 3.0), (1.5, 1.4, 1.15, 1.0))
# More is needed at a frequency that few grids have, beside a stronger rhythm, and just after
# another source was refused. A short span also needs more among other loud sounds.
_UNUSUAL_FREQUENCY_MARGIN = 2.0
_SUSPICION_MARGIN = 1.5
_BRIEF_S = 2.5
# Three phases are seldom equally loud, while every three-phase rectifier buzzes at their rate.
_THREE_PHASE_MARGIN = 1.3
# A lamp's ballast whines in one band, with a ripple shallower than this. A spark's sound reaches
# at least this share of its strength in the bands that lie well under that one.
_LAMP_DEPTH = 0.25
_LOWER_BAND_SHARE = 0.1
# Weightings this alike hear the same source, and all hear one that is this loud.
_ALIKE_COSINE = 0.3
_LEAKING_SCORE = 3.0
# The vetoes read every sample again, so one look tries only so many brief and long spans.
_MOST_WAVEFORMS = 3


@dataclass(frozen=True, slots=True)
class Ruling:
    """With no field set, the candidate was too weak, or too like a refused one, to be examined."""

    is_discharge: bool = False
    # No veto refused it, but the evidence is not enough yet.
    is_open: bool = False
    other_source: str | None = None


class Vetoes:
    """Rules on the candidates of one look."""

    def __init__(
        self,
        bands: BandPower,
        pooling: Floats,
        *,
        is_suspicious: bool = False,
        is_busy: bool = False,
    ) -> None:
        self._bands, self._pooling = bands, pooling
        self._is_suspicious, self._is_busy = is_suspicious, is_busy
        self._brief_waveforms: dict[tuple[int, int, int], Waveform] = {}
        self._long_waveforms: dict[tuple[int, int, int], Waveform] = {}
        self._refused: list[Candidate] = []

    def rule(self, span: Span, candidate: Candidate) -> Ruling:
        """Return the ruling on one candidate. Those of each span must come best first."""
        seconds = len(span.look_backs) * LOOK_BACK_S
        needed = float(np.interp(seconds, *_BRIEF_MARGINS))
        if candidate.score < needed or any(
            self._are_alike(candidate, each) for each in self._refused
        ):
            return Ruling()
        rhythm = Rhythm(
            span.envelope(candidate.weighting), candidate, span.mains_hz[candidate.mains]
        )
        is_suspicious = self._is_suspicious or bool(self._refused)
        other = rhythm.other_source() or self._lamp(span, candidate, rhythm)
        if not other:
            key = len(span.look_backs), candidate.mains, rhythm.lead
            waveforms = self._brief_waveforms if seconds < _BRIEF_S else self._long_waveforms
            if key not in waveforms:
                if len(waveforms) == _MOST_WAVEFORMS:
                    return Ruling(is_open=True)
                waveforms[key] = Waveform(span, rhythm, self._bands)
            other = waveforms[key].other_source(
                candidate, self._pooling, is_suspicious=is_suspicious
            )
        if other:
            self._refused.append(candidate)
            return Ruling(other_source=other)
        is_enough = self._is_enough(candidate.score / needed, rhythm, seconds, is_suspicious)
        return Ruling(is_enough, is_open=not is_enough)

    def _is_enough(self, score: float, rhythm: Rhythm, seconds: float, is_suspicious: bool) -> bool:
        is_brief = seconds < _BRIEF_S
        is_exposed = is_brief and self._is_busy
        tolerance = USUAL_TOLERANCE / 2 if is_exposed else USUAL_TOLERANCE
        needed = _SUSPICION_MARGIN if is_suspicious or rhythm.has_rival() else 1
        needed *= _SUSPICION_MARGIN if is_exposed else 1
        needed *= _UNUSUAL_FREQUENCY_MARGIN if rhythm.offset > tolerance else 1
        needed *= _THREE_PHASE_MARGIN if rhythm.lead > 2 and not is_brief else 1
        # Three times the mains is the pitch of many voices, and seldom the lead of a discharge.
        may_be_a_voice = rhythm.lead == 3 and is_brief
        return score >= needed and rhythm.is_sharp and not may_be_a_voice

    def _are_alike(self, candidate: Candidate, refused: Candidate) -> bool:
        bands, others = self._pooling[[candidate.weighting, refused.weighting]]
        cosine = bands @ others / np.sqrt((bands @ bands) * (others @ others))
        is_heard_there = cosine > _ALIKE_COSINE or refused.score > _LEAKING_SCORE
        return candidate.mains == refused.mains and bool(is_heard_there)

    def _lamp(self, span: Span, candidate: Candidate, rhythm: Rhythm) -> str | None:
        if not self._bands.is_ultrasound or rhythm.lead != 2:
            return None
        lines, noise = span.band_lines(candidate)
        band = int((lines / noise).argmax())
        background = np.mean([each.background[band] for each in span.look_backs])
        if band < 4 or lines[band] > _LAMP_DEPTH * background:
            return None
        lower = slice(band - 2)
        precision = (noise[lower].min() / noise[lower]) ** 2
        most = (
            np.average(lines[lower], weights=precision)
            + 2 * noise[lower].min() / precision.sum() ** 0.5
        )
        return "a lamp's whine" if most < _LOWER_BAND_SHARE * lines[band] else None
