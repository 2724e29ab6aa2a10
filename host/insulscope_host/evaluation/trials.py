"""Trains and tests single models, and caches the results so that a comparison can resume."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import insulscope
import insulscope_handheld
import insulscope_host
import insulscope_quantize
from insulscope._util.arrays import Flags
from insulscope.frontends import FrontEnd
from insulscope.models import Model
from insulscope.models.description import seconds_per_window
from insulscope.sensors import Sensor
from insulscope.voting import Ballots
from insulscope_handheld.double_check import NO_VOTE
from insulscope_host.architectures.base import Architecture
from insulscope_host.datasets import Dataset, Target
from insulscope_host.datasets.splits import window_split
from insulscope_host.evaluation.traces import VoteTrace
from insulscope_host.training.features import FeatureSet, compute_features
from insulscope_host.training.holding_out import hold_out
from insulscope_host.training.trainer import train_model
from insulscope_quantize.framework import keras, tf

# An image network's inputs are large, so votes are taken this many windows at a time.
_BATCH_WINDOWS = 64


@dataclass(frozen=True)
class Trial:
    """What to train, and on which of the dataset's entries."""

    architecture: Architecture
    targets: tuple[Target, ...]
    train: tuple[int, ...]
    # The entries to test on; or else the share of `train`'s shuffled windows that is trained on.
    test: tuple[int, ...] | float


@dataclass(frozen=True)
class TrialResult:
    """A trial's votes, scores and costs."""

    # The entry and the window of each tested row.
    recording: list[int]
    window: list[int]
    # For each entry of the dataset.
    statuses: list[str]
    # For each target.
    votes: list[list[int]]
    probabilities: list[list[list[float]]]
    counts: list[int]
    # The most balanced accuracy that any target lost to int8.
    int8_loss: float
    size_bytes: int
    seconds_per_window: float
    settings: dict[str, Any]
    curves: dict[str, list[float]]

    def traces(self, dataset: Dataset, trial: Trial) -> Iterator[VoteTrace]:
        """Yield each target's trace of each tested recording. Untested windows have no vote."""
        recording, window = np.array(self.recording), np.array(self.window)
        answers = zip(trial.targets, self.votes, self.probabilities, self.counts, strict=True)
        for target, all_votes, all_outputs, count in answers:
            tested_votes, tested_outputs = np.array(all_votes), np.array(all_outputs)
            for index in np.unique(recording):
                entry, rows = dataset.entries[index], recording == index
                votes = np.full(window[rows].max() + 1, NO_VOTE)
                outputs = np.zeros((len(votes), len(target.labels)), np.float32)
                votes[window[rows]], outputs[window[rows]] = (
                    tested_votes[rows],
                    tested_outputs[rows],
                )
                truth = target.labels.index(entry.value(target.name))
                yield VoteTrace(entry, target, truth, votes, outputs, count, self.statuses[index])


