"""The calls that the host can make. Each is a line of JSON, followed by any content."""

import base64
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import releases, service, system
from .layout import (
    DATA,
    PACKAGES,
    RECEIVED,
    RELEASES,
    DeployError,
    digest,
    python_of,
    run,
    say,
    sync,
    tell,
)

_UPKEEP = "insulscope.upkeep"


def begin() -> dict[str, Any]:
    """Lock the Pi, undo an interrupted flash, and return the current release's state."""
    for folder in (RELEASES, PACKAGES, RECEIVED):
        folder.mkdir(parents=True, exist_ok=True)
    if not service.take_lock():
        raise DeployError("Another flash is at work on this Pi. Try again in a minute.")
    if proven := service.abandoned_trial():
        say(f"the last flash was cut off: going back to release {proven.name} first")
        # If that release fails too, carry on: this flash may fix it.
        with contextlib.suppress(DeployError):
            service.run_release(proven, 0)
    now = releases.current()
    site = [path for path in (now / "site").rglob("*") if path.is_file()] if now else []
    return {
        "software": now and not releases.on_trial(now) and releases.manifest_of(now)["software"],
        "site": {str(p.relative_to(_release() / "site")): digest(p.read_bytes()) for p in site},
        "data": str(DATA),
    }


def site_file(name: str) -> str:
    """Return one of the settings and models."""
    return base64.b64encode((_release() / "site" / name).read_bytes()).decode()


def put(name: str, content: bytes = b"") -> None:
    """Store a file for a release, under its hash."""
    if digest(content) != name:
        raise DeployError("A file was damaged on its way. Flash again.")
    (RECEIVED / name).write_bytes(content)


def install(manifest: dict[str, Any], settle_s: float) -> str:
    """Build a release, check it, and run it. Return its name."""
    release = releases.build(manifest)
    try:
        say(run(*python_of(release, _UPKEEP, as_user=True), "check", release))
    except DeployError as error:
        raise DeployError(
            f"The new release failed its check, and is not in use.\n{error}"
        ) from None
    service.change_to(release, settle_s)
    (release / releases.TRIAL).unlink()
    sync()
    releases.prune()
    return release.name


def keep_running(settle_s: float) -> str:
    """Start the current release unless it is running. Return its name."""
    if not service.running():
        service.reload()
        service.start(settle_s)
    return _release().name


def roll_back(settle_s: float) -> str:
    """Run the previous release. Return its name."""
    earlier = releases.previous(_release())
    if earlier is None:
        raise DeployError(f"There is no release before {_release().name} on this Pi.")
    service.change_to(earlier, settle_s)
    return earlier.name


def load_route(content: bytes, name: str) -> None:
    """Load a route while the service runs."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (route := Path(folder, name)).write_bytes(content)
        command = python_of(_release(), "insulscope", as_user=True)
        say(run(*command, "route", route, "--data", _data_folder()))


def update_handheld(content: bytes = b"") -> str:
    """Install the current release's firmware on the handheld, after any UF2 file given."""
    upkeep = python_of(_release(), _UPKEEP)
    if not run(*upkeep, "attached", _release()):
        return "No handheld is plugged into it."
    say("updating the handheld")
    with tempfile.NamedTemporaryFile() as uf2:
        uf2.write(content)
        uf2.flush()
        # The service holds the port.
        service.stop()
        try:
            return run(*upkeep, "handheld", _release(), *([uf2.name] if content else []))
        finally:
            service.start(0)


def snapshot(content: bytes = b"") -> None:
    """Answer, then stream the inspections, without the evidence that the host already has."""
    command = [*python_of(_release(), "insulscope.store.snapshot", as_user=True), _data_folder()]
    tell("result", None)
    sys.exit(subprocess.run(command, input=content).returncode)


def _release() -> Path:
    now = releases.current()
    if now is None:
        raise DeployError("This Pi has no insulscope yet. Flash it first.")
    return now


def _data_folder() -> str:
    settings = (_release() / "site/settings.toml").read_text(encoding="utf-8-sig")
    return str(tomllib.loads(settings).get("data", DATA))


_CALLS: dict[str, Callable[..., object]] = {
    "begin": begin,
    "install": install,
    "keep_running": keep_running,
    "load_route": load_route,
    "missing": releases.missing,
    "prepare_system": system.prepare,
    "put": put,
    "require_release": lambda: _release().name,
    "roll_back": roll_back,
    "site_file": site_file,
    "snapshot": snapshot,
    "update_handheld": update_handheld,
}


def serve() -> None:
    """Answer calls until the host has gone."""
    # The service's user must be able to read what root makes, wherever root logged in.
    os.umask(0o022)
    os.chdir("/")
    while (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        name, size, arguments = json.loads(line)
        if len(content := sys.stdin.buffer.read(size)) < size:
            return
        if size:
            arguments["content"] = content
        try:
            tell("result", _CALLS[name](**arguments))
        except (DeployError, OSError, tomllib.TOMLDecodeError) as error:
            tell("error", str(error))
