"""The handheld application. A board supplies its clock, buttons, bytes, screen and buzzer."""

from insulscope_handheld import headlines, phases, protocol
from insulscope_handheld.link import Link
from insulscope_handheld.menu import Menu
from insulscope_handheld.screens import VIEWS, screen
from insulscope_handheld.ticks import since

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from insulscope_handheld.channel import Channel
    from insulscope_handheld.rows import Row

    class Board(Protocol):
        """All the I/O of a handheld. Only `idle` may wait."""

        def ticks_ms(self) -> int:
            """Return the time, which may wrap at 2**30."""

        def read(self) -> bytes:
            """Return bytes that have come from the Pi, if any."""

        def write(self, frame: bytes) -> None:
            """Send bytes to the Pi, or drop them."""

        def key(self) -> str | None:
            """Return the next button pressed: a, b, x, y, up, down, left, right or press."""

        def show(self, rows: list[Row]) -> None:
            """Draw a screen that differs from the last."""

        def beep(self, sound: str) -> None:
            """Start the sound for finding, fault or done."""

        def idle(self) -> None:
            """Wait a few milliseconds, or until bytes come."""


# For gc.threshold: collecting early keeps a heap that is never compacted in large pieces.
COLLECT_BYTES = 16_000
ANSWER_MS = 3000
REFRESH_MS = 100
# A finding or a fault that comes and goes sounds again only after this long without it.
REARM_MS = 3000
_STEPS = {"up": -1, "down": 1}
_MOVES = {"left": "previous", "right": "next"}


