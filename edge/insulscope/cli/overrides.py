"""Command-line options that override settings."""

import argparse
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.settings import Settings, add_config, load_settings


def add_overrides(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add --config and the options that `settings_from` reads. Return their group."""
    add_config(parser)
    group = parser.add_argument_group("in place of the settings")
    group.add_argument(
        "--handheld",
        metavar="PORT",
        help="`console` for this terminal, `auto` to find the Pico, or its serial port",
    )
    group.add_argument(
        "--sensor",
        type=Sensor,
        choices=list(Sensor),
        action="append",
        help="use only this sensor (twice for sound and leakage)",
    )
    group.add_argument(
        "--device", metavar="NAME", help="the microphone; or the DAQ, if leakage is the only sensor"
    )
    group.add_argument(
        "--model",
        action="append",
        metavar="M",
        help="judge with this .tflite model, or with `demo`, the simulated one (repeatable)",
    )
    group.add_argument("--data", type=Path, metavar="DIR", help="where inspections are kept")
    return group


def settings_from(arguments: argparse.Namespace, *, simulate: bool = False) -> Settings:
    """Return the settings as the options of `add_overrides` change them."""
    settings = load_settings(arguments.config)
    sensors = arguments.sensor or [table.sensor for table in settings.inputs]
    return replace(
        with_sensors(settings, sensors, arguments.device, simulate=simulate),
        models=tuple(arguments.model or settings.models),
        data=arguments.data or settings.data,
        handheld=replace(settings.handheld, port=arguments.handheld or settings.handheld.port),
    )


def with_sensors(
    settings: Settings, sensors: Collection[Sensor], device: str | None, *, simulate: bool = False
) -> Settings:
    """Return the settings with just these sensors on. The device is the first one's."""
    sound, leakage = settings.sound, settings.leakage
    kinds = {sensor for sensor in sensors if sensor is not Sensor.LEAKAGE}
    if len(kinds) > 1:
        raise UserError("There is one sound input. Choose --sensor ultrasound or heterodyne.")
    for kind in kinds - {sound.sensor}:
        # The device and rate in the settings belong to the other kind of sensor.
        sound = replace(sound, sensor=kind, device="", rate_hz=None)
    if not kinds:
        sound = replace(sound, source="off")
    elif simulate:
        sound = replace(sound, source="simulator")
    elif device or sound.source == "off":
        sound = replace(sound, source="microphone", device=device or sound.device)
    if Sensor.LEAKAGE not in sensors:
        leakage = replace(leakage, source="off")
    elif simulate:
        leakage = replace(leakage, source="simulator")
    elif leakage.source == "off" or (device and not kinds and not leakage.is_daq):
        raise UserError(
            "Leakage needs a DAQ and its shunt. Write `insulscope settings` to a file, fill in "
            "[leakage], and give it with --config."
        )
    elif device and not kinds:
        leakage = replace(leakage, device=device)
    return replace(settings, sound=sound, leakage=leakage)
