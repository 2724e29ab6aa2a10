"""What a first install adds to Raspberry Pi OS: packages, a user and links."""

import contextlib
import ctypes.util
import os

from .layout import CURRENT, DATA, ROOT, SITE, SYSTEM_LINKS, UNIT, USER, DeployError, link, run, say

_PACKAGES = ("libportaudio2", "polkitd")
# For microphones, the handheld, the DAQ and `vcgencmd`.
_GROUPS = "audio,dialout,plugdev,video"


def prepare(extras: list[str]) -> None:
    """Add whatever is not there yet."""
    _install_packages()
    if "mcc" in extras and not ctypes.util.find_library("uldaq"):
        say("the MCC DAQ needs libuldaq, which Debian lacks: build it there (docs/deployment.md)")
    try:
        run("id", USER)
    except DeployError:
        say(f"adding the user {USER}")
        options = "--system", "--user-group", "--no-create-home", "--shell=/usr/sbin/nologin"
        run("useradd", *options, f"--home-dir={DATA}", f"--groups={_GROUPS}", USER)
    links = {ROOT / place: CURRENT / name for name, place in SYSTEM_LINKS.items()}
    # What `systemctl enable` makes. That needs a unit, and so could only follow the switch.
    links[ROOT / "etc/systemd/system/multi-user.target.wants" / UNIT] = CURRENT / "system" / UNIT
    for path, target in (links | {SITE: CURRENT / "site"}).items():
        if path.exists() and not path.is_symlink():
            raise DeployError(f"{path} was not made by a flash. Move it aside, and flash again.")
        if not path.is_symlink() or path.readlink() != target:
            link(path, target)


def _install_packages() -> None:
    installed = run("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n")
    missing = [name for name in _PACKAGES if f"{name} installed" not in installed.splitlines()]
    if not missing:
        return
    say(f"installing {' and '.join(missing)}")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    apt = "apt-get", "-oDPkg::Lock::Timeout=120", "-oAcquire::http::Timeout=15", "--yes"
    # A power cut may have stopped dpkg midway. And the lists that the Pi has may do, where a
    # desktop's updater holds their lock or a wrong clock makes new ones invalid.
    for command in (("dpkg", "--configure", "--pending"), (*apt, "update")):
        with contextlib.suppress(DeployError):
            run(*command)
    try:
        run(*apt, "install", "--no-install-recommends", *missing)
    except DeployError as error:
        raise DeployError(
            f"The Pi lacks {' and '.join(missing)}, and apt failed: {error}\n"
            f"Give it the internet once, or run there: sudo apt-get install {' '.join(missing)}"
        ) from None
