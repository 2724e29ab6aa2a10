"""Turns a file and the user's options into a stream of float32 blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from insulscope._util.arrays import Floats
from insulscope.dsp.marks import without_marks
from insulscope.errors import UserError
from insulscope.recordings.choices import choose_channels, choose_sensor, milliamperes_per_unit
from insulscope.recordings.formats import errors_naming, read_traces
from insulscope.recordings.timing import Timing, measure, unstamped_tail
from insulscope.recordings.traces import Chunks, ReadOptions, Trace
from insulscope.sensors import Sensor, StreamFormat

# Gaps are filled with NaN, so one wild stamp could otherwise make a file endless.
MAX_MISSING_SAMPLES = 200_000_000
_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class ChannelInfo:
    """What a file says about one channel. None stands for what it does not say."""

    name: str | None
    unit: str | None
    rate_hz: float | None
    samples: int
    # Among `samples`, those that hold no number.
    empty_samples: int
    # Beyond `samples`, those that the time column skips.
    skipped_samples: int
    # Why the time column gives no rate.
    timing_fault: str | None
    simulated: bool


@dataclass(frozen=True)
class RecordingFile:
    """One channel of a file: sound in fractions of full scale, or leakage in milliamperes."""

    path: Path
    stream: StreamFormat
    # The length, gaps included.
    samples: int
    # Its name, or else its number from 1, and how many the file has.
    channel: str | int
    channel_count: int
    # The numbers of the channels that were passed over as faint, but may still be the probe's.
    faint_channels: list[int]
    is_cut_off: bool
    _trace: Trace
    _gain: float
    _gaps: list[tuple[int, int]]
    # The pipeline knows a logger's marks by their digits, which --scale changes.
    _hides_marks: bool = False

    def blocks(self, block_samples: int) -> Iterator[Floats]:
        """Yield fresh arrays of that length, but for the last. Missing samples are NaN."""
        left, filled = self.samples, 0
        block = np.empty(min(block_samples, left), np.float32)
        with errors_naming(self.path):
            for piece in self._pieces():
                while len(piece) and left:
                    count = min(len(piece), len(block) - filled)
                    _scale(piece[:count], self._gain, block[filled : filled + count])
                    piece, filled, left = piece[count:], filled + count, left - count
                    if filled == len(block):
                        yield block
                        block, filled = np.empty(min(block_samples, left), np.float32), 0
        if filled:
            yield block[:filled]

    def _pieces(self) -> Iterator[NDArray[Any]]:
        gaps, row = self._gaps[::-1], 0
        for chunk in self._trace.chunks():
            if self._hides_marks:
                chunk = without_marks(chunk)
            while gaps and gaps[-1][0] < row + len(chunk):
                gap_row, missing = gaps.pop()
                yield chunk[: gap_row - row]
                yield np.broadcast_to(np.nan, missing)
                chunk, row = chunk[gap_row - row :], gap_row
            yield chunk
            row += len(chunk)


def _scale(values: NDArray[Any], gain: float, out: Floats) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        if values.itemsize > 4:
            # Rounding once, at the end, gives the same milliamperes from any unit.
            np.multiply(values, gain, out=out, casting="unsafe")
        else:
            out[:] = values
            if gain != 1:
                out *= gain


def _timing(trace: Trace, measure: Callable[[Chunks, float | None], Timing] = measure) -> Timing:
    if trace.times:
        return measure(trace.times, trace.rate_hz)
    if trace.numbers and (counting := measure(trace.numbers, 1.0)).rate_hz == 1:
        return Timing(trace.rate_hz, gaps=counting.gaps)
    return Timing(trace.rate_hz, gaps=list(trace.gaps))


def _samples(trace: Trace) -> int:
    return trace.samples - (unstamped_tail(trace.times) if trace.times else 0)


def open_recording(path: Path, options: ReadOptions = _NO_OPTIONS) -> RecordingFile:
    """Open the one channel to judge, or raise a UserError that says which option is needed."""
    path = Path(path)
    with errors_naming(path):
        traces = read_traces(path)
        trace, *faint = choose_channels(traces, options)
        if not trace.samples:
            raise UserError("it holds no samples. Record it again.")
        timing = _timing(trace)
        rate_hz = options.rate_hz or timing.rate_hz
        if rate_hz is None and timing.fault:
            raise UserError(
                f"{timing.fault}. Export it evenly sampled or, if only the stamps are off and "
                "no sample is missing, give --rate."
            )
        if rate_hz is None:
            raise UserError("it has no time column and states no sample rate. Give --rate.")
        missing = sum(count for _, count in timing.gaps)
        if missing > MAX_MISSING_SAMPLES:
            row, count = max(timing.gaps, key=lambda gap: gap[1])
            raise UserError(
                f"its time jumps by {count / rate_hz:,.0f} s at sample {row + 1:,}. Split it there."
            )
        samples = _samples(trace) + missing
        sensor = choose_sensor(trace, rate_hz, options)
        factor = options.scale or 1.0
        if sensor is Sensor.LEAKAGE:
            factor *= milliamperes_per_unit(trace, options)
    step, full_scale = trace.step, trace.full_scale
    if sensor is Sensor.LEAKAGE and not trace.is_audio:
        step, full_scale = 1.0, None
    floor_ma, is_dc = trace.noise_floor_ma and trace.noise_floor_ma * abs(factor), trace.dc
    if sensor is Sensor.LEAKAGE:
        floor_ma, is_dc = options.noise_floor_ma or floor_ma, options.dc or is_dc
    stream = StreamFormat(
        sensor,
        float(rate_hz),
        full_scale and full_scale * abs(factor),
        trace.simulated,
        floor_ma,
        is_dc,
    )
    numbers = {id(each): number for number, each in enumerate(traces, 1)}
    return RecordingFile(
        path,
        stream,
        samples,
        trace.title or numbers[id(trace)],
        len(traces),
        [numbers[id(each)] for each in faint],
        trace.is_cut_off,
        trace,
        step * factor,
        timing.gaps,
        sensor is Sensor.LEAKAGE and options.scale not in (None, 1),
    )


def describe(path: Path, options: ReadOptions = _NO_OPTIONS) -> list[ChannelInfo]:
    """Return every channel, or the one that the options name."""
    path, measure_once = Path(path), cache(measure)
    with errors_naming(path):
        traces = read_traces(path)
        channels = []
        for trace in traces if options.channel is None else choose_channels(traces, options):
            timing = _timing(trace, measure_once)
            channels.append(
                ChannelInfo(
                    trace.title,
                    options.unit or trace.unit,
                    options.rate_hz or timing.rate_hz,
                    _samples(trace),
                    _empty_samples(trace),
                    sum(count for _, count in timing.gaps),
                    timing.fault,
                    trace.simulated,
                )
            )
    return channels


def _empty_samples(trace: Trace) -> int:
    if trace.is_audio and trace.full_scale == 1:
        return 0
    return sum(int(np.count_nonzero(~np.isfinite(chunk))) for chunk in trace.chunks())
