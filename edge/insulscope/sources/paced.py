"""Sources that replay files and the simulator at the pace of a clock."""

import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.errors import UserError, explain
from insulscope.recordings import ReadOptions, RecordingFile, open_recording
from insulscope.sensors import StreamFormat
from insulscope.settings import Leakage, Sound
from insulscope.simulator import Scene
from insulscope.sources.base import QUEUE_S, Block, Ended, Event, Gap, Opened, Source, SourceFault
from insulscope.sources.drivers.blocks import block_lengths
from insulscope.sources.screening import is_railed

Clock = Callable[[], float]

_IDLE_S = 1.0
# Rounding must not leave a caller that waited exactly `wait_s` just short of its block.
_EARLY_S = 1e-6


class PacedSource(Source):
    """Emits each block when its last sample is due by the clock."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._start_s = clock, clock()
        self._events: list[Event] = []
        self._pieces: Iterator[Floats] | None = None

    def wait_s(self) -> float:
        if self._events:
            return 0.0
        return max(self._due_s() - self._clock(), 0.0) if self._pieces else _IDLE_S

    def drain(self) -> list[Event]:
        now_s = self._clock()
        if self._pieces and now_s - self._due_s() > QUEUE_S:
            self._events.append(Gap(round((now_s - self._start_s) * self.stream.rate_hz)))
            self._start_s = now_s
        while self._pieces and self._due_s() <= now_s + _EARLY_S:
            try:
                self._emit(self._pieces)
            except (UserError, OSError) as error:
                self._stop(Ended("cannot read the recording", explain(error)))
        events, self._events = self._events, []
        return events

    def discard(self) -> None:
        self._start_s = self._clock()

    def close(self) -> None:
        self._pieces = None

    @abstractmethod
    def _at_end(self) -> None:
        """Play something else, or stop."""

    def _play(self, stream: StreamFormat, name: str, pieces: Iterator[Floats]) -> None:
        self.stream, self._pieces = stream, pieces
        self._events.append(Opened(stream, name))
        self._held = np.empty(0, np.float32)
        self._lengths = block_lengths(stream)
        self._length = next(self._lengths)
        self._start_s = self._clock()

    def _stop(self, fault: SourceFault) -> None:
        self._events.append(fault)
        self._pieces = None

    def _due_s(self) -> float:
        return self._start_s + self._length / self.stream.rate_hz

    def _emit(self, pieces: Iterator[Floats]) -> None:
        while len(self._held) < self._length and (piece := next(pieces, None)) is not None:
            self._held = np.concatenate([self._held, piece]) if len(self._held) else piece
        samples, self._held = self._held[: self._length], self._held[self._length :]
        is_last = len(samples) < self._length
        self._start_s, self._length = self._due_s(), next(self._lengths)
        if len(samples):
            self._events.append(Block(samples, self._start_s, is_railed(samples, self.stream)))
        if is_last:
            self._at_end()


class SimulatedSource(PacedSource):
    """A simulated scene, for ever."""

    def __init__(self, scene: Scene, clock: Clock = time.monotonic) -> None:
        super().__init__(clock)
        self._play(scene.stream, "simulator", scene.blocks())

    def point_at(self, scene: Scene) -> None:
        """Switch to another scene."""
        self._events.append(Gap(0))
        self._play(scene.stream, "simulator", scene.blocks())

    def _at_end(self) -> None:
        self._stop(Ended("end of the simulation"))


class RecordingSource(PacedSource):
    """A recording, once or over and over."""

    def __init__(
        self, recording: RecordingFile, clock: Clock = time.monotonic, *, repeats: bool = False
    ) -> None:
        super().__init__(clock)
        self._recording, self._repeats = recording, repeats
        self._rewind()

    def _rewind(self) -> None:
        recording, stream = self._recording, self._recording.stream
        self._play(stream, recording.path.name, recording.blocks(stream.window_samples))

    def _at_end(self) -> None:
        if self._repeats:
            self._events.append(Gap(0))
            self._rewind()
        else:
            self._stop(Ended("end of the recording"))


class FileSource(RecordingSource):
    """Replays the settings' file. One that cannot be opened raises UserError, with no retry."""

    def __init__(self, table: Sound | Leakage, clock: Clock = time.monotonic) -> None:
        assert table.file
        options = ReadOptions(
            table.sensor, table.file_rate_hz, table.file_channel, scale=table.file_scale
        )
        if isinstance(table, Leakage):
            options = replace(
                options, unit=table.file_unit, dc=table.dc, noise_floor_ma=table.noise_floor_ma
            )
        try:
            recording = open_recording(table.file, options)
            recording.stream.require_usable_rate()
        except UserError as error:
            # The reader's messages name options, which are keys here.
            message = re.sub(r"--(rate|channel|unit|scale)", r"file_\1", str(error))
            raise UserError(message.replace("file_rate", "file_rate_hz")) from None
        super().__init__(recording, clock, repeats=table.file_repeats)
