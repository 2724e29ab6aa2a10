"""The handheld's end of the link: hello, heartbeat and setup, so that either end may reboot."""

from insulscope_handheld import protocol
from insulscope_handheld.channel import Channel, Check
from insulscope_handheld.ticks import since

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
        self.heard_ms = self.state_ms = self.asked_ms = now_ms
        self.greeted_ms = now_ms - protocol.HEARTBEAT_MS
        self.parts: list[protocol.Record] | None = None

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
        """Tell whether the Pi is heard, and speaks this version."""
        return self.pi is not None and self.pi.version == protocol.VERSION

    def take(self, message: protocol.Record, now_ms: int) -> None:
        """Act on a message from the Pi."""
        if isinstance(message, protocol.Hello):
            # A terminal that is not yet raw echoes the handheld's own hello.
            if message.sender == "pi":
                self.pi, self.heard_ms = message, now_ms
                self.up = self.up and self.agreed()
        elif not self.agreed():
            return
        elif isinstance(message, protocol.State):
            self._take_state(message, now_ms)
        elif isinstance(message, (protocol.Window, protocol.Pattern, protocol.Fault)):
            self._take_news(message, now_ms)
        else:
            self._take_setup(message, now_ms)

    def _take_state(self, state: protocol.State, now_ms: int) -> None:
        if self.state is None or state.measurement != self.state.measurement:
            for channel in self.channels:
                channel.restart(now_ms, timed=False)
        self.state = state
        self.heard_ms = self.state_ms = now_ms
        self.up = state.setup == self.setup
        if not self.up:
            self.send(protocol.AskSetup())

    def _take_news(
        self, news: "protocol.Window | protocol.Pattern | protocol.Fault", now_ms: int
    ) -> None:
        for channel in self.channels:
            if not (self.up and self.state and channel.info.sensor == news.sensor):
                continue
            if isinstance(news, protocol.Fault):
                channel.fail(news)
            elif news.measurement != self.state.measurement:
                continue
            elif isinstance(news, protocol.Window):
                channel.take(news, now_ms)
            elif not channel.result:
                channel.pattern = news

    def _take_setup(self, message: protocol.Record, now_ms: int) -> None:
        if isinstance(message, protocol.SetupStart):
            self.parts = []
        elif self.parts is None:
            return
        elif isinstance(message, _SETUP_PARTS):
            self.parts.append(message)
        elif isinstance(message, protocol.SetupEnd):
            if message.frames == len(self.parts) and message.setup != self.setup:
                self.channels = _channels(self.parts, now_ms)
                self.setup = message.setup
                self.up = False
            self.parts = None


def _channels(parts: list[protocol.Record], now_ms: int) -> list[Channel]:
    channels: list[Channel] = []
    checks: list[Check] = []
    labels: list[str] = []
    # Backwards, so that each owner comes after all that it owns.
    while parts:
        part = parts.pop()
        if isinstance(part, protocol.Label):
            labels.insert(0, part.name)
        elif isinstance(part, protocol.CheckInfo):
            checks.insert(0, Check(part, labels))
            labels = []
        elif isinstance(part, protocol.SensorInfo):
            channels.insert(0, Channel(part, checks, now_ms))
            checks = []
    return channels
