"""The tables that `evaluate` and `compare` share."""

from dataclasses import astuple
from itertools import compress

from insulscope_host.evaluation.assessment import TargetAssessment
from insulscope_host.evaluation.scores import Scores
from insulscope_host.evaluation.trade_off import Setting
from insulscope_host.reports.document import ReportTable, number, percent

METRICS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "f1": "F1",
    "r2": "R²",
    "wrong": "wrong",
    "unfamiliar": "unfamiliar",
}
INTERVALS = "In brackets: the 95% confidence interval over specimens."


def metric(scores: Scores | None, name: str, *, interval: bool = True) -> str:
    """Return one cell."""
    if scores is None:
        return "-"
    value, limits = getattr(scores, name), scores.intervals.get(name) if interval else None
    if name == "r2":
        return number(value, ".2f") + (f" ({limits[0]:.2f} to {limits[1]:.2f})" if limits else "")
    return percent(value, limits)


def averaging(result: TargetAssessment) -> str:
    """Return the sentence that says whose sensitivity, specificity, precision and F1 are shown."""
    if len(result.labels) == 2 and result.normal:
        (positive,) = set(result.labels) - {result.normal}
        return f"Sensitivity, specificity, precision and F1 take '{positive}' as positive."
    return "Sensitivity, specificity, precision and F1 are means over the labels."


def confusion_table(
    title: str, result: TargetAssessment, scores: Scores, is_detail: bool
) -> ReportTable:
    """Return the confusion matrix, with each label's own scores."""
    rows = [
        [label, *(f"{count:,}" for count in counts), *map(percent, scores.by_label[label].values())]
        for label, counts in zip(result.labels, scores.confusion, strict=True)
    ]
    own = (METRICS[name] for name in scores.by_label[result.labels[0]])
    header = ["true \\ voted", *result.labels, "unfamiliar", *own]
    return ReportTable(title, header, rows, is_detail=is_detail)


def group_table(title: str, result: TargetAssessment, column: str, is_detail: bool) -> ReportTable:
    """Return the scores for each value of a column."""
    names = ("sensitivity", "specificity", "precision", "f1")
    columns = [column, "windows", "accuracy", *(METRICS[name] for name in names)]
    rows = []
    for value, group in result.by[column].items():
        windows, check = group.windows, group.double_check
        row = [value or "(empty)", f"{windows.count:,}", metric(windows, "accuracy")]
        row += [metric(windows, name, interval=False) for name in names]
        if group.recordings:
            row += [
                f"{group.recordings.count:,}",
                metric(group.recordings, "accuracy", interval=False),
            ]
        if check:
            wrong = check.confirmed_wrong
            row += [percent(None if wrong is None else 1 - wrong), percent(check.windows.undecided)]
        rows.append(row)
    note = ""
    if result.recordings:
        columns += ["recordings", "right"]
    if result.double_check:
        columns += ["double-checked", "undecided"]
        note = (
            f"Double-checked: the accuracy of the windows that {result.count} equal votes "
            "confirm. Undecided: the share of windows that confirm no label."
        )
    filled = [any(row[index] != "-" for row in rows) for index in range(len(columns))]
    header, *body = (list(compress(row, filled)) for row in (columns, *rows))
    return ReportTable(title, header, body, note=note, is_detail=is_detail)


def double_check_table(title: str, result: TargetAssessment, is_detail: bool) -> ReportTable:
    """Return the double check's results at each count."""
    rows = [
        [
            f"{each.count}{' *' * (each.count == result.count)}",
            *map(percent, astuple(each.recordings)),
            percent(each.confirmed_wrong),
            percent(each.windows.undecided),
            number(each.median_seconds_to_verdict, ".2f"),
            number(each.longest_seconds_to_verdict, ".2f"),
            _alarm_rate(each),
        ]
        for each in result.double_check
    ]
    header = ["count", "right", "wrong", "undecided", "confirmed wrong", "unconfirmed"]
    header += ["median s", "longest s", "false alarms/h"]
    note = (
        "Right, wrong and undecided are the verdicts on whole recordings. Confirmed wrong is the "
        "share of confirmed windows with a wrong label, and unconfirmed the share of windows that "
        "confirm none. The times run until a label is first confirmed."
    )
    if hours := result.double_check[0].normal_hours:
        note += (
            f" False alarms were counted in {3600 * hours:,.1f} s of '{result.normal}', so where "
            "there were none, the table gives the 95% upper limit."
        )
    return ReportTable(
        f"{title} (* the model's count)", header, rows, note=note, is_detail=is_detail
    )


def _alarm_rate(setting: Setting) -> str:
    """Format the false-alarm rate. With no alarm, add the 95% upper limit (the rule of three)."""
    if setting.normal_hours and not setting.false_alarms:
        return f"0 (<{3 / setting.normal_hours:,.1f})"
    return number(setting.false_alarms_per_hour, ",.1f")
