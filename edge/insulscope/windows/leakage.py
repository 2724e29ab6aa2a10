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
# An open lead may pick up this much, RMS, which shows only by a fall to this share.
_MOST_PICKUP_MA, _PICKUP_SHARE = 0.05, 0.1
_LEAST_FALLEN_CYCLES = 3
_SWING_PER_RMS = 2 * math.sqrt(2)
# Three cycles of a grid, and never under two: a spike can cancel the mains in one.
_LEAST_DEAD_S = 0.045
# One cycle is enough if its whole swing has fallen to this share.
_STILL_SHARE = 0.2
_SHORTEST_S = 0.04
# A converter whose noise changes every other sample cannot hold one value this long.
_STUCK_S = 0.1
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
    # Whether the dead stretches hold what may also be a small current between two long bursts.
    has_pickup: bool = False


def examine(window: Floats, stream: StreamFormat, before: Current | None = None) -> Current:
    """Return what a window holds. `before` is the last valid window since any gap."""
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
        self.offset_ma = cycles.middle(samples) if mains else 0.0
        highs_ma = np.maximum.reduceat(samples, self.starts)
        lows_ma = np.minimum.reduceat(samples, self.starts)
        self.peaks_ma = np.maximum(highs_ma - self.offset_ma, self.offset_ma - lows_ma)
        self.swings_ma = highs_ma - lows_ma
        self._length = len(samples)

    def spans(self, flags: Flags, least: int) -> tuple[tuple[int, int], ...]:
        """Return the start and end, in samples, of each run of at least `least` flagged cycles."""
        bounds, (firsts, ends) = (
            np.append(self.starts, self._length),
            cycles.stretches(flags, least),
        )
        return tuple(zip(bounds[firsts].tolist(), bounds[ends].tolist(), strict=True))


def _follow_cycles(current: Current, stream: StreamFormat, before: Current | None) -> None:
    """Fill in the mains, the cycles' peaks, the dead stretches and the status that they give."""
    raw = samples = current.samples
    rate_hz = stream.rate_hz
    least_ac_ma = min(stream.noise_floor_ma or LEAST_AC_MA, LEAST_AC_MA)
    mains = find_mains(samples, rate_hz)
    # A last short window has too few cycles to show the mains.
    known = before.mains if before and len(samples) < stream.window_samples else None
    cut = _Cycles(samples, rate_hz, mains or known)
    high_ma, low_ma = _extremes(cut.peaks_ma)
    # Most windows are a steady wave, which has neither spikes nor dead cycles.
    is_plain = (
        mains is not None
        and high_ma < _STEADY_RATIO * low_ma
        # An input that sticks on a crest keeps its peak, but not its swing.
        and high_ma < _extremes(cut.swings_ma)[1]
        and mains.rms_ma > max(_STEADY_RATIO * least_ac_ma, _MAINS_SHARE * high_ma)
    )
    if not is_plain and (
        not mains
        or cycles.has_spikes(np.abs(samples - cut.offset_ma), cut.starts, cut.peaks_ma, rate_hz)
    ):
        current.samples = samples = cycles.without_spikes(samples, rate_hz)
    if samples is not raw:
        mains = mains or find_mains(samples, rate_hz)
        cut = _Cycles(samples, rate_hz, mains or known)
    if not mains and (mains := _hidden_mains(samples, rate_hz, cut, least_ac_ma)):
        cut = _Cycles(samples, rate_hz, mains)
    current.mains, current.peaks_ma = cut.mains, cut.peaks_ma
    least_ma = math.sqrt(2) * least_ac_ma if cut.mains else _LEAST_PULSE_MA
    current.least_jump_ma = max(cycles.least_jump_ma(samples, cut.samples_each), least_ma)
    if not is_plain:
        _find_dead(current, stream, cut, least_ac_ma)
    if cut.mains and not current.dead:
        _find_fall(current, cut, before)


