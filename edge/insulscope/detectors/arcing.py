"""`arcing`: bursts in a leakage current.

Conduction through a film or ice repeats from cycle to cycle, whatever its harmonics, and changes
only as fast as the film warms. An arc strikes or dies within a cycle. One that burns steadily
still goes out at each current zero, and strikes again with a jump.
"""

import math

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.detectors.checks import ARCING
from insulscope.voting import Ballots
from insulscope.windows import LeakageWindows
from insulscope.windows.windowing import Run

# The chance that Gaussian noise alone makes a jump large enough, in one window.
FALSE_ALARM_PER_WINDOW = 1e-4
# Heating cannot change a current by half within five cycles.
_BURST_RATIO = 1.5
_NEAR_CYCLES = np.outer([-1, 1], np.arange(1, 6))[:, :, None]
# A burst may begin this many cycles back in the window before.
_PAST_CYCLES = 75
# One raised cycle may be interference.
_LEAST_CYCLES = 2
_DC_SEGMENT_S = 0.02
_NOISE_SAMPLES = 1000
_LOWER_QUARTILE_SIGMAS = 0.3186

# A strike: at rest for 1 ms, then in 0.5 ms a leap that is half again what a sine can make.
_REST_S, _REST_SHARE = 0.001, 0.05
_STRIKE_S, _STRIKE_SHARE = 0.0005, 0.3
_LEAST_STRIKES = 10


class ArcingDetector:
    """Votes on each window of one stream of leakage current."""

    checks = (ARCING,)

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._past_ma: Floats = np.empty(0, np.float32)

    def vote(self, run: Run) -> list[Ballots]:
        """Return the ballots for `arcing`, or none for an invalid run."""
        windows = run.windows
        if not isinstance(windows, LeakageWindows):
            return []
        if windows.position == 0:
            self._past_ma = self._past_ma[:0]
        pairs = zip(windows.samples, windows.mains_hz, strict=True)
        return [Ballots([int(self._arcs(current_ma, mains_hz)) for current_ma, mains_hz in pairs])]

    def _arcs(self, current_ma: Floats, mains_hz: float | None) -> bool:
        cycle_samples = self._rate_hz * (1 / mains_hz if mains_hz else _DC_SEGMENT_S)
        stride = max(len(current_ma) // _NOISE_SAMPLES, 1) | 1
        # With mains, the middle value is the input's offset, which would dilute the ratios.
        offset_ma = _middle(current_ma[::stride]) if mains_hz else 0.0
        size_ma = np.abs(current_ma - offset_ma)
        sigmas = math.sqrt(2 * math.log(len(current_ma) / FALSE_ALARM_PER_WINDOW))
        least_jump_ma = sigmas * _noise_ma(current_ma, cycle_samples, stride)

        starts = np.arange(len(current_ma) // cycle_samples) * cycle_samples
        peaks_ma = np.maximum.reduceat(size_ma, starts.astype(np.intp))
        joined_ma = np.concatenate([self._past_ma, peaks_ma])
        self._past_ma = peaks_ma[-_PAST_CYCLES:]
        if _has_burst(joined_ma, len(peaks_ma), least_jump_ma):
            return True
        peak_ma = _middle(peaks_ma)
        return (
            _STRIKE_SHARE * peak_ma > least_jump_ma
            and _strikes(size_ma, peak_ma, self._rate_hz) >= _LEAST_STRIKES
        )


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _noise_ma(current_ma: Floats, cycle_samples: float, stride: int) -> float:
    """Return the RMS of what does not repeat with the mains, judged where it is quietest."""
    spans = [cycles * cycle_samples for cycles in (1, 2, 3)]
    lag = round(min(spans, key=lambda span: abs(span - round(span))))
    changes_ma = np.sort(np.abs(current_ma[lag::stride] - current_ma[:-lag:stride]))
    noise_ma = float(changes_ma[len(changes_ma) // 4]) / _LOWER_QUARTILE_SIGMAS / math.sqrt(2)
    if noise_ma:
        return noise_ma
    # A coarse converter mostly repeats itself exactly; then half its step stands for the noise.
    steps_ma = np.diff(np.unique(current_ma))
    return float(steps_ma.min()) / 2


def _has_burst(peaks_ma: Floats, new_cycles: int, least_jump_ma: float) -> bool:
    """Tell whether the peaks both jump and drop, at least once within the new cycles.

    A step only one way is a switch.
    """
    cycles = np.arange(len(peaks_ma))
    # (earlier or later, cycle): the lowest peak that is near.
    base_ma = peaks_ma.take(_NEAR_CYCLES + cycles, mode="clip").min(axis=1)
    raised = peaks_ma > np.maximum(_BURST_RATIO * base_ma, base_ma + least_jump_ma)
    rises, drops = np.flatnonzero(raised[0]), np.flatnonzero(raised[1])
    if min(len(rises), len(drops)) < _LEAST_CYCLES:
        return False
    return bool(max(rises[-1], drops[-1] + 1) >= len(peaks_ma) - new_cycles)


def _strikes(size_ma: Floats, peak_ma: float, rate_hz: float) -> int:
    """Count the leaps out of a rest at zero. Below 2 kHz they cannot be seen."""
    rest, leap = round(_REST_S * rate_hz), int(_STRIKE_S * rate_hz)
    if not leap:
        return 0
    edges = np.flatnonzero(np.diff(size_ma[:-leap] < _REST_SHARE * peak_ma))
    ends = edges[1:][np.diff(edges) >= rest]
    ends = ends[size_ma[ends] < _REST_SHARE * peak_ma]
    return int(np.count_nonzero(size_ma[ends + leap] > _STRIKE_SHARE * peak_ma))
