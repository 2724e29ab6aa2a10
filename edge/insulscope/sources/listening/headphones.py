"""Plays a sound sensor on headphones, without blocking if the output is missing or hangs."""

import contextlib
import json
import time
from pathlib import Path

from insulscope._util.arrays import Floats
from insulscope.dsp.fixed_point import to_q15
from insulscope.dsp.heterodyne import AUDIO_RATE_HZ, DownShifter
from insulscope.sensors import SOUND_WINDOW_S, Sensor, StreamFormat
from insulscope.settings import Listening
from insulscope.sources.base import SourceFault
from insulscope.sources.driver_process import DriverProcess
from insulscope.sources.drivers import frames

# More than this unplayed is dropped: it would be heard late, and would fill the pipe.
_BACKLOG_BYTES = 32_000
_STALL_S = 2.0
_OPEN_S = 10.0
# Each search for an output starts a process, so retries back off, and start again when a sound card
# comes or goes.
_RETRY_S, _LONGEST_RETRY_S = 1.0, 300.0
CARDS = Path("/dev/snd")


class Headphones:
    """A headphone output. Ultrasound is shifted down, and a gun's audio is played as it is."""

    def __init__(self, settings: Listening, *, or_default: bool = False) -> None:
        """With `or_default`, the system's own output stands in for one that is not found."""
        self._request = {"device": settings.device, "or_default": or_default}
        self._centre_hz, self._gain = settings.centre_hz, 10 ** (settings.gain_db / 20)
        self._stream: StreamFormat | None = None
        self._shifter: DownShifter | None = None
        self._driver_process: DriverProcess | None = None
        self._retry_s, self._pause_s = 0.0, _RETRY_S
        self._cards_changed_ns = self._backlog_bytes = self._block_bytes = 0
        self._progress_s = 0.0
        # The output's name while it is open, and otherwise why it is not, once that is known.
        self.output: str | None = None
        self.fault: SourceFault | None = None

    def tune(self, centre_hz: float) -> None:
        """Listen round another frequency."""
        self._centre_hz = centre_hz
        if self._shifter:
            self._shifter.tune(centre_hz)

    def play(self, samples: Floats, stream: StreamFormat) -> None:
        """Play the next block, or drop it."""
        self._poll(stream)
        if not (self._driver_process and self.output):
            return
        audio = self._shifter.push(samples, self._gain) if self._shifter else samples
        data = to_q15(audio).astype("<i2").tobytes()
        if self._backlog_bytes < self._block_bytes:
            self._progress_s = time.monotonic()
        if self._backlog_bytes + len(data) <= max(_BACKLOG_BYTES, self._block_bytes):
            self._backlog_bytes += len(data)
            self._driver_process.write(data)

    def connect(self, stream: StreamFormat) -> None:
        """Wait until there is an `output` or a `fault`."""
        while not (self.output or self.fault):
            self._poll(stream)
            time.sleep(0.02)

    def close(self) -> None:
        """Release the output, after it has played its backlog."""
        if self._driver_process:
            self._driver_process.close()
        self._driver_process = self.output = None

    def _poll(self, stream: StreamFormat) -> None:
        if stream != self._stream:
            self._stream, is_ultrasound = stream, stream.sensor is Sensor.ULTRASOUND
            self._shifter = DownShifter(stream.rate_hz, self._centre_hz) if is_ultrasound else None
            self._stop()
            self._retry_s = 0.0
        if self._driver_process:
            self._read_frames(self._driver_process)
            return
        with contextlib.suppress(OSError):
            before_ns, self._cards_changed_ns = self._cards_changed_ns, CARDS.stat().st_mtime_ns
            if before_ns != self._cards_changed_ns:
                self._retry_s, self._pause_s = 0.0, _RETRY_S
        if time.monotonic() >= self._retry_s:
            self._start(AUDIO_RATE_HZ if self._shifter else stream.rate_hz)

    def _start(self, rate_hz: float) -> None:
        self._block_bytes = 2 * round(SOUND_WINDOW_S * rate_hz)
        self._backlog_bytes, self._progress_s = 0, time.monotonic()
        request = self._request | {"rate_hz": rate_hz, "block_bytes": self._block_bytes}
        try:
            self._driver_process = DriverProcess("headphones", request, 100, None)
        except OSError as error:
            self._stop(SourceFault("cannot play sound", f"{error}."))

    def _read_frames(self, process: DriverProcess) -> None:
        ended = process.ended
        for frame in process.drain():
            self._progress_s = time.monotonic()
            if frame.kind == frames.SAMPLES:
                self._backlog_bytes -= self._block_bytes
            elif frame.kind == frames.OPENED:
                self.output, self.fault = json.loads(frame.payload)["name"], None
                self._pause_s = _RETRY_S
            else:
                self._stop(SourceFault(**json.loads(frame.payload)))
                return
        awaits_frame = not self.output or self._backlog_bytes >= self._block_bytes
        waited_s = time.monotonic() - self._progress_s
        if ended or (awaits_frame and waited_s > (_STALL_S if self.output else _OPEN_S)):
            self._stop(SourceFault("headphones not responding", "Replug their sound card."))

    def _stop(self, fault: SourceFault | None = None) -> None:
        if self._driver_process:
            self._driver_process.kill()
        self._driver_process, self.output, self.fault = None, None, fault
        if fault:
            self._retry_s = time.monotonic() + self._pause_s
            self._pause_s = min(5 * self._pause_s, _LONGEST_RETRY_S)
