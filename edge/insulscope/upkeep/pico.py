"""Installs firmware on a handheld: copies it to a new folder, verifies it, then switches."""

import contextlib
import hashlib
import io
import re
import struct
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport
from serial.tools import list_ports

from insulscope import __version__
from insulscope.errors import UserError
from insulscope.service.link import greet
from insulscope.service.port import PICO_USB_ID
from insulscope.upkeep import boot_mode

BOOT_S = 30.0
_OLDEST_MICROPYTHON, _BYTECODE = (1, 25), 6
_CHUNK_BYTES = 2048
_RELEASE = re.compile(rb'^RELEASE = "(.+)"', re.MULTILINE)
# A running watchdog cannot be stopped, so it is always started, and every command feeds it. If the
# flash is cut off, it restarts the handheld, so the firmware's own timer is not needed.
# MicroPython's Unix port has no watchdog.
_WATCHDOG = """
import machine
feed = machine.WDT(timeout=8000).feed if hasattr(machine, "WDT") else lambda: None
"""
_PRELUDE = """
import binascii, gc, hashlib, os, sys
if hasattr(sys.modules.get("insulscope_handheld.pico"), "timer"):
    sys.modules["insulscope_handheld.pico"].timer.deinit()
gc.collect()
def hash_of(path):
    total = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while chunk := file.read(1024):
                total.update(chunk)
    except OSError:
        return None
    return binascii.hexlify(total.digest()).decode()
def make_folders(path):
    for end in range(len(path)):
        if path[end] == "/":
            try:
                os.mkdir(path[:end])
            except OSError:
                pass
def remove(path):
    feed()
    if os.stat(path)[0] & 0x4000:
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    else:
        os.remove(path)
def prune(*kept):
    make_folders("releases/")
    for name in os.listdir("releases"):
        if name not in kept:
            remove("releases/" + name)
"""

Found = TypeVar("Found")


@dataclass(frozen=True)
class Firmware:
    """A release's files. Its main.py goes to the Pico's root, and names the folder of the rest."""

    files: Mapping[str, bytes]

    @classmethod
    def stamped(cls, files: Mapping[str, bytes]) -> "Firmware":
        """Return the firmware of these files, named by their content."""
        name = f"{__version__}+{_hash(repr(sorted(files.items())).encode())[:8]}"
        return cls(
            {**files, "main.py": _RELEASE.sub(f'RELEASE = "{name}"'.encode(), files["main.py"])}
        )

    @classmethod
    def read(cls, folder: Path) -> "Firmware":
        """Return the firmware that a Pi's release holds."""
        paths = (path for path in folder.rglob("*") if path.is_file())
        return cls({path.relative_to(folder).as_posix(): path.read_bytes() for path in paths})

    @property
    def release(self) -> str:
        """The name that the handheld gives in its hello."""
        return _release_of(self.files["main.py"])


class Repl(SerialTransport):  # type: ignore[misc]
    """mpremote's connection, with the watchdog fed."""

    def enter(self) -> None:
        """Interrupt the program and enter the raw REPL. A soft reset would starve the watchdog."""
        # A running program may consume the request that follows Ctrl-C, so retry. mpremote prints
        # what it read.
        for last in (False, False, False, True):
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    self.enter_raw_repl(soft_reset=False, timeout_overall=2)
                super().exec(_WATCHDOG)
                break
            except TransportError:
                if last:
                    raise
        self.exec(_PRELUDE)

    def exec(self, command: str, data_consumer: Any = None) -> Any:
        return super().exec(f"feed()\n{command}", data_consumer)

    def holds(self, path: str, content: bytes) -> bool:
        """Tell whether the Pico has a file with exactly this content."""
        return bool(self.eval(f"hash_of({path!r})") == _hash(content))

    def put(self, path: str, content: bytes) -> None:
        """Write a file to the Pico, verify it, and rename it into place."""
        self.fs_writefile("draft", content, _CHUNK_BYTES)
        if not self.holds("draft", content):
            raise UserError(f"{path} was damaged on its way. Try another cable, and flash again.")
        self.exec(f"make_folders({path!r})\nos.rename('draft', {path!r})")


def attached(port: str | None = None) -> bool:
    """Tell whether there is a Pico to update, on that port or on any."""
    return bool(boot_mode.find()) or _is_running(port)


