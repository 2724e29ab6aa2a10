"""The questions that the detectors answer."""

from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.voting import Check

ABSENT, PRESENT = 0, 1
_LABELS = ("absent", "present")

# The first and last votes of a confirmation share no samples.
DISCHARGE = Check("discharge", _LABELS, ABSENT, LOOK_BACK_WINDOWS + 1)
ACTIVITY = Check("activity", _LABELS, ABSENT, LOOK_BACK_WINDOWS + 1)
ARCING = Check("arcing", _LABELS, ABSENT, 2, sporadic=True)
