"""The options of the commands that take a dataset, and how the harness's commands finish."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from insulscope.cli import options

if TYPE_CHECKING:
    from insulscope_host.datasets import Dataset, Target
    from insulscope_host.reports.document import Report


def add_dataset(parser: argparse.ArgumentParser) -> None:
    """Add DATASET, and the options for reading its recordings."""
    parser.add_argument(
        "dataset",
        type=Path,
        metavar="DATASET",
        help="a folder with a subfolder for each label, or with a manifest.csv",
    )
    options.add_reading(parser)


def add_targets(parser: argparse.ArgumentParser) -> None:
    """Add --sensor, --target and --normal."""
    options.add_sensor(parser, required=False)
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column of labels; repeat it for several (default: every column of labels)",
    )
    parser.add_argument(
        "--normal",
        action="append",
        default=[],
        metavar="TARGET=LABEL",
        help="the label that means nothing detected (default: none, no, good or ice-free)",
    )


def add_report(parser: argparse.ArgumentParser, by_help: str) -> None:
    """Add --by, --json and --out."""

    def page(text: str) -> Path:
        # Requiring the suffix keeps a typo from overwriting a model, a manifest or a recording.
        if Path(text).suffix.lower() not in (".html", ".htm") or Path(text).is_dir():
            raise argparse.ArgumentTypeError(f"{text} is not the name of an .html file")
        return Path(text)

    parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help=by_help)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    parser.add_argument("--out", type=page, metavar="R.html", help="write a report, with plots")


def dataset_and_targets(arguments: argparse.Namespace) -> tuple[Dataset, tuple[Target, ...]]:
    """Load and check what `add_dataset` and `add_targets` name."""
    from insulscope.recordings import ReadOptions
    from insulscope_host.datasets import choose_targets, load_dataset

    dataset = load_dataset(arguments.dataset, options=ReadOptions.from_arguments(arguments))
    return dataset, choose_targets(dataset, arguments.target, arguments.normal)


def deliver(results: Any, report: Report, arguments: argparse.Namespace) -> int:
    """Print the results, which are a dataclass, and write the page if one is asked for."""
    print(json.dumps(asdict(results), allow_nan=False) if arguments.json else report.text())
    if arguments.out:
        report.write(arguments.out)
    return 0
