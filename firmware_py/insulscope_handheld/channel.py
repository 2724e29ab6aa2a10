"""What the handheld knows of one sensor: its live verdicts, or those of a timed measurement."""

from insulscope_handheld import headlines
from insulscope_handheld.double_check import (
    INCONCLUSIVE,
    INTERMITTENT,
    NO_VOTE,
    DoubleCheck,
    label_of,
    name_of,
)
from insulscope_handheld.protocol import (
    Alarm,
    CheckInfo,
    Fault,
    Pattern,
    Result,
    SensorInfo,
    Window,
)
from insulscope_handheld.ticks import since
from insulscope_handheld.vocabulary import CLIPPED, LEAKAGE, OK, TOO_SHORT
from insulscope_handheld.withholding import conclusion, invalid_vote, measurement_status, withheld

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# How long after a window was due its absence is shown, and a timed measurement gives it up.
LATE_MS = 1000
GIVE_UP_MS = 3000
# The peak mark stays this long, and so does a finding that has stopped, as intermittent.
HOLD_MS = 2000
NO_SIGNAL = "no signal from the sensor"
LOST_WINDOWS = "part of the signal was lost"
DEAF = "probe check failed"
# The label that a check which latches gives to a current over the limit.
_PRESENT = 1


class CheckState:
    """One announced check and its double check."""

    def __init__(self, info: CheckInfo, labels: list[str]) -> None:
        self.info = info
        # One string takes half the memory of many.
        self.labels = "\n".join(labels)
        self.normal = None if info.normal is None else labels[info.normal]
        self.counter = DoubleCheck(len(labels), info.normal, info.count, info.sporadic)
        self.held_windows = 0

    def add(self, vote: int, hold_windows: int) -> None:
        """Count a vote."""
        self.counter.add(vote)
        confirmed = self.counter.confirmed()
        if self.info.sporadic and vote == self.counter.finding():
            confirmed = vote
        if confirmed >= 0 and self.info.normal not in (None, confirmed):
            self.held_windows = hold_windows
        elif self.held_windows:
            self.held_windows -= 1

    def gap(self) -> None:
        """Forget the latest votes."""
        self.counter.gap()
        self.held_windows = 0

    def answer(self, verdict: int) -> "headlines.Answer":
        """Return a verdict in words."""
        if self.normal is not None and verdict == self.info.normal:
            return self.info.name, self.normal, self.normal
        labels = self.labels.split("\n") if verdict >= 0 else []
        return self.info.name, name_of(verdict, labels), self.normal

    def live_verdict(self) -> int:
        """Return what is confirmed now; the calm between two bursts is not nothing detected."""
        if self.counter.latches() and self.counter.finding() >= 0:
            return self.counter.finding()
        confirmed = self.counter.confirmed()
        if self.held_windows and confirmed in (INCONCLUSIVE, self.info.normal):
            return INTERMITTENT
        return confirmed


