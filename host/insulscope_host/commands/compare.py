"""Cross-validate architectures on labelled recordings.

Each is scored in int8 on specimens that it never saw, and by the papers' protocol beside that.
Every finished model's results are kept, so the same command resumes after an interruption.
"""

import argparse
from pathlib import Path

from insulscope.cli.options import add_seed, positive_integer
from insulscope_host.architectures import NAMES
from insulscope_host.commands import dataset_options
from insulscope_host.evaluation.protocols import PROTOCOLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""

    def folds(text: str) -> int:
        if int(text) < 2:
            raise argparse.ArgumentTypeError("a split needs at least 2 folds")
        return int(text)

    dataset_options.add_dataset(parser)
    dataset_options.add_targets(parser)
    dataset_options.add_report(parser, "also print the scores by this column (repeatable)")
    add_seed(parser)
    group = parser.add_argument_group("what to train")
    group.add_argument(
        "--architecture",
        action="extend",
        nargs="+",
        choices=NAMES,
        help="those to compare (default: field and paper)",
    )
    group.add_argument("--protocol", choices=PROTOCOLS, help="split one way only (default: both)")
    group.add_argument("--folds", type=folds, default=5, help="of specimens (default: 5)")
    group.add_argument("--per", metavar="COLUMN", help="train apart for each value of this column")
    group.add_argument("--sweep", action="store_true", help="add the ultrasound paper's Table 2")
    group.add_argument("--epochs", type=positive_integer, help="default: each architecture's own")
    group.add_argument("--neurons", type=positive_integer, help="a dense network's width")
    group.add_argument("--image-size", type=positive_integer, help="an image network's input side")
    group.add_argument(
        "--progress",
        type=Path,
        metavar="DIR",
        help="where results are kept for resuming (default: ~/.cache/insulscope/compare)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Compare, and report."""
    dataset, targets = dataset_options.dataset_and_targets(arguments)
    by = [dataset.column(name) for name in arguments.by]
    per = arguments.per and dataset.column(arguments.per)

    # TensorFlow takes seconds to load, so a fault in the dataset is reported first.
    from insulscope_host.architectures.base import TrainingOptions
    from insulscope_host.evaluation.comparison import Plan, compare
    from insulscope_host.reports.comparison import comparison_report

    plan = Plan(
        architectures=arguments.architecture or ("field", "paper"),
        options=TrainingOptions(
            arguments.seed, arguments.epochs, arguments.image_size, arguments.neurons
        ),
        protocols=[arguments.protocol] if arguments.protocol else PROTOCOLS,
        folds=arguments.folds,
        per=per,
        by=by,
        sweep=arguments.sweep,
    )
    folder = arguments.progress or Path.home() / ".cache" / "insulscope" / "compare"
    comparison = compare(dataset, targets, plan, folder)
    report = comparison_report(comparison, dataset, targets, by)
    return dataset_options.deliver(comparison, report, arguments)
