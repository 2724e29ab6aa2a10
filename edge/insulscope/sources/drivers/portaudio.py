"""Loads PortAudio, and finds its devices by name."""

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from insulscope.sources.drivers.frames import DeviceError

_ALIAS = "insulscope_named"
_ALSA_CONFIG = "/usr/share/alsa/alsa.conf"
# The systems' own interfaces. The others list the same devices again, behind a resampler.
_HOST_APIS = ("ALSA", "Windows WASAPI", "Core Audio")
_CARD = re.compile(r" \(hw:(\d+),\d+\)$")


class Device(NamedTuple):
    """An input or output, as PortAudio lists it."""

    number: int
    name: str

    @property
    def is_card(self) -> bool:
        """Whether it is hardware, and not one of ALSA's plugins."""
        return sys.platform != "linux" or bool(_CARD.search(self.name))

    @property
    def stable_name(self) -> str:
        """The name without the card's number, which changes on a replug."""
        return _CARD.sub("", self.name)

    @property
    def usb_serial(self) -> str:
        """The serial number, where the system shows one."""
        card = _CARD.search(self.name)
        path = card and Path(f"/sys/class/sound/card{card[1]}/device/../serial")
        return path.read_text(encoding="utf-8").strip() if path and path.exists() else ""


def load(wanted: str) -> Any:
    """Return the module sounddevice. It lists the devices once, as it loads."""
    if wanted and sys.platform == "linux":
        # By descriptor, since ALSA splits its list of files at spaces too.
        extra = os.open(Path(__file__).with_name("any_name.conf"), os.O_RDONLY)
        usual = os.environ.get("ALSA_CONFIG_PATH", _ALSA_CONFIG)
        os.environ.update(ALSA_CONFIG_PATH=f"{usual}:/dev/fd/{extra}", INSULSCOPE_PCM=wanted)
    try:
        import sounddevice
    except OSError:
        raise DeviceError(
            "sound library missing", "Install PortAudio: sudo apt install libportaudio2"
        ) from None
    return sounddevice


def devices(sounddevice: Any, direction: str, wanted: str) -> list[Device]:
    """Return every `input` or `output`, with the wanted one among them if ALSA knows its name."""
    apis = [api["name"] for api in sounddevice.query_hostapis()]
    found = [
        Device(each["index"], each["name"])
        for each in sounddevice.query_devices()
        if each[f"max_{direction}_channels"] and apis[each["hostapi"]] in _HOST_APIS
    ]
    # The name in "UltraMic (hw:1,0)" can find the card again once it has become hw:2,0.
    listed = any(each.name == wanted or each.name.endswith(f"({wanted})") for each in found)
    return [
        each._replace(name=wanted) if each.name == _ALIAS else each
        for each in found
        if each.name != _ALIAS or not listed
    ]


def named(found: list[Device], wanted: str) -> list[Device]:
    """Return the device of exactly that name, or else those with it in theirs, hardware first."""
    exact = [each for each in found if wanted in (each.name, each.stable_name)]
    alike = [each for each in found if wanted.casefold() in each.name.casefold()]
    return exact or [each for each in alike if each.is_card] or alike


def listing(found: list[Device]) -> str:
    """Return the names for a message."""
    cards = [each for each in found if each.is_card] or found
    return "; ".join(each.name for each in cards[:8]) or "none"