class TrialRunner:
    """Runs trials on one dataset. Features are computed once a front end, and only if needed."""

    def __init__(self, dataset: Dataset, progress_folder: Path) -> None:
        self.dataset = dataset
        self._folder = progress_folder
        self._features: dict[FrontEnd, FeatureSet] = {}
        progress_folder.mkdir(parents=True, exist_ok=True)

    def result(self, trial: Trial) -> TrialResult:
        """Return the trial's cached result, or else run the trial and cache it."""
        path = self._folder / f"{self._key(trial)}.json"
        try:
            return TrialResult(**json.loads(path.read_text(encoding="utf-8")))
        except (FileNotFoundError, ValueError):  # A file cut short counts as none.
            result = self._run(trial)
        path.write_text(json.dumps(asdict(result)), encoding="utf-8")
        return result

    def _key(self, trial: Trial) -> str:
        """Hash everything that affects the result, so that a stale one is never reused."""
        entries = [
            (
                each.fingerprint,
                each.specimen,
                each.stream,
                each.options,
                each.distance_m,
                [each.value(t.name) for t in trial.targets],
            )
            for each in self.dataset.entries
        ]
        return hashlib.sha256(repr((code_hash(), trial, entries)).encode()).hexdigest()[:24]

    def _run(self, trial: Trial) -> TrialResult:
        features = self._features_for(trial.architecture)
        training, tested = _rows(trial, features)
        held_out = tested
        if trial.architecture.for_the_field and isinstance(trial.test, tuple):
            # Its gate and counts are set on what is held out, which must not be the test.
            held_out = _held_out_within(training, features, trial)
        rows = training & ~held_out, held_out
        trained = train_model(
            trial.architecture, features, trial.targets, *rows, "compare", strict=False
        )
        model = Model(trained.content)
        by_target = list(zip(*_ballots(model, features, tested), strict=True))
        scores = trained.card.scores.values()
        return TrialResult(
            recording=features.recording[tested].tolist(),
            window=features.window[tested].tolist(),
            statuses=features.statuses,
            votes=[[vote for each in ballots for vote in each.votes] for ballots in by_target],
            probabilities=[
                np.concatenate([each.probabilities for each in ballots]).tolist()
                for ballots in by_target
            ],
            counts=[check.count for check in trained.card.checks],
            int8_loss=max(score.float_accuracy - score.int8_accuracy for score in scores),
            size_bytes=len(trained.content),
            seconds_per_window=seconds_per_window(model),
            settings=trained.card.settings,
            curves=trained.card.curves,
        )

    def _features_for(self, architecture: Architecture) -> FeatureSet:
        front_end = architecture.front_end(min(e.stream.rate_hz for e in self.dataset.entries))
        if front_end not in self._features:
            self._features[front_end] = compute_features(self.dataset, architecture)
        return self._features[front_end]


def _ballots(model: Model, features: FeatureSet, tested: Flags) -> Iterator[list[Ballots]]:
    """Yield the votes on the tested rows, in order, as the pipeline would give them."""
    for index in np.unique(features.recording[tested]):
        first, end = np.searchsorted(features.recording, [index, index + 1])
        own = np.flatnonzero(tested[first:end])
        for rows in np.split(own, range(_BATCH_WINDOWS, len(own), _BATCH_WINDOWS)):
            ballots = model.ballots(features.values[first + rows])
            if features.dataset.sensor is not Sensor.LEAKAGE:
                noise_dbfs, entry = features.noises_dbfs[index], features.dataset.entries[index]
                model.withhold_out_of_range(ballots, noise_dbfs[rows], entry.distance_m)
            yield ballots


def _rows(trial: Trial, features: FeatureSet) -> tuple[Flags, Flags]:
    """Return which rows of the features are trained on, and which are tested."""
    training = np.isin(features.recording, trial.train)
    if isinstance(trial.test, tuple):
        return training, np.isin(features.recording, trial.test)
    truths = np.stack([target.truth(features.dataset) for target in trial.targets], axis=1)
    classes = np.unique(truths, axis=0, return_inverse=True)[1].ravel()[features.recording]
    split = window_split(classes[training], trial.test, trial.architecture.options.seed)
    tested = np.zeros_like(training)
    tested[np.flatnonzero(training)[split.test]] = True
    return training & ~tested, tested


def _held_out_within(training: Flags, features: FeatureSet, trial: Trial) -> Flags:
    """Return the rows that `train` would hold out, if it were given the training rows alone."""
    part = replace(
        features,
        values=features.values[training],
        recording=features.recording[training],
        window=features.window[training],
    )
    held_out = np.zeros_like(training)
    held_out[training] = hold_out(part, trial.targets, trial.architecture.options.seed)[0]
    return held_out


@cache
def code_hash() -> str:
    """Hash our own source, and the versions of the libraries that split, train and convert."""
    versions = (tf.__version__, keras.__version__, *map(version, ("numpy", "scikit-learn")))
    digest = hashlib.sha256(repr(versions).encode())
    for package in (insulscope, insulscope_handheld, insulscope_quantize, insulscope_host):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
