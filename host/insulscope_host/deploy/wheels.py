"""Gathers the pinned wheels for a Pi's own Python, so that the Pi needs no internet."""

import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.metadata import distribution, distributions
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from insulscope.errors import UserError
from insulscope_host.deploy.files import cache_folder, project_text

_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}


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
    def platforms(self) -> list[str]:
        """The platform tags of the wheels that it runs, the best first."""
        versions = [f"_2_{minor}" for minor in range(int(self.glibc.split(".")[1]), 16, -1)]
        return [f"manylinux{each}_{_MACHINES[self.architecture]}" for each in [*versions, "2014"]]

    def tags(self) -> set[tags.Tag]:
        """Return the tags of the wheels that it runs."""
        version, name = (3, int(self.python[2:])), "cp" + self.python.replace(".", "")
        return {
            *tags.cpython_tags(version, [name], self.platforms),
            *tags.compatible_tags(version, name, self.platforms),
        }

    def needs(self, lines: Iterable[str], extras: Collection[str] = ()) -> list[Requirement]:
        """Return the requirements that apply there. pip would judge them by this computer."""
        there = {
            "implementation_name": "cpython",
            "os_name": "posix",
            "platform_machine": _MACHINES[self.architecture],
            "platform_python_implementation": "CPython",
            "platform_system": "Linux",
            "python_full_version": f"{self.python}.2",
            "python_version": self.python,
            "sys_platform": "linux",
        }
        return [
            need
            for need in map(Requirement, lines)
            if not need.marker
            or any(need.marker.evaluate(there | {"extra": extra}) for extra in ["", *extras])
        ]


BOOKWORM = PiSystem("arm64", "3.11", "2.36")
TRIXIE = PiSystem("arm64", "3.13", "2.41")


def gather(target: PiSystem, extras: Collection[str] = ()) -> list[Path]:
    """Return the wheels of the plain install, these extras, and the handheld's installer."""
    pins = {
        canonicalize_name(pin.name): next(iter(pin.specifier)).version
        for pin in target.needs(project_text("constraints.txt").splitlines())
    }
    wanted = target.needs([*(distribution("insulscope").requires or []), "mpremote"], extras)
    wheels: dict[str, Path] = {}
    seen: set[Requirement] = set()
    while wanted:
        versions: dict[str, str] = {}
        for need in wanted:
            version = pins.get(name := canonicalize_name(need.name))
            if version is None or version not in need.specifier:
                raise UserError(f"constraints.txt has no pin for {need}. Run: make constraints")
            versions[name] = version
        wheels |= _fetch(target, versions)
        seen.update(wanted)
        wanted = [
            further
            for need in wanted
            for found in distributions(path=[str(wheels[canonicalize_name(need.name)])])
            for further in target.needs(found.requires or [], need.extras)
            if further not in seen
        ]
    return sorted(wheels.values())


def _fetch(target: PiSystem, versions: dict[str, str]) -> dict[str, Path]:
    folder = cache_folder("wheels")
    missing = versions.keys() - _cached(folder, target, versions)
    if missing:
        print(f"  downloading {', '.join(sorted(missing))}", flush=True)
        command = [
            *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"),
            *("--only-binary=:all:", "--implementation=cp", f"--python-version={target.python}"),
            *(f"--platform={platform}" for platform in target.platforms),
            *(f"{name}=={versions[name]}" for name in missing),
        ]
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            done = subprocess.run(
                [*command, "--dest", draft], capture_output=True, encoding="utf-8", errors="replace"
            )
            if done.returncode:
                raise UserError(
                    "Cannot download the Pi's packages. Connect this computer to the internet once."
                    f"\n{done.stderr.strip().splitlines()[-1]}"
                )
            for wheel in Path(draft).iterdir():
                wheel.replace(folder / wheel.name)
    return _cached(folder, target, versions)


def _cached(folder: Path, target: PiSystem, versions: dict[str, str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    runs = target.tags()
    for wheel in sorted(folder.glob("*.whl")):
        name, version, _, wheel_tags = parse_wheel_filename(wheel.name)
        if versions.get(name) == str(version) and wheel_tags & runs:
            # The first by name, so that gathering for another system changes this one's least.
            found.setdefault(name, wheel)
    return found
