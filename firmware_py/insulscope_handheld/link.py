"""The handheld's end of the link: hello, heartbeat and setup, so that either end may reboot."""

from insulscope_handheld import protocol
from insulscope_handheld.channel import Channel, CheckState
from insulscope_handheld.ticks import since
from insulscope_handheld.vocabulary import LEAKAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LOST_MS = 1600
_SETUP_PARTS = (protocol.SensorInfo, protocol.CheckInfo, protocol.Label)


class Link:
    """Keeps the Pi's state and each sensor's channel up to date. It does no I/O of its own."""

    def __init__(self, write: "Callable[[bytes], None]", release: str, now_ms: int) -> None:
        self.write = write
        self.hello = protocol.Hello("handheld", protocol.VERSION, release)
        # The Pi's hello, for as long as the Pi is heard.
        self.pi: protocol.Hello | None = None
        self.state: protocol.State | None = None
        self.channels: list[Channel] = []
        self.setup = -1
        # Whether `state` is fresh and `channels` belong to it.
        self.up = False
        self.heard_ms = self.state_ms = now_ms
        self.greeted_ms = self.asked_ms = now_ms - protocol.HEARTBEAT_MS
        self.arriving: Setup | None = None

    def send(self, message: protocol.Record) -> None:
        """Write a message's frame."""
        self.write(protocol.encode(message))

    def tick(self, now_ms: int) -> None:
        """Send the heartbeat, and notice silence."""
        if since(self.greeted_ms, now_ms) >= protocol.HEARTBEAT_MS:
            self.greeted_ms = now_ms
            self.send(self.hello)
        if since(self.heard_ms, now_ms) > LOST_MS:
            self.pi = None
        if self.up and since(self.state_ms, now_ms) > LOST_MS:
            self.up = False
        for channel in self.channels:
            channel.tick(now_ms)

    def agreed(self) -> bool:
        """Tell whether the Pi is heard and has the same protocol version."""
        return self.pi is not None and self.pi.version == protocol.VERSION

    def alarm(self) -> protocol.Alarm | None:
        """Return the alarm that is held, if any."""
        for channel in self.channels:
            if channel.alarm:
                return channel.alarm
        return None

    def handle(self, message: protocol.Record, now_ms: int) -> None:
        """Act on a message from the Pi."""
        if isinstance(message, protocol.Hello):
            # A terminal that is not yet raw echoes the handheld's own hello.
            if message.sender == "pi":
                self.pi, self.heard_ms = message, now_ms
                self.up = self.up and self.agreed()
        elif not self.agreed():
            return
        elif isinstance(message, protocol.State):
            self._handle_state(message, now_ms)
        elif isinstance(
            message, (protocol.Window, protocol.Pattern, protocol.Fault, protocol.Alarm)
        ):
            self._handle_sensor_message(message, now_ms)
        else:
            self._handle_setup(message, now_ms)

    def _handle_state(self, state: protocol.State, now_ms: int) -> None:
        is_new = self.state is None or state.measurement != self.state.measurement
        assets = (state.asset, (self.state or state).asset)
        has_moved = assets[0] != assets[1] and protocol.NO_ROUTE not in assets
        for channel in self.channels:
            channel.deaf = state.probe_failed and channel.info.sensor != LEAKAGE
            if is_new and has_moved:
                channel.dismiss(now_ms)
            elif is_new:
                channel.restart(now_ms, timed=False)
        self.state = state
        self.heard_ms = self.state_ms = now_ms
        self.up = state.setup == self.setup
        if not self.up and since(self.asked_ms, now_ms) >= protocol.HEARTBEAT_MS:
            self.asked_ms = now_ms
            self.send(protocol.AskSetup())

    def _handle_sensor_message(
        self,
        message: "protocol.Window | protocol.Pattern | protocol.Fault | protocol.Alarm",
        now_ms: int,
    ) -> None:
        for channel in self.channels:
            if not (self.up and self.state and channel.info.sensor == message.sensor):
                continue
            if isinstance(message, protocol.Fault):
                channel.fail(message)
            elif message.measurement != self.state.measurement:
                continue
            elif isinstance(message, protocol.Window):
                channel.take(message, now_ms)
            elif isinstance(message, protocol.Alarm):
                channel.hold(message)
            elif not channel.result:
                channel.pattern = message

    def _handle_setup(self, message: protocol.Record, now_ms: int) -> None:
        if isinstance(message, protocol.SetupStart):
            self.arriving = Setup()
        elif self.arriving is None:
            return
        elif isinstance(message, protocol.SetupEnd):
            whole = self.arriving.close_check() and message.frames == self.arriving.frames
            if whole and message.setup != self.setup:
                alarm = self.alarm()
                self.channels = [
                    Channel(info, checks, now_ms) for info, checks in self.arriving.sensors
                ]
                for channel in self.channels:
                    if alarm and alarm.sensor == channel.info.sensor:
                        channel.hold(alarm)
                self.setup = message.setup
                self.up = False
            self.arriving = None
        elif isinstance(message, _SETUP_PARTS) and not self.arriving.add(message):
            self.arriving = None


class Setup:
    """Collects a setup's frames. Its methods return False if the frames are inconsistent."""

    def __init__(self) -> None:
        self.frames = 0
        self.sensors: list[tuple[protocol.SensorInfo, list[CheckState]]] = []
        self.check: protocol.CheckInfo | None = None
        self.labels: list[str] = []

    def add(self, part: "protocol.SensorInfo | protocol.CheckInfo | protocol.Label") -> bool:
        """Add the next frame."""
        self.frames += 1
        if isinstance(part, protocol.Label):
            self.labels.append(part.name)
            return len(self.labels) <= protocol.MOST_LABELS
        if not self.close_check():
            return False
        if isinstance(part, protocol.SensorInfo):
            self.sensors.append((part, []))
            return len(self.sensors) <= protocol.MOST_SENSORS
        self.check = part
        return bool(self.sensors) and len(self.sensors[-1][1]) < protocol.MOST_CHECKS

    def close_check(self) -> bool:
        """Complete the latest check with the labels received for it."""
        check, labels = self.check, self.labels
        self.check, self.labels = None, []
        if check is None:
            return not labels
        if (check.normal or 0) >= len(labels):
            return False
        self.sensors[-1][1].append(CheckState(check, labels))
        return True
