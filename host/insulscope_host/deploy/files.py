"""The files that a release is made from, and the cache on this computer."""

import io
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs

import insulscope
import insulscope_handheld
from insulscope.errors import UserError
from insulscope.upkeep.pico import Firmware

_HERE = Path(__file__).parent
_NOT_FOR_THE_PICO = ("__main__.py", "console.py")


def cache_folder(name: str) -> Path:
    """Return a named folder in the user's cache, and make it if need be."""
    folder = Path(os.environ.get("INSULSCOPE_CACHE") or platformdirs.user_cache_dir("insulscope"))
    (folder / name).mkdir(parents=True, exist_ok=True)
    return folder / name


def project_text(name: str) -> str:
    """Return a file of the checkout, or the copy that an installed wheel has of it."""
    root = _HERE / "project" if (_HERE / "project").is_dir() else _HERE.parents[2]
    return (root / name).read_text(encoding="utf-8")


def archive(files: Mapping[str, bytes]) -> bytes:
    """Return a reproducible zip file."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name in sorted(files):
            zipped.writestr(zipfile.ZipInfo(name), files[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def application() -> bytes:
    """Return the packages that a Pi runs."""
    folders = [Path(package.__path__[0]) for package in (insulscope, insulscope_handheld)]
    return archive({name: data for each in folders for name, data in _package(each).items()})


def agent() -> bytes:
    """Return the Pi's half of a deployment, as a program for its own Python."""
    main = b"from agent.service import at_start\nat_start()\n"
    return archive(_package(_HERE / "agent") | {"__main__.py": main})


def firmware() -> Firmware:
    """Return the handheld's firmware, compiled."""
    import mpy_cross

    package = _package(Path(insulscope_handheld.__path__[0]))
    files = {"main.py": package.pop("insulscope_handheld/main.py")}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in package.items():
            if not name.endswith(".py"):
                files[name] = content
            elif (source := Path(folder, Path(name).name)).name not in _NOT_FOR_THE_PICO:
                source.write_bytes(content)
                compiler = mpy_cross.run(source.name, cwd=folder, stderr=subprocess.PIPE)
                complaint = os.fsdecode(compiler.communicate()[1])
                if compiler.returncode:
                    raise UserError(f"mpy-cross refuses {name}: {' '.join(complaint.split())}")
                files[name.removesuffix("py") + "mpy"] = source.with_suffix(".mpy").read_bytes()
    return Firmware.stamped(files)


def _package(folder: Path) -> dict[str, bytes]:
    return {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for path in folder.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
