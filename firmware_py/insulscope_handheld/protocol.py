"""Every message between the Pi and the handheld. docs/protocol.md says when each is sent."""

from binascii import crc32

from insulscope_handheld.double_check import INTERMITTENT, UNFAMILIAR, label_of
from insulscope_handheld.fields import (
    Record,
    field,
    nested,
    one_of,
    optional,
    reading,
    record,
    several,
    text,
    whole,
)
from insulscope_handheld.frames import Decoder, encode
from insulscope_handheld.vocabulary import OK, SENSORS

__all__ = ["Decoder", "Record", "encode"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    class Question(Protocol):
        """What the handheld must know of a check."""

        @property
        def name(self) -> str: ...
        @property
        def labels(self) -> Sequence[str]: ...
        @property
        def normal(self) -> int | None: ...
        @property
        def count(self) -> int: ...
        @property
        def simulated(self) -> bool: ...
        @property
        def sporadic(self) -> bool: ...


VERSION = 2
HEARTBEAT_MS = 500
MOST_SENSORS = 2
MOST_CHECKS = 8
MOST_LABELS = 32
MOST_BARS = 48

MODES = ("live", "timed", "probe_check", "probe_baseline", "shutdown")
MOVES = ("next", "previous", "skip", "unplanned")
ALARMS = ("peak", "rms")
DISMISS = "dismiss"
# What the crew may do with an alarm held only once they have chosen to drop it.
DROP_ALARM = MOVES + (DISMISS, "shutdown")
# State's asset until the Pi has read its place.
NO_ROUTE = "No route"
DISTANCES_M = (1, 2, 3, 5, 8, 12, 20, 30)
CENTRES_KHZ = (20, 25, 30, 35, 40, 50, 60, 80)
OTHER_SOURCES = ("lamp", "transformer", "loose hardware", "other")

_number = whole()
_sensor = one_of(SENSORS)
_name = text(24)
_line = text(64)
_alarms = several(one_of(ALARMS), len(ALARMS))
_distance = optional(whole(1, 1000))
_weather = optional(_name)
_bars = several(whole(0, 100), MOST_BARS)
_outcomes = several(whole(INTERMITTENT, MOST_LABELS - 1), MOST_CHECKS)
_label_vote = whole(UNFAMILIAR, MOST_LABELS - 1)


def _size(value: "float | None") -> float:
    return reading(value) or 0.0


def _vote(vote: int) -> int:
    _label_vote(label_of(vote))
    return int(vote)


@record("hello")
class Hello(Record):
    """From either end. Its frame never changes, so that any two versions can tell each other."""

    sender: str = field(one_of(("pi", "handheld")))
    version: int = field(_number)
    release: str = field(_line)


@record("state")
class State(Record):
    """The Pi's heartbeat, with all that it holds for the screen."""

    measurement: int = field(_number)
    setup: int = field(_number)
    mode: str = field(one_of(MODES))
    asset: str = field(text(48))
    # From 1; 0 for an asset that is not on the route.
    position: int = field(_number, default=0)
    route_length: int = field(_number, default=0)
    last_result: str = field(text(48), default="")
    distance_m: int | None = field(_distance, default=None)
    weather: str | None = field(_weather, default=None)
    warning: str = field(text(48), default="")
    probe_failed: bool = field(bool, default=False)
    centre_khz: int = field(_number, default=0)


@record("setup")
class SetupStart(Record):
    """Opens the frames that `announce` makes."""


@record("sensor")
class SensorInfo(Record):
    """A sensor, whose checks follow."""

    sensor: str = field(_sensor)
    window_ms: int = field(whole(1, 60_000))
    # The length of a timed measurement.
    timed_windows: int = field(whole(1, 100_000))
    simulated: bool = field(bool, default=False)


@record("check")
class CheckInfo(Record):
    """A check, whose labels follow."""

    name: str = field(_name)
    normal: int | None = field(optional(whole(0, MOST_LABELS - 1)))
    count: int = field(whole(1, 100_000))
    simulated: bool = field(bool)
    sporadic: bool = field(bool, default=False)


@record("label")
class Label(Record):
    """One label."""

    name: str = field(_name)


@record("ready")
class SetupEnd(Record):
    """Closes a setup, and says how many frames lay within it."""

    setup: int = field(_number)
    frames: int = field(_number)


@record("w")
class Window(Record):
    """One window's votes and measurements."""

    sensor: str = field(_sensor)
    measurement: int = field(_number)
    # The sequence number: from 0 in each measurement, for each sensor.
    index: int = field(_number)
    votes: "Sequence[int]" = field(several(_vote, MOST_CHECKS))
    status: str = field(_line, default=OK)
    level_db: float | None = field(reading, default=None)
    peak_ma: float | None = field(reading, default=None)
    rms_ma: float | None = field(reading, default=None)
    mains_hz: float | None = field(reading, default=None)
    alarms: "Sequence[str]" = field(_alarms, default=())
    lost_samples: int = field(_number, default=0)
    # The faintest discharge that would have been found: of late, or in a timed measurement.
    floor_db: float | None = field(reading, default=None)


@record("pattern")
class Pattern(Record):
    """Bars from 0 to 100: activity over one mains cycle, and the spectrum."""

    sensor: str = field(_sensor)
    measurement: int = field(_number)
    phase: "Sequence[int]" = field(_bars)
    spectrum: "Sequence[int]" = field(_bars)
    low_hz: int = field(_number)
    high_hz: int = field(_number)


@record("fault")
class Fault(Record):
    """Why a sensor gives no windows."""

    sensor: str = field(_sensor)
    cause: str = field(_line)
    lost_samples: int = field(_number, default=0)


@record("alarm")
class Alarm(Record):
    """The worst current over the limits at this asset that is neither saved nor dismissed."""

    sensor: str = field(_sensor)
    measurement: int = field(_number)
    alarms: "Sequence[str]" = field(_alarms)
    peak_ma: float = field(_size)
    # Whether it reached the input's rail.
    at_least: bool = field(bool, default=False)


@record("probe")
class ProbeResult(Record):
    """The outcome of a probe check, or of setting its baseline."""

    measurement: int = field(_number)
    passed: bool = field(bool)
    detail: str = field(_line)


@record("saved")
class SaveReply(Record):
    """The answer to Save: committed, or refused for a reason."""

    measurement: int = field(_number)
    saved: bool = field(bool)
    reason: str = field(_line, default="")


@record("ask")
class AskSetup(Record):
    """The handheld lacks the setup that State names."""


@record("do")
class Command(Record):
    """A mode, a move along the route or DISMISS; valid only for the current measurement."""

    measurement: int = field(_number)
    action: str = field(one_of(MODES + MOVES + (DISMISS,)))
    # Whether the crew has seen an alarm and chosen to drop it.
    dismisses: bool = field(bool, default=False)


@record("conditions")
class Conditions(Record):
    """The distance and weather that the crew picked."""

    distance_m: int | None = field(_distance)
    weather: str | None = field(_weather)


@record("tune")
class Tune(Record):
    """The centre frequency that the crew picked for the headphones."""

    centre_khz: int = field(one_of(CENTRES_KHZ))


@record("result")
class Result(Record):
    """Within Save: one sensor's frozen verdicts, on `windows` windows from index `first`."""

    sensor: str = field(_sensor)
    first: int = field(_number)
    windows: int = field(_number)
    status: str = field(_line)
    verdicts: "Sequence[int]" = field(_outcomes)
    likely: "Sequence[int]" = field(_outcomes)
    alarms: "Sequence[str]" = field(_alarms)
    # Those of the alarm, if there is one.
    peak_ma: float = field(_size, default=0.0)
    at_least: bool = field(bool, default=False)

    def covers(self, peak_ma: float, at_least: bool) -> bool:
        """Tell whether saving this also tells of that peak, so that it needs no new alarm."""
        # A current on the rail may have been of any size.
        is_newly_railed = at_least and not self.at_least
        return bool(self.alarms) and peak_ma <= 2 * self.peak_ma and not is_newly_railed


@record("save")
class Save(Record):
    """Store what is on the screen. The measurement number is the request's identity."""

    measurement: int = field(_number)
    results: "Sequence[Result]" = field(several(nested(Result), MOST_SENSORS))
    # What the crew found to be the source, if it is not the insulator.
    other_source: str | None = field(optional(one_of(OTHER_SOURCES)), default=None)


def announce(sensors: "Sequence[tuple[SensorInfo, Sequence[Question]]]") -> tuple[int, bytes]:
    """Return a setup's number, for State, and its frames; ValueError if it is past the limits."""
    if len(sensors) > MOST_SENSORS:
        raise ValueError(f"The handheld shows at most {MOST_SENSORS} sensors.")
    messages: list[Record] = []
    for info, checks in sensors:
        if len(checks) > MOST_CHECKS:
            raise ValueError(f"The handheld takes at most {MOST_CHECKS} checks for each sensor.")
        messages.append(info)
        for check in checks:
            if len(check.labels) > MOST_LABELS:
                raise ValueError(f"The handheld takes at most {MOST_LABELS} labels for a target.")
            messages.append(
                CheckInfo(check.name, check.normal, check.count, check.simulated, check.sporadic)
            )
            messages += [Label(label) for label in check.labels]
    body = b"".join([encode(message) for message in messages])
    setup = crc32(body)
    return setup, encode(SetupStart()) + body + encode(SetupEnd(setup, len(messages)))
