"""A microphone or DAQ: keeps its driver's process running, and replaces one that fails or hangs."""

import contextlib
import json
import math
import socket
import time
from typing import Any

from insulscope.sensors import StreamFormat
from insulscope.settings import Leakage, Sound
from insulscope.sources.base import QUEUE_S, Event, Source, SourceFault, Starting
from insulscope.sources.device_stream import DeviceStream
from insulscope.sources.driver_process import DriverProcess, Frame
from insulscope.sources.drivers import frames
from insulscope.sources.drivers.blocks import block_lengths
from insulscope.sources.drivers.microphone import NOUNS, RATES_HZ

# Time-outs for a driver's next message: while it loads, opens, starts and streams.
_LOAD_S = 30.0
_OPEN_S = {"microphone": 4.0, "mcc": 2.0, "ni": 4.0}
_FIRST_BLOCK_S = 1.4
_STALL_S = 1.0
# After this long with no signal, report that the device is starting.
_STARTING_S = 1.2
_RETRY_S = 1.0
# Reopen a device whose blocks have been rejected for this long, which may fix it.
_REJECTED_S = 2.5


def expected_format(table: Sound | Leakage) -> StreamFormat:
    """Return the format that the settings expect, before the device is opened."""
    if isinstance(table, Sound):
        return StreamFormat(table.sensor, table.rate_hz or RATES_HZ[table.sensor][0], 1.0)
    full_scale_ma = table.range_v * table.ma_per_v
    return StreamFormat(
        table.sensor, table.rate_hz, full_scale_ma, False, table.noise_floor_ma, table.dc
    )


class DeviceSource(Source):
    """A source for a device that may be absent, unplugged or replugged."""

    def __init__(self, table: Sound | Leakage) -> None:
        self._request: dict[str, Any] = {
            "sensor": table.sensor,
            "device": table.device,
            "rate_hz": table.rate_hz,
            "channel": table.channel,
            "known": "",
        }
        if isinstance(table, Leakage):
            self._request |= {key: getattr(table, key) for key in ("server", "wiring", "range_v")}
            self._driver, self._noun, gain = str(table.source), "DAQ", table.ma_per_v
        else:
            self._driver, self._noun, gain = "microphone", NOUNS[table.sensor], 2.0**-15
        self.stream = expected_format(table)
        self._device_stream = DeviceStream(self.stream, self._noun, gain)
        self._wakeup, self._wakeup_sender = socket.socketpair()
        self._wakeup.setblocking(False)
        self._wakeup_sender.setblocking(False)
        self.wakeup = self._wakeup
        self._driver_process: DriverProcess | None = None
        self._retry_s = time.monotonic()
        self._starting_s = self._retry_s + _STARTING_S
        self._start()

    def wait_s(self) -> float:
        due_s = (
            self._driver_process.heard_s + self._timeout_s
            if self._driver_process
            else self._retry_s
        )
        return min(max(min(due_s, self._starting_s) - time.monotonic(), 0.0), _STALL_S)

    def drain(self) -> list[Event]:
        with contextlib.suppress(BlockingIOError):
            self._wakeup.recv(4096)
        if self._driver_process:
            self._poll(self._driver_process)
        elif time.monotonic() >= self._retry_s:
            self._start()
        if self._device_stream.has_reported:
            self._starting_s = math.inf
        elif time.monotonic() >= self._starting_s:
            self._device_stream.fault(Starting(f"waiting for the {self._noun}"))
        return self._device_stream.drain()

    def discard(self) -> None:
        self._device_stream.discard(time.monotonic())

    def close(self) -> None:
        if self._driver_process:
            self._driver_process.close()
        self._driver_process, self._retry_s = None, math.inf
        self._wakeup.close()
        self._wakeup_sender.close()

    def _start(self) -> None:
        self._timeout_s, self._expected, self._last_kind = _LOAD_S, 0, b""
        most_frames = round(QUEUE_S * self.stream.rate_hz / next(block_lengths(self.stream)))
        try:
            self._driver_process = DriverProcess(
                self._driver, self._request, most_frames, self._wakeup_sender
            )
        except OSError as error:
            self._device_stream.fault(
                SourceFault(f"{self._noun} driver will not start", f"{error}.")
            )
            self._retry_s = time.monotonic() + _RETRY_S

    def _poll(self, process: DriverProcess) -> None:
        ended, silent_s = process.ended, time.monotonic() - process.heard_s
        received = process.drain()
        for frame in received:
            self._handle(frame)
        if ended:
            if self._last_kind != frames.FAULT:
                self._device_stream.fault(
                    SourceFault(f"{self._noun} driver crashed", "Replug the device.")
                )
            self._stop(process, _RETRY_S)
        elif not received and silent_s >= self._timeout_s:
            self._device_stream.fault(SourceFault(f"{self._noun} not responding", "Replug it."))
            self._stop(process, 0)
        elif self._device_stream.rejected_s >= _REJECTED_S:
            self._stop(process, 0)

    def _handle(self, frame: Frame) -> None:
        # Before the first block, as while the caller loads its models, there is nothing to lose.
        if frame.number != self._expected and self._device_stream.has_reported:
            overrun = frames.overrun(self._noun)
            self._device_stream.fault(SourceFault(overrun.cause, overrun.fix))
        self._expected, self._last_kind = frame.number + 1, frame.kind
        timeouts_s = {frames.OPENING: _OPEN_S[self._driver], frames.OPENED: _FIRST_BLOCK_S}
        self._timeout_s = timeouts_s.get(frame.kind, _STALL_S)
        if frame.kind == frames.SAMPLES:
            self._device_stream.samples(frame.payload, frame.sent_s)
        elif frame.kind == frames.FAULT:
            self._device_stream.fault(SourceFault(**json.loads(frame.payload)))
        elif frame.kind == frames.OPENED:
            facts = json.loads(frame.payload)
            self._request["known"] = facts["identity"]
            self.stream = self._device_stream.opened(facts["rate_hz"], facts["name"])

    def _stop(self, process: DriverProcess, pause_s: float) -> None:
        process.kill()
        self._device_stream.rejected_s = 0.0
        self._driver_process, self._retry_s = None, time.monotonic() + pause_s
