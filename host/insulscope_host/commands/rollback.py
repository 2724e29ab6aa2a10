"""Return probes to their previous release, with its settings, models and handheld firmware."""

import argparse

from insulscope_host.commands.probe_options import add_probes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_probes(parser)


def run(arguments: argparse.Namespace) -> int:
    from insulscope_host.deploy.flashing import rollback

    return rollback(arguments)
