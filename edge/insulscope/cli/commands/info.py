"""Show what is read from a recording, or the card of a .tflite model."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from insulscope.cli import options

if TYPE_CHECKING:
    from insulscope.recordings import ChannelInfo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    options.add_sensor(parser, required=False)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.file.suffix.lower() == ".tflite":
        return _show_card(arguments)

    from insulscope.recordings import ReadOptions, describe

    channels = describe(arguments.file, ReadOptions.from_arguments(arguments))
    if arguments.json:
        print(json.dumps({"file": str(arguments.file), "channels": list(map(asdict, channels))}))
        return 0
    print(arguments.file)
    for number, channel in enumerate(channels, 1):
        print(f"  channel {arguments.channel or number}: {', '.join(_phrases(channel))}")
    return 0


def _show_card(arguments: argparse.Namespace) -> int:
    from insulscope.models import load_model
    from insulscope.models.description import card_json, card_text

    print((card_json if arguments.json else card_text)(load_model(arguments.file)))
    return 0


def _phrases(channel: "ChannelInfo") -> list[str]:
    phrases = [
        repr(channel.name) if channel.name else "no name",
        f"in {repr(channel.unit)[1:-1]}" if channel.unit else "no unit",
        f"{channel.samples:,} samples",
    ]
    if channel.rate_hz:
        seconds = (channel.samples + channel.skipped_samples) / channel.rate_hz
        phrases += [f"{channel.rate_hz:,.12g} Hz", f"{seconds:.6g} s"]
    else:
        phrases.append("no rate")
    if channel.timing_fault:
        phrases.append(channel.timing_fault)
    if channel.empty_samples:
        phrases.append(f"{channel.empty_samples:,} empty")
    if channel.skipped_samples:
        phrases.append(f"{channel.skipped_samples:,} more lost in gaps")
    if channel.simulated:
        phrases.append("simulated")
    return phrases
