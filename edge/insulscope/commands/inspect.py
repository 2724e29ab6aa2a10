"""Judge recordings, or folders of them.

The detectors need no model. "Nothing detected" is no clearance to climb: a dry puncture is silent.
"""

import argparse
import json
from pathlib import Path

from insulscope import options
from insulscope.errors import complain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE_OR_DIR")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="M",
        help="also judge with this .tflite model, or with `demo`, the simulated one (repeatable)",
    )
    parser.add_argument("--json", action="store_true", help="print one line of JSON a file")
    options.add_sensor(parser, required=False)
    options.add_mains(parser)
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    from insulscope.inspection import Request, inspect_files
    from insulscope.recordings import ReadOptions, find_recordings
    from insulscope.summary_text import describe

    request = Request(ReadOptions.from_arguments(arguments), arguments.model, arguments.mains)
    failed = False
    for path, outcome in inspect_files(find_recordings(arguments.paths), request):
        if isinstance(outcome, str):
            complain(outcome)
            failed = True
        elif arguments.json:
            print(json.dumps({"file": str(path), **outcome}))
        else:
            print(describe(str(path), outcome))
    return int(failed)
