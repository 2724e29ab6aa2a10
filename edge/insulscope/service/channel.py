"""One sensor at work: its source's events become the handheld's windows, patterns and faults."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from insulscope._util.arrays import Floats
from insulscope.detectors.checks import BURSTS_ONLY
from insulscope.detectors.current import Excess
from insulscope.detectors.sound import LEAST_WINDOWS
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.models import Model
from insulscope.pipeline import Decisions, Pipeline
from insulscope.sensors import Sensor, Status
from insulscope.service.bars import pattern_of
from insulscope.service.held_alarm import HeldAlarm
from insulscope.service.timed_windows import TimedWindows
from insulscope.settings import Settings
from insulscope.sources.base import Block, Discarded, Event, Gap, Opened, Source, SourceFault
from insulscope.store import Asset, Place
from insulscope.store.building import why_model_does_not_fit
from insulscope.voting import Check, doubts_of
from insulscope.windows.windowing import Run
from insulscope_handheld import protocol

SOUND_WINDOWS_A_PATTERN = 10

log = logging.getLogger(__name__)


class SensorChannel:
    """A source, the models that may judge it, and its windows under the current number."""

    def __init__(self, source: Source, models: Sequence[Model], settings: Settings) -> None:
        self.source, self._models, self._settings = source, models, settings
        self.sensor = source.stream.sensor
        self.device = ""
        # Why there are no windows. It stands until the next one.
        self.fault = ""
        # Why a model does not judge this signal or this asset, by the model's name.
        self.models_left_out: dict[str, str] = {}
        self._used: list[Model] = []
        # Why each of those cannot give its normal label at the crew's distance.
        self._objections: list[str | None] = []
        self._pipeline = Pipeline(source.stream, (), settings.mains_hz, settings.alarms)
        self._status = Status.OK
        self._logged = ""
        self.alarm = HeldAlarm()
        self._asset: Asset | None = None
        self.restart(0, None, timed=False)

    @property
    def setup(self) -> tuple[protocol.SensorInfo, Sequence[Check]]:
        """What `protocol.announce` takes."""
        window_ms, simulated = round(1000 * self.sensor.window_s), self._pipeline.stream.simulated
        info = protocol.SensorInfo(self.sensor, window_ms, self._timed_count, simulated)
        return info, self._pipeline.checks

    @property
    def measuring(self) -> bool:
        """Whether the next window belongs to a timed measurement."""
        return self.timed_windows is not None and self._index < self._timed_count

    def restart(
        self, measurement: int, place: Place | None, *, timed: bool, dismisses: bool = False
    ) -> None:
        """Begin a measurement that holds nothing heard earlier, but for this asset's alarm."""
        self._interrupt()
        asset = place.asset if place else None
        has_moved = bool(self._asset and asset and asset.name != self._asset.name)
        if dismisses:
            self.alarm.dismiss()
        if has_moved:
            self.alarm = HeldAlarm()
        # Whether the block on its way, which no measurement gets, can still raise an alarm.
        self._heeds_discarded = not (dismisses or has_moved)
        self._measurement, self._asset = measurement, asset
        self._distance_m = place.distance_m if place else None
        # Whether a model withheld its normal label in the latest window.
        self.is_out_of_range = False
        self._index = self._lost_samples = 0
        self._interrupted = False
        # Set when the device changes under a measurement, which must then begin anew.
        self.must_restart = False
        # Gets each run of windows, until the next restart.
        self.observer: Callable[[Run], None] | None = None
        self.source.discard()
        self._prepare()
        self.timed_windows = self._new_timed_windows() if timed else None

    def judges_alike_at(self, distance_m: float | None) -> bool:
        """Tell whether the votes so far would have been the same at that distance."""
        return [model.distance_objection(distance_m) for model in self._used] == self._objections

    @property
    def misses_steady_arcs(self) -> bool:
        """Whether the rate is too low for one of `arcing`'s tests."""
        return BURSTS_ONLY in self._pipeline.checks

    def finds_alarm(self) -> bool:
        """End the window under way, and tell whether an alarm is then held."""
        self._interrupt()
        return self.alarm.excess is not None

    def windows_to_save(self) -> TimedWindows | None:
        """Return the timed measurement, with the signal of the alarm as it now stands."""
        timed, alarm = self.timed_windows, self.alarm
        if not timed or alarm.samples is None or alarm.stream != timed.stream:
            return timed
        is_earlier = alarm.measurement != self._measurement
        return replace(timed, alarm_samples=alarm.samples, is_alarm_earlier=is_earlier)

    def standing_messages(self) -> list[protocol.Record]:
        """Return the alarm and the fault that stand, if any."""
        faults = [protocol.Fault(self.sensor, self.fault, self._lost_samples)] if self.fault else []
        return [*self._alarm_messages(), *faults]

    def handle(self, event: Event) -> list[protocol.Record]:
        """Return what the handheld must hear of one of the source's events."""
        if isinstance(event, Block):
            return [] if self.must_restart else self._decide(event)
        if isinstance(event, Discarded) and self._heeds_discarded:
            self._pipeline.push(event.samples)
        self._interrupt()
        self._interrupted = self._index > 0
        if isinstance(event, Gap):
            self._lost_samples += event.lost_samples
        elif isinstance(event, Opened):
            self._adopt(event)
        elif isinstance(event, SourceFault):
            self.fault = event.cause
            self._log(logging.WARNING, str(event))
            return self.standing_messages()
        return self._alarm_messages()

    def _interrupt(self) -> None:
        """End the stream here. A flashover may be what cut it short, so its last part is judged."""
        if self.sensor is Sensor.LEAKAGE:
            for decisions in self._pipeline.finish():
                self._hold(decisions.excesses[0], decisions.run.samples[0])
        self._pipeline.gap()

    def _hold(self, excess: Excess | None, samples: Floats) -> None:
        if excess:
            self.alarm.hold(excess, samples, self._pipeline.stream, self._measurement)

    def _alarm_messages(self) -> list[protocol.Record]:
        excess = self.alarm.excess
        return [protocol.Alarm(self.sensor, self._measurement, *excess)] if excess else []

    def _adopt(self, opened: Opened) -> None:
        if (opened.name, opened.stream) == (self.device, self._pipeline.stream):
            return
        self.device, setup = opened.name, self.setup
        self._prepare()
        if self.timed_windows and not self.timed_windows.windows:
            self.timed_windows = self._new_timed_windows()
        elif self.measuring:
            self.must_restart = True
        self.must_restart = self.must_restart or setup != self.setup

    def _prepare(self) -> None:
        """Make the pipeline fresh, with the models that suit the signal and the asset."""
        stream, asset = self.source.stream, self._asset or Asset("")
        reasons = [why_model_does_not_fit(model, stream, asset) for model in self._models]
        pairs = list(zip(self._models, reasons, strict=True))
        used = [model for model, reason in pairs if not reason]
        self.models_left_out = {model.name: reason for model, reason in pairs if reason}
        objections = [model.distance_objection(self._distance_m) for model in used]
        if (used, objections, stream) != (self._used, self._objections, self._pipeline.stream):
            self._used, self._objections = used, objections
            placed = [model.at(self._distance_m) for model in used]
            self._pipeline = Pipeline(
                stream, placed, self._settings.mains_hz, self._settings.alarms
            )
        self._pipeline.gap()
        is_leakage = self.sensor is Sensor.LEAKAGE
        table = self._settings.leakage if is_leakage else self._settings.sound
        # There must be room for the slowest check to confirm, after its first vote, and to search.
        least = max(check.count for check in self._pipeline.checks)
        if not is_leakage:
            least = max(least + LOOK_BACK_WINDOWS, LEAST_WINDOWS)
        self._timed_count = max(round(table.timed_s / self.sensor.window_s), least)

    def _new_timed_windows(self) -> TimedWindows:
        return TimedWindows(self._pipeline.stream, self.device, self._pipeline.checks, self._used)

    def _decide(self, block: Block) -> list[protocol.Record]:
        messages = []
        for decisions in self._pipeline.push(block.samples):
            messages += self._report(decisions)
        # A current's window is too long to wait for. Once one is clipped it speaks for itself.
        if block.railed and not (messages or self.fault) and self._status is not Status.CLIPPED:
            self.fault = Status.CLIPPED
            return self.standing_messages()
        return messages

    def _report(self, decisions: Decisions) -> list[protocol.Record]:
        run, stream = decisions.run, self._pipeline.stream
        self.fault, self._status = "", run.status
        self._log(logging.INFO, f"{self.device} at {stream.rate_hz:,.10g} Hz")
        self._index += self._interrupted
        self._interrupted = False
        if self.observer:
            self.observer(run)
        doubts = doubts_of(self._pipeline.checks, decisions.ballots)
        self.is_out_of_range = bool(doubts)
        if self.timed_windows and self.measuring:
            self.timed_windows.doubts.update(doubts)
        measurable = run.status in (Status.OK, Status.CLIPPED)
        readings = self._pipeline.meter.per_window(run) if measurable else {}
        messages: list[protocol.Record] = []
        for row, samples in enumerate(run.samples):
            votes = [ballots.votes[row] for ballots in decisions.ballots]
            if self.timed_windows and self.measuring:
                self.timed_windows.windows[self._index] = samples, votes
            if excess := decisions.excesses[row]:
                self._hold(excess, samples)
                messages += self._alarm_messages()
            values = {name: each[row] for name, each in readings.items() if each}
            if decisions.evidence:
                state = decisions.evidence[row]
                if floor_dbfs := state.worst_floor_dbfs if self.timed_windows else state.floor_dbfs:
                    values["floor_dbfs"] = floor_dbfs
            messages.append(self._window(votes, values, decisions.mains_hz[row], excess))
            self._index += 1
        if run.windows and (
            self.sensor is Sensor.LEAKAGE or self._index % SOUND_WINDOWS_A_PATTERN == 0
        ):
            pattern = pattern_of(run.windows, stream, decisions.mains_hz[-1], self._measurement)
            messages.insert(-1, pattern)
        return messages

    def _window(
        self,
        votes: list[int],
        values: dict[str, float],
        mains_hz: float | None,
        excess: Excess | None,
    ) -> protocol.Window:
        peak_ma, rms_ma = values.get("peak_ma"), values.get("rms_ma")
        return protocol.Window(
            self.sensor,
            self._measurement,
            self._index,
            votes,
            self._status,
            values.get("level_dbfs"),
            peak_ma,
            rms_ma,
            mains_hz,
            excess.alarms if excess else (),
            self._lost_samples,
            values.get("floor_dbfs"),
        )

    def _log(self, level: int, news: str) -> None:
        if news != self._logged:
            self._logged = news
            log.log(level, "%s: %s", self.sensor, news)
