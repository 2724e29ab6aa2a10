"""What `train` and `quantize` share: their options, and how they finish."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from insulscope.cli import options
from insulscope_host.commands import dataset_options

if TYPE_CHECKING:
    from insulscope_host.architectures.base import TrainingOptions
    from insulscope_host.training.workflow import Job


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the dataset, what to learn from it, and where the model goes."""
    dataset_options.add_dataset(parser)
    dataset_options.add_targets(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="M.tflite", help="the model")
    options.add_seed(parser)
    parser.add_argument("--json", action="store_true", help="print the model's card as JSON")


def prepare_job(arguments: argparse.Namespace, architecture: str, choices: TrainingOptions) -> Job:
    """Check the destination and the dataset, and compute the features."""
    from insulscope_host.training.model_files import check_destination

    check_destination(arguments.out)
    dataset, targets = dataset_options.dataset_and_targets(arguments)

    # TensorFlow takes seconds to load, so a fault in the dataset is reported first.
    from insulscope_host.training.workflow import prepare

    return prepare(dataset, targets, architecture, choices)


def finish(job: Job, arguments: argparse.Namespace) -> int:
    """Make the model, write it, and print its card."""
    from insulscope._util.files import write_whole
    from insulscope.models import Model
    from insulscope.models.description import card_json, card_text

    model = Model(job.train().content, str(arguments.out))
    write_whole(arguments.out, model.content)
    print(card_json(model) if arguments.json else card_text(model))
    return 0
