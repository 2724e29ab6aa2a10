"""Turns a driver's raw samples into events, and rejects stuck or resampled signal."""

import math
from dataclasses import replace

import numpy as np

from insulscope.dsp.resampled import LOOK_S, resampled_from_hz
from insulscope.sensors import SOUND_WINDOW_S, Sensor, StreamFormat
from insulscope.sources.base import Block, Event, Gap, Opened, SourceFault
from insulscope.sources.screening import StuckTest, is_railed

_CHECK_BLOCKS = round(LOOK_S / SOUND_WINDOW_S)
# A resampled stream that starts in silence shows nothing at first, so the check is repeated.
_CHECK_EVERY_BLOCKS = round(10 / SOUND_WINDOW_S)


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
        self._held: list[Block] = []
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
        self._fault, self._held, self.has_reported = fault, [], True

    def discard(self, now_s: float) -> None:
        """Drop every block that began before now, and count none of it as lost."""
        self._discarded_s = now_s
        self._emitted_s = self._emitted_s and now_s

    def samples(self, raw: bytes, captured_s: float) -> None:
        """Check one block of raw samples, and emit it or a fault."""
        samples = np.multiply(np.frombuffer(raw, self._raw_type), self._gain, dtype=np.float32)
        block = Block(samples, captured_s, is_railed(samples, self._stream))
        # Railed leakage goes on, since it may be over an alarm limit.
        fault = self._resampled or (None if block.railed else self._stuck.fault(raw, samples))
        if fault:
            self.rejected_s += len(samples) / self._stream.rate_hz
            self.fault(fault)
            return
        self.rejected_s = 0.0
        for each in (
            self._check_bandwidth(block) if self._stream.sensor is Sensor.ULTRASOUND else [block]
        ):
            self._emit(each)

    def _connect(self) -> None:
        self._stuck = StuckTest(self._stream, self._noun, self._raw_type.itemsize)
        self._held, self._until_check, self._bandwidth_ok, self.rejected_s = [], 0, False, 0.0
        self._resampled: SourceFault | None = None

    def _check_bandwidth(self, block: Block) -> list[Block]:
        """Return the blocks to emit. The first are held until their bandwidth has been checked."""
        self._until_check -= 1
        if self._until_check >= 0:
            return [block]
        self._held.append(block)
        if len(self._held) < _CHECK_BLOCKS:
            return [block] if self._bandwidth_ok else []
        held, self._held = self._held, []
        samples = np.concatenate([each.samples for each in held])
        if from_hz := resampled_from_hz(samples, self._stream.rate_hz):
            self._resampled = SourceFault(
                f"no ultrasound: resampled from {from_hz / 1000:g} kHz",
                "Name the microphone's own hw: device, not default, plug, pulse or pipewire, "
                "and check that it is an ultrasonic one.",
            )
            self.fault(self._resampled)
            return []
        passed = [block] if self._bandwidth_ok else held
        self._until_check, self._bandwidth_ok = _CHECK_EVERY_BLOCKS, True
        return passed

    def _emit(self, block: Block) -> None:
        start_s = block.captured_s - len(block.samples) / self._stream.rate_hz
        if start_s < self._discarded_s:
            return
        if self._fault and self._emitted_s is not None:
            # No driver reports how much it lost, so estimate that from the clock.
            lost = round((start_s - self._emitted_s) * self._stream.rate_hz)
            self._events.append(Gap(max(lost, 1)))
        self._events.append(block)
        self._fault, self.has_reported = None, True
        # Blocks that arrive in a burst have overlapping times, so stop discarding after the first.
        self._emitted_s, self._discarded_s = block.captured_s, -math.inf
