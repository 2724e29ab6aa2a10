"""Runs the probe check, and stores each microphone's latest outcome."""

from collections.abc import Callable
from typing import Any

from insulscope.service.channel import SensorChannel
from insulscope.service.emitter import EmitterReading, ProbeOutcome
from insulscope.service.store_worker import StoreWorker
from insulscope.store import Store

# A reading takes 2 s.
TIMEOUT_S = 5.0


class ProbeCheck:
    """The probe check's state. Call `begin`, then `advance` until `outcome` is set."""

    def __init__(
        self,
        channel: SensorChannel | None,
        worker: StoreWorker,
        tolerance_db: float,
        clock: Callable[[], float],
    ) -> None:
        self._channel, self._worker, self._clock = channel, worker, clock
        self._tolerance_db = tolerance_db
        # How each microphone last compared with its baseline.
        self._verdicts: dict[str, ProbeOutcome] = {}
        self._reading: EmitterReading | None = None
        self._sets_baseline = False
        self._deadline_s = 0.0
        self._attempt = 0
        self.outcome: ProbeOutcome | None = None
        # A failed check must survive a restart. A disk error is reported by the route's first read.
        worker.submit(Store.probe_checks, self._restore, lambda _: None)

    @property
    def verdict(self) -> ProbeOutcome | None:
        """How the attached microphone last compared with its baseline."""
        return self._verdicts.get(self._channel.device) if self._channel else None

    def cancel(self) -> None:
        """Abandon the check in progress."""
        self._attempt += 1
        self._reading = self.outcome = None

    def begin(self, *, sets_baseline: bool) -> None:
        """Start measuring the emitter."""
        if self._channel is None:
            self.outcome = ProbeOutcome(False, "This probe has no microphone.")
            return
        self._sets_baseline, self._deadline_s = sets_baseline, self._clock() + TIMEOUT_S
        self._reading = EmitterReading(self._channel.sensor)
        self._channel.observer = self._reading.add

    def advance(self) -> None:
        """Finish the reading if it is complete, has failed or has timed out."""
        reading, channel = self._reading, self._channel
        if not (reading and channel):
            return
        overdue = self._clock() > self._deadline_s
        if not (reading.complete or channel.fault or overdue):
            return
        self._reading = channel.observer = None
        if reading.invalid or not reading.complete:
            cause = reading.invalid or channel.fault or "no signal"
            self.outcome = ProbeOutcome(False, f"No reading: {cause}")
        else:
            self._evaluate(reading, channel.device)

    def _restore(self, stored: dict[str, Any]) -> None:
        self._verdicts = {device: ProbeOutcome(*outcome) for device, outcome in stored.items()}

    def _evaluate(self, reading: EmitterReading, device: str) -> None:
        attempt, sets_baseline = self._attempt, self._sets_baseline

        def evaluate(store: Store) -> tuple[ProbeOutcome, bool]:
            """Return the outcome, and whether it is a verdict on the microphone."""
            if sets_baseline:
                outcome, bands = reading.baseline()
                if outcome.passed:
                    store.set_baseline(device, bands)
                return outcome, outcome.passed
            if baseline := store.baseline(device):
                return reading.compare(baseline, self._tolerance_db), True
            return ProbeOutcome(False, "No baseline for this microphone. Set one first."), False

        def evaluated(answer: tuple[ProbeOutcome, bool]) -> None:
            outcome, is_verdict = answer
            if is_verdict:
                self._verdicts[device] = outcome
                self._worker.submit(
                    lambda store: store.set_probe_check(device, outcome),
                    lambda _: None,
                    lambda _: None,
                )
            if attempt == self._attempt:
                self.outcome = outcome

        self._worker.submit(
            evaluate, evaluated, lambda why: evaluated((ProbeOutcome(False, why), False))
        )
