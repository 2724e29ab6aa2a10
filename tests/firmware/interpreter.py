"""The real MicroPython interpreter. Import the `micropython` fixture into a test or conftest."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FIRMWARE = ROOT / "firmware_py"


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

    def script(self, name, *arguments, options=(), folders=(), **more):
        """Run one of tests/firmware/scripts, which may import from tests.firmware."""
        path = Path(__file__).parent / "scripts" / f"{name}.py"
        return self.run(*options, path, *arguments, folders=(*folders, ROOT), **more)

    def compile(self, folder):
        """Put the firmware in a folder as a Pico holds it, by the mpy-cross beside it."""
        package = shutil.copytree(
            FIRMWARE / "insulscope_handheld",
            folder / "insulscope_handheld",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        for source in package.glob("*.py"):
            compiler = Path(self.path).with_name("mpy-cross")
            subprocess.run([compiler, source.name], cwd=package, check=True)
            source.unlink()
        return folder


@pytest.fixture(scope="session")
def micropython():
    path = shutil.which("micropython")
    if path is None:
        reason = "micropython is not on PATH; `make test` installs it from conda-forge"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return MicroPython(path)
