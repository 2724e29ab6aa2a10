"""A Pico's `machine` for the Unix port. Its watchdog is SIGALRM, and a reset ends the process."""

import os
import sys

import ffi

_libc = ffi.open("libc.so.6")
_alarm, _exit = _libc.func("I", "alarm", "I"), _libc.func("v", "_exit", "i")


class Part:
    """Any pin, bus, buzzer or timer. No button is held."""

    IN = OUT = PULL_UP = PERIODIC = ONE_SHOT = 0

    def __init__(self, *arguments, **options):
        pass

    def __call__(self, *arguments, **options):
        return 1

    init = deinit = write = freq = duty_u16 = __call__


class WDT:
    seconds = 0

    def __init__(self, timeout):
        WDT.seconds = timeout // 1000
        self.feed()

    def feed(self):
        _alarm(WDT.seconds)


class Os:
    # No chip that the firmware knows, so it cannot stop the watchdog: the harder case.
    machine = "a stand-in"

    def uname(self):
        return self

    def __getattr__(self, name):
        return getattr(os, name)


def reset():
    _exit(0)


Pin = SPI = PWM = Timer = Part
sys.modules["os"] = Os()
