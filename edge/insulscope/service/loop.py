"""The service's non-blocking main loop, which also sends the heartbeat and feeds the watchdog."""

import select
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Self

from insulscope._util.arrays import Floats
from insulscope.errors import UserError
from insulscope.models.assignment import models_by_stream
from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor
from insulscope.service.channel import SensorChannel
from insulscope.service.link import HandheldLink, Wire
from insulscope.service.notify import notify
from insulscope.service.session import Session
from insulscope.service.store_worker import StoreWorker
from insulscope.service.warnings import Warnings
from insulscope.settings import Settings
from insulscope.sources.base import Block, Source
from insulscope.sources.listening import Headphones
from insulscope_handheld import protocol

HEARTBEAT_S = protocol.HEARTBEAT_MS / 1000
# The loop wakes this often to step a console handheld and to notice a stop request.
LONGEST_WAIT_S = 0.1
# Older live windows are dropped, so that the handheld never shows a stale result as live.
STALE_S = 0.5


class Service:
    """The live service. Call `run`, or `turn` for one step. The caller closes what it passes in."""

    def __init__(
        self,
        settings: Settings,
        sources: Sequence[Source],
        wire: Wire,
        clock: Callable[[], float] = time.monotonic,
        headphones: Headphones | None = None,
    ) -> None:
        """`clock` must be the clock that the sources use."""
        self._clock, self._headphones = clock, headphones
        assigned = models_by_stream(settings.models, [source.stream for source in sources])
        self._channels = [
            SensorChannel(*pair, settings) for pair in zip(sources, assigned, strict=True)
        ]
        for channel, models in zip(self._channels, assigned, strict=True):
            checks = [*Pipeline(channel.source.stream).checks]
            checks += [check for model in models for check in model.card.checks]
            try:
                protocol.announce([(channel.setup[0], checks)])
            except ValueError as error:
                raise UserError(f"{error} Use fewer or smaller models.") from None
        self.link = HandheldLink(wire, clock)
        self._stack = ExitStack()
        self.worker = StoreWorker(settings.data)
        self._stack.callback(self.worker.close)
        warnings = Warnings(settings.data, clock)
        self._stack.callback(warnings.close)
        self.session = Session(
            settings, self._channels, self.link, self.worker, warnings, clock, headphones
        )
        # The first heartbeat reads the route, so that the first screen has the right asset.
        self._heartbeat()
        self.worker.catch_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(self, is_stopped: Callable[[], bool]) -> None:
        """Work until told to stop, then finish and acknowledge any save that is under way."""
        self.turn()
        notify("READY=1")
        while not is_stopped():
            self._wait()
            self.turn()
        notify("STOPPING=1")
        self.worker.catch_up()

    def turn(self) -> None:
        """Process the pending samples, messages and store results, and send a heartbeat if due."""
        for channel in self._channels:
            self._serve(channel)
        self.session.follow_sensors()
        for message in self.link.receive():
            self.session.handle(message)
        self.worker.deliver()
        if self._clock() >= self._next_heartbeat_s:
            self._heartbeat()

    def _serve(self, channel: SensorChannel) -> None:
        messages: list[protocol.Record] = []
        fresh: list[Floats] = []
        for event in channel.source.drain():
            # A timed measurement gives one result at its end, so it accepts late windows.
            is_live = not channel.measuring
            produced = channel.handle(event)
            if isinstance(event, Block):
                if is_live and self._clock() - event.captured_s > STALE_S:
                    continue
                fresh.append(event.samples)
            messages += produced
        self.link.send(*messages)
        if self._headphones and channel.sensor is not Sensor.LEAKAGE:
            for samples in fresh:
                self._headphones.play(samples, channel.source.stream)

    def _heartbeat(self) -> None:
        self._next_heartbeat_s = self._clock() + HEARTBEAT_S
        self.session.beat()
        notify("WATCHDOG=1")

    def _wait(self) -> None:
        sources = [channel.source for channel in self._channels]
        wakeups = [self.worker.wakeup, *(source.wakeup for source in sources if source.wakeup)]
        waits_s = [
            LONGEST_WAIT_S,
            self._next_heartbeat_s - self._clock(),
            *(s.wait_s() for s in sources),
        ]
        fds = [wakeup.fileno() for wakeup in wakeups] + self.link.wire.fds
        select.select(fds, [], [], max(min(waits_s), 0))
