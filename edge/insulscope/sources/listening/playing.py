"""Plays a source on this computer's output, and retunes to whatever frequency is typed."""

import contextlib
import math
import queue
import sys
import threading
import time
from collections.abc import Callable

from insulscope.dsp.heterodyne import highest_centre_hz
from insulscope.errors import UserError, complain
from insulscope.sensors import Sensor, StreamFormat
from insulscope.settings import Listening
from insulscope.settings.schema import CENTRE_RANGE_HZ
from insulscope.sources.base import Block, Ended, Source, SourceFault, Starting
from insulscope.sources.listening.headphones import Headphones
from insulscope.sources.opening import follow

# The output's buffer is still playing for this long after the last block.
_TAIL_S = 0.3


def centre_from(text: str, stream: StreamFormat) -> float:
    """Return the hertz in `45`, `45k`, `45 kHz` or `45000`, if the stream can be tuned there."""
    try:
        number = float(text.lower().rstrip("khz \n").replace(",", "."))
    except ValueError:
        number = math.nan
    centre_hz = 1000 * number if number < 1000 else number
    low_hz, high_hz = CENTRE_RANGE_HZ[0], highest_centre_hz(stream.rate_hz)
    if not low_hz <= centre_hz <= high_hz:
        raise UserError(
            f"Cannot listen at {text.strip()}: at this sample rate, choose "
            f"{low_hz / 1000:g} to {high_hz / 1000:g} kHz."
        )
    return centre_hz


def play(
    start: Callable[[], Source], expected: StreamFormat, settings: Listening, *, or_default: bool
) -> None:
    """Open the output, then start the source, and play it until it ends."""
    with contextlib.closing(Headphones(settings, or_default=or_default)) as headphones:
        headphones.connect(expected)
        if headphones.fault:
            raise UserError(f"{headphones.fault} Name one with --output, or write a file: --out.")
        typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        how = "Ctrl-C stops."
        if expected.sensor is Sensor.ULTRASOUND:
            threading.Thread(target=_read_lines, args=(typed,), daemon=True).start()
            how = f"Tuned to {settings.centre_hz / 1000:g} kHz: type another and Enter. {how}"
        print(f"Playing on {headphones.output}. {how}", flush=True)
        with start() as source:
            _relay(source, headphones, typed)
        time.sleep(_TAIL_S)


def _relay(source: Source, headphones: Headphones, typed: queue.SimpleQueue[str]) -> None:
    has_played = False
    for event in follow(source):
        if isinstance(event, Block):
            has_played = True
            while not typed.empty():
                _retune(headphones, typed.get(), source.stream)
            headphones.play(event.samples, source.stream)
            if headphones.fault:
                raise UserError(str(headphones.fault))
        elif isinstance(event, Ended) and not event.fix:
            return
        elif isinstance(event, SourceFault) and not isinstance(event, Starting):
            if isinstance(event, Ended) or not has_played:
                raise UserError(str(event))
            complain(str(event))


def _retune(headphones: Headphones, text: str, stream: StreamFormat) -> None:
    try:
        headphones.tune(centre_from(text, stream))
    except UserError as error:
        complain(str(error))


def _read_lines(typed: queue.SimpleQueue[str]) -> None:
    # Unbuffered: a thread that holds the lock of sys.stdin would abort Python's exit.
    with contextlib.suppress(OSError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as keys:
        for line in keys:
            if line.strip():
                typed.put(line.decode(errors="replace"))
