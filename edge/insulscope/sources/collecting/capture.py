"""One unbroken stretch of signal from a source, with a level meter."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.hearing import NO_LIVE_ULTRASOUND_ADVICE, HearingTest
from insulscope.errors import UserError
from insulscope.sensors import Sensor, Status, StreamFormat
from insulscope.sources.base import Block, Gap, Opened, Source, SourceFault, Starting
from insulscope.sources.opening import follow

# A recording that a fault cuts shorter than this is discarded.
_LEAST_KEPT_S = 1.0
_METER_DB, _METER_WIDTH = 90, 30


class Capture:
    """Reads a source until the time is up, or to its first fault or gap, which it must not span."""

    def __init__(self, source: Source, seconds: float) -> None:
        """Wait for the first block, or raise UserError with the cause."""
        self._events, self.name = follow(source), ""
        for event in self._events:
            if isinstance(event, Opened):
                self.name = event.name
            elif isinstance(event, Block):
                self._first = event
                break
            elif isinstance(event, SourceFault) and not isinstance(event, Starting):
                raise UserError(str(event))
        self.stream: StreamFormat = source.stream
        self._wanted = max(round(seconds * self.stream.rate_hz), 1)
        is_sound = self.stream.sensor is not Sensor.LEAKAGE
        self._hearing = HearingTest(self.stream) if is_sound else None
        if advice := self._no_ultrasound(self._first):
            raise UserError(advice)
        self._samples = self._railed_samples = 0
        self._peak = self._square_sum = 0.0
        # Why it is shorter than was asked.
        self.cut_short: str | None = None

    @property
    def seconds(self) -> float:
        """The length so far."""
        return self._samples / self.stream.rate_hz

    @property
    def railed_share(self) -> float:
        """The share of it that lies in clipped blocks."""
        return self._railed_samples / self._samples

    def levels(self) -> str:
        """Return the peak and RMS so far, in words."""
        rms = math.sqrt(self._square_sum / self._samples)
        return f"peak {self._level(self._peak)}, RMS {self._level(rms)}"

    def blocks(self) -> Iterator[Floats]:
        """Yield the samples. Ctrl-C or a fault ends them early, or raises if there are too few."""
        try:
            yield self._count(self._first)
            while self._samples < self._wanted and not self.cut_short:
                event = next(self._events)
                if isinstance(event, Block):
                    self.cut_short = self._no_ultrasound(event)
                    if not self.cut_short:
                        yield self._count(event)
                elif isinstance(event, SourceFault | Gap):
                    self.cut_short = (
                        str(event) if isinstance(event, SourceFault) else "The signal broke."
                    )
        except KeyboardInterrupt:
            self.cut_short = "Stopped."
        finally:
            if sys.stderr.isatty():
                print(f"\r{'':79}\r", end="", file=sys.stderr)
        if self.cut_short and self.seconds < max(_LEAST_KEPT_S, self.stream.sensor.window_s):
            raise UserError(f"{self.cut_short} Nothing was recorded.")

    def _no_ultrasound(self, block: Block) -> str | None:
        """Return the fault and its fix if a block of sound, which is a window, has none."""
        samples = np.nan_to_num(block.samples)
        if self._hearing and len(samples) == self.stream.window_samples:
            status = self._hearing.status(samples, float(samples.var()))
            if status is Status.NO_ULTRASOUND:
                return f"{status.capitalize()}. {NO_LIVE_ULTRASOUND_ADVICE}"
        return None

    def _count(self, block: Block) -> Floats:
        samples = block.samples[: self._wanted - self._samples]
        known = np.nan_to_num(samples).astype(np.float64)
        peak = float(np.abs(known).max())
        self._samples += len(samples)
        self._railed_samples += len(samples) * block.railed
        self._peak, self._square_sum = (
            max(self._peak, peak),
            self._square_sum + float(known @ known),
        )
        if sys.stderr.isatty():
            print(f"\r{self._meter(peak):79}", end="", file=sys.stderr, flush=True)
        return samples

    def _meter(self, peak: float) -> str:
        share = peak / (self.stream.full_scale or self._peak or 1)
        bars = round(_METER_WIDTH * (1 + _decibels(share) / _METER_DB))
        clipping = "  CLIPPING" * (self.stream.full_scale is not None and share > 0.99)
        return (
            f"{self.seconds:5.1f} of {self._wanted / self.stream.rate_hz:g} s "
            f"[{'#' * min(bars, _METER_WIDTH):{_METER_WIDTH}}] {self._level(peak)}{clipping}"
        )

    def _level(self, value: float) -> str:
        is_current = self.stream.sensor is Sensor.LEAKAGE
        return f"{value:.3g} mA" if is_current else f"{_decibels(value):.0f} dBFS"


def _decibels(share: float) -> float:
    return 20 * math.log10(max(share, 1e-6))
