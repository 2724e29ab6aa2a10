"""Judge recordings, or folders of them.

The detectors need no model. "Nothing detected" is no clearance to climb: a dry puncture is silent.
"""

import argparse
import json
from pathlib import Path

from insulscope.cli import options
from insulscope.errors import UserError, complain
from insulscope_handheld.vocabulary import WEATHERS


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
    parser.add_argument(
        "--manifest",
        type=Path,
        metavar="FILE",
        help="a table of how to read and save each file (default: the folder's manifest.csv)",
    )
    options.add_sensor(parser, required=False)
    options.add_mains(parser)
    options.add_reading(parser)
    options.add_limits(parser)
    parser.add_argument(
        "--distance",
        metavar="METRES",
        help="from the probe to the insulator; a model clears nothing beyond its range",
    )
    saving = parser.add_argument_group(
        "saving", "An asset or date that nothing states is taken from the file, and printed."
    )
    saving.add_argument("--save", type=Path, metavar="DIR", help="keep them in this data folder")
    saving.add_argument("--asset", metavar="NAME", help="the insulator that they are all of")
    saving.add_argument("--date", metavar="YYYY-MM-DD", help="when they were made")
    saving.add_argument("--weather", metavar="WORD", help=", ".join(WEATHERS))
    saving.add_argument("--replace", action="store_true", help="correct what was saved before")


def run(arguments: argparse.Namespace) -> int:
    from insulscope.inspection.batch import Request, inspect_files
    from insulscope.recordings import ReadOptions
    from insulscope.recordings.manifests import list_recordings
    from insulscope.summary.text import describe

    request = Request(
        ReadOptions.from_arguments(arguments),
        arguments.model,
        arguments.mains,
        options.limits_from(arguments),
    )
    if arguments.save:
        from insulscope.inspection.importing import save_files

        outcomes = save_files(arguments, request)
    else:
        for name in ("asset", "date", "weather", "replace"):
            if getattr(arguments, name):
                raise UserError(f"--{name} is for saving. Add --save DIR, or leave it out.")
        listed = list_recordings(arguments.paths, request.reading, arguments.manifest)
        given_m = None
        if arguments.distance:
            from insulscope.inspection.provenance import parse_distance_m

            given_m = parse_distance_m(arguments.distance, "--distance")
        sources = dict.fromkeys(
            (each.path, each.options, each.distance_m or given_m) for each in listed
        )
        outcomes = inspect_files(list(sources), request)
    failed = False
    for path, outcome in outcomes:
        if isinstance(outcome, str):
            complain(outcome)
            failed = True
        elif arguments.json:
            print(json.dumps({"file": str(path), **outcome}))
        else:
            print(describe(str(path), outcome))
    return int(failed)