def _hidden_mains(
    samples: Floats, rate_hz: float, cut: _Cycles, least_ma: float
) -> MainsLine | None:
    """Look again in an uneven window, within the usual peak, since large cycles hide the mains."""
    high_ma, low_ma = _extremes(cut.swings_ma)
    if low_ma > _STILL_SHARE * high_ma:
        return None
    centre_ma, peak_ma = cycles.middle(samples), cycles.middle(cut.peaks_ma)
    mains = find_mains(samples.clip(centre_ma - peak_ma, centre_ma + peak_ma), rate_hz)
    if not mains or mains.rms_ma <= least_ma:
        # The taper hides a current that flows only near an edge, as when a lead opens.
        mains = find_mains(np.roll(samples, len(samples) // 2), rate_hz)
    return mains if mains and mains.rms_ma > least_ma else None


def _find_dead(current: Current, stream: StreamFormat, cut: _Cycles, least_ac_ma: float) -> None:
    samples, starts, mains = current.samples, cut.starts, cut.mains
    least = max(math.ceil(_LEAST_DEAD_S * stream.rate_hz / cut.samples_each), 2)
    is_dead: Flags = np.ones(len(starts), bool)
    if mains:
        rms_ma, share = fundamental_by_cycle(samples, stream.rate_hz, mains.hz, starts)
        high_ma = max(float(np.sort(rms_ma)[-least:][0]), mains.rms_ma)
        is_dead = rms_ma < least_ac_ma
        is_dead |= (share < _MAINS_SHARE) & (rms_ma < _FALLEN_SHARE * high_ma)
        is_still = cut.swings_ma < _STILL_SHARE * _SWING_PER_RMS * mains.rms_ma
        if np.count_nonzero(is_still & (rms_ma < _FALLEN_SHARE * mains.rms_ma) & is_dead):
            least = 1
    if np.count_nonzero(is_dead) < least:
        return
    means_ma = np.add.reduceat(samples, starts) / np.diff(starts, append=len(samples))
    has_dc = np.abs(means_ma) > (stream.noise_floor_ma or LEAST_DC_MA)
    if stream.dc:
        is_dead &= ~has_dc | _is_stuck(samples, cut, stream.rate_hz)
    current.dead = cut.spans(is_dead, least)
    if current.dead and not _is_bursts(cut.peaks_ma, is_dead, current.least_jump_ma):
        is_dc = is_dead.all() and has_dc.all()
        current.status = Status.UNDECLARED_DC if is_dc else Status.NO_CURRENT


def _find_fall(current: Current, cut: _Cycles, before: Current | None) -> None:
    """Find a lead that opens on so much pickup that only the fall of the current shows it."""
    most_ma = _SWING_PER_RMS * _MOST_PICKUP_MA + current.least_jump_ma
    if _extremes(cut.swings_ma)[1] >= most_ma:
        return
    high_ma = float(np.sort(cut.swings_ma)[-_LEAST_FALLEN_CYCLES:][0])
    if before and before.peaks_ma is not None:
        high_ma = max(high_ma, 2 * cycles.middle(before.peaks_ma))
    is_fallen = cut.swings_ma < min(most_ma, _PICKUP_SHARE * high_ma)
    spans = cut.spans(is_fallen, _LEAST_FALLEN_CYCLES)
    if spans and not _is_bursts(cut.peaks_ma, is_fallen, current.least_jump_ma):
        current.status, current.dead, current.has_pickup = Status.NO_CURRENT, spans, True


def _is_stuck(samples: Floats, cut: _Cycles, rate_hz: float) -> Flags:
    """Flag the cycles in which a converter repeats one value, though elsewhere it has noise."""
    is_flat: Flags = cut.swings_ma == 0
    flat_samples = np.count_nonzero(is_flat) * cut.samples_each
    if flat_samples >= _STUCK_S * rate_hz:
        changes = np.count_nonzero(samples[1:] != samples[:-1])
        if 2 * changes >= len(samples) - flat_samples:
            return is_flat
    return np.zeros_like(is_flat)


def _is_bursts(peaks_ma: Floats, is_dead: Flags, least_jump_ma: float) -> bool:
    """Tell bursts with nothing between them, as in a tracking test, from a lead that lets go.

    A loose lead interrupts a current that is otherwise steady, and a trip ends one for good.
    """
    firsts, ends = cycles.stretches(peaks_ma > peaks_ma.min() + least_jump_ma, 2)
    if not np.count_nonzero((firsts > 0) & (ends < len(is_dead))):
        return False
    live_ma = np.sort(peaks_ma[~is_dead])
    tenth = len(live_ma) // 10
    if 2 * len(live_ma) > len(peaks_ma) and live_ma[-1 - tenth] < _STEADY_RATIO * live_ma[tenth]:
        return False
    return cycles.has_burst(peaks_ma, len(peaks_ma), least_jump_ma)
