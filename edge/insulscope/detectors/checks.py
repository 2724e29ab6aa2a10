"""The questions that the detectors answer."""

from collections.abc import Mapping
from dataclasses import dataclass

from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.sensors import CurrentLimits
from insulscope.voting import Check, Finding
from insulscope_handheld import vocabulary

ABSENT, PRESENT = 0, 1
_LABELS = ("absent", "present")

# The first and last votes of a confirmation share no samples.
DISCHARGE = Check("discharge", _LABELS, ABSENT, LOOK_BACK_WINDOWS + 1)
ACTIVITY = Check("activity", _LABELS, ABSENT, LOOK_BACK_WINDOWS + 1)
ARCING = Check("arcing", _LABELS, ABSENT, 2, sporadic=True)
# A slower rate cannot show the jump with which a steady arc strikes.
STEADY_ARC_RATE_HZ = 2000


@dataclass(frozen=True)
class NotedCheck(Check):
    """A check whose answer needs a remark, such as the limit that it used."""

    note: str = ""

    def finding(self, verdict: int, likely: int, votes: Mapping[int, int]) -> Finding:
        """Return the conclusion in words, with the note."""
        finding = super().finding(verdict, likely, votes)
        finding["note"] = self.note
        return finding


BURSTS_ONLY = NotedCheck(
    ARCING.name,
    _LABELS,
    ABSENT,
    ARCING.count,
    sporadic=True,
    note=f"the test for a steady arc did not run: it needs {STEADY_ARC_RATE_HZ:,} Hz or more",
)


def current_check(limits: CurrentLimits) -> Check:
    """Return `current`, which needs no second window and so latches: see DoubleCheck."""
    rms = f" and {limits.rms_ma:g} mA RMS" if limits.rms_ma else ""
    note = f"the limit is {limits.peak_ma:g} mA peak{rms}"
    return NotedCheck(vocabulary.CURRENT, _LABELS, ABSENT, 1, sporadic=True, note=note)
