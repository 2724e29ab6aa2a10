"""Run the live service: judge what the sensors pick up, and stream it to the handheld.

With no handheld, `--handheld console` shows its screens in this terminal. Ctrl-C stops it.
"""

import argparse
import logging
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from insulscope.errors import UserError, explain
from insulscope.sensors import Sensor
from insulscope.settings import Settings, add_config, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    group = parser.add_argument_group("in place of the settings")
    group.add_argument(
        "--handheld",
        metavar="PORT",
        help="`console` for this terminal, `auto` to find the Pico, or its serial port",
    )
    group.add_argument(
        "--sensor",
        type=Sensor,
        choices=list(Sensor),
        action="append",
        help="use only this sensor (twice for sound and leakage)",
    )
    group.add_argument(
        "--device", metavar="NAME", help="the microphone; or the DAQ, if leakage is the only sensor"
    )
    group.add_argument(
        "--simulate",
        action="store_true",
        help="use simulated signals; nothing is kept without --data",
    )
    group.add_argument(
        "--model",
        action="append",
        metavar="M",
        help="judge with this .tflite model, or with `demo`, the simulated one (repeatable)",
    )
    group.add_argument("--data", type=Path, metavar="DIR", help="where inspections are kept")


def run(arguments: argparse.Namespace) -> int:
    if os.name != "posix":
        raise UserError("The live service runs on Linux. `demo` and `inspect` work here.")
    port = arguments.handheld
    with _stop_signals() as signals, _logging():
        try:
            settings = _overridden(load_settings(arguments.config), arguments)
            port = settings.handheld.port
            with ExitStack() as stack:
                if arguments.simulate and not arguments.data:
                    # A trial must not move a real crew's route.
                    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="insulscope-"))
                    settings = replace(settings, data=Path(scratch))
                _serve(settings, stack, lambda: bool(signals))
        except (UserError, OSError) as error:
            # Under systemd, nobody is watching standard error.
            if "NOTIFY_SOCKET" in os.environ and port != "console":
                from insulscope.service.refusal import show_refusal

                show_refusal(_path_of(port), explain(error))
            raise
    return 0


def _serve(settings: Settings, stack: ExitStack, is_stopped: Callable[[], bool]) -> None:
    from insulscope.listening import Headphones
    from insulscope.service.console import ConsoleWire
    from insulscope.service.loop import Service
    from insulscope.service.port import SerialWire
    from insulscope.sources import open_source

    sources = [
        stack.enter_context(open_source(table, settings.mains_hz)) for table in settings.inputs
    ]
    port = settings.handheld.port
    wire = ConsoleWire() if port == "console" else SerialWire(_path_of(port))
    stack.callback(wire.close)
    play = None
    if settings.listening.enabled:
        play = stack.enter_context(closing(Headphones(settings.listening))).play
    stack.enter_context(Service(settings, sources, wire, play=play)).run(is_stopped)


def _path_of(port: str | None) -> str | None:
    return None if port == "auto" else port


def _overridden(settings: Settings, arguments: argparse.Namespace) -> Settings:
    sound, leakage = settings.sound, settings.leakage
    wanted = set(arguments.sensor or (table.sensor for table in settings.inputs))
    if {Sensor.ULTRASOUND, Sensor.HETERODYNE} <= wanted:
        raise UserError("There is one sound input. Choose --sensor ultrasound or heterodyne.")
    if kind := next(iter(wanted - {Sensor.LEAKAGE}), None):
        if kind is not sound.sensor:
            sound = replace(sound, sensor=kind, device="", rate_hz=None)
        source = "microphone" if sound.source == "off" else sound.source
        sound = replace(sound, source="simulator" if arguments.simulate else source)
    else:
        sound = replace(sound, source="off")
    if Sensor.LEAKAGE not in wanted:
        leakage = replace(leakage, source="off")
    elif arguments.simulate:
        leakage = replace(leakage, source="simulator")
    elif leakage.source == "off":
        raise UserError("Leakage needs a DAQ and its shunt: fill in [leakage] in the settings.")
    if arguments.device and kind:
        sound = replace(sound, device=arguments.device)
    elif arguments.device:
        leakage = replace(leakage, device=arguments.device)
    return replace(
        settings,
        sound=sound,
        leakage=leakage,
        models=tuple(arguments.model or settings.models),
        data=arguments.data or settings.data,
        handheld=replace(settings.handheld, port=arguments.handheld or settings.handheld.port),
    )


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Collect the signals that ask for a stop, so that none breaks into a commit."""
    received: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(each, lambda number, _: received.append(number)) for each in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def _logging() -> Iterator[None]:
    log, handler = logging.getLogger("insulscope"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("insulscope: %(message)s"))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
