"""Downloads the pinned wheels for a Pi's own Python, so that the Pi needs no internet."""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Collection
from dataclasses import astuple, dataclass
from pathlib import Path

from uv import find_uv_bin

from insulscope._util.files import write_whole
from insulscope.errors import UserError
from insulscope_host.deploy.agent.layout import digest
from insulscope_host.deploy.files import cache_folder, project_text

_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}
# uv has no platform name for a later glibc, which runs the same wheels.
_NEWEST_GLIBC_MINOR = 40


@dataclass(frozen=True)
class PiSystem:
    """A Debian system that a release is for."""

    # As dpkg names it. `uname` would not do: 32-bit Pi OS runs a 64-bit kernel.
    architecture: str
    python: str
    glibc: str

    def __post_init__(self) -> None:
        if self.architecture not in _MACHINES:
            raise UserError(
                f"This system is {self.architecture}, and LiteRT is made for no 32-bit system. "
                "Write 64-bit Raspberry Pi OS to the card."
            )
        if self.python not in ("3.11", "3.12", "3.13"):
            raise UserError(
                f"This system has Python {self.python}, and insulscope needs 3.11 to 3.13. "
                "Write 64-bit Raspberry Pi OS Bookworm or Trixie to the card."
            )

    @property
    def glibc_minor(self) -> int:
        """The highest glibc version, 2.x, that its wheels may need."""
        return min(int(self.glibc.split(".")[1]), _NEWEST_GLIBC_MINOR)


def gather(target: PiSystem, extras: Collection[str] = ()) -> list[Path]:
    """Return the wheels of the plain install, these extras, and the handheld's installer.

    The list is cached with the wheels, so that the same request later needs no network.
    """
    project = tomllib.loads(project_text("pyproject.toml"))["project"]
    requirements = [*project["dependencies"], "mpremote"]
    requirements += [line for extra in extras for line in project["optional-dependencies"][extra]]
    constraints = project_text("constraints.txt")
    request = json.dumps([astuple(target), sorted(requirements), constraints])
    folder = cache_folder("wheels")
    listing = folder / f"{digest(request.encode())[:16]}.txt"
    names = listing.read_text(encoding="utf-8").split() if listing.is_file() else []
    if not names or not all((folder / name).is_file() for name in names):
        print("  downloading the Pi's packages", flush=True)
        names = _download(target, resolve(target, requirements, constraints), folder)
        write_whole(listing, "\n".join(names).encode())
    return [folder / name for name in names]


def resolve(target: PiSystem, requirements: Collection[str], constraints: str) -> list[str]:
    """Return `name==version` for each package that the requirements need on the target."""
    platform = f"{_MACHINES[target.architecture]}-manylinux_2_{target.glibc_minor}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pi.in").write_text("\n".join(requirements), encoding="utf-8")
        Path(folder, "pins.txt").write_text(constraints, encoding="utf-8")
        pins = _run(
            *(find_uv_bin(), "pip", "compile", "--directory", folder, "pi.in", "-c", "pins.txt"),
            *("--python", sys.executable, "--python-version", target.python),
            *("--python-platform", platform, "--only-binary=:all:"),
            *("--no-header", "--no-annotate", "--color=never"),
        ).split()
    if unpinned := sorted(set(pins) - set(constraints.split())):
        raise UserError(f"constraints.txt has no pin {', '.join(unpinned)}. Run: make constraints")
    return pins


def _download(target: PiSystem, pins: list[str], folder: Path) -> list[str]:
    """Put each pin's wheel in the folder, and return their file names."""
    # pip takes only the platform tags that it is given, with the best first.
    tags = [*(f"_2_{minor}" for minor in range(target.glibc_minor, 16, -1)), "2014"]
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        _run(
            *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", draft),
            *("--only-binary=:all:", "--implementation=cp", f"--python-version={target.python}"),
            *(f"--platform=manylinux{tag}_{_MACHINES[target.architecture]}" for tag in tags),
            *pins,
        )
        return sorted(wheel.replace(folder / wheel.name).name for wheel in Path(draft).iterdir())


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise UserError(
            "Cannot download the Pi's packages. Connect this computer to the internet once, or "
            "name your mirror in UV_DEFAULT_INDEX and PIP_INDEX_URL.\n"
            + " ".join(done.stderr.split())[-400:]
        )
    return done.stdout