class Handheld:
    """Call `step` often, or `run`. Scripts read `phase`, `busy`, `link` and `rows`."""

    def __init__(self, board: "Board", release: str) -> None:
        self.board = board
        self.now_ms = self.drawn_ms = self.requested_ms = self.sent_ms = board.ticks_ms()
        self.decoder = protocol.Decoder()
        self.link = Link(board.write, release, self.now_ms)
        self.phase = phases.LIVE
        self.measurement = -1
        # Sent again and again until the Pi answers.
        self.request: protocol.Record | None = None
        self.other_source: str | None = None
        self.probe: protocol.ProbeResult | None = None
        # A title and its reason, which cover the screen until a button is pressed.
        self.notice: tuple[str, str] | None = None
        self.menu: Menu | None = None
        # The command that waits for the crew to dismiss an alarm.
        self.postponed = protocol.DISMISS
        self.view = self.sensor_index = 0
        self.rows: list[Row] = []
        self.sounding: dict[str, int] = {}

    @property
    def busy(self) -> bool:
        """Whether the link is down, or a request or a timed measurement is under way."""
        return not self.link.up or self.request is not None or self.phase == phases.MEASURING

    @property
    def channel(self) -> "Channel":
        """The sensor on the screen."""
        return self.link.channels[self.sensor_index % len(self.link.channels)]

    def run(self) -> None:
        """Work for ever."""
        while True:
            self.step()
            self.board.idle()

    def step(self) -> None:
        """Take in what has come, act on one button, and redraw if need be."""
        self.now_ms = self.board.ticks_ms()
        # Silence is judged first, so that frames after a pause cannot continue an old count.
        self.link.tick(self.now_ms)
        messages = self.decoder.feed(self.board.read())
        for message in messages:
            self._take(message)
        if self.phase == phases.MEASURING and all(each.result for each in self.link.channels):
            self._show_result()
        if self.phase == phases.SAVED and self.link.up and self.link.alarm() and not self.request:
            # What came after the save must not stand under "Saved".
            self._command("live")
        self._repeat_request()
        # A press waits for the answer to the one before, which takes milliseconds.
        key = self.board.key() if self.request is None or self.phase == phases.SAVING else None
        if key:
            self._press(key)
        if messages or key or not self.rows or since(self.drawn_ms, self.now_ms) >= REFRESH_MS:
            self._refresh()

    def _take(self, message: protocol.Record) -> None:
        was_held = self.link.alarm()
        self.link.handle(message, self.now_ms)
        if self.link.alarm() and not was_held:
            self.sensor_index = [bool(each.alarm) for each in self.link.channels].index(True)
            self.view = 0
        if not self.link.agreed():
            return
        if isinstance(message, protocol.State):
            self._follow(message)
        elif isinstance(message, protocol.SaveReply):
            if isinstance(self.request, protocol.Save):
                self._end_save(self.request, message)
        elif isinstance(message, protocol.ProbeResult) and message.measurement == self.measurement:
            if self.probe is None:
                self.board.beep("done" if message.passed else "fault")
            self.probe = message

    def _follow(self, state: protocol.State) -> None:
        request = self.request
        if request == protocol.Conditions(state.distance_m, state.weather) or (
            isinstance(request, protocol.Tune) and request.centre_khz == state.centre_khz
        ):
            self.request = None
        # A save outlasts a restart of the Pi, which alone knows whether it was committed.
        if state.measurement == self.measurement or self.phase == phases.SAVING:
            return
        asked = request.action if isinstance(request, protocol.Command) else None
        if self.phase in (phases.MEASURING, phases.RESULT) and not asked:
            self._warn("not saved", "The Pi began anew. Measure again.")
        if asked in protocol.DROP_ALARM:
            for channel in self.link.channels:
                channel.dismiss(self.now_ms)
        self.measurement = state.measurement
        self.request = self.menu = self.probe = self.other_source = None
        self.phase = phases.OF_MODE.get(state.mode, phases.LIVE)
        if asked == state.mode == "timed" and self.link.up:
            self.phase = phases.MEASURING
            for channel in self.link.channels:
                channel.restart(self.now_ms, timed=True)

    def _end_save(self, save: protocol.Save, reply: protocol.SaveReply) -> None:
        if reply.measurement != save.measurement:
            return
        self.request = None
        if reply.saved:
            self.board.beep("done")
            for channel, result in zip(self.link.channels, save.results):
                channel.saved(result, self.now_ms)
        else:
            self._warn("not saved", reply.reason)
        self.phase = phases.SAVED if reply.saved else phases.RESULT
        if self.link.state and self.link.state.measurement != save.measurement:
            self.phase = phases.LIVE
            self.notice = self.notice or ("saved", "The Pi restarted after saving.")

    def _show_result(self) -> None:
        self.phase = phases.RESULT
        ranks = [headlines.KINDS.index(each.headline().kind) for each in self.link.channels]
        self.sensor_index, self.view = ranks.index(min(ranks)), 0
        self.board.beep(_sound_of(self.channel) or "done")

    def _ask(self, request: protocol.Record) -> None:
        self.request = request
        self.requested_ms = self.sent_ms = self.now_ms
        self.link.send(request)

    def _repeat_request(self) -> None:
        if self.request is None:
            return
        if self.phase != phases.SAVING and since(self.requested_ms, self.now_ms) > ANSWER_MS:
            self.request = None
            self._warn("no answer", "The Pi did not take that. Try again.")
        elif since(self.sent_ms, self.now_ms) >= protocol.HEARTBEAT_MS and self.link.agreed():
            self.sent_ms = self.now_ms
            self.link.send(self.request)

    def _command(self, action: str) -> None:
        if action in protocol.DROP_ALARM and self.link.alarm():
            self.menu, self.postponed = Menu("Alarm not saved"), action
        else:
            self._ask(protocol.Command(self.measurement, action))

    def _warn(self, title: str, reason: str) -> None:
        self.notice = (title, reason)
        self.board.beep("fault")

    def _press(self, key: str) -> None:
        if not self.link.up or self.phase in (phases.SAVING, phases.SHUTDOWN):
            return
        if self.notice:
            self.notice = None
        elif self.menu:
            self._press_in_menu(self.menu, key)
        elif self.phase == phases.PROBE:
            if key in ("a", "b"):
                self._command("live")
        elif key in _STEPS:
            self.sensor_index += _STEPS[key]
        elif key == "x":
            self.view = (self.view + 1) % len(VIEWS)
        elif self.phase == phases.RESULT:
            self._press_on_result(key)
        else:
            self._press_to_work(key)

    def _press_to_work(self, key: str) -> None:
        if key == "b" and self.phase != phases.LIVE:
            self._command("live")
        elif self.phase == phases.MEASURING:
            for channel in self.link.channels if key == "a" else ():
                channel.stop_early()
        elif key == "b" and self.link.alarm():
            self._command(protocol.DISMISS)
        elif key in _MOVES:
            self._command(_MOVES[key])
        elif key == "y":
            self.menu = Menu("Menu")
        elif key == "a" and self.phase == phases.LIVE and self.link.channels:
            self._command("timed")

    def _press_on_result(self, key: str) -> None:
        if key == "a":
            results = [channel.result for channel in self.link.channels if channel.result]
            self.phase, self.view = phases.SAVING, 0
            self._ask(protocol.Save(self.measurement, results, self.other_source))
        elif key != "press":
            self.menu = Menu("This result" if key == "y" else "Not saved")

    def _press_in_menu(self, menu: Menu, key: str) -> None:
        state = self.link.state
        if key in _STEPS:
            menu.move(_STEPS[key])
        elif key in ("b", "y", "left"):
            self.menu = None
        elif key in ("a", "press") and state:
            self.menu = None
            _, action, value = menu.entries[menu.cursor]
            if action == "open":
                current = {
                    "Distance": state.distance_m,
                    "Weather": state.weather,
                    "Headphones": state.centre_khz,
                }
                self.menu = Menu(value, current.get(value))
            elif action == "command":
                self._command(value)
            elif action == "dismiss":
                self._ask(protocol.Command(self.measurement, self.postponed, dismisses=True))
            elif action == "distance_m":
                self._ask(protocol.Conditions(value, state.weather))
            elif action == "weather":
                self._ask(protocol.Conditions(state.distance_m, value))
            elif action == "tune":
                self._ask(protocol.Tune(value))
            elif action == "source":
                self.other_source = value if value in protocol.OTHER_SOURCES else None

    def _refresh(self) -> None:
        self.drawn_ms = self.now_ms
        self._sound()
        rows = screen(self)
        if rows != self.rows:
            self.rows = rows
            self.board.show(rows)

    def _sound(self) -> None:
        sounds = []
        if not self.link.up:
            if self.link.state and not self.link.agreed() and self.phase != phases.SHUTDOWN:
                sounds = [("link", "fault")]
        else:
            is_live = self.phase in (phases.LIVE, phases.MEASURING)
            heard = [each for each in self.link.channels if is_live or each.alarm]
            sounds = [(each.info.sensor, _sound_of(each)) for each in heard]
        for source, sound in sounds:
            if sound:
                last_ms = self.sounding.get(source + sound)
                if last_ms is None or since(last_ms, self.now_ms) > REARM_MS:
                    self.board.beep(sound)
                self.sounding[source + sound] = self.now_ms


def _sound_of(channel: "Channel") -> str:
    kind = channel.headline().kind
    if kind in (headlines.FINDING, headlines.INTERMITTENT):
        return "finding"
    return "fault" if kind == headlines.INVALID else ""
