"""Add a labelled recording from a microphone or DAQ to a dataset.

Nothing is overwritten. A fault or Ctrl-C keeps the signal up to it, if there is a second or more.
"""

import argparse
from pathlib import Path

from insulscope.cli import options
from insulscope.errors import UserError, complain
from insulscope.settings import add_config, load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_sensor(parser, required=True)
    parser.add_argument("--seconds", type=options.positive_number, required=True, metavar="N")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DATASET", help="a dataset's folder, new or not"
    )
    parser.add_argument(
        "--device", metavar="NAME", help="part of the microphone's name, any ALSA name, or the DAQ"
    )
    parser.add_argument(
        "--specimen", metavar="ID", help="the insulator; training tests on ones that it never saw"
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="TARGET=VALUE",
        help="such as perforated=yes or distance_m=2 (repeatable)",
    )
    add_config(parser)


def run(arguments: argparse.Namespace) -> int:
    from insulscope.cli.overrides import with_sensors
    from insulscope.recordings import write_recording
    from insulscope.sensors import Sensor
    from insulscope.service.health import DISK_FULL_BYTES, free_bytes
    from insulscope.sources.collecting.capture import Capture
    from insulscope.sources.collecting.dataset_writer import DatasetWriter
    from insulscope.sources.opening import open_source

    sensor, seconds = arguments.sensor, arguments.seconds
    settings = with_sensors(load_settings(arguments.config), [sensor], arguments.device)
    if seconds < sensor.window_s:
        raise UserError(f"Record {sensor.window_s:g} s or more: {sensor} is judged on no less.")
    destination = DatasetWriter(arguments.out, sensor, arguments.specimen, arguments.label)
    with open_source(settings.inputs[0], settings.mains_hz) as source:
        capture = Capture(source, seconds)
        bytes_per_s = capture.stream.rate_hz * (4 if sensor is Sensor.LEAKAGE else 2)
        room_s = min(free_bytes(arguments.out) - DISK_FULL_BYTES, 4e9) / bytes_per_s
        if seconds > room_s:
            raise UserError(
                f"The disk, or a WAV's 4 GB, holds only {max(room_s, 0):,.0f} s. Record less."
            )
        path = destination.new_path(capture.stream)
        write_recording(path, capture.stream, capture.blocks())
    destination.add_to_manifest(path)
    rate = f"{capture.stream.rate_hz:,.10g} Hz"
    print(f"{path}: {capture.seconds:.4g} s at {rate} from {capture.name}; {capture.levels()}")
    if capture.railed_share:
        complain(f"{capture.railed_share:.0%} of it is clipped, and is not judged. Lower the gain.")
    if destination.left_empty:
        complain(f"Left empty in the manifest: {', '.join(destination.left_empty)}.")
    if capture.cut_short:
        complain(f"{capture.cut_short} Only the first {capture.seconds:.4g} s are kept.")
    return int(bool(capture.cut_short))
