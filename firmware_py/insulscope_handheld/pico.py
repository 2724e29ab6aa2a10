"""The board of a Raspberry Pi Pico 2 with the display and buzzer of pins.py."""

import os
import sys

import machine

from insulscope_handheld import pins, rows, screens, st7789
from insulscope_handheld.app import COLLECT_BYTES, Handheld
from insulscope_handheld.controls import TICK_MS, Buttons, Buzzer
from insulscope_handheld.display import Display
from insulscope_handheld.stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # MicroPython's modules have functions that CPython's type stubs lack.
    gc: Any
    time: Any
else:
    import gc
    import time

WATCHDOG_MS = 3000
AFTER_CRASH_MS = 2000
SERVICE_MS = 120_000
# MicroPython cannot stop the watchdog, but the enable bit of its control register can.
_WATCHDOG_CONTROL = {"RP2350": 0x400D8000, "RP2040": 0x40058000}
_WATCHDOG_ENABLE = 1 << 30

timer = machine.Timer()


class PicoBoard:
    """The Pico's display, buttons, buzzer and serial port."""

    def __init__(self) -> None:
        pin, wiring = machine.Pin, pins.DISPLAY
        # The bus would take the DC pin as its MISO, so it gets none and is set up first.
        bus = machine.SPI(
            pins.SPI_BUS, st7789.SPI_HZ, sck=pin(wiring["sck"]), mosi=pin(wiring["mosi"]), miso=None
        )
        select, data_mode, reset = [pin(wiring[name], pin.OUT) for name in ("cs", "dc", "reset")]
        self.display = Display(st7789.St7789(bus.write, select, data_mode, reset, time.sleep_ms))
        self.backlight = pin(wiring["backlight"], pin.OUT)
        self.buttons = Buttons(
            {name: pin(number, pin.IN, pin.PULL_UP) for name, number in pins.BUTTONS.items()}
        )
        self.speaker = machine.PWM(pin(pins.BUZZER), freq=1000, duty_u16=0)
        self.buzzer = Buzzer(self._tone)
        self.port = Stream(sys.stdin.buffer, sys.stdout.buffer)
        self.watchdog: Any = None
        self.interrupted = False

    def start(self) -> None:
        """Start the watchdog and the timer, which keeps running while a screen is drawn."""
        timer.init(mode=machine.Timer.PERIODIC, period=TICK_MS, callback=self._tick)
        self.watchdog = machine.WDT(timeout=WATCHDOG_MS)

    def stop(self) -> None:
        """Enter service mode for mpremote, and reset later unless a soft reset comes first."""
        for chip, register in _WATCHDOG_CONTROL.items():
            if chip in os.uname().machine:
                machine.mem32[register] &= ~_WATCHDOG_ENABLE
        timer.init(
            mode=machine.Timer.ONE_SHOT, period=SERVICE_MS, callback=lambda _: machine.reset()
        )
        self._tone(0)
        self.show(screens.message(rows.PROBLEM, "service mode", "Not measuring. Replug to go on."))

    def ticks_ms(self) -> int:
        return int(time.ticks_ms())

    def read(self) -> bytes:
        return self.port.read()

    def write(self, frame: bytes) -> None:
        self.port.write(frame)

    def key(self) -> str | None:
        return self.buttons.pressed.pop(0) if self.buttons.pressed else None

    def show(self, screen: "list[rows.Row]") -> None:
        self.display.show(screen)
        self.backlight(1)

    def beep(self, sound: str) -> None:
        self.buzzer.play(sound)

    def idle(self) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.watchdog.feed()
        time.sleep_ms(2)

    def _tick(self, _: object) -> None:
        try:
            self.buttons.tick()
            self.buzzer.tick()
        except KeyboardInterrupt:
            # MicroPython swallows what a callback raises, and mpremote asks only once.
            self.interrupted = True

    def _tone(self, pitch_hz: int) -> None:
        if pitch_hz:
            self.speaker.freq(pitch_hz)
        self.speaker.duty_u16(1 << 15 if pitch_hz else 0)


def run(release: str) -> None:
    """Run the handheld until mpremote sends Ctrl-C. Holding Y at start-up enters service mode."""
    gc.threshold(COLLECT_BYTES)
    board = PicoBoard()
    try:
        if machine.Pin(pins.BUTTONS["y"])():
            board.start()
            while True:
                _run_until_crash(board, release)
    except KeyboardInterrupt:
        pass
    board.stop()


def _run_until_crash(board: PicoBoard, release: str) -> None:
    try:
        Handheld(board, release).run()
    except Exception as error:
        # Starting again without a reset keeps the USB port there, so that mpremote can get in.
        board.idle()
        board.beep("fault")
        board.show(screens.message(rows.PROBLEM, "restarting", repr(error)))
        time.sleep_ms(AFTER_CRASH_MS)
        board.idle()
