"""Runs the probe check for the session, and remembers how it went."""

from collections.abc import Callable
from typing import Any

from insulscope.service.channel import Channel
from insulscope.service.clerk import Clerk
from insulscope.service.probe_check import EmitterReading, Outcome
from insulscope.store import Store

# A reading takes 2 s.
PATIENCE_S = 5.0


class MorningCheck:
    """`outcome` is set once the check that was begun has ended."""

    def __init__(
        self, channel: Channel | None, clerk: Clerk, tolerance_db: float, clock: Callable[[], float]
    ) -> None:
        self._channel, self._clerk, self._clock = channel, clerk, clock
        self._tolerance_db = tolerance_db
        # How each microphone last compared with its baseline.
        self._verdicts: dict[str, Outcome] = {}
        self._reading: EmitterReading | None = None
        self._sets_baseline = False
        self._give_up_s = 0.0
        self._round = 0
        self.outcome: Outcome | None = None
        # A battery swap mends no microphone. The route's first read reports a failing disk.
        clerk.give(Store.probe_checks, self._recall, lambda _: None)

    @property
    def verdict(self) -> Outcome | None:
        """How the attached microphone last compared with its baseline."""
        return self._verdicts.get(self._channel.device) if self._channel else None

    def cancel(self) -> None:
        """Forget the check under way."""
        self._round += 1
        self._reading = self.outcome = None

    def begin(self, *, sets_baseline: bool) -> None:
        """Start to listen to the emitter."""
        if self._channel is None:
            self.outcome = Outcome(False, "This probe has no microphone.")
            return
        self._sets_baseline, self._give_up_s = sets_baseline, self._clock() + PATIENCE_S
        self._reading = EmitterReading(self._channel.sensor)
        self._channel.observer = self._reading.add

    def advance(self) -> None:
        """End the reading if it is complete, or cannot be."""
        reading, channel = self._reading, self._channel
        if not (reading and channel):
            return
        overdue = self._clock() > self._give_up_s
        if not (reading.complete or channel.fault or overdue):
            return
        self._reading = channel.observer = None
        if reading.invalid or not reading.complete:
            cause = reading.invalid or channel.fault or "no signal"
            self.outcome = Outcome(False, f"No reading: {cause}")
        else:
            self._judge(reading, channel.device)

    def _recall(self, kept: dict[str, Any]) -> None:
        self._verdicts = {device: Outcome(*outcome) for device, outcome in kept.items()}

    def _judge(self, reading: EmitterReading, device: str) -> None:
        this_round, sets_baseline = self._round, self._sets_baseline

        def judge(store: Store) -> tuple[Outcome, bool]:
            """Return the outcome, and whether it says anything of the microphone."""
            if sets_baseline:
                outcome, bands = reading.baseline()
                if outcome.passed:
                    store.set_baseline(device, bands)
                return outcome, outcome.passed
            if baseline := store.baseline(device):
                return reading.compare(baseline, self._tolerance_db), True
            return Outcome(False, "No baseline for this microphone. Set one first."), False

        def judged(answer: tuple[Outcome, bool]) -> None:
            outcome, is_verdict = answer
            if is_verdict:
                self._verdicts[device] = outcome
                self._clerk.give(
                    lambda store: store.set_probe_check(device, outcome),
                    lambda _: None,
                    lambda _: None,
                )
            if this_round == self._round:
                self.outcome = outcome

        self._clerk.give(judge, judged, lambda why: judged((Outcome(False, why), False)))
