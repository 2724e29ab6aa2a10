"""Turns a driver's raw samples into events, and rejects the signal of a stuck device."""

import math
from dataclasses import replace

import numpy as np

from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.base import Block, Discarded, Event, Gap, Opened, SourceFault
from insulscope.sources.screening import StuckTest, is_railed


class DeviceStream:
    """The state of one device's stream, across all its connections. It does no I/O."""

    def __init__(self, expected: StreamFormat, noun: str, gain: float) -> None:
        """`gain` turns a raw count or volt into the stream's unit."""
        self._stream, self._noun, self._gain = expected, noun, gain
        self._raw_type = np.dtype(np.float64 if expected.sensor is Sensor.LEAKAGE else np.int16)
        self._events: list[Event] = []
        self._fault: SourceFault | None = None
        # When the last emitted sample was captured.
        self._emitted_s: float | None = None
        self._discarded_s = -math.inf
        # Whether there has been any Block or SourceFault.
        self.has_reported = False
        # The length of consecutive signal that has been rejected.
        self.rejected_s = 0.0
        self._connect()

    def drain(self) -> list[Event]:
        """Return the events since the last call."""
        events, self._events = self._events, []
        return events

    def opened(self, rate_hz: float, name: str) -> StreamFormat:
        """Start a connection, and return its format."""
        self._stream = replace(self._stream, rate_hz=rate_hz)
        self._connect()
        self._events.append(Opened(self._stream, name))
        return self._stream

    def fault(self, fault: SourceFault) -> None:
        """Report a fault, unless it is already reported."""
        if fault != self._fault:
            self._events.append(fault)
        self._fault, self.has_reported = fault, True

    def discard(self, now_s: float) -> None:
        """Drop every block that began before now, and count none of it as lost."""
        self._discarded_s = now_s
        self._emitted_s = self._emitted_s and now_s

    def samples(self, raw: bytes, captured_s: float) -> None:
        """Check one block of raw samples, and emit it or a fault."""
        samples = np.multiply(np.frombuffer(raw, self._raw_type), self._gain, dtype=np.float32)
        block = Block(samples, captured_s, is_railed(samples, self._stream))
        # Railed leakage goes on, since it may be over an alarm limit.
        fault = None if block.railed else self._stuck.fault(raw, samples)
        if fault:
            self.rejected_s += len(samples) / self._stream.rate_hz
            self.fault(fault)
            return
        self.rejected_s = 0.0
        self._emit(block)

    def _connect(self) -> None:
        self._stuck = StuckTest(self._stream, self._noun, self._raw_type.itemsize)
        self.rejected_s = 0.0

    def _emit(self, block: Block) -> None:
        start_s = block.captured_s - len(block.samples) / self._stream.rate_hz
        if start_s < self._discarded_s:
            if self._stream.sensor is Sensor.LEAKAGE:
                self._events.append(Discarded(block.samples))
            return
        if self._fault and self._emitted_s is not None:
            # No driver reports how much it lost, so estimate that from the clock.
            lost = round((start_s - self._emitted_s) * self._stream.rate_hz)
            self._events.append(Gap(max(lost, 1)))
        self._events.append(block)
        self._fault, self.has_reported = None, True
        # Blocks that arrive in a burst have overlapping times, so stop discarding after the first.
        self._emitted_s, self._discarded_s = block.captured_s, -math.inf
