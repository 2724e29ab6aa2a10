"""Examines one window of leakage: whether a real current flows throughout, and its rail."""

import math
from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Flags, Floats
from insulscope.dsp import cycles
from insulscope.dsp.mains import MainsLine, find_mains, fundamental_by_cycle
from insulscope.dsp.marks import looks_like_mark, without_marks
from insulscope.sensors import CLIPPED_SHARE, LARGEST_SAMPLE, RAIL_SHARE, Status, StreamFormat

# An open lead picks up a few microamperes. A string of 5 pF draws this much, RMS, at 6 kV.
LEAST_AC_MA = 0.01
# Twice what an NI USB-6009's own bias gives through our wiring.
LEAST_DC_MA = 0.2
# With no mains, a smaller burst may be only the input's own.
_LEAST_PULSE_MA = 0.05
# Three cycles of a grid, and never under two: a spike can cancel the mains in one.
_LEAST_DEAD_S = 0.045
_SHORTEST_S = 0.1
# Cycles whose sizes lie within this ratio are steady.
_STEADY_RATIO = 1.3
# A cycle is dead, too, if the mains in it falls to this share and is outweighed by noise.
_FALLEN_SHARE, _MAINS_SHARE = 0.2, 0.4
_FLAT_TOP_S = 0.0015
_PILE = 8


@dataclass(slots=True)
class Current:
    """What one window holds. A window that is not valid has as much as could be found."""

    status: Status
    # With zero for each missing sample, and without sparse spikes.
    samples: Floats
    # These three take in every sample that is not missing, and so any spike.
    peak_ma: float
    square_sum: float
    count: int
    # The magnitude at which the input clipped, if it did.
    rail_ma: float | None = None
    mains: MainsLine | None = None
    # Each cycle's peak, less the input's offset, and the least change that is not noise.
    peaks_ma: Floats | None = None
    least_jump_ma: float = 0.0
    # The start and end of each stretch with no current, in samples.
    dead: tuple[tuple[int, int], ...] = ()


def examine(window: Floats, stream: StreamFormat, before: MainsLine | None = None) -> Current:
    """Return what a window holds. `before` is the mains of the window before, if that is short."""
    high, low = _extremes(window)
    count, is_finite = len(window), -LARGEST_SAMPLE < low <= high < LARGEST_SAMPLE
    # A number within a known range is a reading.
    is_in_range = is_finite and max(high, -low) * RAIL_SHARE <= (stream.full_scale or 0)
    if not is_finite or (not is_in_range and (looks_like_mark(high) or looks_like_mark(low))):
        is_there = np.abs(without_marks(window)) < LARGEST_SAMPLE
        window, count = np.where(is_there, window, np.float32(0)), int(is_there.sum())
        high, low = _extremes(window)
    current = Current(Status.OK, window, max(high, -low), float(window.dot(window)), count)
    current.rail_ma, railed = _rail(window, stream, high, low)
    if count < len(window):
        current.status = Status.MISSING_SAMPLES
        current.samples = cycles.without_spikes(window, stream.rate_hz)
    elif count < _SHORTEST_S * stream.rate_hz:
        current.status = Status.TOO_SHORT
    elif railed > CLIPPED_SHARE * count:
        current.status = Status.CLIPPED
    elif high == low or math.sqrt(current.square_sum / count) <= (stream.noise_floor_ma or 0):
        current.status, current.dead = Status.NO_CURRENT, ((0, count),)
    else:
        _follow_cycles(current, stream, before)
    return current


def _extremes(window: Floats) -> tuple[float, float]:
    # These two are the quickest way to the extremes, and they land on any NaN.
    return window.item(window.argmax()), window.item(window.argmin())


def _rail(
    window: Floats, stream: StreamFormat, high: float, low: float
) -> tuple[float | None, int]:
    """Return the input's rail if the current reaches it, and how many samples lie on it."""
    known_ma = RAIL_SHARE * (stream.full_scale or math.inf)
    if max(high, -low) >= known_ma:
        return known_ma, int(np.count_nonzero(np.abs(window) >= known_ma))
    # A DC current rests on zero between its bursts, and that is no rail.
    ends = [end for end, size in ((high, high), (low, -low)) if size > LEAST_DC_MA]
    piles = {end: count for end in ends if (count := _pile(window, end, stream.rate_hz))}
    return min(map(abs, piles), default=None), sum(piles.values())


def _pile(window: Floats, extreme: float, rate_hz: float) -> int:
    """Count the samples on a flat top at this extreme, as when an earlier stage clipped them."""
    on_top, least = window == extreme, max(round(_FLAT_TOP_S * rate_hz), 3)
    count = int(np.count_nonzero(on_top))
    if count < least:
        return 0
    if count <= CLIPPED_SHARE * len(window) and not len(cycles.stretches(on_top, least)[0]):
        return 0
    levels, counts = np.unique(window if extreme > 0 else -window, return_counts=True)
    if len(levels) < 8 and levels[0] > -levels[-1] / 2:
        return 0  # A coarse converter flickers between a few steps.
    steps = np.diff(levels)
    # A coarse converter dwells on a flat crest too, but under six times as long as one step down.
    pile = 2 if steps[-1] > 6 * steps.min() else _PILE
    return count if len(levels) == 2 or count > pile * counts[-2] else 0


