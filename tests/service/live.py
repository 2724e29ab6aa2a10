"""`insulscope run` as its own process, in real time, with the firmware on a pseudo-terminal."""

import contextlib
import io
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from insulscope.cli.demo.crew import PseudoTerminal
from insulscope_handheld.app import Handheld
from insulscope_handheld.channel import NO_SIGNAL
from insulscope_handheld.console import ConsoleBoard
from tests.sources.devices import toml

# What the crew must be told of each state of a device.
CAUSES = {
    "unplugged": ("unplugged", "not found", "disconnected", "lost"),
    "hung": ("not responding",),
    "overrunning": ("overrun",),
    "zeros": ("only zeros", "no current"),
    "frozen": ("frozen",),
    "railed": ("clipped",),
}


class Live(contextlib.ExitStack):
    """Stands in for systemd too: `notified` has what the service told it."""

    def __init__(self, folder, devices, settings="[listening]\nenabled = false\n"):
        super().__init__()
        self.data, self._port, self._log = folder / "data", folder / "port", folder / "log"
        config = folder / "settings.toml"
        config.write_text('data = "data"\n' + settings + toml(*devices), encoding="utf-8")
        # A socket's path must be short.
        address = Path(self.enter_context(tempfile.TemporaryDirectory())) / "notify"
        self._systemd = self.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self._systemd.bind(str(address))
        self._systemd.setblocking(False)
        self.notified, self.cable = [], None
        environment = os.environ | {"NOTIFY_SOCKET": str(address)}
        for device in devices:
            environment |= device.environment
        command = ["run", "--config", config, "--handheld", self._port]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "insulscope", *command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=self.enter_context(self._log.open("wb")),
        )
        self.callback(self.unplug_handheld)
        self.callback(self.process.wait)
        self.callback(self.process.kill)

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def plug_handheld(self):
        """Start the firmware afresh, on a new pseudo-terminal."""
        self.cable = PseudoTerminal()
        self._port.symlink_to(self.cable.path)
        self.board = ConsoleBoard(self.cable.far_read, self.cable.far_write, io.StringIO(), False)
        self.handheld = Handheld(self.board, "test")

    def unplug_handheld(self):
        if self.cable:
            self._port.unlink()
            self.cable.close()
        self.cable = None

    def wait_until(self, condition, most_s=60):
        """Return the seconds that it took."""
        start_s = time.monotonic()
        while True:
            with contextlib.suppress(BlockingIOError):
                while True:
                    self.notified.append(self._systemd.recv(100).decode())
            if self.cable:
                self.handheld.step()
            if condition():
                return time.monotonic() - start_s
            screen = self.handheld.rows if self.cable else None
            assert time.monotonic() - start_s < most_s, (screen, self.log)
            time.sleep(0.01)

    def wait(self, seconds):
        end_s = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() > end_s, most_s=seconds + 60)

    def channel(self, section):
        """Return the handheld's view of `sound` or `leakage`, if the link is up."""
        link = self.handheld.link
        mine = (c for c in link.channels if (c.info.sensor == "leakage") == (section == "leakage"))
        return next(mine, None) if link.up else None

    def works(self, section):
        channel = self.channel(section)
        return bool(channel and channel.window and channel.status == "ok")

    def shows(self, section, state):
        channel = self.channel(section)
        cause = channel.status if channel and channel.status != NO_SIGNAL else ""
        return any(words in cause for words in CAUSES[state])

    def drill(self, device, state, other):
        """Break a device and mend it. Return the seconds to the cause shown, and to recovery."""
        self.wait_until(lambda: self.works(device.section))
        device.set(state)
        shown_s = self.wait_until(lambda: self.shows(device.section, state))
        index = self.channel(other.section).next_index
        self.wait_until(
            lambda: self.works(other.section) and self.channel(other.section).next_index > index
        )
        if state == "unplugged":
            device.rename()
        device.set("working")
        return shown_s, self.wait_until(lambda: self.works(device.section))

    def family(self):
        """Return the ids of the service and its children."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [self.process.pid, *(int(n) for each in lists for n in each.read_text().split())]