def update(port: str | None, firmware: Firmware, uf2: Path | None = None) -> str:
    """Bring a handheld to this firmware and restart it. Return a line that says what was done."""
    if (waiting := boot_mode.find()) and (uf2 or not _is_running(port)):
        boot_mode.install_micropython(*waiting, uf2)
        repl = _wait_for(lambda: _open(port), "The Pico did not start MicroPython. Replug it.")
    else:
        repl = _open(port)
    try:
        with contextlib.closing(repl.serial):
            repl.enter()
            done = f"firmware {firmware.release} ({_install(repl, firmware)} file(s) copied)."
            if not repl.eval("hasattr(machine, 'reset')"):
                repl.exit_raw_repl()
                return f"Installed and verified {done} This is no Pico, so it was not started."
            repl.exec_raw_no_follow("import time\ntime.sleep_ms(50)\nmachine.reset()")
    # mpremote raises struct.error when a reply is missing.
    except (TransportError, OSError, struct.error) as error:
        last = str(error).strip().rpartition("\n")[2]
        stage = (
            "refused the firmware" if isinstance(error, TransportExecError) else "is not answering"
        )
        raise UserError(
            f"The handheld {stage} ({last}). Replug it with Y held down, and flash again."
        ) from None
    _wait_for(
        lambda: (hello := greet(_port(port), 1)) and hello.release == firmware.release,
        "The handheld has its firmware, but does not say hello. Replug it and look at its screen.",
    )
    unused = " It was not in boot mode, so it keeps its MicroPython." if uf2 and not waiting else ""
    return f"The handheld runs {done}{unused}"


def _install(repl: Repl, firmware: Firmware) -> int:
    version, bytecode = repl.eval("(sys.implementation.version[:2], sys.implementation._mpy & 255)")
    if version < _OLDEST_MICROPYTHON or bytecode != _BYTECODE:
        raise UserError(
            f"The Pico has MicroPython {version[0]}.{version[1]}, which does not suit. Plug it in "
            "with BOOTSEL held down, and pass UF2=FILE with MicroPython 1.25 or a later 1.x."
        )
    old_main = bytes(repl.fs_readfile("main.py")) if repl.eval("hash_of('main.py')") else b""
    repl.exec(f"prune({_release_of(old_main)!r}, {firmware.release!r})")
    files = {f"releases/{firmware.release}/{name}": data for name, data in firmware.files.items()}
    if old_main and not _release_of(old_main):
        # Keep a main.py that is not ours.
        files["main.old.py"] = old_main
    # main.py goes last, since it selects the release.
    files["main.py"] = files.pop(f"releases/{firmware.release}/main.py")
    missing = [path for path, content in files.items() if not repl.holds(path, content)]
    for path in missing:
        repl.put(path, files[path])
    return len(missing)


def _is_running(port: str | None) -> bool:
    return Path(port).exists() if port else bool(_only_pico())


def _only_pico() -> str | None:
    ports = sorted(
        each.device for each in list_ports.comports() if (each.vid, each.pid) == PICO_USB_ID
    )
    if len(ports) > 1:
        raise UserError(f"There are Picos on {' and '.join(ports)}. Leave one, or pass PORT=.")
    return ports[0] if ports else None


def _port(named: str | None) -> str:
    """Return the Pico's port. It is searched for each time, as a restart can change its name."""
    port = named or _only_pico()
    # pyserial would take an address for a network connection.
    if port is None or "://" in port:
        raise UserError("No handheld is there. Plug it in, or pass its serial port as PORT=.")
    return port


def _open(named: str | None) -> Repl:
    port = _port(named)
    try:
        repl = Repl(port, timeout=2)
    except TransportError:
        raise UserError(
            f"Cannot open {port}. Check the port and your right to use it (the group dialout), "
            "and stop any `insulscope run` that has it."
        ) from None
    repl.serial.write_timeout = 5
    return repl


def _wait_for(attempt: Callable[[], Found | None], failure: str) -> Found:
    end_s = time.monotonic() + BOOT_S
    while time.monotonic() < end_s:
        # A port that is coming or going fails in many ways, some of them one system's own.
        with contextlib.suppress(Exception):
            if found := attempt():
                return found
        time.sleep(0.1)
    raise UserError(failure)


def _release_of(main: bytes) -> str:
    found = _RELEASE.search(main) if b"insulscope_handheld" in main else None
    return found[1].decode("utf-8") if found else ""


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
