"""A leakage current cycle by cycle: its peaks, its noise, its spikes and its bursts."""

import math
from functools import lru_cache

import numpy as np

from insulscope._util.arrays import Flags, Floats, Ints

# The chance that Gaussian noise alone makes a jump large enough, in one window.
FALSE_ALARM_PER_WINDOW = 1e-4
# What stands for a cycle where there is no mains.
SEGMENT_S = 0.02
# Anything shorter is interference, unless it comes in this many segments in a row.
_SPIKE_S, _DENSE_SEGMENTS = 0.0003, 8
_SPIKE_SHARE = 0.2
# A coarse converter on an open lead flickers by less, which must not make the spikes look dense.
_LEAST_SPIKE_MA = 0.02
# A spike that raises a peak by less makes no burst.
_SPIKED_RATIO = 1.4
# Heating cannot change a current by half within five cycles.
_BURST_RATIO = 1.5
_NEAR_CYCLES = 5
# One raised cycle may be interference.
_LEAST_CYCLES = 2
_THINNED_SAMPLES = 1000
_LOWER_QUARTILE_SIGMAS = 0.3186


def cycle_starts(samples: int, cycle_samples: float) -> Ints:
    """Return where each whole cycle starts. The last one takes in what is left over."""
    return (np.arange(max(samples // cycle_samples, 1)) * cycle_samples).astype(np.intp)


def middle(values: Floats) -> float:
    """Return the median, of about a thousand evenly spread values where there are more."""
    some = np.sort(values[:: _stride(values)])
    return float(some[len(some) // 2])


def stretches(flags: Flags, least: int) -> tuple[Ints, Ints]:
    """Return the starts and the ends of the runs of at least `least` true flags."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    starts, ends = edges[::2], edges[1::2]
    is_long = ends - starts >= least
    return starts[is_long], ends[is_long]


def dense(flags: Flags, rate_hz: float) -> Flags:
    """Keep the flags that come in segment after segment, as discharge pulses do."""
    starts = cycle_starts(len(flags), SEGMENT_S * rate_hz)
    bounds, kept = np.append(starts, len(flags)), np.zeros_like(flags)
    in_segment = np.logical_or.reduceat(flags, starts)
    for first, end in zip(*stretches(in_segment, _DENSE_SEGMENTS), strict=True):
        kept[bounds[first] : bounds[end]] = flags[bounds[first] : bounds[end]]
    return kept


def has_spikes(size_ma: Floats, starts: Ints, peaks_ma: Floats, rate_hz: float) -> bool:
    """Tell whether any cycle's peak is too brief to be the wave's."""
    lag = _spike_samples(rate_hz)
    lasting_ma = np.maximum.reduceat(np.minimum(size_ma[lag:], size_ma[:-lag]), starts)
    return bool(np.count_nonzero(peaks_ma > _SPIKED_RATIO * lasting_ma))


def without_spikes(current_ma: Floats, rate_hz: float) -> Floats:
    """Replace sparse spikes by a median of three samples. With none, return the same array."""
    lag = _spike_samples(rate_hz)
    if len(current_ma) <= 4 * lag:
        return current_ma
    padded = np.concatenate(
        [current_ma[2 * lag : 3 * lag], current_ma, current_ma[-3 * lag : -2 * lag]]
    )
    before, after = padded[: -2 * lag], padded[2 * lag :]
    median = np.minimum(
        np.maximum(current_ma, np.minimum(before, after)), np.maximum(before, after)
    )
    excess = np.abs(current_ma - median)
    some = np.sort(median[:: _stride(median)])
    swing_ma = float(some[-1 - len(some) // 10] - some[len(some) // 10])
    # The median of three is the sample itself in one case of three, so this is about 6 sigmas.
    noise_ma = 12 * float(excess[:: _stride(excess)].clip(max=swing_ma).mean())
    spikes = excess > max(_SPIKE_SHARE * swing_ma / 2, noise_ma, _LEAST_SPIKE_MA)
    if not spikes.any():
        return current_ma
    return np.where(spikes & ~dense(spikes, rate_hz), median, current_ma)


def least_jump_ma(current_ma: Floats, cycle_samples: float) -> float:
    """Return the smallest change that noise cannot explain."""
    sigmas = math.sqrt(2 * math.log(len(current_ma) / FALSE_ALARM_PER_WINDOW))
    return sigmas * _noise_ma(current_ma, cycle_samples)


def has_burst(peaks_ma: Floats, new_cycles: int, least_ma: float) -> bool:
    """Tell whether the peaks both jump and drop, at least once within the new cycles.

    A step only one way is a switch.
    """
    if peaks_ma.item(peaks_ma.argmax()) <= _BURST_RATIO * peaks_ma.item(peaks_ma.argmin()):
        return False
    count = len(peaks_ma)
    # The lowest of each five peaks in a row, from five before the first to five after the last.
    base_ma = np.minimum.reduce(peaks_ma[_near_cycles(count)])
    least_peak_ma = np.maximum(_BURST_RATIO * base_ma, base_ma + least_ma)
    (rises,) = (peaks_ma > least_peak_ma[:count]).nonzero()
    (drops,) = (peaks_ma > least_peak_ma[-count:]).nonzero()
    if min(len(rises), len(drops)) < _LEAST_CYCLES:
        return False
    return bool(max(rises[-1], drops[-1] + 1) >= len(peaks_ma) - new_cycles)


@lru_cache(maxsize=32)
def _near_cycles(count: int) -> Ints:
    places = np.arange(_NEAR_CYCLES)[:, None] + np.arange(-_NEAR_CYCLES, count + 1)
    return places.clip(0, count - 1)


def _spike_samples(rate_hz: float) -> int:
    return max(round(_SPIKE_S * rate_hz), 1)


def _stride(values: Floats) -> int:
    # An odd stride keeps out of step with the mains.
    return max(len(values) // _THINNED_SAMPLES, 1) | 1


def _noise_ma(current_ma: Floats, cycle_samples: float) -> float:
    """Return the RMS of what does not repeat with the mains, judged where it is quietest."""
    spans = cycle_samples, 2 * cycle_samples, 3 * cycle_samples
    lag = min(round(min(spans, key=lambda span: abs(span - round(span)))), len(current_ma) - 1)
    stride = _stride(current_ma)
    changes_ma = np.sort(np.abs(current_ma[lag::stride] - current_ma[:-lag:stride]))
    noise_ma = float(changes_ma[len(changes_ma) // 4]) / _LOWER_QUARTILE_SIGMAS / math.sqrt(2)
    if noise_ma:
        return noise_ma
    # A coarse converter mostly repeats itself exactly; then half its step stands for the noise.
    steps_ma = np.diff(np.unique(current_ma))
    return float(steps_ma.min()) / 2 if len(steps_ma) else 0.0
