"""Finds the sample rate and the gaps in a column of times, however coarsely it is rounded.

The work is done on runs of equal stamps. However they are rounded, the step from one run to the
next is within a sample of the time that the run's samples take. A longer step is a gap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from insulscope._util.arrays import Doubles, Flags, Ints
from insulscope.recordings.traces import Chunks

# With more gaps than this, the stamps show no rate that samples could be missing from.
_MAX_GAP_SHARE = 0.1
# Stamps from a computer's clock wander against the converter's.
_CLOCK_DRIFT = 5e-5
_MAX_SUMMARY_ROWS = 10


@dataclass(frozen=True)
class Timing:
    """The rate, or why there is none, and how many samples are missing before which rows."""

    rate_hz: float | None
    fault: str | None = None
    gaps: list[tuple[int, int]] = field(default_factory=list)


def simplest(value: float, tolerance: float) -> float:
    """Return the number of fewest digits within a relative tolerance of the value."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(near for near in rounded if abs(near - value) <= tolerance * value)


def measure(times: Chunks, stated_rate_hz: float | None) -> Timing:
    """Return the timing of a column of seconds. A stated rate is kept if the stamps agree."""
    if even := _plainly_even(times):
        return Timing(_rate_hz(*even, stated_rate_hz))
    interval_s, rows_seen, seconds_seen, steps_seen, longest_s = 0.0, 0, 0.0, 0, 0.0
    gap_rows, gap_steps_s, gap_counts = [], [], []
    for rows, stamps in _runs(times):
        counts, steps_s = np.diff(rows), np.diff(stamps)
        if steps_s.min() < 0:
            at = int(np.argmax(steps_s < 0))
            return Timing(None, f"time runs backwards at sample {rows[at + 1] + 1:,}")
        # The first run, and one where the stamps lose a digit, is shorter than its step.
        spans = np.maximum(counts, np.append(counts[1:], counts[-2:].max()))
        interval_s = interval_s or _rough_interval_s(steps_s, counts, spans)
        is_gap = _gaps(steps_s, spans, interval_s)
        is_whole = ~is_gap
        is_whole[0] &= bool(steps_seen or counts[0] >= spans[0] or len(counts) == 1)
        rows_seen += int(counts.sum(where=is_whole))
        seconds_seen += float(steps_s.sum(where=is_whole))
        steps_seen += len(steps_s)
        longest_s = max(longest_s, float(steps_s.max(where=~is_gap, initial=0)))
        gap_rows += rows[1:][is_gap].tolist()
        gap_steps_s += steps_s[is_gap].tolist()
        gap_counts += counts[is_gap].tolist()
    if not steps_seen:
        return Timing(stated_rate_hz)
    if steps_seen == 1 and rows_seen > 1:
        return Timing(stated_rate_hz, None if stated_rate_hz else "its stamps change only once")
    uneven = Timing(None, "the times are unevenly spaced")
    if not 1e-30 < seconds_seen < 1e30 or len(gap_rows) > max(1, _MAX_GAP_SHARE * steps_seen):
        return uneven
    interval_s = seconds_seen / rows_seen
    stray_s = _largest_stray_s(times, interval_s, gap_rows)
    if not stray_s <= 1.01 * longest_s + _CLOCK_DRIFT * seconds_seen:
        return uneven
    rate_hz = _rate_hz(interval_s, min(stray_s, interval_s) / seconds_seen, stated_rate_hz)
    missing = np.clip(np.array(gap_steps_s) * rate_hz - gap_counts, 1, 1e15).round().astype(int)
    return Timing(rate_hz, gaps=list(zip(gap_rows, missing.tolist(), strict=True)))


def unstamped_tail(times: Chunks) -> int:
    """Return how many last rows lack the time that all others have: they hold sums or means."""
    unstamped, last = 0, np.empty(0, bool)
    for chunk in times():
        is_unstamped = np.isnan(chunk)
        unstamped += int(np.count_nonzero(is_unstamped))
        last = np.append(last, is_unstamped[-_MAX_SUMMARY_ROWS:])[-_MAX_SUMMARY_ROWS:]
    return unstamped if 0 < unstamped < len(last) and last[-unstamped:].all() else 0


