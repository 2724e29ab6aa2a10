"""The crew's session: the measurement number, the mode, and what each request leads to.

docs/protocol.md is its specification.
"""

import logging
import secrets
import subprocess
from collections.abc import Callable, Sequence
from functools import partial

from insulscope.detectors.checks import STEADY_ARC_RATE_HZ
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.service.channel import SensorChannel
from insulscope.service.link import HandheldLink
from insulscope.service.probe_check import ProbeCheck
from insulscope.service.route_position import RoutePosition
from insulscope.service.saving import Measurement, Saver
from insulscope.service.store_worker import StoreWorker
from insulscope.service.warnings import Warnings
from insulscope.settings import Settings
from insulscope.sources.listening import Headphones
from insulscope_handheld import protocol

# A Pi that is still on after this long is not going to power off.
POWER_OFF_S = 30.0
SLOW_DISK_S = 5.0

log = logging.getLogger(__name__)


class Session:
    """All that the Pi holds for the handheld. No method waits."""

    def __init__(
        self,
        settings: Settings,
        channels: Sequence[SensorChannel],
        link: HandheldLink,
        worker: StoreWorker,
        warnings: Warnings,
        clock: Callable[[], float],
        headphones: Headphones | None,
    ) -> None:
        self._settings, self._channels, self._link = settings, channels, link
        self._worker, self._warnings, self._clock = worker, warnings, clock
        self._headphones = headphones
        self._centre_khz = round(settings.listening.centre_hz / 1000)
        simulated = any(channel.source.stream.simulated for channel in channels)
        self.route_position = RoutePosition(worker, warnings.warn, simulated=simulated)
        sound = next((each for each in channels if each.sensor is not Sensor.LEAKAGE), None)
        self._check = ProbeCheck(sound, worker, settings.sound.probe_tolerance_db, clock)
        self._saver = Saver(worker, settings, self._answer_save)
        self.number = secrets.randbits(52)
        self._setup = 0
        self._begin("live")

    def handle(self, message: protocol.Record) -> None:
        """Act on a message from the handheld."""
        if isinstance(message, protocol.Save):
            self._saver.save(message, self._held(message.measurement))
        elif isinstance(message, protocol.Command) and self._obeys(message):
            self._obey(message)
        else:
            if isinstance(message, protocol.Conditions):
                self.route_position.set_conditions(message.distance_m, message.weather)
                alike = all(each.judges_alike_at(message.distance_m) for each in self._channels)
                if self.mode in ("live", "timed") and not alike:
                    self._begin("live")
            elif isinstance(message, protocol.Tune):
                self._tune(message.centre_khz)
            self._send_state(with_setup=isinstance(message, protocol.AskSetup))

    def follow_sensors(self) -> None:
        """Act on what the channels have just brought."""
        if any(channel.must_restart for channel in self._channels):
            self._begin("shutdown" if self.mode == "shutdown" else "live")
        self._check.advance()

    def beat(self) -> None:
        """Send the heartbeat, and look for a new route."""
        self._warnings.check()
        if self.mode == "shutdown" and self._clock() - self._began_s > POWER_OFF_S:
            self._stay_on()
        if self.mode == "live":
            self.route_position.refresh(self._may_change_route, lambda: self._begin("live"))
        self._send_state()

    def _may_change_route(self) -> bool:
        # An alarm belongs to the current asset, so a new route waits for it.
        is_held = any(channel.alarm.excess for channel in self._channels)
        return self.mode == "live" and not (is_held and self.route_position.place)

    def _tune(self, centre_khz: int) -> None:
        self._centre_khz = centre_khz
        if self._headphones:
            self._headphones.tune(1000 * centre_khz)
        if not (self._headphones and self._headphones.output):
            self._warnings.warn("no headphones")

    def _obeys(self, command: protocol.Command) -> bool:
        # The number changes only when a move is committed, and a repeat must not move again.
        return command.measurement == self.number and not self.route_position.moving

    def _obey(self, command: protocol.Command) -> None:
        action = command.action
        must_keep_alarm = action in protocol.DROP_ALARM and not command.dismisses
        if must_keep_alarm and any(each.finds_alarm() for each in self._channels):
            # The crew has not seen it, so the probe stays with the asset.
            self._begin("live")
            return
        if action in protocol.MOVES:
            self.route_position.move(action, then=self._dismiss_alarms)
            return
        if action == protocol.DISMISS:
            self._dismiss_alarms()
            return
        self._begin(action)
        if action == "shutdown":
            self._power_off()
        elif action in ("probe_check", "probe_baseline"):
            self._check.begin(sets_baseline=action == "probe_baseline")

    def _dismiss_alarms(self) -> None:
        self._begin("live", dismisses=True)

    def _begin(self, mode: str, *, dismisses: bool = False) -> None:
        """Take a new number."""
        self.number, self.mode, self._began_s = self.number + 1, mode, self._clock()
        self._check.cancel()
        place = self.route_position.place
        for channel in self._channels:
            channel.restart(self.number, place, timed=mode == "timed", dismisses=dismisses)
        before = self._setup
        self._setup, self._setup_frames = protocol.announce([c.setup for c in self._channels])
        self._send_state(with_setup=self._setup != before)

    def _held(self, number: int) -> Measurement | str:
        """Return the timed measurement with that number, or why there is none."""
        if number != self.number or self.mode != "timed":
            return "The Pi restarted. Measure again."
        if self.route_position.place is None:
            return "The Pi had no route. Measure again."
        verdict = self._check.verdict
        dismissed_ma = (channel.alarm.dismissed_ma for channel in self._channels)
        notes = {
            "probe_check": verdict._asdict() if verdict else None,
            "models_left_out": self._models_left_out(),
            "dismissed_alarm_ma": max(filter(None, dismissed_ma), default=None),
        }
        timed_windows = [timed for each in self._channels if (timed := each.windows_to_save())]
        return Measurement(
            self.route_position.place, timed_windows, self._clock() - self._began_s, notes
        )

    def _answer_save(self, save: protocol.Save, reply: protocol.SaveReply) -> None:
        self._link.send(reply)
        if reply.saved:
            if save.measurement == self.number:
                for channel, result in zip(self._channels, save.results, strict=False):
                    channel.alarm.saved(save.measurement, result)
            self.route_position.refresh_result()

    def _power_off(self) -> None:
        command = self._settings.handheld.power_off_command
        if not command:
            log.warning("To shut down from the handheld, set handheld.power_off_command.")
            self._stay_on()
            return

        def run(_: object) -> None:
            try:
                subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=POWER_OFF_S)
            except subprocess.SubprocessError as error:
                raise UserError(f"Cannot shut down: {error}") from None

        # As the worker's job, it follows every commit.
        self._worker.submit(run, lambda _: None, lambda _: self._stay_on())

    def _stay_on(self) -> None:
        if self.mode == "shutdown":
            self._warnings.warn("cannot shut down")
            self._begin("live")

    def _models_left_out(self) -> dict[str, str]:
        return {name: why for c in self._channels for name, why in c.models_left_out.items()}

    def _send_state(self, *, with_setup: bool = False) -> None:
        if not self._link.up:
            return
        messages: list[protocol.Record] = [self._state()]
        messages += [each for channel in self._channels for each in channel.standing_messages()]
        if self._check.outcome:
            messages.append(protocol.ProbeResult(self.number, *self._check.outcome))
        self._link.send(*messages, after=self._setup_frames if with_setup else b"")

    def _state(self) -> protocol.State:
        verdict, place = self._check.verdict, self.route_position.place
        standing = {
            "disk not answering": self._worker.busy_s > SLOW_DISK_S,
            "model does not apply": self._models_left_out(),
            f"arcs need {STEADY_ARC_RATE_HZ} Hz": any(
                each.misses_steady_arcs for each in self._channels
            ),
            "too far or noisy for the model": any(each.is_out_of_range for each in self._channels),
        }
        warning = self._warnings.text([words for words, holds in standing.items() if holds])
        state = partial(
            protocol.State,
            self.number,
            self._setup,
            self.mode,
            warning=warning,
            probe_failed=bool(verdict and not verdict.passed),
            centre_khz=self._centre_khz,
        )
        if place is None:
            return state(protocol.NO_ROUTE)
        return state(
            place.asset.name,
            place.position,
            place.route_length,
            self.route_position.last_result,
            place.distance_m,
            place.weather,
        )
