"""Plots of scores. Each function returns a data URI."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from insulscope.plots.figures import BLUE, GREEN, GREY, RED, data_uri, drawing
from insulscope_host.evaluation.assessment import TargetAssessment
from insulscope_host.evaluation.scores import Scores
from insulscope_host.evaluation.significance import Test

Curves = dict[str, list[float]]
PAGE_WIDTH_IN = 8.6


def _panels(figure: Figure, count: int, across: int) -> list[Axes]:
    return [figure.add_subplot(math.ceil(count / across), across, n + 1) for n in range(count)]


def confusion_matrices(labels: Sequence[str], panels: dict[str, Scores]) -> str:
    """Draw each matrix with its counts, shaded by the share of the true label."""
    labels = [textwrap.fill(label, 15) for label in labels]
    longest = max(len(line) for label in labels for line in label.splitlines())
    side_in = min(2.0 + 0.3 * len(labels) + 0.05 * longest, PAGE_WIDTH_IN)
    across = min(len(panels), 3 if len(panels) > 4 and 3 * side_in < PAGE_WIDTH_IN else 2)
    height_in = 0.85 * side_in * math.ceil(len(panels) / across)
    with drawing(min(1.1 * side_in * across, PAGE_WIDTH_IN), height_in) as figure:
        for axes, (title, scores) in zip(
            _panels(figure, len(panels), across), panels.items(), strict=True
        ):
            counts = np.array(scores.confusion)
            counts = counts if counts[:, -1].any() else counts[:, :-1]
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
            for (row, column), count in np.ndenumerate(counts):
                ink = "white" if shares[row, column] > 0.55 else "black"
                axes.text(column, row, f"{count:,}", ha="center", va="center", color=ink)
            voted = [*labels, "unfamiliar"][: counts.shape[1]]
            tilt, side = (35, "right") if longest * len(voted) > 20 else (0, "center")
            axes.set_xticks(range(len(voted)), voted, rotation=tilt, ha=side)
            axes.set_yticks(range(len(labels)), labels)
            axes.set(title=title, xlabel="voted", ylabel="true")
            axes.spines[:].set_visible(False)
        return data_uri(figure)


def trade_off(result: TargetAssessment) -> str:
    """Draw what each count of the double check gains and costs."""
    settings = result.double_check
    counts = [each.count for each in settings]
    with drawing(PAGE_WIDTH_IN, 2.7) as figure:
        shares, alarms, waits = panels = _panels(figure, 3, 3)
        for name, colour in (("right", GREEN), ("wrong", RED), ("undecided", GREY)):
            values = [getattr(each.windows, name) for each in settings]
            shares.plot(counts, values, ".-", color=colour, label=name)
        shares.set(title="What a window confirms", ylim=(-0.03, 1.03))
        shares.yaxis.set_major_formatter(PercentFormatter(1))
        shares.legend()
        alarms.plot(
            counts, np.array([s.false_alarms_per_hour for s in settings], float), ".-", color=RED
        )
        alarms.set(title="False alarms an hour")
        if not settings[0].normal_hours:
            alarms.set_yticks([])
            alarms.text(0.5, 0.5, "no normal label", ha="center", transform=alarms.transAxes)
        for name, style in (("median", ".-"), ("longest", ".:")):
            values = [getattr(each, f"{name}_seconds_to_verdict") for each in settings]
            waits.plot(counts, np.array(values, float), style, color=BLUE, label=name)
        waits.set(title="Seconds to a verdict")
        waits.legend()
        for axes in panels:
            axes.axvline(result.count, color=GREY, linewidth=6, alpha=0.2, zorder=0)
            axes.set(xlabel="equal votes in a row", xlim=(0.5, counts[-1] + 0.5))
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        for axes in (alarms, waits):
            axes.set_ylim(-0.03 * axes.get_ylim()[1], None)
        return data_uri(figure)


def training_curves(rows: dict[str, list[Curves]]) -> str:
    """Draw a row for each architecture, with a line for each of its models."""
    across = 3 if any("error" in models[0] for models in rows.values()) else 2
    with drawing(PAGE_WIDTH_IN, 2.2 * len(rows) + 0.2) as figure:
        grid = figure.subplots(len(rows), across, squeeze=False)
        for panels, (title, models) in zip(grid, rows.items(), strict=True):
            alpha = max(len(models) ** -0.5, 0.25)
            for axes, name in zip(panels, ("loss", "accuracy", "error"), strict=False):
                for index, curves in enumerate(models):
                    _draw_curves(axes, curves, name, alpha, named=index == 0)
                axes.set(title=f"{title}\n{name}", visible=name in models[0])
            panels[1].yaxis.set_major_formatter(PercentFormatter(1))
        grid[0, 0].legend()
        return data_uri(figure)


def _draw_curves(axes: Axes, curves: Curves, name: str, alpha: float, named: bool) -> None:
    for key, colour, label in ((name, BLUE, "training"), (f"val_{name}", RED, "held out")):
        if values := curves.get(key):
            style = ".-" if len(values) < 10 else "-"
            steps, shown = range(1, len(values) + 1), label if named else None
            axes.plot(steps, values, style, color=colour, alpha=alpha, linewidth=1.2, label=shown)
    axes.set_xlabel("% of the training" if name == "error" else "epoch")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def spreads(tests: dict[str, Test], unit: str) -> str:
    """Draw each label's percentiles as a box, in a panel for each group."""
    across = min(len(tests), 4)
    width_in = min(PAGE_WIDTH_IN, 4.0 * across)
    with drawing(width_in, 2.0 * math.ceil(len(tests) / across) + 0.4) as figure:
        for axes, (title, test) in zip(
            _panels(figure, len(tests), across), tests.items(), strict=True
        ):
            names = ("whislo", "q1", "med", "q3", "whishi")
            boxes = [
                dict(zip(names, each.percentiles, strict=True)) for each in test.labels.values()
            ]
            axes.bxp(boxes, showfliers=False, widths=0.5, medianprops={"color": RED})
            axes.set_xticks(range(1, len(boxes) + 1), list(test.labels), rotation=20, ha="right")
            axes.set_title(title)
            axes.set_ylim(bottom=0)
        figure.supylabel(f"RMS of a window ({unit})", fontsize="medium")
        return data_uri(figure)
