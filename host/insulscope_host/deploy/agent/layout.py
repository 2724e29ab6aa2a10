"""The paths on the Pi, and helpers for the whole agent."""

import contextlib
import hashlib
import json
import os
import subprocess
from pathlib import Path

# Tests put a Pi's whole file system in a folder.
ROOT = Path(os.environ.get("INSULSCOPE_ROOT", "/"))
HOME = ROOT / "opt/insulscope"
RELEASES, PACKAGES, RECEIVED = HOME / "releases", HOME / "packages", HOME / "received"
# The one link that a switch changes. All the others lead through it.
CURRENT = HOME / "current"
SITE = ROOT / "etc/insulscope"
DATA = ROOT / "var/lib/insulscope"
USER = "insulscope"
UNIT = "insulscope.service"
SYSTEM_LINKS = {
    f"system/{UNIT}": f"etc/systemd/system/{UNIT}",
    "system/70-insulscope.rules": "etc/udev/rules.d/70-insulscope.rules",
    "system/50-insulscope-poweroff.rules": "etc/polkit-1/rules.d/50-insulscope-poweroff.rules",
    "system/insulscope": "usr/local/bin/insulscope",
}


class DeployError(Exception):
    """A fault for the user to read: its cause and its fix."""


def digest(content: bytes) -> str:
    """Return the content's SHA-256, by which it is stored."""
    return hashlib.sha256(content).hexdigest()


def tell(kind: str, value: object) -> None:
    """Send the host a message. If the host has gone, the work goes on."""
    line = json.dumps([kind, value]).encode() + b"\n"
    with contextlib.suppress(OSError):
        while line:
            line = line[os.write(1, line) :]


def say(text: str) -> None:
    """Show the user a line."""
    tell("say", text)


def run(*command: str | Path, timeout_s: float = 600) -> str:
    """Return a command's output, or raise DeployError with its last line of errors."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise DeployError(f"{command[0]} did not end in {timeout_s:g} s.") from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"It ended with status {done.returncode}."]
        raise DeployError(lines[-1].removeprefix("insulscope: "))
    return done.stdout.strip()


def python_of(release: Path, module: str, *, as_user: bool = False) -> list[str | Path]:
    """Return the command that runs one of a release's modules."""
    become = ["runuser", "-u", USER, "--"] if as_user else []
    return [*become, release / "env/bin/python", "-I", "-m", module]


def sync() -> None:
    """Flush the file system, so that what was written survives a power cut."""
    run("sync", "--file-system", HOME)


def link(path: Path, target: Path) -> None:
    """Make or change a symbolic link atomically."""
    draft = path.with_name(f".{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)