def _rate_hz(interval_s: float, error_share: float, stated_rate_hz: float | None) -> float:
    tolerance = max(2 * error_share, 2e-7)
    if stated_rate_hz and abs(stated_rate_hz * interval_s - 1) <= tolerance:
        return stated_rate_hz
    return simplest(1 / interval_s, min(tolerance, 1e-3))


def _plainly_even(times: Chunks) -> tuple[float, float] | None:
    """Return the interval and its relative error if all steps are equal, as they usually are."""
    low_s, high_s, total_s, count, last = np.inf, 0.0, 0.0, 0, np.empty(0)
    for chunk in times():
        with np.errstate(invalid="ignore", over="ignore"):
            steps_s, last = np.diff(chunk, prepend=last), chunk[-1:]
        low_s, high_s = steps_s.min(initial=low_s), steps_s.max(initial=high_s)
        if not 1e-30 < low_s <= high_s < min(1.0001 * low_s, 1e30):
            return None
        total_s, count = total_s + float(steps_s.sum()), count + len(steps_s)
    return (total_s / count, float(high_s - low_s) / total_s) if count else None


def _runs(times: Chunks) -> Iterator[tuple[Ints, Doubles]]:
    """Yield the first row and the stamp of runs; each batch starts with the last one's end."""
    rows, stamps, offset = np.empty(0, np.intp), np.empty(0), 0
    for chunk in times():
        rows = np.concatenate([rows[-1:], np.arange(offset, offset + len(chunk))])
        stamps = np.concatenate([stamps[-1:], chunk])
        offset += len(chunk)
        if not (is_stamp := np.abs(stamps) < 1e30).all():
            rows, stamps = rows[is_stamp], stamps[is_stamp]
        if not (is_new := stamps[1:] != stamps[:-1]).all():
            is_new = np.append(True, is_new)
            rows, stamps = rows[is_new], stamps[is_new]
        if len(rows) > 1:
            yield rows, stamps


def _rough_interval_s(steps_s: Doubles, counts: Ints, spans: Ints) -> float:
    is_usual = steps_s <= 2.5 * spans * np.median(steps_s / counts)
    is_usual[0] &= not is_usual[1:].any()
    return float(steps_s[is_usual].sum() / counts[is_usual].sum())


def _gaps(steps_s: Doubles, spans: Ints, interval_s: float) -> Flags:
    excess = steps_s / interval_s - spans
    is_gap: Flags = excess > np.where(spans > 1, 1.0, 0.5)
    if is_gap.any():
        # In whole milliseconds, 800 Hz steps by 1, 1, 1 and 2. That 2 is rounding, not a gap.
        powers = np.log10(steps_s / 2), np.log2(steps_s)
        is_round = np.any([np.abs(power - power.round()) < 1e-3 for power in powers], axis=0)
        is_rounding = is_gap & is_round & (excess < 1)
        if is_rounding.sum() > max(2, 0.02 * len(steps_s)):
            is_gap &= ~is_rounding
    return is_gap


def _largest_stray_s(times: Chunks, interval_s: float, gap_rows: list[int]) -> float:
    """Return how far the stamps stray from an even grid that starts anew after each gap."""
    restarts = np.array(gap_rows, np.intp)
    largest_s = carried_s = 0.0
    for rows, stamps in _runs(times):
        offsets_s = stamps - stamps[0] - (rows - rows[0]) * interval_s + carried_s
        first, last = np.searchsorted(restarts, rows[[0, -1]], side="right")
        if last > first:
            starts = np.searchsorted(rows, restarts[first:last])
            lengths = np.diff(starts, append=len(rows))
            offsets_s[starts[0] :] -= np.repeat(offsets_s[starts], lengths)
        largest_s, carried_s = max(largest_s, np.abs(offsets_s).max()), offsets_s[-1]
    return float(largest_s)
