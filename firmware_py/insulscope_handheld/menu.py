"""The menus, as data: each entry is its text, what it does, and with which value."""

from insulscope_handheld.protocol import CENTRES_KHZ, DISTANCES_M, OTHER_SOURCES
from insulscope_handheld.vocabulary import WEATHERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Entry = tuple[str, str, Any]

_CANCEL = ("Cancel", "close", None)
_DISTANCE = ("Distance", "open", "Distance")
_WEATHER = ("Weather", "open", "Weather")

MENUS: "dict[str, list[Entry]]" = {
    "Menu": [
        _DISTANCE,
        _WEATHER,
        ("Skip this asset", "command", "skip"),
        ("Unplanned asset", "command", "unplanned"),
        ("Tune headphones", "open", "Headphones"),
        ("Probe check", "open", "Emitter in place?"),
        ("Shut down", "open", "Shut down?"),
    ],
    "This result": [("Not the insulator", "open", "Source"), _DISTANCE, _WEATHER],
    "Distance": [(f"{metres} m", "distance_m", metres) for metres in DISTANCES_M],
    "Weather": [(weather, "weather", weather) for weather in WEATHERS],
    "Headphones": [(f"{khz} kHz", "tune", khz) for khz in CENTRES_KHZ],
    "Source": [(source, "source", source) for source in OTHER_SOURCES + ("the insulator",)],
    "Emitter in place?": [
        ("Check the probe", "command", "probe_check"),
        ("Set new baseline", "open", "New baseline?"),
    ],
    "New baseline?": [_CANCEL, ("Probe is known good", "command", "probe_baseline")],
    "Shut down?": [_CANCEL, ("Shut down the Pi", "command", "shutdown")],
    "Not saved": [_CANCEL, ("Discard the result", "command", "live")],
    "Alarm not saved": [_CANCEL, ("Dismiss the alarm", "dismiss", None)],
}


class Menu:
    """An open menu and its cursor."""

    def __init__(self, title: str, current: object = None) -> None:
        self.title = title
        self.entries = MENUS[title]
        values = [entry[2] for entry in self.entries]
        self.cursor = values.index(current) if current in values else 0

    def move(self, step: int) -> None:
        """Move the cursor, wrapping at the ends."""
        self.cursor = (self.cursor + step) % len(self.entries)
