"""The icing paper's tests of whether the classes differ, on raw samples and on coarser units."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from insulscope._util.arrays import Doubles, Floats
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope_host.datasets import Dataset, Entry, Target
from insulscope_host.datasets.cautions import cautions
from insulscope_host.datasets.names import listing
from insulscope_host.datasets.workers import for_each_entry, valid_windows
from insulscope_host.evaluation.assessment import natural_order

LEVENE_LIMIT = 0.05
UNITS = ("samples", "windows", "recordings")
# Each recording gives at most as many raw samples as the paper's had, and a large dataset fewer.
_RECORDING_SAMPLES, _DATASET_SAMPLES = 100_000, 6_300_000


@dataclass(frozen=True)
class LabelStatistics:
    """One label's values."""

    count: int
    # The 5th, 25th, 50th, 75th and 95th percentiles.
    percentiles: list[float]


@dataclass(frozen=True)
class Test:
    """Whether the labels differ. All but `labels` is None where there are too few values."""

    labels: dict[str, LabelStatistics]
    levene_p: float | None = None
    anova_p: float | None = None
    kruskal_p: float | None = None
    # `anova` if Levene's p is over 0.05, else `kruskal-wallis`; then that test's p.
    test: str | None = None
    p: float | None = None
    # The share of the variance that the labels explain: eta squared, or for ranks epsilon squared.
    effect_size: float | None = None


@dataclass(frozen=True)
class GroupTests:
    """One target's tests within one group of recordings."""

    target: str
    # A value of each column that groups. It is empty for the whole dataset.
    group: dict[str, str]
    # Of the raw samples, of each window's RMS, and of each recording's.
    samples: Test
    windows: Test
    recordings: Test


@dataclass(frozen=True)
class Statistics:
    """What `stats --json` prints."""

    dataset: str
    simulated: bool
    recordings: int
    specimens: int
    unit: str
    cautions: list[str]
    groups: list[GroupTests]


def compare_labels(values: dict[str, Doubles]) -> Test:
    """Run Levene's test, then ANOVA or Kruskal-Wallis, on each label's values."""
    labels = {
        label: LabelStatistics(len(each), np.percentile(each, (5, 25, 50, 75, 95)).tolist())
        for label, each in values.items()
    }
    groups = list(values.values())
    if len(groups) < 2 or min(map(len, groups)) < 2 or np.ptp(np.concatenate(groups)) == 0:
        return Test(labels)
    with warnings.catch_warnings(action="ignore"):
        # Levene's own test is about the mean; scipy's default is Brown and Forsythe's variant.
        levene_p = float(stats.levene(*groups, center="mean").pvalue)
        anova, kruskal = stats.f_oneway(*groups), stats.kruskal(*groups)
    count, between = sum(map(len, groups)), len(groups) - 1
    # With two values a label, both lie equally far from their mean, and Levene has no answer.
    known_p = None if math.isnan(levene_p) or max(map(len, groups)) == 2 else levene_p
    both = (labels, known_p, float(anova.pvalue), float(kruskal.pvalue))
    if known_p is not None and known_p > LEVENE_LIMIT:
        unexplained = (count - len(groups)) / (anova.statistic * between + count - len(groups))
        return Test(*both, "anova", float(anova.pvalue), float(1 - unexplained))
    return Test(
        *both, "kruskal-wallis", float(kruskal.pvalue), float(kruskal.statistic / (count - 1))
    )


def statistics(
    dataset: Dataset, targets: Sequence[Target], by: Sequence[str], seed: int = 0
) -> Statistics:
    """Test each target within each combination of the columns' values, and then overall."""
    most = min(_RECORDING_SAMPLES, _DATASET_SAMPLES // len(dataset.entries))
    read = list(for_each_entry(dataset, "recordings", _values, most, seed))
    valid = [(entry, values) for entry, values in read if values]
    if not valid:
        raise UserError(
            f"{dataset.folder}: no recording has a valid window. Run `insulscope inspect` on them "
            "to see why."
        )
    members = defaultdict(list)
    for entry, values in valid if by else ():
        members[tuple(entry.value(column) for column in by)].append((entry, values))
    parts = [
        (dict(zip(by, key, strict=True)), members[key])
        for key in sorted(members, key=lambda key: list(map(natural_order, key)))
    ]
    groups = [
        GroupTests(target.name, group, *(_test(some, target, unit) for unit in UNITS))
        for target in targets
        for group, some in [*parts, ({}, valid)]
    ]
    notes = cautions(dataset, targets)
    if dataset.names_specimens and len(set(dataset.specimens)) < len(dataset.entries):
        notes.append("Some recordings share a specimen, so even their p-values may be too small.")
    if any(entry.samples > most for entry in dataset.entries):
        notes.append(f"The tests of raw samples take {most:,} at random from each recording.")
    if invalid := [entry.name for entry, values in read if not values]:
        notes.append(f"Left out, with no valid window: {listing(invalid, 4)}.")
    return Statistics(
        dataset=str(dataset.folder),
        simulated=dataset.simulated,
        recordings=len(dataset.entries),
        specimens=len(set(dataset.specimens)),
        unit="mA" if dataset.sensor is Sensor.LEAKAGE else "of full scale",
        cautions=notes,
        groups=groups,
    )


def _test(members: list[tuple[Entry, dict[str, Floats]]], target: Target, unit: str) -> Test:
    pieces = {
        label: [values[unit] for entry, values in members if entry.value(target.name) == label]
        for label in target.labels
    }
    return compare_labels(
        {label: np.concatenate(some, dtype=np.float64) for label, some in pieces.items() if some}
    )


def _values(entry: Entry, most: int, seed: int) -> dict[str, Floats]:
    """Return a recording's values in each of UNITS, from its valid windows, if it has any."""
    # At random, since every nth sample could fall on one phase of the mains.
    rng = np.random.default_rng([seed, *entry.fingerprint.encode()])
    samples, squares = [], []
    for windows in valid_windows(entry):
        size = min(math.ceil(windows.size * most / entry.samples), windows.size)
        samples.append(rng.choice(windows.ravel(), size, replace=False))
        squares.append(np.square(windows).mean(axis=1))
    if not samples:
        return {}
    mean_squares = np.concatenate(squares)
    values = (
        np.concatenate(samples),
        np.sqrt(mean_squares),
        np.sqrt(mean_squares.mean(keepdims=True)),
    )
    return dict(zip(UNITS, values, strict=True))
