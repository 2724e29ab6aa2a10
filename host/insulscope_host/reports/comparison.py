"""The report of `compare`."""

from collections.abc import Sequence
from functools import partial

from insulscope_host.datasets import Dataset, Target
from insulscope_host.evaluation.assessment import TargetAssessment
from insulscope_host.evaluation.comparison import ArchitectureResult, Comparison, SweepRow
from insulscope_host.evaluation.protocols import BY_WINDOW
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

_PROTOCOL_NOTE = (
    "Only the score on unseen specimens says how a model will do on the next insulator. The "
    "paper's protocol shuffles each recording's windows into both sides of an 80/20 split."
)
_HEADLINE = ("accuracy", "sensitivity", "specificity", "precision", "f1", "r2", "unfamiliar")


def comparison_report(
    comparison: Comparison,
    dataset: Dataset,
    targets: Sequence[Target],
    shown_columns: Sequence[str],
) -> Report:
    """Return the report. Columns other than those shown are details."""
    unseen = "unseen specimens" if dataset.names_specimens else "unseen files"
    results = {
        (each.architecture, "paper's protocol" if each.protocol == BY_WINDOW else unseen): each
        for each in comparison.results
    }
    names = dict.fromkeys([each.name for each in targets])
    names |= dict.fromkeys(name for result in results.values() for name in result.targets)
    sections = []
    for name in names:
        if scored := {
            key: each.targets[name] for key, each in results.items() if name in each.targets
        }:
            sections.append(Section(name, _target_parts(scored, comparison.per, shown_columns)))
    if comparison.sweep:
        sections.append(Section("Sweep", [_sweep_table(comparison.sweep)]))
    curves = {", ".join(key): result.curves for key, result in results.items()}
    plot = Plot("Training curves, a line for each model.", partial(plots.training_curves, curves))
    sections.append(Section("Models", [_models_table(results), plot]))
    sections.append(examples_section(dataset, [target.name for target in targets]))
    facts = {
        "Dataset": dataset_fact(comparison.dataset, comparison.recordings, comparison.specimens)
    }
    if comparison.per:
        facts["Models"] = f"trained apart for each {comparison.per}, and then pooled"
    return Report(
        title=f"Architectures compared on {dataset.folder.resolve().name}",
        simulated=comparison.simulated,
        facts=facts,
        cautions=comparison.cautions,
        sections=sections,
    )


def _target_parts(
    scored: dict[tuple[str, str], TargetAssessment], per: str | None, shown_columns: Sequence[str]
) -> list[ReportTable | Plot]:
    first = next(iter(scored.values()))
    titled = {", ".join(name): result for name, result in scored.items()}
    header = ["architecture", "scored on", *(tables.METRICS[name] for name in _HEADLINE)]
    note = f"{_PROTOCOL_NOTE} {tables.INTERVALS} {tables.averaging(first)}"
    parts: list[ReportTable | Plot] = []
    for unit in ("windows", "recordings"):
        rows = [
            [
                *name,
                *(tables.metric(scores, each, interval=each == "accuracy") for each in _HEADLINE),
            ]
            for name, result in scored.items()
            if (scores := getattr(result, unit))
        ]
        if rows:
            parts.append(ReportTable(f"Per {unit[:-1]}", header, rows, 2, "" if parts else note))
    if per and len(titled) > 1:
        parts.append(_side_by_side(titled, per))
    matrices = {title: result.windows for title, result in titled.items()}
    parts.append(
        Plot(
            "Confusion matrices, per window.",
            partial(plots.confusion_matrices, first.labels, matrices),
        )
    )
    for title, result in titled.items():
        if result.double_check:
            caption = f"The double check's trade-off for {title}."
            parts.append(Plot(caption, partial(plots.trade_off, result)))
    for title, result in titled.items():
        if result.double_check:
            parts.append(tables.double_check_table(f"{title}: double check", result, True))
        for column in result.by:
            is_shown = column in shown_columns or (column == per and len(titled) == 1)
            parts.append(tables.group_table(f"{title}: by {column}", result, column, not is_shown))
    return parts


def _side_by_side(titled: dict[str, TargetAssessment], per: str) -> ReportTable:
    columns = [result.by[per] for result in titled.values()]
    rows = [
        [
            value,
            *(percent(each[value].windows.accuracy if value in each else None) for each in columns),
        ]
        for value in dict.fromkeys(value for each in columns for value in each)
    ]
    return ReportTable(f"Accuracy per window, by {per}", [per, *titled], rows)


def _models_table(results: dict[tuple[str, str], ArchitectureResult]) -> ReportTable:
    rows = [
        [
            *key,
            ", ".join(f"{name} {value}" for name, value in result.settings.items()),
            str(result.models),
            f"{result.size_bytes / 1000:,.1f}",
            f"{1000 * result.seconds_per_window:.3f}",
            f"{100 * result.int8_loss:.1f}",
        ]
        for key, result in results.items()
    ]
    header = ["architecture", "scored on", "settings", "models", "KB", "ms a window", "int8 loss"]
    note = (
        "Time covers the features and the int8 network, on this machine. Int8 loss is the most "
        "that any one model lost against float, in points of balanced accuracy."
    )
    return ReportTable("Size and speed", header, rows, 3, note)


def _sweep_table(sweep: Sequence[SweepRow]) -> ReportTable:
    rows = [
        [
            f"{row.neurons}/{row.passes}",
            f"{100 * row.train_share:.0f}/{100 * (1 - row.train_share):.0f}",
            *map(percent, row.accuracy.values()),
        ]
        for row in sweep
    ]
    header = ["neurons/passes", "training/test", *sweep[0].accuracy]
    return ReportTable(
        f"Accuracy of {sweep[0].architecture}, by the paper's protocol", header, rows, 2
    )
