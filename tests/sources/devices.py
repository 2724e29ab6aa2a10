"""Stand-ins for the devices under the real driver libraries, each paced by the clock.

Each has `environment`, for the process that opens it; `table`, its settings; `set(state)`, for one
of STATES; and `rename()`, for another name on its return. `toml(*devices)` is a settings file.
"""

import atexit
import json
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from insulscope.simulator import LeakageScene, UltrasoundScene

STATES = ("working", "unplugged", "hung", "overrunning", "zeros", "frozen", "railed")
SHUNT_OHMS = 100
_SOURCES = Path(__file__).with_name("stand_ins")


@cache
def _libraries():
    folder = Path(tempfile.mkdtemp(prefix="stand-ins-"))
    atexit.register(shutil.rmtree, folder)
    # The package looks up every function as it loads. Those that we never call only have to exist.
    binding = Path(find_spec("uldaq").origin).with_name("ul_c_interface.py")
    unused = set(re.findall(r"lib\.(ul\w+)", binding.read_text(encoding="utf-8")))
    rest = folder / "rest.c"
    rest.write_text("".join(f"__attribute__((weak)) int {n}() {{ return 3; }}\n" for n in unused))
    for output, inputs in {
        "microphone.so": [_SOURCES / "microphone.c", "-lasound"],
        "libuldaq.so": [_SOURCES / "uldaq.c", rest, "-lm"],
    }.items():
        subprocess.run(
            ["cc", "-O1", "-shared", "-fPIC", "-o", folder / output, *inputs], check=True
        )
    return folder


@cache
def sound(case=5, rate_hz=384_000, seconds=1.0):
    """A simulated scene, as 16-bit counts."""
    samples = np.concatenate(list(UltrasoundScene(case, rate_hz=rate_hz).blocks(seconds)))
    return np.rint(samples * 32768).astype("<i2")


@cache
def current_ma(icing="ice-free", seconds=4.0):
    return np.concatenate(list(LeakageScene(icing).blocks(seconds))).astype(float)


def toml(*devices):
    tables = {"sound": {"source": "off"}} | {device.section: device.table for device in devices}
    return "".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


class _InFolder:
    def __init__(self, folder, signal):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        signal.tofile(folder / "signal")
        self.set("working")

    def set(self, state):
        assert state in STATES
        self._write("state", state)

    def _write(self, name, text):
        draft = self.folder / "draft"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.folder / name)

    def close(self):
        pass


class Microphone(_InFolder):
    """An ALSA plugin, found unasked by its name. `more` is further ALSA configuration."""

    section = "sound"

    def __init__(self, folder, counts=None, rate_hz=384_000, name="UltraMic_1", more=""):
        super().__init__(folder, sound() if counts is None else counts)
        self.environment = {"HOME": str(folder)}
        self.table = {"source": "microphone"}
        self._rate_hz, self._more = rate_hz, more
        self.rename(name)

    def rename(self, name="UltraMic_2"):
        self._write(
            ".asoundrc",
            f'pcm_type.stand_in.lib "{_libraries() / "microphone.so"}"\n'
            f'pcm.{name} {{ type stand_in folder "{self.folder}" rate {self._rate_hz} }}\n'
            + self._more,
        )


class Mcc(_InFolder):
    """A libuldaq.so with one USB-1608FS-Plus behind a shunt."""

    section = "leakage"

    def __init__(self, folder, milliamperes=None):
        milliamperes = current_ma() if milliamperes is None else milliamperes
        super().__init__(folder, milliamperes * SHUNT_OHMS / 1000)
        self.environment = {"LD_LIBRARY_PATH": str(_libraries()), "STAND_IN_MCC": str(folder)}
        self.table = {"source": "mcc", "shunt_ohms": SHUNT_OHMS}
        self.rename("01D97CFA")

    def rename(self, serial="02A4B110"):
        self._write("name", serial)


class Ni:
    """NI's gRPC Device Server on loopback, with one USB-6009 behind a shunt."""

    section = "leakage"

    def __init__(self, folder=None, milliamperes=None):
        from tests.sources.stand_ins.ni_server import Servicer

        milliamperes = current_ma() if milliamperes is None else milliamperes
        self.servicer = Servicer(milliamperes * SHUNT_OHMS / 1000)
        self.environment, self._port = {}, 0
        self.start()
        address = f"127.0.0.1:{self._port}"
        self.table = {"source": "ni", "server": address, "device": "Dev1", "shunt_ohms": SHUNT_OHMS}

    def start(self):
        """Start the server, on the same port after `close`."""
        import grpc
        from nidaqmx._stubs.nidaqmx_pb2_grpc import add_NiDAQmxServicer_to_server

        self._server = grpc.server(ThreadPoolExecutor(8))
        add_NiDAQmxServicer_to_server(self.servicer, self._server)
        self._port = self._server.add_insecure_port(f"127.0.0.1:{self._port}")
        self._server.start()

    def set(self, state):
        assert state in STATES
        self.servicer.state = state

    def rename(self, name="Dev2"):
        self.servicer.name = name

    def close(self):
        self._server.stop(0).wait()


def file_pcm(home, name, counts):
    """Add ALSA's own `file` pcm, which is not paced and reads the counts once."""
    home.mkdir(exist_ok=True)
    counts.tofile(home / f"{name}.raw")
    with (home / ".asoundrc").open("a", encoding="utf-8") as config:
        config.write(
            f'pcm.{name} {{ type file slave.pcm "null" format raw '
            f'file "{home}/{name}.out" infile "{home}/{name}.raw" }}\n'
        )
