"""The firmware on the real MicroPython interpreter, and the protocol's cost to the Pi."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, interleaved_seconds
from insulscope_handheld import protocol
from insulscope_handheld.st7789 import SPI_HZ
from tests.firmware.bench import Bench
from tests.firmware.interpreter import MicroPython

FRAMES = 1_000_000
# The soak takes six frames a step and draws every sixth screen, which saves minutes.
STRIDE = 6
HEAP = ("-X", "heapsize=200K")
REDRAW_MS = 100


def figures() -> Iterator[Figure]:
    """Yield the protocol's cost under CPython, then the heap and the redraw on MicroPython."""
    yield from _under_cpython()
    path = shutil.which("micropython")
    if path is None:
        yield Figure("Handheld heap and redraw", "not run: micropython is not on PATH")
        return
    interpreter = MicroPython(path)
    with tempfile.TemporaryDirectory() as folder:
        compiled = [interpreter.compile(Path(folder))]
        yield from _redraw(interpreter.script("time_redraw", folders=compiled))
        for setup, frames in (("usual", FRAMES), ("largest", FRAMES // 50)):
            arguments = ("soak", frames, STRIDE, setup)
            output = interpreter.script(*arguments, options=HEAP, folders=compiled, timeout_s=1800)
            handled, _, first, highest, last = map(int, output.split())
            yield Figure(
                f"Handheld's live heap over {handled:,} frames, {setup} setup, in a 200 KB heap",
                f"at most {highest / 1024:.0f} KB; grew by {last - first} bytes",
                target="fits, and does not grow",
                met=last - first < 2000,
            )


def _under_cpython() -> Iterator[Figure]:
    count = 2000

    def encode() -> list[bytes]:
        windows = (
            protocol.Window("ultrasound", 1 << 50, k, [0, 1], "ok", -41.2) for k in range(count)
        )
        return [protocol.encode(window) for window in windows]

    data, bench = b"".join(encode()), Bench()
    jobs = (encode, lambda: protocol.Decoder().feed(data), lambda: bench.wait(count / 20))
    names = ("made and encoded", "decoded", "encoded, decoded, confirmed and laid out")
    for name, seconds in zip(names, interleaved_seconds(*jobs), strict=True):
        yield Figure(f"A window's frame {name}, CPython", f"{1e6 * seconds / count:.0f} μs")


def _redraw(output: bytes) -> Iterator[Figure]:
    lines = [line.split() for line in output.decode().splitlines()]
    for extent in ("decision", "whole"):
        spi_ms = 8000 * max(int(sent) for kind, sent, _ in lines if kind == extent) / SPI_HZ
        draw_ms = max(int(time_us) for kind, _, time_us in lines if kind == extent) / 1000
        yield Figure(
            f"Handheld's slowest {extent} redraw: SPI at 24 MHz + drawing on this machine",
            f"{spi_ms:.1f} + {draw_ms:.2f} ms; "
            f"a Pico may draw {(REDRAW_MS - spi_ms) / draw_ms:.0f} × slower",
            target=f"{REDRAW_MS} ms",
            met=spi_ms + draw_ms < REDRAW_MS,
        )
