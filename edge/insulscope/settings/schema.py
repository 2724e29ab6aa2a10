"""Every setting, with its type, default and limits. default.toml explains each."""

import os
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from insulscope.errors import UserError
from insulscope.sensors import DEFAULT_LIMIT_MA, RATE_RANGE_HZ, CurrentLimits, Sensor

VERSION = 1
MCC_RANGES_V = (1, 2, 5, 10)
MCC_CHANNELS = 8
MCC_HIGHEST_RATE_HZ = 100_000
CENTRE_RANGE_HZ = (15_000, 240_000)


class Within(NamedTuple):
    """The lowest and highest value of a number."""

    low: float
    high: float


_Factor = Annotated[float, Within(1e-9, 1e9)]
_Milliamperes = Annotated[float, Within(1e-6, 100_000)]


@dataclass(frozen=True, kw_only=True)
class Input:
    """What the two sensors' tables share."""

    device: str = ""
    file: Path | None = None
    file_repeats: bool = False
    file_rate_hz: Annotated[float, Within(400, 5_000_000)] | None = None
    file_channel: str | None = None
    file_scale: _Factor | None = None


@dataclass(frozen=True, kw_only=True)
class Sound(Input):
    """The microphone or the gun."""

    source: Literal["microphone", "file", "simulator", "off"] = "microphone"
    sensor: Literal[Sensor.ULTRASOUND, Sensor.HETERODYNE] = Sensor.ULTRASOUND
    rate_hz: Annotated[float, Within(8_000, 768_000)] | None = None
    channel: Annotated[int, Within(1, 32)] = 1
    timed_s: Annotated[float, Within(1, 60)] = 5
    probe_tolerance_db: Annotated[float, Within(1, 40)] = 6

    def __post_init__(self) -> None:
        low_hz, high_hz = RATE_RANGE_HZ[self.sensor]
        if self.rate_hz and not low_hz <= self.rate_hz <= high_hz:
            raise UserError(
                f"sound.rate_hz cannot be {self.rate_hz:g} for {self.sensor}. The nearest is "
                f'{min(max(self.rate_hz, low_hz), high_hz):g}. A gun needs sensor = "heterodyne".'
            )
        if self.source == "file" and not self.file:
            raise UserError('sound.source is "file", so set sound.file to a recording.')


@dataclass(frozen=True, kw_only=True)
class Leakage(Input):
    """The DAQ, and what turns current into its volts."""

    source: Literal["mcc", "ni", "file", "simulator", "off"] = "off"
    server: str = ""
    channel: Annotated[int, Within(0, 255)] = 0
    wiring: Literal["differential", "single-ended"] = "differential"
    rate_hz: Annotated[float, Within(500, 250_000)] = 10_000
    range_v: Annotated[float, Within(0.05, 60)] = 5
    shunt_ohms: Annotated[float, Within(0.001, 1_000_000)] | None = None
    transformer_v_per_a: Annotated[float, Within(0.001, 1_000_000)] | None = None
    amplifier_gain: Annotated[float, Within(0.001, 10_000)] = 1
    noise_floor_ma: _Milliamperes | None = None
    dc: bool = False
    timed_s: Annotated[float, Within(4, 600)] = 10
    file_unit: Literal["A", "mA", "uA"] | None = None

    def __post_init__(self) -> None:
        if self.shunt_ohms and self.transformer_v_per_a:
            raise UserError("leakage has both shunt_ohms and transformer_v_per_a. Keep one.")
        if self.is_daq and not (self.shunt_ohms or self.transformer_v_per_a):
            raise UserError(
                "a DAQ measures volts, so set leakage.shunt_ohms or leakage.transformer_v_per_a."
            )
        if self.source == "file" and not self.file:
            raise UserError('leakage.source is "file", so set leakage.file to a recording.')
        if self.source == "mcc":
            self._check_mcc()

    def _check_mcc(self) -> None:
        for key, value, nearest in (
            ("range_v", self.range_v, min(MCC_RANGES_V, key=lambda v: abs(v - self.range_v))),
            ("channel", self.channel, min(self.channel, MCC_CHANNELS - 1)),
            ("rate_hz", self.rate_hz, min(self.rate_hz, MCC_HIGHEST_RATE_HZ)),
        ):
            if value != nearest:
                raise UserError(
                    f"leakage.{key} cannot be {value:g} on the MCC. The nearest is {nearest:g}."
                )

    @property
    def sensor(self) -> Sensor:
        """The kind of signal."""
        return Sensor.LEAKAGE

    @property
    def is_daq(self) -> bool:
        """Whether the source gives volts."""
        return self.source in ("mcc", "ni")

    @property
    def ma_per_v(self) -> float:
        """The current that one volt at the DAQ stands for."""
        return 1000 / ((self.shunt_ohms or self.transformer_v_per_a or 1) * self.amplifier_gain)


@dataclass(frozen=True)
class Alarms(CurrentLimits):
    """The site's limits for leakage current."""

    peak_ma: _Milliamperes = DEFAULT_LIMIT_MA
    rms_ma: _Milliamperes | None = None


@dataclass(frozen=True)
class Listening:
    """The headphones."""

    enabled: bool = True
    device: str = "Headphones"
    centre_hz: Annotated[float, Within(*CENTRE_RANGE_HZ)] = 40_000
    gain_db: Annotated[float, Within(-40, 60)] = 20


@dataclass(frozen=True)
class HandheldSettings:
    """The serial link, and what its menu may do."""

    port: str = "auto"
    power_off_command: tuple[str, ...] = ()


def default_folder() -> Path:
    """Return the data folder that is used when none is named."""
    return Path(os.environ.get("INSULSCOPE_DATA") or Path.home() / "insulscope-data")


@dataclass(frozen=True)
class Settings:
    """A whole settings file."""

    version: Literal[1] = 1
    name: str = field(default_factory=socket.gethostname)
    data: Path = field(default_factory=default_folder)
    mains_hz: Literal[50, 60] | None = None
    # Paths of files or folders, or `demo`.
    models: tuple[str, ...] = ()
    sound: Sound = field(default_factory=Sound)
    leakage: Leakage = field(default_factory=Leakage)
    alarms: Alarms = field(default_factory=Alarms)
    listening: Listening = field(default_factory=Listening)
    handheld: HandheldSettings = field(default_factory=HandheldSettings)

    def __post_init__(self) -> None:
        if not self.name:
            raise UserError("name is empty. Give the probe one, or leave the line out.")
        if not self.inputs:
            raise UserError('sound.source and leakage.source are both "off". Turn one on.')
        if not self.leakage.is_daq:
            return
        full_scale_ma = self.leakage.range_v * self.leakage.ma_per_v
        # Under the default limit a narrower input still works: its rail is then the limit.
        for key, limit_ma in (
            ("alarms.peak_ma", self.alarms.peak_ma != DEFAULT_LIMIT_MA and self.alarms.peak_ma),
            ("alarms.rms_ma", self.alarms.rms_ma),
            ("leakage.noise_floor_ma", self.leakage.noise_floor_ma),
        ):
            if limit_ma and limit_ma >= full_scale_ma:
                raise UserError(
                    f"{key} cannot be {limit_ma:g}: the input clips at {full_scale_ma:g} mA. "
                    "Lower it, or raise leakage.range_v."
                )

    @property
    def inputs(self) -> list[Sound | Leakage]:
        """The tables of the sensors that are on, sound first."""
        tables: tuple[Sound | Leakage, ...] = (self.sound, self.leakage)
        return [table for table in tables if table.source != "off"]
