"""Turns the handheld's Save into a record, once, and answers only when that is on the disk."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from insulscope.service.health import clock_synchronised
from insulscope.service.store_worker import StoreWorker
from insulscope.service.timed_windows import TimedWindows
from insulscope.settings import Settings
from insulscope.store import Place, Store
from insulscope.store.building import build_inspection
from insulscope_handheld.protocol import Save, SaveReply

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Measurement:
    """The timed measurement that the Pi holds."""

    place: Place
    timed_windows: Sequence[TimedWindows]
    age_s: float
    # What else a reader of the record should know of the probe's state.
    notes: dict[str, Any]

    def fits(self, save: Save) -> bool:
        """Tell whether the handheld's results can be about this measurement."""
        return len(save.results) == len(self.timed_windows) and all(
            map(TimedWindows.fits, self.timed_windows, save.results)
        )


class Saver:
    """Handles one request at a time. The handheld repeats any that gets no answer."""

    def __init__(
        self, worker: StoreWorker, settings: Settings, reply: Callable[[Save, SaveReply], None]
    ) -> None:
        self._worker, self._settings, self._reply = worker, settings, reply
        self._busy = False

    def save(self, save: Save, held: Measurement | str) -> None:
        """Commit the measurement, or give the reason that there is none, unless it is stored."""
        if self._busy:
            return
        self._busy = True
        if isinstance(held, Measurement) and not held.fits(save):
            held = "That is not what the Pi measured. Measure again."
        # Counted back from now, in case the clock has been set right since.
        now, trusted = datetime.now().astimezone(), bool(clock_synchronised())

        def commit(store: Store) -> str:
            if store.find(str(save.measurement)):
                return ""
            if isinstance(held, str):
                return held
            self._store(store, save, held, now - timedelta(seconds=held.age_s), trusted)
            return ""

        def answer(refusal: str) -> None:
            self._busy = False
            self._reply(save, SaveReply(save.measurement, not refusal, refusal))

        self._worker.submit(commit, answer, lambda why: answer(f"The Pi cannot write: {why}."))

    def _store(
        self, store: Store, save: Save, held: Measurement, time: datetime, clock_trusted: bool
    ) -> None:
        settings, place = self._settings, held.place
        pairs = list(zip(held.timed_windows, save.results, strict=True))
        inspection = build_inspection(
            key=str(save.measurement),
            asset=place.asset,
            readings=[timed.reading(result, settings.mains_hz) for timed, result in pairs],
            time=time,
            clock_trusted=clock_trusted,
            probe=settings.name,
            distance_m=place.distance_m,
            weather=place.weather,
            other_source=save.other_source,
            route=place.route,
            settings=asdict(settings) | held.notes,
        )
        store.save(inspection, [partial(timed.signal, result) for timed, result in pairs])
        log.info("saved %r", place.asset.name)
