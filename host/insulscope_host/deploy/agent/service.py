"""Starts releases, checks their health, and rolls back one that fails or was interrupted."""

import contextlib
import os
import sys
import time
from pathlib import Path

from . import releases
from .layout import HOME, UNIT, DeployError, run, say


def take_lock() -> bool:
    """Lock the releases until this process ends. Return False if another holds the lock."""
    assert sys.platform != "win32"
    import fcntl

    descriptor = os.open(HOME / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def abandoned_trial() -> Path | None:
    """Return the release to go back to, if a flash was cut off before its health check ended."""
    now = releases.current()
    return releases.previous(now) if now and releases.on_trial(now) else None


def at_start() -> None:
    """Roll back an interrupted flash. systemd runs this before each start of the service."""
    if abandoned_trial() and take_lock() and (proven := abandoned_trial()):
        releases.switch(proven)
        reload()


def reload() -> None:
    """Have the system read the current release's unit and rules."""
    run("systemctl", "daemon-reload")
    # These may not be up yet at boot, when they read their rules anyway.
    with contextlib.suppress(DeployError):
        run("systemctl", "try-restart", "--no-block", "polkit.service")
        run("udevadm", "control", "--reload")
        run("udevadm", "trigger", "--subsystem-match=usb", "--subsystem-match=tty")


def running() -> str | None:
    """Return the service's process id, if it has said that it is ready."""
    lines = run("systemctl", "show", "--property=ActiveState,MainPID", UNIT).splitlines()
    facts = dict(line.split("=", 1) for line in lines)
    return facts["MainPID"] if facts["ActiveState"] == "active" else None


def stop() -> None:
    """Stop the service, which a blank Pi does not have."""
    with contextlib.suppress(DeployError):
        run("systemctl", "stop", UNIT)


def start(settle_s: float) -> None:
    """Start the service, and raise DeployError unless it gets ready and stays so."""
    since = f"--since=@{time.time():.0f}"
    with contextlib.suppress(DeployError):
        run("systemctl", "restart", UNIT)
        if process := running():
            time.sleep(settle_s)
            if running() == process:
                return
    # An error's cause and its fix may take a line each.
    log = run("journalctl", "--identifier=insulscope", since, "--lines=2", "-ocat", "--quiet")
    reason = " ".join(log.split()) or "it logged no reason."
    raise DeployError(f"The service did not stay up: {reason}")


def change_to(release: Path, settle_s: float) -> None:
    """Switch to a release, and switch back if its service does not stay up."""
    before = releases.current()
    say(f"switching to release {release.name}, and watching it for {settle_s:g} s")
    try:
        run_release(release, settle_s)
    except DeployError as error:
        if before is None:
            raise
        try:
            run_release(before, settle_s)
        except DeployError:
            raise DeployError(f"{error}\nRelease {before.name} is back, and fails too.") from None
        raise DeployError(f"{error}\nRelease {before.name} is back and running.") from None


def run_release(release: Path, settle_s: float) -> None:
    """Make a release current and start it."""
    # Stopped first, as a running service would import late modules from the other release.
    stop()
    releases.switch(release)
    reload()
    start(settle_s)
