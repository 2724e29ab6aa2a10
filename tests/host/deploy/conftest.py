import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from serial.tools import list_ports

from insulscope.upkeep import boot_mode
from insulscope_host.deploy import files, flashing
from tests.host.deploy.handheld import Pico
from tests.host.deploy.pi import Pi

CACHE = os.environ.get("INSULSCOPE_CACHE") or str(Path(__file__).parents[3] / ".tools/cache")


def require(program):
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


@pytest.fixture(autouse=True)
def _no_real_devices(monkeypatch, tmp_path):
    """A Pico that is plugged into this machine must not be found."""
    monkeypatch.setattr(list_ports, "comports", list)
    monkeypatch.setattr(boot_mode, "ROOT", tmp_path)
    monkeypatch.setattr(flashing, "SETTLE_S", 0.2)
    monkeypatch.setenv("INSULSCOPE_CACHE", CACHE)


@pytest.fixture
def pico(tmp_path, micropython):
    require("socat")
    device = Pico(tmp_path / "pico", micropython)
    yield device.plug()
    device.unplug()


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    require("dpkg")
    server = Pi(tmp_path_factory.mktemp("pi"), require("sshd"))
    yield server
    server.close()


@pytest.fixture
def pi(sshd):
    return sshd.wipe()


@pytest.fixture
def seeded(pi):
    """A Pi that has the packages which earlier runs unpacked, as compiling them takes a while."""
    cache, packages = files.cache_folder("unpacked"), pi.home / "packages"
    packages.mkdir(parents=True)
    for package in cache.iterdir():
        (packages / package.name).symlink_to(package)
    yield pi
    pi.systemctl("stop")
    for package in packages.glob("*-*"):
        if not package.is_symlink() and not (package / "insulscope").exists():
            # The cache may have it already: from another test, or unpacked again after a prune.
            with tempfile.TemporaryDirectory(dir=cache.parent) as draft, suppress(OSError):
                Path(shutil.move(package, draft)).rename(cache / package.name)
