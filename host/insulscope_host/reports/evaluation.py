"""The report of `evaluate`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from insulscope.models import Model
from insulscope_host.datasets import Dataset
from insulscope_host.evaluation.assessment import TargetAssessment
from insulscope_host.evaluation.evaluate import Evaluation, label_columns
from insulscope_host.reports import plots, tables
from insulscope_host.reports.document import (
    Plot,
    Report,
    ReportTable,
    Section,
    dataset_fact,
    percent,
)
from insulscope_host.reports.examples import examples_section


def evaluation_report(
    evaluation: Evaluation, model: Model, dataset: Dataset, shown_columns: Sequence[str]
) -> Report:
    """Return the report. Columns other than those shown are details."""
    card, overlap = model.card, evaluation.overlap
    settings = "".join(f", {name} {value}" for name, value in card.settings.items())
    sections = [
        Section(name, _target_parts(result, shown_columns))
        for name, result in evaluation.targets.items()
    ]
    if evaluation.untaught:
        sections.append(Section("Labels that the model was never taught", [_untaught(evaluation)]))
    if card.curves:
        draw = partial(plots.training_curves, {card.architecture: [card.curves]})
        sections.append(
            Section("Training", [Plot("Training curves, from the model's card.", draw)])
        )
    sections.append(examples_section(dataset, list(label_columns(model, dataset).values())))
    where = "its own training specimens" if overlap and not overlap.left_out else None
    return Report(
        title=f"{Path(model.name).name} on {where or dataset.folder.resolve().name}",
        simulated=evaluation.simulated,
        facts={
            "Model": f"{card.architecture}, {card.sensor}, int8, "
            f"{len(model.content) / 1000:,.1f} KB{settings}",
            "Trained on": dataset_fact(
                card.data.dataset, card.data.training.recordings, card.data.training.specimens
            ),
            "Scored on": dataset_fact(
                evaluation.dataset, evaluation.recordings, evaluation.specimens
            ),
        },
        cautions=evaluation.cautions,
        sections=sections,
    )


def _target_parts(
    result: TargetAssessment, shown_columns: Sequence[str]
) -> list[ReportTable | Plot]:
    assert result.recordings
    both = {"per window": result.windows, "per recording": result.recordings}
    rows = [["scored", *(f"{scores.count:,}" for scores in both.values())]]
    rows += [
        [title, *(tables.metric(scores, name) for scores in both.values())]
        for name, title in tables.METRICS.items()
    ]
    title = "Scores" + " (95% intervals over specimens)" * bool(result.windows.intervals)
    note = f"{tables.averaging(result)} An unfamiliar vote is neither right nor wrong."
    parts: list[ReportTable | Plot] = [
        ReportTable(title, ["", *both], rows, note=note),
        tables.confusion_table("Windows by label", result, result.windows, False),
        Plot("Confusion matrices.", partial(plots.confusion_matrices, result.labels, both)),
    ]
    if result.double_check:
        parts += [
            tables.double_check_table("Double check", result, False),
            Plot(
                "The double check's trade-off. The band marks the model's count.",
                partial(plots.trade_off, result),
            ),
        ]
    return parts + [
        tables.group_table(f"By {column}", result, column, column not in shown_columns)
        for column in result.by
    ]


def _untaught(evaluation: Evaluation) -> ReportTable:
    rows = [
        [
            name,
            label,
            ", ".join(f"{v} {percent(n / sum(votes.values()))}" for v, n in votes.items()),
        ]
        for name, labels in evaluation.untaught.items()
        for label, votes in labels.items()
    ]
    note = "The honest vote here is unfamiliar."
    return ReportTable("How their windows voted", ["target", "label", "votes"], rows, 3, note)
