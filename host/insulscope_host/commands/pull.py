"""Copy the probes' inspections to this computer, while they run.

They are added to the data folder, which keeps what it has. The probes keep theirs too.
"""

import argparse

from insulscope_host.commands.probe_options import add_probes, path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_probes(parser)
    parser.add_argument(
        "--data",
        type=path,
        metavar="DIR",
        help="the data folder (default: $INSULSCOPE_DATA, or insulscope-data in your home folder)",
    )


def run(arguments: argparse.Namespace) -> int:
    from insulscope_host.deploy.pulling import pull

    return pull(arguments)
