"""A handheld wired to a Pi that follows docs/protocol.md. It runs on both interpreters."""

from insulscope_handheld import protocol
from insulscope_handheld.app import Handheld
from insulscope_handheld.ticks import PERIOD_MS


class Question:
    def __init__(
        self, name, labels=("absent", "present"), normal=0, count=4, simulated=False, sporadic=False
    ):
        self.name, self.labels, self.normal = name, labels, normal
        self.count, self.simulated, self.sporadic = count, simulated, sporadic


def sound(*more, simulated=False):
    checks = [Question("discharge"), Question("activity")] + list(more)  # noqa: RUF005
    return protocol.SensorInfo("ultrasound", 50, 100, simulated), checks


def leakage(*more):
    checks = [Question("arcing", count=2, sporadic=True)] + list(more)  # noqa: RUF005
    return protocol.SensorInfo("leakage", 2000, 5), checks


class Pi:
    def __init__(self, sensors, first_number=1 << 50, store=None):
        self.sensors = sensors
        self.setup, self.setup_frames = protocol.announce(sensors)
        self.store = {} if store is None else store
        self.route = ["Pole 17 phase A", "Pole 17 phase B", "Pole 18 phase A"]
        self.position, self.number, self.mode = 1, first_number, "live"
        self.version = protocol.VERSION
        self.conditions = protocol.Conditions(None, None)
        self.warning = self.last_result = self.refusal = ""
        self.votes = {info.sensor: [0] * len(checks) for info, checks in sensors}
        self.readings = {
            "ultrasound": {"level_db": -62.0},
            "leakage": {"peak_ma": 1.2, "rms_ma": 0.8},
        }
        self.faults, self.indices, self.obeyed = {}, {}, []
        self.commits = self.time_ms = 0
        self.decoder = protocol.Decoder()
        self.outbox = []

    def send(self, message):
        self.outbox.append(protocol.encode(message))

    def send_state(self):
        asset = self.route[self.position - 1]
        self.send(
            protocol.State(
                self.number,
                self.setup,
                self.mode,
                asset,
                self.position,
                len(self.route),
                self.last_result,
                self.conditions.distance_m,
                self.conditions.weather,
                self.warning,
            )
        )
        for sensor, cause in self.faults.items():
            self.send(protocol.Fault(sensor, cause))

    def receive(self, data):
        for message in self.decoder.feed(data):
            if isinstance(message, protocol.Save):
                self.save(message)
                continue
            if isinstance(message, protocol.Hello):
                self.send(protocol.Hello("pi", self.version, "test"))
            elif isinstance(message, protocol.AskSetup):
                self.outbox += [line + b"\n" for line in self.setup_frames.split(b"\n")[:-1]]
            elif isinstance(message, protocol.Conditions):
                self.conditions = message
            elif message.measurement == self.number:
                self.obey(message.action)
            self.send_state()

    def obey(self, action):
        self.obeyed.append(action)
        self.number += 1
        self.indices, self.time_ms = {}, 0
        self.mode = action if action in protocol.MODES else "live"
        step = {"next": 1, "skip": 1, "previous": -1}.get(action, 0)
        self.position = max(1, min(len(self.route), self.position + step))

    def save(self, save):
        reason = ""
        if save.measurement not in self.store:
            current = save.measurement == self.number and self.mode == "timed"
            reason = self.refusal if current else "The Pi restarted. Measure again."
            if not reason:
                self.store[save.measurement] = save
                self.commits += 1
        self.send(protocol.SaveReply(save.measurement, not reason, reason))

    def work(self):
        """Let 50 ms pass."""
        self.time_ms += 50
        if self.time_ms % protocol.HEARTBEAT_MS == 0:
            self.send_state()
        for info, _ in self.sensors:
            name = info.sensor
            if self.time_ms % info.window_ms == 0 and self.votes[name] and name not in self.faults:
                index = self.indices.get(name, 0)
                self.indices[name] = index + 1
                votes = self.votes[name]
                self.send(protocol.Window(name, self.number, index, votes, **self.readings[name]))


class Bench:
    """The board, the cable and the clock."""

    def __init__(self, *sensors, now_ms=0, display=None):
        self.pi = Pi(sensors or [sound()])
        self.now_ms, self.display = now_ms, display
        self.keys, self.beeps = [], []
        # Says whether a frame, in either direction, gets through.
        self.passes = lambda frame: True
        self.app = Handheld(self, "1.0")

    def ticks_ms(self):
        return self.now_ms % PERIOD_MS

    def read(self):
        frames, self.pi.outbox = self.pi.outbox, []
        return b"".join([frame for frame in frames if self.passes(frame)])

    def write(self, frame):
        if self.passes(frame):
            self.pi.receive(frame)

    def key(self):
        return self.keys.pop(0) if self.keys else None

    def show(self, rows):
        if self.display:
            self.display.show(rows)

    def beep(self, sound):
        self.beeps.append(sound)

    def wait(self, seconds):
        for _ in range(round(seconds * 20)):
            self.now_ms += 50
            self.pi.work()
            self.app.step()
        return self

    def press(self, keys):
        for key in keys.split():
            self.keys.append(key)
            self.wait(0.1)
        return self

    def hear(self, votes, seconds, sensor="ultrasound", **readings):
        self.pi.votes[sensor] = votes
        self.pi.readings[sensor].update(readings)
        return self.wait(seconds)

    def reboot_pi(self):
        self.pi = Pi(self.pi.sensors, self.pi.number + 1000, self.pi.store)

    def reboot_handheld(self):
        self.app = Handheld(self, "1.0")

    def text(self):
        return " | ".join([words for row in self.app.rows for words in row[1:3] if words])