class _Cycles:
    """A window cut into cycles, or into segments where it has no mains."""

    def __init__(self, samples: Floats, rate_hz: float, mains: MainsLine | None) -> None:
        self.mains = mains
        self.samples_each = rate_hz * (1 / mains.hz if mains else cycles.SEGMENT_S)
        self.starts = cycles.cycle_starts(len(samples), self.samples_each)
        # With mains, the middle value is the input's offset, which would dilute the ratios.
        self.size_ma = np.abs(samples - cycles.middle(samples) if mains else samples)
        self.peaks_ma = np.maximum.reduceat(self.size_ma, self.starts)


def _follow_cycles(current: Current, stream: StreamFormat, before: MainsLine | None) -> None:
    """Fill in the mains, the cycles' peaks, the dead stretches and the status that they give."""
    raw = samples = current.samples
    rate_hz = stream.rate_hz
    least_ac_ma = min(stream.noise_floor_ma or LEAST_AC_MA, LEAST_AC_MA)
    mains = find_mains(samples, rate_hz)
    cut = _Cycles(samples, rate_hz, mains or before)
    high_ma, low_ma = _extremes(cut.peaks_ma)
    # Most windows are a steady wave, which has neither spikes nor dead cycles.
    is_plain = (
        mains is not None
        and high_ma < _STEADY_RATIO * low_ma
        and mains.rms_ma > max(_STEADY_RATIO * least_ac_ma, _MAINS_SHARE * high_ma)
    )
    if not is_plain and (
        not mains or cycles.has_spikes(cut.size_ma, cut.starts, cut.peaks_ma, rate_hz)
    ):
        current.samples = samples = cycles.without_spikes(samples, rate_hz)
    if not mains or samples is not raw:
        mains = mains or _usual_mains(samples, rate_hz, cycles.middle(cut.peaks_ma), least_ac_ma)
        cut = _Cycles(samples, rate_hz, mains or before)
    current.mains, current.peaks_ma = cut.mains, cut.peaks_ma
    least_ma = math.sqrt(2) * least_ac_ma if cut.mains else _LEAST_PULSE_MA
    current.least_jump_ma = max(cycles.least_jump_ma(samples, cut.samples_each), least_ma)
    if not is_plain:
        _find_dead(current, stream, cut, least_ac_ma)


def _usual_mains(
    samples: Floats, rate_hz: float, peak_ma: float, least_ma: float
) -> MainsLine | None:
    """Find the mains. A few large cycles can hide it, so then look within the usual peak."""
    if mains := find_mains(samples, rate_hz):
        return mains
    centre_ma = cycles.middle(samples)
    mains = find_mains(samples.clip(centre_ma - peak_ma, centre_ma + peak_ma), rate_hz)
    return mains if mains and mains.rms_ma > least_ma else None


def _find_dead(current: Current, stream: StreamFormat, cut: _Cycles, least_ac_ma: float) -> None:
    samples, starts, mains = current.samples, cut.starts, cut.mains
    least = max(math.ceil(_LEAST_DEAD_S * stream.rate_hz / cut.samples_each), 2)
    is_dead: Flags = np.ones(len(starts), bool)
    if mains:
        rms_ma, share = fundamental_by_cycle(samples, stream.rate_hz, mains.hz, starts)
        is_dead = rms_ma < least_ac_ma
        if np.count_nonzero(is_noise := share < _MAINS_SHARE):
            high_ma = max(float(np.sort(rms_ma)[-least:][0]), mains.rms_ma)
            is_dead |= is_noise & (rms_ma < _FALLEN_SHARE * high_ma)
    if np.count_nonzero(is_dead) < least:
        return
    bounds, least_dc_ma = np.append(starts, len(samples)), stream.noise_floor_ma or LEAST_DC_MA
    has_dc = np.abs(np.add.reduceat(samples, starts)) > least_dc_ma * np.diff(bounds)
    if stream.dc:
        is_dead &= ~has_dc
    firsts, ends = cycles.stretches(is_dead, least)
    current.dead = tuple(zip(bounds[firsts].tolist(), bounds[ends].tolist(), strict=True))
    if current.dead and not _is_bursts(cut.peaks_ma, is_dead, current.least_jump_ma):
        is_dc = is_dead.all() and has_dc.all()
        current.status = Status.UNDECLARED_DC if is_dc else Status.NO_CURRENT


def _is_bursts(peaks_ma: Floats, is_dead: Flags, least_jump_ma: float) -> bool:
    """Tell bursts with nothing between them, as in a tracking test, from a lead that lets go.

    A loose lead interrupts a current that is otherwise steady.
    """
    live_ma = np.sort(peaks_ma[~is_dead])
    tenth = len(live_ma) // 10
    if 2 * len(live_ma) > len(peaks_ma) and live_ma[-1 - tenth] < _STEADY_RATIO * live_ma[tenth]:
        return False
    return cycles.has_burst(peaks_ma, len(peaks_ma), least_jump_ma)
