"""Runs a model file over a dataset, through the pipeline that the Pi runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from insulscope._util.arrays import Floats, Ints
from insulscope.errors import UserError
from insulscope.models import Model
from insulscope.models.card import HASH_DIGITS
from insulscope.pipeline import Decisions, Pipeline
from insulscope.recordings import open_recording
from insulscope.sensors import Status
from insulscope.summary import summarise
from insulscope.voting import Ballots, Check
from insulscope.windows.windowing import batch_samples
from insulscope_handheld.double_check import NO_VOTE, name_of
from insulscope_host.datasets import Dataset, Entry, Target
from insulscope_host.datasets.cautions import NO_SPECIMENS, confounds
from insulscope_host.datasets.names import listing, suggestion
from insulscope_host.datasets.targets import labels_in
from insulscope_host.datasets.workers import for_each_entry
from insulscope_host.evaluation.assessment import TargetAssessment, assess, grouping_columns
from insulscope_host.evaluation.traces import VoteTrace


@dataclass(frozen=True)
class Overlap:
    """The dataset's recordings that the model was trained on."""

    recordings: list[str]
    # Whether their specimens were left out of the scores. They stay only if there are no others.
    left_out: bool


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate --json` prints."""

    model: str
    dataset: str
    simulated: bool
    recordings: int
    specimens: int
    overlap: Overlap | None
    cautions: list[str]
    targets: dict[str, TargetAssessment]
    # For each target, and each label that the model was never taught: its windows' votes.
    untaught: dict[str, dict[str, dict[str, int]]]
    # Each recording that has no valid measurement, with the cause.
    invalid: dict[str, Status]


def evaluate(model: Model, dataset: Dataset, by: Sequence[str] = ()) -> Evaluation:
    """Score the model on the specimens that it never saw, if the dataset has any."""
    for entry in dataset.entries:
        if reason := model.why_unsuited(entry.stream):
            raise UserError(f"{entry.place}: {reason}")
    columns = label_columns(model, dataset)
    groupings = grouping_columns(dataset, by, list(columns.values()))
    dataset, overlap = _unseen(model, dataset)
    traces: defaultdict[str, list[VoteTrace]] = defaultdict(list)
    untaught: dict[str, dict[str, dict[str, int]]] = {}
    invalid: dict[str, Status] = {}
    for entry, (status, answers) in for_each_entry(dataset, "recordings", _judge, model):
        if status is not Status.OK:
            invalid[entry.name] = status
        for check, column in columns.items():
            label, (votes, outputs) = entry.value(column), answers[check]
            if label in check.labels:
                target, truth = _target(check, column), check.labels.index(label)
                traces[check.name].append(
                    VoteTrace(entry, target, truth, votes, outputs, check.count, status)
                )
            else:
                tally = untaught.setdefault(check.name, {}).setdefault(label, {})
                for word in filter(None, (name_of(vote, check.labels) for vote in votes.tolist())):
                    tally[word] = tally.get(word, 0) + 1
    targets = assess(traces, groupings)
    if not targets:
        raise UserError(
            f"{dataset.folder}: no recording has both a valid window and one of the model's "
            "labels. Run `insulscope inspect` on them to see why."
        )
    cautions = [*_overlap_cautions(overlap, model), *_cautions(model, dataset, columns, targets)]
    cautions += [
        f"The model was never taught '{name}' as {listing(labels)}, so those recordings are in "
        "no score."
        for name, labels in untaught.items()
    ]
    if invalid:
        causes = (f"{name} ({status})" for name, status in invalid.items())
        cautions.append(f"Not valid throughout, so only valid windows count: {listing(causes, 4)}.")
    return Evaluation(
        model=model.name,
        dataset=str(dataset.folder),
        simulated=dataset.simulated or model.card.simulated,
        recordings=len(dataset.entries),
        specimens=len(set(dataset.specimens)),
        overlap=overlap,
        cautions=cautions,
        targets=targets,
        untaught=untaught,
        invalid=invalid,
    )


def label_columns(model: Model, dataset: Dataset) -> dict[Check, str]:
    """Return the dataset's column for each of the model's targets that it has."""
    checks = model.card.checks
    columns = {check: check.name for check in checks if check.name in dataset.columns}
    if not columns and len(checks) == 1:
        # Labels from folders are called `label`, whatever a manifest called them.
        fits = [name for name in dataset.columns if set(dataset.values(name)) & {*checks[0].labels}]
        if len(fits) == 1 and "label" in (checks[0].name, fits[0]):
            columns = {checks[0]: fits[0]}
    if not columns:
        name = checks[0].name
        raise UserError(
            f"{dataset.folder} has no column '{name}', which {model.name} answers with "
            f"{listing(checks[0].labels)}. {suggestion(name, dataset.columns)}"
        )
    for check, column in columns.items():
        labels = labels_in(dataset, column)
        if set(labels).isdisjoint(check.labels):
            raise UserError(
                f"{dataset.folder}: '{column}' has the labels {listing(labels)}, and {model.name} "
                f"knows only {listing(check.labels)}. Use the model's words."
            )
    return columns


def _target(check: Check, column: str) -> Target:
    return Target(column, check.labels, check.normal)


def _unseen(model: Model, dataset: Dataset) -> tuple[Dataset, Overlap | None]:
    hashes = set(model.card.data.training_hashes)
    seen = [entry for entry in dataset.entries if entry.fingerprint[:HASH_DIGITS] in hashes]
    if not seen:
        return dataset, None
    known = {entry.specimen for entry in seen}
    rest = [index for index, specimen in enumerate(dataset.specimens) if specimen not in known]
    overlap = Overlap([entry.name for entry in seen], left_out=bool(rest))
    return dataset.subset(rest) if rest else dataset, overlap


def _overlap_cautions(overlap: Overlap | None, model: Model) -> Iterator[str]:
    if overlap:
        yield (
            f"The dataset overlaps the model's training recordings: {len(overlap.recordings)} of "
            f"them are here ({listing(overlap.recordings, 3)}). "
        ) + (
            "Their specimens are left out, so the scores are on the rest."
            if overlap.left_out
            else "Training saw every specimen, so these scores say nothing about the next one."
        )
    if overlap and overlap.left_out and model.card.gate:
        yield (
            "Those of the rest that `train` held out set the model's unfamiliar gate and its "
            "counts, which therefore look too good here. Use new insulators, or `compare`."
        )


def _cautions(
    model: Model, dataset: Dataset, columns: dict[Check, str], targets: dict[str, TargetAssessment]
) -> Iterator[str]:
    if model.card.simulated and not dataset.simulated:
        yield "The model was trained on the simulator, and these recordings are real."
    if not dataset.names_specimens:
        yield NO_SPECIMENS
    if len(set(dataset.specimens)) == 1:
        yield "There is only one specimen, so there are no confidence intervals."
    for check in model.card.checks:
        if check not in columns:
            hint = suggestion(check.name, dataset.columns)
            yield f"The dataset has no column '{check.name}', so that is not scored. {hint}"
        elif result := targets.get(check.name):
            rows = zip(check.labels, result.windows.confusion, strict=True)
            if absent := [label for label, row in rows if not any(row)]:
                yield f"Nothing here has '{check.name}' as {listing(absent)}, so that is untested."
            yield from confounds(dataset, _target(check, columns[check]))


class _RecordingPipeline(Pipeline):
    """Keeps the ballots that `summarise` only counts."""

    def __init__(self, entry: Entry, model: Model) -> None:
        super().__init__(entry.stream, [model.at(entry.distance_m)])
        self.ballots: list[list[Ballots]] = []

    def push(self, block: Floats) -> list[Decisions]:
        runs = super().push(block)
        self.ballots += [decisions.ballots for decisions in runs]
        return runs


def _judge(entry: Entry, model: Model) -> tuple[Status, dict[Check, tuple[Ints, Floats]]]:
    """Return a recording's status, and each target's votes and outputs."""
    pipeline, recording = (
        _RecordingPipeline(entry, model),
        open_recording(entry.path, entry.options),
    )
    blocks = recording.blocks(batch_samples(entry.stream))
    summary = summarise(pipeline, blocks, is_cut_off=recording.is_cut_off)
    answers = {}
    for place, check in enumerate(model.card.checks, start=-len(model.card.checks)):
        runs = [ballots[place] for ballots in pipeline.ballots]
        votes = np.array([vote for run in runs for vote in run.votes], np.intp)
        outputs = np.zeros((len(votes), len(check.labels)), np.float32)
        if valid := [run.probabilities for run in runs if run.probabilities is not None]:
            outputs[votes != NO_VOTE] = np.concatenate(valid)
        answers[check] = votes, outputs
    return summary["status"], answers
