"""Test whether the classes of labelled recordings differ.

Levene's test, then ANOVA or Kruskal-Wallis: on raw samples, as in the icing paper, and on the RMS
of each window and of each recording, with effect sizes.
"""

import argparse

from insulscope.cli.options import add_seed
from insulscope_host.commands import dataset_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    dataset_options.add_dataset(parser)
    dataset_options.add_targets(parser)
    dataset_options.add_report(
        parser, "test within each value of this column (repeatable; default: configuration, if any)"
    )
    add_seed(parser)


def run(arguments: argparse.Namespace) -> int:
    """Test, and report."""
    from insulscope_host.evaluation.significance import statistics
    from insulscope_host.reports.significance import statistics_report

    dataset, targets = dataset_options.dataset_and_targets(arguments)
    usual = [name for name in dataset.columns if name == "configuration"]
    by = [dataset.column(name) for name in arguments.by] or usual
    results = statistics(dataset, targets, by, arguments.seed)
    return dataset_options.deliver(results, statistics_report(results, dataset, targets), arguments)
