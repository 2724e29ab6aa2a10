"""Steps the service and the firmware on a simulated clock, so that load changes no result."""

import contextlib
import io
import os
import time
from collections.abc import Callable, Sequence

from insulscope import __version__
from insulscope.errors import UserError
from insulscope.sensors import SOUND_WINDOW_S
from insulscope.service.console import MemoryWire
from insulscope.service.loop import Service
from insulscope.service.port import SerialWire
from insulscope_handheld.app import Handheld
from insulscope_handheld.console import ConsoleBoard

HAS_PSEUDO_TERMINAL = hasattr(os, "openpty")
_OPEN_S = 30


class SignalClock:
    """A clock in seconds that advances only when `ms` is set."""

    def __init__(self) -> None:
        self.ms = 0

    def __call__(self) -> float:
        return self.ms / 1000


class PseudoTerminal:
    """A simulated serial cable: pyserial opens `path`, and the handheld has the far end."""

    def __init__(self) -> None:
        import tty

        self._far, self._near = os.openpty()
        tty.setraw(self._near)
        os.set_blocking(self._far, False)
        self.path = os.ttyname(self._near)

    def far_read(self) -> bytes:
        """Return all that the Pi has sent."""
        received = b""
        with contextlib.suppress(BlockingIOError):
            while more := os.read(self._far, 4096):
                received += more
        return received

    def far_write(self, frame: bytes) -> None:
        """Send to the Pi, or drop the frame if it has stopped reading."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._far, frame)

    def close(self) -> None:
        """Close both ends."""
        os.close(self._far)
        os.close(self._near)


Cable = PseudoTerminal | MemoryWire


def connect(stack: contextlib.ExitStack) -> tuple[SerialWire | MemoryWire, Cable]:
    """Return the Pi's wire, and the cable whose far end is the handheld's."""
    if not HAS_PSEUDO_TERMINAL:
        memory = MemoryWire()
        return memory, memory
    cable = stack.enter_context(contextlib.closing(PseudoTerminal()))
    wire = stack.enter_context(contextlib.closing(SerialWire(cable.path)))
    deadline_s = time.monotonic() + _OPEN_S
    while not (wire.read() or wire.connected):
        if time.monotonic() > deadline_s:
            raise UserError(f"Cannot open the pseudo-terminal {cable.path}.")
        time.sleep(0.001)
    return wire, cable


class _QuietBoard(ConsoleBoard):
    def show(self, screen: object) -> None:
        pass


class ScriptedCrew:
    """Presses the handheld's buttons as a crew would, and waits for each to take effect."""

    def __init__(self, service: Service, cable: Cable, clock: SignalClock) -> None:
        self.service, self.cable, self.clock = service, cable, clock
        self.switch_handheld_on()

    def switch_handheld_on(self) -> None:
        """Start the firmware afresh."""
        self.board = _QuietBoard(
            lambda: self.cable.far_read(),
            lambda frame: self.cable.far_write(frame),
            io.StringIO(),
            terminal=False,
            ticks_ms=lambda: self.clock.ms,
        )
        self.handheld = Handheld(self.board, __version__)

    def tick(self) -> None:
        """Advance by one window of sound. Store operations take no simulated time."""
        self.clock.ms += round(1000 * SOUND_WINDOW_S)
        self.service.turn()
        self.service.worker.catch_up()
        self.handheld.step()

    def wait_until(self, condition: Callable[[], object], most_s: float = 60) -> float:
        """Tick until the condition holds, and return the simulated seconds that it took."""
        start_s = self.clock()
        while not condition():
            if self.clock() - start_s > most_s:
                raise TimeoutError(f"After {most_s} s the handheld shows {self.handheld.rows}")
            self.tick()
        return self.clock() - start_s

    def press(self, *buttons: str) -> None:
        """Press each button, and wait until the handheld has nothing more under way."""
        for button in buttons:
            self.wait_until(lambda: self.handheld.link.up)
            self.board.press(button)
            self.wait_until(lambda: not (self.board.pressed or self.handheld.busy))

    def choose(self, entries: Sequence[str]) -> None:
        """Open the menu, and pick each of these entries in turn."""
        self.press("y")
        for entry in entries:
            menu = self.handheld.menu
            assert menu
            steps = [text for text, _, _ in menu.entries].index(entry) - menu.cursor
            self.press(*["down"] * (steps % len(menu.entries)), "a")
