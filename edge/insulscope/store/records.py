"""What is stored about an insulator and about one inspection of it."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from insulscope._util.decoding import decode
from insulscope.sensors import Sensor, StreamFormat
from insulscope.summary.headline import binding_findings, headline_of
from insulscope.voting import Finding
from insulscope_handheld.headlines import INCONCLUSIVE, INVALID, Headline


def asset_name(typed: str) -> str:
    """Return the name as it is stored: stripped, and in Unicode's composed form (NFC)."""
    return unicodedata.normalize("NFC", typed).replace("\r\n", "\n").strip()


@dataclass(frozen=True)
class Asset:
    """One insulator, as a route describes it."""

    name: str
    structure: str = ""
    phase: str = ""
    latitude: float | None = None
    longitude: float | None = None
    material: str = ""
    units: int | None = None
    kv: float | None = None
    notes: str = ""

    def mismatch(self, trained_on: Mapping[str, Sequence[str]]) -> str | None:
        """Return why a model with these `card.data.conditions` must not judge it, or None."""
        for column in ("material", "units", "kv"):
            seen = [value for value in trained_on.get(column, ()) if value]
            own = getattr(self, column)
            if not seen or (len(seen) > 1 and not own):
                continue
            if not own or not _covers(seen, own):
                has = f"has {own:g}" if isinstance(own, float) else f"has {own or 'none given'}"
                return f"the model is for {column} {', '.join(seen)}, and this asset {has}"
        return None


def _covers(seen: list[str], own: str | float) -> bool:
    if isinstance(own, str):
        return own.casefold() in map(str.casefold, seen)
    try:
        numbers = [float(value.lower().removesuffix("kv").replace(",", ".")) for value in seen]
    except ValueError:
        return False
    return min(numbers) <= own <= max(numbers)


@dataclass(frozen=True)
class Reading:
    """One sensor's part of an inspection. The fields that `inspect --json` has mean the same."""

    stream: StreamFormat
    # `ok`, or the cause in words.
    status: str
    findings: dict[str, Finding]
    measurements: dict[str, float | None]
    mains_hz: float | None = None
    # The site's limits that were exceeded: `peak` and `rms`.
    alarms: tuple[str, ...] = ()
    # The microphone or DAQ.
    device: str = ""
    # Each model's name and the SHA-256 of its file.
    models: dict[str, str] = field(default_factory=dict)
    # The store fills these in. The signal's file is "" if no samples came.
    evidence: str = ""
    seconds: float = 0.0

    @property
    def binding_findings(self) -> dict[str, Finding]:
        """The findings that count: a simulated model's do not, on a real insulator."""
        return binding_findings(self.findings, self.stream.simulated)

    @property
    def is_sound(self) -> bool:
        """Whether its sensor is acoustic."""
        return self.stream.sensor is not Sensor.LEAKAGE

    @property
    def failed(self) -> bool:
        """Whether it is invalid or inconclusive."""
        return self.headline.kind in (INVALID, INCONCLUSIVE)

    @cached_property
    def headline(self) -> Headline:
        """The binding findings in the handheld's words."""
        return headline_of(self.findings, self.status, self.stream.simulated, self.alarms)


@dataclass(frozen=True)
class Inspection:
    """One saved measurement of one asset."""

    # Its identity in every copy of the folder: a measurement number, or a recording's hash.
    key: str
    asset: Asset
    readings: tuple[Reading, ...]
    # With its offset from UTC.
    time: datetime
    clock_trusted: bool
    # The name of the Pi. Each reading names its own device.
    probe: str = ""
    # The handheld gives whole metres, which stay an int.
    distance_m: int | float | None = None
    weather: str | None = None
    # What the crew found to be the source, if it is not the insulator.
    other_source: str | None = None
    # The id of the route that was loaded.
    route: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    # The recording that it came from, if it was not measured live.
    file: str = ""
    # The store fills these in: the folder that first saved it, and its place there.
    origin: str = ""
    sequence: int = 0

    @property
    def simulated(self) -> bool:
        """Whether any of its signals came from the simulator."""
        return any(reading.stream.simulated for reading in self.readings)

    def other_source_of(self, reading: Reading) -> str | None:
        """Return the other source that the crew named. It applies to sound, not to leakage."""
        return self.other_source if reading.is_sound else None

    def to_json(self) -> str:
        """Return the record as it is stored."""
        return json.dumps(asdict(self) | {"time": self.time.isoformat()}, default=str)

    @classmethod
    def from_json(cls, text: str) -> "Inspection":
        """Undo `to_json`, or raise ValueError."""
        return decode(json.loads(text), cls)
