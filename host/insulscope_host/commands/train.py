"""Train a model on labelled recordings.

It holds out a fifth of the specimens, trains on the rest, quantizes to int8, and writes one file
that carries its own description. It ends with the scores on the held-out specimens.
"""

import argparse

from insulscope.cli.options import positive_integer
from insulscope_host.architectures import NAMES
from insulscope_host.commands.model_options import add_model_options, finish, prepare_job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    add_model_options(parser)
    group = parser.add_argument_group("the network")
    group.add_argument("--architecture", choices=NAMES, default="field", help="default: field")
    group.add_argument("--epochs", type=positive_integer, help="default: the architecture's own")
    group.add_argument("--neurons", type=positive_integer, help="a dense network's width")
    group.add_argument("--image-size", type=positive_integer, help="an image network's input side")


def run(arguments: argparse.Namespace) -> int:
    """Train, and write the model."""
    from insulscope_host.architectures.base import TrainingOptions

    choices = TrainingOptions(
        arguments.seed, arguments.epochs, arguments.image_size, arguments.neurons
    )
    return finish(prepare_job(arguments, arguments.architecture, choices), arguments)
