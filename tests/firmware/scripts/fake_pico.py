"""Runs main.py on a stand-in for `machine` and `time`, which the Unix port lacks or cannot hurry.

The Pi's frames come on standard input. The argument names what happens to the Pico.
"""

import sys

from insulscope_handheld import pins
from tests.firmware.scripts.wires import log_bytes

STORY = sys.argv[1]
WIRES = {number: name for name, number in pins.DISPLAY.items() if name in ("cs", "dc", "reset")}
WATCHDOG_CONTROL = 0x400D8000


class Pin:
    IN, OUT, PULL_UP = 0, 1, 2
    modes = {}  # noqa: RUF012

    def __init__(self, number, mode=None, pull=None):
        self.number = number
        if mode is not None:
            Pin.modes[number] = (mode, pull)

    def __call__(self, level=None):
        if level is None:
            if STORY == "interrupted" and clock.now_ms == 500:
                raise KeyboardInterrupt
            assert Pin.modes[self.number] == (Pin.IN, Pin.PULL_UP)
            held = STORY == "held" or 1000 < clock.now_ms < 1100
            return 0 if held and self.number == pins.BUTTONS["y"] else 1
        assert Pin.modes[self.number][0] == Pin.OUT
        if self.number in WIRES:
            print(WIRES[self.number], level)
        return None


class Spi:
    def __init__(self, bus, baudrate, sck, mosi, miso=8):
        assert (bus, sck.number, mosi.number, miso) == (1, 10, 11, None)
        self.write = log_bytes


class Pwm:
    def __init__(self, pin, freq, duty_u16):
        assert not duty_u16

    def freq(self, pitch_hz):
        print("# tone", pitch_hz)

    def duty_u16(self, duty):
        pass


class Timer:
    PERIODIC, ONE_SHOT = 1, 0
    callback = None

    def init(self, mode, period, callback):
        Timer.mode, Timer.period, Timer.callback = mode, period, [callback]


class Watchdog:
    def __init__(self, timeout):
        assert timeout <= 8000
        Machine.mem32[WATCHDOG_CONTROL] |= 1 << 30
        self.timeout_ms = timeout
        self.feed()

    def feed(self):
        clock.bite_ms = clock.now_ms + self.timeout_ms


class Machine:
    Pin, SPI, PWM, Timer, WDT = Pin, Spi, Pwm, Timer, Watchdog
    mem32 = {WATCHDOG_CONTROL: 7}  # noqa: RUF012

    @staticmethod
    def reset():
        print("# reset")


class Clock:
    now_ms = bite_ms = 0

    def ticks_ms(self):
        if STORY == "crash" and self.now_ms > 500:
            raise MemoryError
        return self.now_ms

    def sleep_ms(self, wait_ms):
        if not Timer.callback:
            print("sleep", wait_ms)
            return
        for _ in range(wait_ms):
            self.now_ms += 1
            if self.now_ms % Timer.period == 0:
                try:
                    Timer.callback[0](None)
                except KeyboardInterrupt:
                    print("# swallowed")
            if self.now_ms > self.bite_ms:
                sys.exit("the watchdog bit")
            if self.now_ms in (200, 1300, 5000):
                print("picture", self.now_ms)
            if self.now_ms == 10_000:
                raise KeyboardInterrupt


class Os:
    machine = "Raspberry Pi Pico2 with RP2350"

    def uname(self):
        return self


clock = Clock()
sys.modules.update(machine=Machine, time=clock, os=Os())
with open(sys.argv[2], encoding="utf-8") as main:  # noqa: PTH123
    exec(main.read(), {"__name__": "__main__"})
print("picture stopped")
print("# watchdog", Machine.mem32[WATCHDOG_CONTROL])
Timer.callback[0](None)
