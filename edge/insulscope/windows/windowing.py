"""Cuts a stream into windows, however its blocks arrive, and sorts the valid from the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.hearing import HearingTest
from insulscope.sensors import Sensor, Status, StreamFormat
from insulscope.windows import Analyser, LeakageWindows, Windows
from insulscope.windows.leakage import Current, examine
from insulscope.windows.validity import assess

# Batches of about this many samples stay within the processor's cache.
_BATCH_SAMPLES = 1 << 20
_BATCH_WINDOWS = 100
# After a whole window of leakage, this share of another is still worth a vote.
_LEAST_REMAINDER = 0.25


@dataclass(slots=True)
class Run:
    """Consecutive windows with one status. Only valid ones are analysed."""

    status: Status
    # (window, sample)
    samples: Floats
    windows: Windows | None
    # For leakage, what each window holds, valid or not.
    currents: Sequence[Current] = ()


def batch_samples(stream: StreamFormat) -> int:
    """Return the block length that is analysed fastest: a whole number of windows."""
    windows = min(_BATCH_SAMPLES // stream.window_samples, _BATCH_WINDOWS)
    return max(windows, 1) * stream.window_samples


class Windower:
    """The first stage of the pipeline. Training takes its features through it too."""

    def __init__(self, stream: StreamFormat) -> None:
        stream.require_usable_rate()
        self._stream = stream
        self._length = stream.window_samples
        self._batch_windows = batch_samples(stream) // self._length
        self._hearing = None if stream.sensor is Sensor.LEAKAGE else HearingTest(stream)
        self._analyser = None if stream.sensor is Sensor.LEAKAGE else Analyser(stream)
        self._last_valid: Current | None = None
        self._pending: list[Floats] = []
        self._pending_samples = 0
        self._position = 0

    def gap(self) -> None:
        """Note that samples were lost, so that no window or look-back spans the gap."""
        self._pending, self._pending_samples, self._position = [], 0, 0
        self._last_valid = None
        if self._hearing:
            self._hearing.gap()

    def push(self, block: Floats) -> Iterator[Run]:
        """Take a block, which the caller must not change later; yield the windows it completes."""
        self._pending.append(block)
        self._pending_samples += len(block)
        count = self._pending_samples // self._length
        if not count:
            return
        joined = block if len(self._pending) == 1 else np.concatenate(self._pending)
        self._pending_samples -= count * self._length
        self._pending = [joined[count * self._length :]] if self._pending_samples else []
        samples = joined[: count * self._length].reshape(count, self._length)
        for start in range(0, count, self._batch_windows):
            yield from self._runs(samples[start : start + self._batch_windows])

    def remainder(self) -> Iterator[Run]:
        """Yield what is left at the end: any of a leakage current, but of sound only a fault."""
        if not self._pending_samples:
            return
        samples = np.concatenate(self._pending)[None]
        if self._analyser:
            if not np.isfinite(samples).all():
                yield Run(Status.MISSING_SAMPLES, samples, None)
        elif self._position and self._pending_samples >= _LEAST_REMAINDER * self._length:
            yield from self._runs(samples)
        else:
            # Too little to clear an insulator can still show a fault or a finding.
            current = examine(samples[0], self._stream, self._last_valid)
            is_fault = self._position and current.status is not Status.OK
            if not (is_fault or current.status is Status.MISSING_SAMPLES):
                current.status = Status.TOO_SHORT
            yield Run(current.status, samples, None, [current])

    def _leakage_runs(self, samples: Floats) -> Iterator[Run]:
        end = 0
        for status, group in groupby(
            list(map(self._examine, samples)), lambda current: current.status
        ):
            currents = list(group)
            start, end = end, end + len(currents)
            part, windows = samples[start:end], None
            if status is Status.OK:
                mains_hz = [each.mains.hz if each.mains else None for each in currents]
                windows = LeakageWindows(part, self._position, mains_hz)
            self._position = self._position + len(part) if windows else 0
            yield Run(status, part, windows, currents)

    def _examine(self, window: Floats) -> Current:
        current = examine(window, self._stream, self._last_valid)
        if current.status is Status.OK:
            self._last_valid = current
        return current

    def assess(self, window: Floats) -> tuple[Status, float]:
        """Return the next window's status and its variance."""
        if not self._analyser:
            return examine(window, self._stream).status, float(window.var())
        status, variance = assess(window, self._stream)
        if self._hearing and status is Status.OK:
            status = self._hearing.status(window, variance)
        return status, variance

    def _runs(self, samples: Floats) -> Iterator[Run]:
        if not self._analyser:
            yield from self._leakage_runs(samples)
            return
        statuses, variances = zip(*map(self.assess, samples), strict=True)
        end = 0
        for status, group in groupby(statuses):
            start, end = end, end + len(list(group))
            part, windows = samples[start:end], None
            if status is Status.OK:
                position, self._position = self._position, self._position + end - start
                variance = np.array(variances[start:end], np.float32)
                windows = self._analyser.analyse(part, variance, position)
            else:
                self._position = 0
            yield Run(status, part, windows)
