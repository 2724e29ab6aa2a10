"""Run the live service: analyse the sensors' signals, and stream results to the handheld.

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

from insulscope.cli.overrides import add_overrides, settings_from
from insulscope.errors import UserError, explain
from insulscope.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser).add_argument(
        "--simulate",
        action="store_true",
        help="use simulated signals; nothing is kept without --data",
    )


def run(arguments: argparse.Namespace) -> int:
    if os.name != "posix":
        raise UserError("The live service runs on Linux. `demo` and `inspect` work here.")
    port = arguments.handheld
    with _stop_signals() as signals, _logging():
        try:
            settings = settings_from(arguments, simulate=arguments.simulate)
            port = settings.handheld.port
            with ExitStack() as stack:
                if arguments.simulate and not arguments.data:
                    # A simulated run must not move a real crew's route.
                    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="insulscope-"))
                    settings = replace(settings, data=Path(scratch))
                _serve(settings, stack, lambda: bool(signals))
        except (UserError, OSError) as error:
            # Under systemd, nobody is watching standard error.
            if "NOTIFY_SOCKET" in os.environ and port != "console":
                from insulscope.service.startup_error import show_startup_error

                show_startup_error(_path_of(port), explain(error))
            raise
    return 0


def _serve(settings: Settings, stack: ExitStack, is_stopped: Callable[[], bool]) -> None:
    from insulscope.service.console import ConsoleWire
    from insulscope.service.loop import Service
    from insulscope.service.port import SerialWire
    from insulscope.sources.listening import Headphones
    from insulscope.sources.opening import open_source

    sources = [
        stack.enter_context(open_source(table, settings.mains_hz)) for table in settings.inputs
    ]
    port = settings.handheld.port
    wire = ConsoleWire() if port == "console" else SerialWire(_path_of(port))
    stack.callback(wire.close)
    headphones = None
    if settings.listening.enabled:
        headphones = stack.enter_context(closing(Headphones(settings.listening)))
    stack.enter_context(Service(settings, sources, wire, headphones=headphones)).run(is_stopped)


def _path_of(port: str | None) -> str | None:
    return None if port == "auto" else port


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Record SIGINT and SIGTERM in a list, so that neither interrupts a commit."""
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
