"""A Pico for the real mpremote: the Unix port behind a pseudo-terminal, its flash a folder."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import serial

from insulscope.service.link import greet
from insulscope.upkeep.pico import Firmware
from insulscope_handheld import protocol
from tests.firmware.interpreter import FIRMWARE

STAND_INS = Path(__file__).with_name("stand_ins")
# As a Pico starts: main.py if there is one, and the REPL when that ends in any way.
BOOT = """
import sys
sys.modules["machine"] = __import__("machine_stand_in")
open("../booted", "w").close()
try:
    exec(open("main.py").read(), {"__name__": "__main__"})
except BaseException as error:
    sys.print_exception(error)
"""
POWER = """trap : INT
while :; do stty sane -echo -opost; "$MICROPYTHON" -i ../boot.py; done
"""


def wait_until(condition, limit_s=60):
    end_s = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < end_s, "waited in vain"
        time.sleep(0.01)
    return found


def tiny_firmware(mark, *, crashes=False):
    """Our main.py with two modules that say hello, or crash unless they are of one release."""
    frame = protocol.encode(protocol.Hello("handheld", protocol.VERSION, "@")).decode()
    application = f"""
import binascii, machine, select, sys, time
from insulscope_handheld.other import MARK
def run(release):
    assert MARK == {mark!r} and not {crashes}
    watchdog = machine.WDT(timeout=3000)
    body = {frame[1:-10]!r}.replace("@", release)
    heard = select.poll()
    heard.register(sys.stdin, select.POLLIN)
    while True:
        print("$%s*%08x" % (body, binascii.crc32(body.encode())))
        while heard.poll(0):
            sys.stdin.readline()
        watchdog.feed()
        time.sleep_ms(20)
"""
    return Firmware.stamped(
        {
            "main.py": (FIRMWARE / "insulscope_handheld/main.py").read_bytes(),
            "insulscope_handheld/pico.py": application.encode(),
            "insulscope_handheld/other.py": f"MARK = {mark!r}".encode(),
        }
    )


class Pico:
    def __init__(self, folder, micropython):
        self.flash, self.port = folder / "flash", str(folder / "port")
        self.flash.mkdir(parents=True)
        (folder / "boot.py").write_text(BOOT, "utf-8")
        (folder / "power.sh").write_text(POWER, "utf-8")
        (folder / "machine_stand_in.py").symlink_to(STAND_INS / "machine.py")
        self._environment = os.environ | {"MICROPYPATH": ":..", "MICROPYTHON": micropython.path}
        self._socat = None

    def plug(self):
        (booted := self.flash.with_name("booted")).unlink(missing_ok=True)
        device = "EXEC:sh ../power.sh,pty,setsid,ctty,stderr,raw,echo=0"
        command = ["socat", "PTY,link=../port,raw,echo=0", device]
        self._socat = subprocess.Popen(command, cwd=self.flash, env=self._environment)
        wait_until(Path(self.port).exists)
        self._session = int(wait_until(lambda: children_of(self._socat.pid))[0])
        wait_until(booted.exists)
        return self

    def unplug(self):
        if self._socat:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._session, signal.SIGKILL)
            self._socat.kill()
            self._socat.wait()
            Path(self.port).unlink(missing_ok=True)
        self._socat = None

    def replug(self):
        self.unplug()
        return self.plug()

    def release(self):
        """Return the release that it says hello with."""
        with serial.Serial(self.port) as port:
            port.reset_input_buffer()
        hello = greet(self.port, 20)
        return hello and hello.release


def children_of(process):
    return Path(f"/proc/{process}/task/{process}/children").read_text("ascii").split()
