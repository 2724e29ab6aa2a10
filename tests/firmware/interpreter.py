"""The real MicroPython interpreter. Import the `micropython` fixture into a test or conftest."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

FIRMWARE = Path(__file__).parents[2] / "firmware_py"


@dataclass(frozen=True)
class MicroPython:
    path: str

    def environment(self, *folders):
        """The environment in which it imports from these folders, then the firmware."""
        return os.environ | {"MICROPYPATH": ":".join(map(str, (*folders, FIRMWARE)))}

    def run(self, *arguments, folders=(), stdin=b"", timeout_s=120):
        """Return what it prints, as bytes; it must succeed."""
        done = subprocess.run(
            [self.path, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=self.environment(*folders),
            timeout=timeout_s,
        )
        assert done.returncode == 0, (done.stdout[-2000:] + done.stderr).decode(errors="replace")
        return done.stdout


@pytest.fixture(scope="session")
def micropython():
    path = shutil.which("micropython")
    if path is None:
        reason = "micropython is not on PATH; `make test` installs it from conda-forge"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return MicroPython(path)
