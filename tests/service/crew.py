"""The real service and firmware on the signal's clock, with sources that a test can meddle with."""

from contextlib import ExitStack
from functools import cache

import numpy as np

from insulscope.cli.demo.crew import ScriptedCrew, SignalClock, connect
from insulscope.sensors import Sensor, StreamFormat
from insulscope.service.loop import Service
from insulscope.settings import Leakage, Settings, Sound
from insulscope.simulator import LeakageScene, UltrasoundScene
from insulscope.sources.base import Block, Opened
from insulscope.sources.paced import PacedSource
from insulscope.store import Asset, Store
from insulscope_handheld import protocol

# Not marked as simulated, so that they stand for real devices.
SOUND = StreamFormat(Sensor.ULTRASOUND, 96_000, 1.0)
CURRENT = StreamFormat(Sensor.LEAKAGE, 10_000, 50.0)
# The shortest timed measurement of sound.
TIMED_S, TIMED_WINDOWS = 3.2, 64
ROUTE = [Asset("Pole 1"), Asset("Pole 2"), Asset("Pole 3")]


@cache
def quiet():
    counts = np.random.default_rng(0).normal(0, 10, 11 * 96_000).round().astype(int)
    return (counts / 32768).astype(np.float32)


@cache
def discharge(rate_hz=96_000):
    return np.concatenate(list(UltrasoundScene(5, rate_hz=rate_hz).blocks(4)))


@cache
def current():
    return np.concatenate(list(LeakageScene(air_c=-9).blocks(10)))


class Tape(PacedSource):
    """Plays `signal` round and round. It can be changed at any time, with no gap."""

    def __init__(self, stream, signal, clock, name="probe A"):
        super().__init__(clock)
        self.signal, self.paused, self._next = signal, False, None
        # The blocks since the last discard.
        self.given = []
        self._play(stream, name, self._pieces_of(stream))

    def _pieces_of(self, stream):
        length = stream.window_samples // (10 if stream.sensor is Sensor.LEAKAGE else 1)
        self._count = 0
        while True:
            start = self._count % (len(self.signal) // length) * length
            self._count += 1
            yield self.signal[start : start + length]

    def inject(self, event):
        self._events.append(event)
        if isinstance(event, Opened):
            self._play(event.stream, event.name, self._pieces_of(event.stream))

    def drain(self):
        if self.paused:
            super().discard()
        events = super().drain()
        self.given += [event.samples for event in events if isinstance(event, Block)]
        del self.given[1000:]
        return events

    def discard(self):
        self.given = []
        super().discard()
        if self._next is not None:
            self.signal, self._next, self._count = self._next, None, 0

    def play_from_next_measurement(self, signal):
        self._next = signal

    def _at_end(self):
        raise AssertionError("a tape has no end")


class Crew(ScriptedCrew):
    """`sent` has every message that reached the cable, and `passes` can lose them both ways."""

    def __init__(
        self,
        folder,
        *,
        sound=SOUND,
        leakage=None,
        route=ROUTE,
        headphones=None,
        timed_s=TIMED_S,
        **settings,
    ):
        self.headphones = headphones
        self.folder, self.clock, self.sent = folder, SignalClock(), []
        self.passes = lambda message: True
        if route:
            self.load(route)
        tables = {
            "sound": Sound(source="microphone" if sound else "off", timed_s=timed_s),
            "leakage": Leakage(source="simulator" if leakage else "off", timed_s=4),
        }
        self.settings = Settings(name="probe-1", data=folder, **tables | settings)
        self.microphone = sound and Tape(sound, quiet(), self.clock)
        self.daq = leakage and Tape(leakage, current(), self.clock, "DAQ A")
        self._decoder = protocol.Decoder()
        self._stack = ExitStack()
        self._wire, self._cable = connect(self._stack)
        self.service = None
        try:
            self.restart_pi()
        except Exception:
            self._stack.close()
            raise
        super().__init__(self.service, self, self.clock)
        self.wait_until(lambda: self.handheld.link.up)

    def close(self):
        self.service.__exit__()
        self._stack.close()

    def restart_pi(self):
        if self.service:
            self.service.__exit__()
            if self.microphone:
                self.microphone.inject(Opened(self.microphone.stream, "probe A"))
        sources = [each for each in (self.microphone, self.daq) if each]
        self.service = Service(self.settings, sources, self._wire, self.clock, self.headphones)

    def far_read(self):
        messages = list(filter(self.passes, self._decoder.feed(self._cable.far_read())))
        self.sent += messages
        return b"".join(map(protocol.encode, messages))

    def far_write(self, frame):
        if self.passes(*protocol.Decoder().feed(frame)):
            self._cable.far_write(frame)

    def say(self, message):
        """Send a message as if from the handheld, and return what the Pi answers at once."""
        self._cable.far_write(protocol.encode(message))
        start = len(self.sent)
        self.tick()
        return self.sent[start:]

    def load(self, assets):
        with Store(self.folder, create=True) as store:
            store.patrol.load("route.csv", assets)

    def start(self, button):
        """Press a button, and wait only until the handheld has taken it."""
        self.board.press(button)
        self.wait_until(lambda: not self.board.pressed)

    def wait(self, seconds):
        for _ in range(round(seconds * 20)):
            self.tick()

    def sees(self, words, most_s=10):
        """Return the seconds of signal until the screen has these words."""
        return self.wait_until(lambda: words in self.screen, most_s)

    @property
    def screen(self):
        return " | ".join(words for row in self.handheld.rows for words in row[1:3] if words)

    @property
    def state(self):
        return self.handheld.link.state

    def windows(self, sensor="ultrasound"):
        """Return the windows that bear the current number."""
        wanted = (sensor, self.state.measurement)
        windows = (each for each in self.sent if isinstance(each, protocol.Window))
        return [each for each in windows if (each.sensor, each.measurement) == wanted]

    def saved(self):
        with Store(self.folder) as store:
            return store.inspections()

    def evidence(self, reading):
        with Store(self.folder) as store:
            return np.concatenate(list(store.evidence.blocks(reading.evidence, 1 << 20)))
