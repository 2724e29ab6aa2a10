"""The report of `stats`."""

from collections.abc import Sequence
from functools import partial

from insulscope_host.datasets import Dataset, Target
from insulscope_host.evaluation.significance import GroupTests, Statistics, Test
from insulscope_host.reports import plots
from insulscope_host.reports.document import (
    Plot,
    Report,
    ReportTable,
    Section,
    dataset_fact,
    number,
)
from insulscope_host.reports.examples import examples_section

_MOST_PANELS = 32
_TITLES_AND_NOTES = {
    "samples": (
        "Raw samples, as in the paper",
        "Neighbouring samples are far from independent, so these p-values mean little. The test "
        "is ANOVA if Levene's p is over 0.05, else Kruskal-Wallis. The effect size is the share "
        "of the variance that the labels explain: eta squared, or epsilon squared for ranks.",
    ),
    "windows": (
        "RMS per window",
        "Windows of one recording are alike, so a small p may show only that recordings differ.",
    ),
    "recordings": (
        "RMS per recording",
        "This is the test that speaks of insulators. It needs two recordings of every label.",
    ),
}


def statistics_report(
    statistics: Statistics, dataset: Dataset, targets: Sequence[Target]
) -> Report:
    """Return the report."""
    sections = []
    for target in targets:
        groups = [group for group in statistics.groups if group.target == target.name]
        panels = {_name(group): group.windows for group in groups[-_MOST_PANELS:]}
        caption = "Each label's windows: the median, the quartiles, and 5% to 95%."
        plot = Plot(caption, partial(plots.spreads, panels, statistics.unit))
        sections.append(
            Section(target.name, [*(_table(groups, u) for u in _TITLES_AND_NOTES), plot])
        )
    return Report(
        title=f"Do the classes of {dataset.folder.resolve().name} differ?",
        simulated=statistics.simulated,
        facts={
            "Dataset": dataset_fact(statistics.dataset, statistics.recordings, statistics.specimens)
        },
        cautions=statistics.cautions,
        sections=[*sections, examples_section(dataset, [target.name for target in targets])],
    )


def _name(group: GroupTests) -> str:
    return ", ".join(group.group.values()) if group.group else "all"


def _table(groups: Sequence[GroupTests], unit: str) -> ReportTable:
    title, note = _TITLES_AND_NOTES[unit]
    header = [", ".join(groups[0].group), "test", unit, "Levene p", "ANOVA p", "Kruskal-Wallis p"]
    rows = [_row(_name(group), getattr(group, unit)) for group in groups]
    if len(rows) > 2 and not any(getattr(group, unit).test for group in groups[:-1]):
        rows[:-1] = [["each one", "too few to test", *"-----"]]
    return ReportTable(title, [*header, "effect size"], rows, 2, note)


def _row(name: str, test: Test) -> list[str]:
    count = sum(summary.count for summary in test.labels.values())
    values = (test.levene_p, test.anova_p, test.kruskal_p)
    p_values = ("<1e-300" if p is not None and p < 1e-300 else number(p, ".2g") for p in values)
    effect = number(test.effect_size, ".3f")
    return [name, test.test or "too few to test", f"{count:,}", *p_values, effect]
