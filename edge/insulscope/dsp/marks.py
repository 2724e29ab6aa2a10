"""Finds the numbers that loggers write in place of a sample that they could not take."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insulscope.sensors import LARGEST_SAMPLE

# Only the digits are compared, since the unit moves the point: rows of nines, eights or sevens,
# Campbell's 6999 and 7999, the well logs' 999.25, and the ends of the integer types.
_DIGITS = re.compile(r"(9{3,}8?|8{3,}|7{3,}|[67]999|99925|3276[78]|65535|2147484)0*e")
# Too few digits to tell, unless the number is large too.
_LARGE_DIGITS = {"9900000": 99, "1000000": 1e6}
# A mark is at least this many times the largest real sample.
_FAR = 2


def looks_like_mark(value: float) -> bool:
    """Tell whether a number has the digits of a logger's mark."""
    digits = f"{abs(value):.6e}".replace(".", "")
    return bool(_DIGITS.match(digits)) or abs(value) >= _LARGE_DIGITS.get(digits[:7], math.inf)


def without_marks(samples: NDArray[Any]) -> NDArray[Any]:
    """Return the samples with NaN for each mark."""
    levels = np.unique(samples[(samples > -LARGEST_SAMPLE) & (samples < LARGEST_SAMPLE)]).tolist()
    marks = []
    for end in (0, -1):
        while levels and looks_like_mark(levels[end]):
            marks.append(levels.pop(end))
    largest = max(-levels[0], levels[-1]) if levels else 0.0
    marks = [mark for mark in marks if abs(mark) > _FAR * largest]
    if not marks:
        return samples
    is_mark = np.isin(samples, np.array(marks, samples.dtype))
    # A current that dwells on both rails of a display, such as ±9.999, is real.
    dwelling = samples[1:][is_mark[1:] & (samples[1:] == samples[:-1])].astype(float)
    if len(dwelling) and abs(dwelling.min() + dwelling.max()) < 0.001 * dwelling.max():
        return samples
    return np.where(is_mark, np.float32(np.nan), samples)
