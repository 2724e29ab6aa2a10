"""Cross-validates architectures by specimen, with the papers' protocol beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from insulscope._util.progress import progress
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope_host.architectures import load_architecture
from insulscope_host.architectures.base import TrainingOptions
from insulscope_host.datasets import Dataset, Target
from insulscope_host.datasets.cautions import cautions
from insulscope_host.datasets.names import listing
from insulscope_host.datasets.splits import single_specimen_labels, specimen_folds
from insulscope_host.datasets.workers import valid_windows
from insulscope_host.evaluation.assessment import (
    TargetAssessment,
    assess,
    grouping_columns,
    natural_order,
)
from insulscope_host.evaluation.protocols import BY_SPECIMEN, BY_WINDOW, PROTOCOLS
from insulscope_host.evaluation.scores import score_windows
from insulscope_host.evaluation.trials import Trial, TrialResult, TrialRunner
from insulscope_quantize.gate import ALLOWED_LOSS

PAPER_TRAIN_SHARE = 0.8
# The ultrasound paper's Table 2: neurons and passes, and the share of windows trained on.
_SWEPT_NETWORKS = ((6, 1), (8, 1), (12, 1), (16, 1), (16, 2), (16, 4))
_SWEPT_SHARES = (0.5, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Plan:
    """What to compare."""

    architectures: Sequence[str]
    options: TrainingOptions
    protocols: Sequence[str] = PROTOCOLS
    folds: int = 5
    # The column whose every value gets models of its own.
    per: str | None = None
    # The columns to give scores by.
    by: Sequence[str] = ()
    sweep: bool = False


@dataclass(frozen=True)
class ArchitectureResult:
    """One architecture under one protocol, pooled over its models."""

    architecture: str
    protocol: str
    models: int
    # One that differs between the models is a range, such as `5 to 10`.
    settings: dict[str, Any]
    # The median model's.
    size_bytes: int
    seconds_per_window: float
    # The most that any model lost.
    int8_loss: float
    # Each model's training curves.
    curves: list[dict[str, list[float]]]
    targets: dict[str, TargetAssessment]


@dataclass(frozen=True)
class SweepRow:
    """One cell of the sweep, with each target's accuracy per window."""

    architecture: str
    neurons: int
    passes: int
    train_share: float
    accuracy: dict[str, float | None]


@dataclass(frozen=True)
class Comparison:
    """What `compare --json` prints."""

    dataset: str
    simulated: bool
    recordings: int
    specimens: int
    per: str | None
    cautions: list[str]
    results: list[ArchitectureResult]
    sweep: list[SweepRow]


def compare(
    dataset: Dataset, targets: tuple[Target, ...], plan: Plan, progress_folder: Path
) -> Comparison:
    """Train and test every model that the plan and the dataset allow."""
    if plan.sweep and dataset.sensor is Sensor.LEAKAGE:
        raise UserError("--sweep is the ultrasound paper's, and these recordings are leakage.")
    dataset, notes = _usable(dataset, targets)
    groups = _groups(dataset, targets, plan.per, notes)
    splits: dict[str, list[_Split]] = {
        BY_SPECIMEN: _specimen_splits(dataset, targets, groups, plan, notes),
        BY_WINDOW: [(targets, members, PAPER_TRAIN_SHARE) for members in groups.values()],
    }
    trials = {
        (name, protocol): [
            Trial(load_architecture(name, dataset.sensor, plan.options), *split)
            for split in splits[protocol]
        ]
        for name in plan.architectures
        for protocol in plan.protocols
        if splits[protocol]
    }
    if not trials:
        raise UserError(f"{notes[-1]} Add specimens, or use --protocol paper.")
    swept = list(_sweep_trials(dataset, targets, plan)) if plan.sweep else []
    # A cell of the sweep may repeat another trial.
    work = list(dict.fromkeys([*(each for some in trials.values() for each in some), *swept]))
    runner = TrialRunner(dataset, progress_folder)
    outcomes = {trial: runner.result(trial) for trial in progress(work, "models")}
    named = list(filter(None, [plan.per, *plan.by]))
    columns = grouping_columns(dataset, named, [target.name for target in targets])
    results = [
        _result(dataset, protocol, {trial: outcomes[trial] for trial in some}, columns)
        for (_, protocol), some in trials.items()
    ]
    if lossy := sorted({each.architecture for each in results if each.int8_loss > ALLOWED_LOSS}):
        notes.append(
            f"Some models of {listing(lossy)} lost over {100 * ALLOWED_LOSS:g} points in int8. "
            "They are scored as they are; `train` would try to recover them, or refuse."
        )
    return Comparison(
        dataset=str(dataset.folder),
        simulated=dataset.simulated,
        recordings=len(dataset.entries),
        specimens=len(set(dataset.specimens)),
        per=plan.per,
        cautions=notes,
        results=results,
        sweep=[_sweep_row(dataset, trial, outcomes[trial]) for trial in swept],
    )


_Members = tuple[int, ...]
_Split = tuple[tuple[Target, ...], _Members, _Members | float]


