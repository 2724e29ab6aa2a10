"""Score a model on labelled recordings.

The int8 file runs through the Pi's pipeline and the handheld's double check. Specimens that the
model was trained on are left out, unless there are no others.
"""

import argparse

from insulscope.cli import options
from insulscope_host.commands.dataset_options import add_dataset, add_report, deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    parser.add_argument("model", metavar="MODEL", help="a .tflite file, or `demo`")
    add_dataset(parser)
    options.add_sensor(parser, required=False)
    add_report(parser, "also print the scores for each value of this column (repeatable)")


def run(arguments: argparse.Namespace) -> int:
    """Evaluate, and report."""
    from insulscope.models import DEMO, load_model, models_for
    from insulscope.recordings import ReadOptions
    from insulscope_host.datasets import load_dataset
    from insulscope_host.evaluation.evaluate import evaluate
    from insulscope_host.reports.evaluation import evaluation_report

    sensor = arguments.sensor
    if arguments.model != DEMO:
        own = load_model(arguments.model).card.sensor
        sensor = sensor or own
    dataset = load_dataset(arguments.dataset, sensor, ReadOptions.from_arguments(arguments))
    (model,) = models_for(dataset.entries[0].stream, [arguments.model])
    by = [dataset.column(name) for name in arguments.by]
    evaluation = evaluate(model, dataset, by)
    return deliver(evaluation, evaluation_report(evaluation, model, dataset, by), arguments)
