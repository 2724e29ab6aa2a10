"""Builds, switches and prunes release folders. Each is on trial until its service is healthy."""

import contextlib
import json
import shutil
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .layout import CURRENT, PACKAGES, RECEIVED, RELEASES, DeployError, digest, link, run, say, sync

MANIFEST, TRIAL, PREVIOUS = "release.json", "on-trial", "previous"
KEPT = 3
# Wheels unpack and compile to about five times their size, and inspections must still fit.
_GROWTH, _SPARE_BYTES = 6, 100_000_000


def current() -> Path | None:
    """Return the release that the service starts from."""
    return CURRENT.readlink() if CURRENT.is_dir() else None


def previous(release: Path | None) -> Path | None:
    """Return the proven release that this one replaced, if that is still here."""
    return (release / PREVIOUS).readlink() if release and (release / PREVIOUS).is_dir() else None


def on_trial(release: Path) -> bool:
    """Tell whether a release has not yet passed its health check."""
    return (release / TRIAL).exists()


def manifest_of(release: Path) -> Any:
    """Return what a release was built from."""
    return json.loads((release / MANIFEST).read_bytes())


def switch(release: Path) -> None:
    """Make a release current, with its settings, models, unit and rules, in one step."""
    sync()
    link(CURRENT, release)
    sync()


def missing(sizes: Mapping[str, int]) -> list[str]:
    """Return the contents that must be sent, or refuse if they would not fit."""
    names = [name for name in sizes if not (package_folder(name).is_dir() or _is_received(name))]
    needed = _GROWTH * sum(sizes[name] for name in names) + _SPARE_BYTES
    if (free := shutil.disk_usage(RECEIVED).free) < needed:
        raise DeployError(
            f"This release needs {needed / 1e6:.0f} MB, and the card has {free / 1e6:.0f} MB free. "
            "Pull the inspections and make room."
        )
    return names


def package_folder(name: str) -> Path:
    """Return where a zip file is unpacked, for every release that uses it."""
    return PACKAGES / f"{name[:24]}-{sys.implementation.cache_tag}"


def unpack(names: list[str]) -> None:
    """Unpack and compile the zip files that are new. The service may not write its bytecode."""
    new = [name for name in names if not package_folder(name).is_dir()]
    if not new:
        return
    say(f"unpacking and compiling {len(new)} package(s)")
    drafts = PACKAGES / "draft"
    shutil.rmtree(drafts, ignore_errors=True)
    for name in new:
        with zipfile.ZipFile(RECEIVED / name) as archive:
            archive.extractall(drafts / name)
        for library in (drafts / name).glob("*.data/p*lib"):
            shutil.copytree(library, drafts / name, dirs_exist_ok=True)
    # A wheel may hold a file that does not compile, and that nothing imports.
    with contextlib.suppress(DeployError):
        run(sys.executable, "-Im", "compileall", "-qq", "-j0", "-x/tests/", drafts, timeout_s=1800)
    sync()
    for name in new:
        (drafts / name).rename(package_folder(name))
        (RECEIVED / name).unlink()


def build(manifest: Mapping[str, Any]) -> Path:
    """Make a release, on trial, from what has been received."""
    unpack(manifest["packages"])
    number = max(map(_number, RELEASES.glob("[0-9]*")), default=0) + 1
    draft = RELEASES / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    (draft / "site/models").mkdir(parents=True)
    for name, content in manifest["files"].items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(RECEIVED / content, draft / name)
    (draft / "system/insulscope").chmod(0o755)
    run(sys.executable, "-I", "-m", "venv", "--without-pip", draft / "env")
    (library,) = draft.glob("env/lib/*/site-packages")
    paths = "".join(f"{package_folder(name)}\n" for name in manifest["packages"])
    (library / "release.pth").write_text(paths, encoding="utf-8")
    (draft / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    (draft / TRIAL).touch()
    if (now := current()) and not on_trial(now):
        (draft / PREVIOUS).symlink_to(now)
    sync()
    return draft.rename(RELEASES / f"{number}-{manifest['software']}")


def prune() -> None:
    """Delete all but the current release, the one before it and the newest few proven ones."""
    releases = sorted(RELEASES.glob("[0-9]*"), key=_number)
    proven = [release for release in releases if not on_trial(release)]
    kept = {each for each in (current(), previous(current()), *proven[-KEPT:]) if each}
    manifests = [manifest_of(release) for release in kept]
    kept |= {package_folder(name) for each in manifests for name in each["packages"]}
    kept |= {RECEIVED / name for each in manifests for name in each["files"].values()}
    trash = RELEASES.with_name("deleted")
    shutil.rmtree(trash, ignore_errors=True)
    trash.mkdir()
    # Move them out first, so that a half-deleted folder is never mistaken for a whole one.
    for folder in (RELEASES, PACKAGES, RECEIVED):
        for path in set(folder.iterdir()) - kept:
            path.rename(trash / f"{folder.name}-{path.name}")
    shutil.rmtree(trash)


def _is_received(name: str) -> bool:
    return (RECEIVED / name).is_file() and digest((RECEIVED / name).read_bytes()) == name


def _number(release: Path) -> int:
    return int(release.name.partition("-")[0])
