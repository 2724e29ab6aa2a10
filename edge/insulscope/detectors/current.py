"""`current`: a leakage current over the site's limit, if only for one cycle."""

import math
from typing import NamedTuple

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.cycles import dense, stretches
from insulscope.sensors import NOMINAL_MAINS_HZ, CurrentLimits
from insulscope.windows.leakage import Current

# The crest of a real cycle lasts at least this long, and at least two samples. A spike does not.
CREST_S = 0.0015
# The RMS of less signal than this is taken as if nothing followed, for a crest alone is no RMS.
_LEAST_RMS_S = 0.1


class Excess(NamedTuple):
    """How one window passed the limits."""

    # Which it passed: `peak`, `rms` or both.
    alarms: tuple[str, ...]
    peak_ma: float
    # Whether it reached the input's rail, so that the true peak may be higher.
    at_least: bool


class CurrentDetector:
    """Compares each window of one stream with the limits, whether it is valid or not."""

    def __init__(self, rate_hz: float, limits: CurrentLimits) -> None:
        self._rate_hz, self._limits = rate_hz, limits
        self._crest_samples = max(math.ceil(CREST_S * rate_hz), 2)
        # What a sine keeps of its peak across a crest.
        half_crest_s = self._crest_samples // 2 / rate_hz
        self._crest_share = math.cos(2 * math.pi * max(NOMINAL_MAINS_HZ) * half_crest_s)
        # The end of the window before, so that a crest may span the edge.
        self._tail_ma: Floats = np.empty(0, np.float32)

    def gap(self) -> None:
        """Forget the window before."""
        self._tail_ma = self._tail_ma[:0]

    def excess(self, current: Current) -> Excess | None:
        """Return how the next window passes the limits, or None if it does not."""
        samples, tail_ma = current.samples, self._tail_ma
        self._tail_ma = samples[1 - self._crest_samples :]
        # What lies beyond the rail is unknown, so a cycle that reaches it is over any limit.
        rail_ma = 0.9999 * (current.rail_ma or math.inf)
        limit_ma, rms_limit_ma = min(self._limits.peak_ma, rail_ma), self._limits.rms_ma or math.inf
        largest_ma = max(current.peak_ma, *map(abs, tail_ma.tolist()), 0)
        if largest_ma <= min(limit_ma, rms_limit_ma):
            return None
        peak_ma = self._crest_ma(np.concatenate([tail_ma, samples]), limit_ma)
        count = max(current.count, _LEAST_RMS_S * self._rate_hz)
        rms_ma = math.sqrt(float(samples.dot(samples)) / count)
        alarms = ("peak",) * bool(peak_ma) + ("rms",) * (rms_ma > rms_limit_ma)
        peak_ma = peak_ma or current.peak_ma
        return Excess(alarms, peak_ma, peak_ma >= rail_ma) if alarms else None

    def _crest_ma(self, current_ma: Floats, limit_ma: float) -> float:
        """Return the highest crest over the limit, or 0 if there is none."""
        # Nearly always the largest sample is itself on a crest, which spares the search.
        top = max(current_ma.argmax(), current_ma.argmin(), key=lambda at: abs(current_ma[at]))
        reach, top_ma = self._crest_samples // 2, current_ma.item(top)
        if abs(top_ma) <= limit_ma:
            return 0.0
        crest_ma = current_ma[max(top - reach, 0) : top + reach + 1] * math.copysign(1, top_ma)
        if len(crest_ma) >= self._crest_samples and crest_ma.min() > self._crest_share * limit_ma:
            return abs(top_ma)
        highest_ma = 0.0
        for signed_ma in (current_ma, -current_ma):
            near = signed_ma > self._crest_share * limit_ma
            starts, ends = stretches(near, self._crest_samples)
            if len(starts):
                bounds = np.stack([starts, ends], axis=1).ravel()
                crests_ma = np.maximum.reduceat(signed_ma, bounds[bounds < len(signed_ma)])[::2]
                highest_ma = max(highest_ma, float(crests_ma.max()))
        if highest_ma > limit_ma:
            return highest_ma
        # Narrow pulses count too, where they come in cycle after cycle.
        size_ma = np.abs(current_ma)
        return float(size_ma[dense(size_ma > limit_ma, self._rate_hz)].max(initial=0))