class Channel:
    """One sensor. `result` is set once a timed measurement has frozen; only an alarm moves it."""

    def __init__(self, info: SensorInfo, checks: list[CheckState], now_ms: int) -> None:
        self.info = info
        self.checks = checks
        self.simulated = info.simulated or any(check.info.simulated for check in checks)
        self.hold_windows = max(3, HOLD_MS // info.window_ms)
        # A microphone that failed its check may still find something, but cannot rule it out.
        self.deaf = False
        # The worst current over the limit, from any measurement, until it is saved or dismissed.
        self.alarm: Alarm | None = None
        self.restart(now_ms, timed=False)

    def restart(self, now_ms: int, timed: bool) -> None:
        """Begin a measurement, with nothing carried over but the alarm."""
        for check in self.checks:
            check.counter.clear()
            check.gap()
        self.timed = timed
        self.status = OK
        self.lost_samples = 0
        self.result: Result | None = None
        self.stored: Result | None = None
        self.pattern: Pattern | None = None
        self.window: Window | None = None
        self.heard_ms = now_ms
        self.first = self.next_index = 0
        # How many windows have had each status.
        self.statuses: dict[str, int] = {}
        self.last_fault = LOST_WINDOWS
        # The valid windows still to come before a live verdict may be normal again.
        self.doubt_windows = 0
        # The level of sound, or the peak of a current, and the highest of late.
        self.level: float | None = None
        self.held_level: float | None = None
        self.held_index = 0
        self.rms_ma: float | None = None
        self.square_sum = 0.0
        # The faintest discharge that would have been found: now, or in a whole timed measurement.
        self.floor_db: float | None = None
        self.stopped_early = False
        if self.alarm:
            self.hold(self.alarm)

    def hold(self, alarm: Alarm) -> None:
        """Latch a current over the limit, unless the stored result tells of it."""
        if self.stored and self.stored.covers(alarm.peak_ma, alarm.at_least):
            return
        held = self.alarm or alarm
        self.alarm = Alarm(
            alarm.sensor,
            alarm.measurement,
            sorted(set(held.alarms) | set(alarm.alarms)),
            max(held.peak_ma, alarm.peak_ma),
            held.at_least or alarm.at_least,
        )
        for check in self.checks:
            if check.counter.latches() and check.counter.finding() < 0:
                check.counter.add(_PRESENT)
        if self.result and not self.stored:
            self._freeze()

    def saved(self, result: Result, now_ms: int) -> None:
        """Let go of the alarm, if the result that the Pi has stored tells of it."""
        if self.result:
            self.result = self.stored = result
        if self.alarm and result.covers(self.alarm.peak_ma, self.alarm.at_least):
            self.alarm = None
            if not self.result:
                self.restart(now_ms, timed=False)

    def dismiss(self, now_ms: int) -> None:
        """Let go of the alarm, and begin afresh."""
        self.alarm = None
        self.restart(now_ms, timed=False)

    def take(self, window: Window, now_ms: int) -> None:
        """Count a window of the current measurement."""
        if window.alarms and not self.alarm:
            # The Alarm that went before this window was damaged.
            size = window.peak_ma or 0, window.status == CLIPPED
            self.hold(Alarm(window.sensor, window.measurement, window.alarms, *size))
        if self.result or window.index < self.next_index or not self._fits(window):
            return
        if self.timed and window.index >= self.info.timed_windows:
            self._freeze()
            return
        if not self.next_index:
            self.first = window.index
        elif window.index != self.next_index:
            self.doubt_windows = self.hold_windows
            for check in self.checks:
                check.counter.gap()
        self.next_index = window.index + 1
        self.heard_ms = now_ms
        self.lost_samples = window.lost_samples
        self.statuses[window.status] = self.statuses.get(window.status, 0) + 1
        if window.status == OK:
            self.status = OK
            self.doubt_windows = max(self.doubt_windows - 1, 0)
            for check, vote in zip(self.checks, window.votes):
                check.add(vote, self.hold_windows)
        else:
            self.doubt_windows = self.hold_windows
            self._invalid(window.status, window.votes)
        self._measure(window)
        if self.timed and self.next_index == self.info.timed_windows:
            self._freeze()

    def fail(self, fault: Fault) -> None:
        """Show why there are no windows."""
        if not self.result:
            self.lost_samples = fault.lost_samples
            self.last_fault = fault.cause
            self._invalid(fault.cause)

    def stop_early(self) -> None:
        """End a timed measurement now. What it found stands, but it clears nothing."""
        if not self.result:
            self.stopped_early = True
            self._freeze()

    def tick(self, now_ms: int) -> None:
        """Notice a stream that has stopped."""
        if self.result:
            return
        late_ms = since(self.heard_ms, now_ms) - self.info.window_ms
        if late_ms > LATE_MS and (self.status == OK or self.window):
            self.last_fault = NO_SIGNAL
            self._invalid(NO_SIGNAL)
        if late_ms > GIVE_UP_MS and self.timed:
            self._freeze()

    def verdicts(self) -> list[int]:
        """Return each check's verdict: frozen, or as of the latest window."""
        if self.result:
            return list(self.result.verdicts)
        verdicts = [check.live_verdict() for check in self.checks]
        if self.doubt_windows or self.deaf:
            return [withheld(each, check.info.normal) for check, each in zip(self.checks, verdicts)]
        return verdicts

    def answers(self) -> "list[headlines.Answer]":
        """Return the verdicts in words."""
        return [check.answer(verdict) for check, verdict in zip(self.checks, self.verdicts())]

    def headline(self) -> headlines.Headline:
        """Return what the screen says of this sensor."""
        status = DEAF if self.deaf and self.status == OK and not self.result else self.status
        answers = [
            answer
            for check, answer in zip(self.checks, self.answers())
            if headlines.has_say(check.info.simulated, self.info.simulated)
        ]
        shown = self.result or self.alarm
        return headlines.headline(answers, status, shown.alarms if shown else ())

    def _fits(self, window: Window) -> bool:
        return (window.status != OK and not window.votes) or (
            len(window.votes) == len(self.checks)
            and all(
                label_of(vote) < each.counter.label_count
                for each, vote in zip(self.checks, window.votes)
            )
        )

    def _invalid(self, cause: str, votes: "Sequence[int]" = ()) -> None:
        self.status = cause
        self.window = None
        for place, check in enumerate(self.checks):
            vote = invalid_vote(votes[place], check.info.normal) if votes else NO_VOTE
            if vote == NO_VOTE:
                check.gap()
            else:
                check.add(vote, self.hold_windows)
        if not self.timed:
            self.level = self.held_level = self.rms_ma = self.pattern = self.floor_db = None

    def _measure(self, window: Window) -> None:
        self.window = window
        self.level = window.peak_ma if self.info.sensor == LEAKAGE else window.level_db
        self.rms_ma = window.rms_ma
        self.floor_db = window.floor_db
        if self.timed and window.status == OK and window.rms_ma is not None:
            self.square_sum += window.rms_ma**2
        expired = not self.timed and window.index - self.held_index > self.hold_windows
        if self.level is not None and (
            self.held_level is None or self.level >= self.held_level or expired
        ):
            self.held_level, self.held_index = self.level, window.index

    def _timed_status(self) -> str:
        due = self.next_index if self.stopped_early else self.info.timed_windows
        if sum(self.statuses.values()) < due:
            return self.last_fault
        status = measurement_status(self.statuses)
        return DEAF if self.deaf and status == OK else status

    def _freeze(self) -> None:
        self.status = self._timed_status()
        status = TOO_SHORT if self.stopped_early else self.status
        conclusions = [conclusion(check.counter, status) for check in self.checks]
        alarm = self.alarm
        if alarm:
            self.held_level = max(self.held_level or 0, alarm.peak_ma)
        self.level = self.held_level
        self.rms_ma = (self.square_sum / self.statuses[OK]) ** 0.5 if self.square_sum else None
        self.result = Result(
            self.info.sensor,
            self.first,
            self.next_index - self.first,
            self.status,
            [verdict for verdict, _ in conclusions],
            [likely for _, likely in conclusions],
            alarm.alarms if alarm else (),
            alarm.peak_ma if alarm else 0,
            bool(alarm and alarm.at_least),
        )
