"""Turn a Keras network of your own into an int8 model.

The network must take the features of one of insulscope's front ends, as docs/training.md shows.
It passes the same gates as a model from `train`, and gets the same card.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from insulscope_host.commands.model_options import add_model_options, finish, prepare_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    parser.add_argument("network", type=Path, help="a .keras file")
    add_model_options(parser)
    parser.add_argument(
        "--front-end",
        choices=("field", "paper"),
        default="field",
        help="the architecture whose features the network takes (default: field)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Quantize, and write the model."""
    from insulscope_host.architectures.base import TrainingOptions
    from insulscope_host.architectures.supplied import Supplied, load_network

    network = load_network(arguments.network)
    job = prepare_job(arguments, arguments.front_end, TrainingOptions(arguments.seed))
    base = job.architecture
    supplied = Supplied("custom", base.sensor, base.options, base, network)
    return finish(replace(job, architecture=supplied), arguments)