def _usable(dataset: Dataset, targets: Sequence[Target]) -> tuple[Dataset, list[str]]:
    """Return the recordings that have a valid window, and the cautions about them."""
    is_valid = np.array([next(valid_windows(each), None) is not None for each in dataset.entries])
    usable = dataset.subset(np.flatnonzero(is_valid).tolist())
    for target in targets:
        if lost := sorted(set(target.labels) - set(usable.values(target.name))):
            raise UserError(
                f"{dataset.folder}: '{target.name}' has no valid window of {listing(lost)}. "
                "Run `insulscope inspect` on those recordings to see why."
            )
    notes = cautions(usable, targets)
    if invalid := np.compress(~is_valid, dataset.values("file")).tolist():
        notes.append(f"Left out, with no valid window: {listing(invalid, 4)}.")
    return usable, notes


def _groups(
    dataset: Dataset, targets: Sequence[Target], per: str | None, notes: list[str]
) -> dict[str, _Members]:
    """Return the entries of each group that has every label, and note the other groups."""
    values = np.array(dataset.values(per) if per else [""] * len(dataset.entries))
    groups, lacking = {}, []
    for value in sorted(set(values.tolist()), key=natural_order):
        members = np.flatnonzero(values == value)
        if all(len(set(each.truth(dataset)[members])) == len(each.labels) for each in targets):
            groups[value] = tuple(members.tolist())
        else:
            lacking.append(value)
    if not groups:
        raise UserError(f"--per {per}: no one value of '{per}' has every label. Leave --per out.")
    if lacking:
        notes.append(f"Left out for lack of some label: '{per}' {listing(lacking)}.")
    return groups


def _specimen_splits(
    dataset: Dataset,
    targets: tuple[Target, ...],
    groups: dict[str, _Members],
    plan: Plan,
    notes: list[str],
) -> list[_Split]:
    """Return the folds within each group, and note where there can be none."""
    splits: list[_Split] = []
    unsplit = defaultdict(list)
    for value, members in groups.items() if BY_SPECIMEN in plan.protocols else ():
        subset, indices = dataset.subset(members), np.array(members)
        # A specimen that one target needs for training may still be tested for another target.
        apart = any(single_specimen_labels(subset, target) for target in targets)
        for some in [(target,) for target in targets] if apart else [targets]:
            folds = specimen_folds(subset, some, plan.folds, plan.options.seed)
            splits += [
                (some, tuple(indices[fold.train].tolist()), tuple(indices[fold.test].tolist()))
                for fold in folds
            ]
            if not folds:
                unsplit[some[0].name].append(value)
    for name, values in unsplit.items():
        where = f" within '{plan.per}' {listing(values, 3)}" if plan.per else ""
        notes.append(
            f"Too few specimens to split '{name}' by specimen{where}. The paper's protocol can "
            "show only that a model recognises these recordings."
        )
    return splits


def _result(
    dataset: Dataset, protocol: str, outcomes: dict[Trial, TrialResult], columns: Sequence[str]
) -> ArchitectureResult:
    traces = defaultdict(list)
    for trial, outcome in outcomes.items():
        for trace in outcome.traces(dataset, trial):
            traces[trace.target.name].append(trace)
    every = list(outcomes.values())
    used = {name: sorted({each.settings[name] for each in every}) for name in every[0].settings}
    return ArchitectureResult(
        architecture=next(iter(outcomes)).architecture.name,
        protocol=protocol,
        models=len(every),
        settings={name: f"{v[0]} to {v[-1]}" if v[1:] else v[0] for name, v in used.items()},
        size_bytes=round(median(outcome.size_bytes for outcome in every)),
        seconds_per_window=median(outcome.seconds_per_window for outcome in every),
        int8_loss=max(outcome.int8_loss for outcome in every),
        curves=[outcome.curves for outcome in every],
        targets=assess(traces, columns, whole=protocol == BY_SPECIMEN),
    )


def _sweep_trials(dataset: Dataset, targets: tuple[Target, ...], plan: Plan) -> Iterator[Trial]:
    name = "paper-linear" if "paper-linear" in plan.architectures else "paper"
    for neurons, passes in _SWEPT_NETWORKS:
        options = replace(plan.options, neurons=neurons, epochs=passes)
        architecture = load_architecture(name, dataset.sensor, options)
        for share in _SWEPT_SHARES:
            yield Trial(architecture, targets, tuple(range(len(dataset.entries))), share)


def _sweep_row(dataset: Dataset, trial: Trial, outcome: TrialResult) -> SweepRow:
    assert isinstance(trial.test, float)
    traces = list(outcome.traces(dataset, trial))
    accuracy = {
        target.name: score_windows(
            [trace for trace in traces if trace.target == target], intervals=False
        ).accuracy
        for target in trial.targets
    }
    neurons, passes = outcome.settings["neurons"], outcome.settings["epochs"]
    return SweepRow(trial.architecture.name, neurons, passes, trial.test, accuracy)
