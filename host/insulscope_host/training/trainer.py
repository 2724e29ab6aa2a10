"""Fits an architecture, quantizes it, calibrates its gate and counts, and writes its card."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import recall_score

from insulscope._util.arrays import Flags, Floats, Ints
from insulscope.errors import UserError
from insulscope.frontends import FrontEnd
from insulscope.models.card import HASH_DIGITS, Card, PartSize, Score, TrainingData
from insulscope.models.confidence import confident_votes
from insulscope.models.model import output_columns
from insulscope.models.runtime import Int8Network
from insulscope.voting import Check
from insulscope_handheld.double_check import UNFAMILIAR, UNSURE
from insulscope_host.architectures.base import Architecture, Examples
from insulscope_host.datasets import Dataset, Target
from insulscope_host.datasets.cautions import cautions
from insulscope_host.training.counts import Count, Stretch, choose_count, fixed_count
from insulscope_host.training.familiarity import fit_gate, fit_range
from insulscope_host.training.features import FeatureSet
from insulscope_quantize.export import with_card
from insulscope_quantize.framework import keras
from insulscope_quantize.gate import Predictor, quantize

# Network inputs are made this many values at a time, as an image network's are large.
_BATCH_VALUES = 1 << 21
_CALIBRATION_VALUES, _CALIBRATION_WINDOWS = 1 << 23, 2000
# What a route says of an asset, so that a model can be kept to the kinds that it has seen.
_CONDITIONS = ("material", "units", "kv")
_ENOUGH_SPECIMENS = 10
_FEW_HELD_OUT = (
    f"Under {_ENOUGH_SPECIMENS} specimens were held out, so the next may fare far worse than these "
    "scores say. `insulscope compare` cross-validates."
)


@dataclass(frozen=True)
class Trained:
    """A model file's content, and its card."""

    content: bytes
    card: Card


def train_model(
    architecture: Architecture,
    features: FeatureSet,
    targets: Sequence[Target],
    training: Flags,
    held_out: Flags,
    split: str,
    *,
    strict: bool = True,
) -> Trained:
    """Train on some rows and score on others; `split` says on the card how they were chosen.

    If int8 loses too much, raise QuantizationError, or only record the loss when not `strict`.
    """
    train, test = split_examples(features, targets, training, held_out)
    keras.backend.clear_session()
    keras.utils.set_random_seed(architecture.options.seed)
    fitted = architecture.fit(features.front_end, train, test)
    front_end, columns = fitted.front_end, output_columns(train.label_counts)

    def decide(outputs: Floats) -> Ints:
        return np.stack([outputs[:, span].argmax(axis=1) for span in columns], axis=1)

    def accuracy(predict: Predictor) -> dict[str, float]:
        votes = decide(_outputs(predict, front_end, test.features))
        return {
            target.name: balanced_accuracy(test.labels[:, index], votes[:, index])
            for index, target in enumerate(targets)
        }

    int8 = quantize(fitted.network, _calibration(front_end, train), accuracy, strict=strict)
    outputs = _outputs(Int8Network(int8.content), front_end, test.features)
    votes, gate = decide(outputs), None
    if architecture.for_the_field:
        negative = outputs[:, -1] if outputs.shape[1] > columns[-1].stop else None
        gate = fit_gate(architecture.sensor, train.features, test.features, negative)
        for index, (target, span) in enumerate(zip(targets, columns, strict=True)):
            votes[:, index] = confident_votes(outputs[:, span], target.normal)
        votes[~gate.is_familiar(test.features, outputs)] = UNFAMILIAR

    checks, scores = [], {}
    for target, its_votes in zip(targets, votes.T, strict=True):
        name, count = target.name, _count(architecture, features, held_out, target, its_votes)
        simulated = features.dataset.simulated
        checks.append(Check(name, target.labels, target.normal, count.count, simulated))
        scores[name] = Score(
            int8.float_accuracy[name],
            int8.int8_accuracy[name],
            float(np.mean(its_votes == UNFAMILIAR)),
            float(np.mean(its_votes <= UNSURE)),
            count.confirmed_wrong,
            count.reason,
        )
    origin = _origin(features, targets, training, held_out, split)
    card = Card(
        architecture=architecture.name,
        front_end=front_end,
        checks=tuple(checks),
        gate=gate,
        data=origin,
        scores=scores,
        quantization=int8.method,
        settings={"seed": architecture.options.seed, **fitted.settings},
        curves={name: np.round(values, 4).tolist() for name, values in fitted.curves.items()},
        cautions=[
            *fitted.cautions,
            *cautions(features.dataset, targets),
            *_untested(targets, test),
            *([_FEW_HELD_OUT] if origin.held_out.specimens < _ENOUGH_SPECIMENS else []),
        ],
    )
    return Trained(with_card(int8.content, card), card)


def balanced_accuracy(truth: Ints, votes: Ints) -> float:
    """Return the mean recall of the labels that occur."""
    return float(recall_score(truth, votes, labels=np.unique(truth), average="macro"))


def split_examples(
    features: FeatureSet, targets: Sequence[Target], training: Flags, held_out: Flags
) -> tuple[Examples, Examples]:
    """Return the training rows with their augmented copies, and the held-out rows."""
    truths = np.stack([target.truth(features.dataset) for target in targets], axis=1)
    labels, label_counts = truths[features.recording], tuple(len(each.labels) for each in targets)
    for target, seen in zip(targets, labels[training].T, strict=True):
        for label in np.delete(target.labels, np.unique(seen)):
            raise UserError(
                f"{features.dataset.folder}: '{target.name}' has no valid window of '{label}' to "
                "train on. Run `insulscope inspect` on those recordings to see why."
            )
    if not held_out.any():
        raise UserError(f"{features.dataset.folder}: no window is left to score on. Record more.")
    sources = features.source_rows(features.augmented)
    is_training = training[sources]
    train = Examples(
        np.concatenate([features.values[training], features.augmented.values[is_training]]),
        np.concatenate([labels[training], labels[sources[is_training]]]),
        label_counts,
        features.negatives.values[training[features.source_rows(features.negatives)]],
        tuple(target.normal for target in targets),
    )
    return train, Examples(features.values[held_out], labels[held_out], label_counts)


def _calibration(front_end: FrontEnd, train: Examples) -> Floats:
    size = min(
        _CALIBRATION_VALUES // front_end.encode(train.features[:1]).size, _CALIBRATION_WINDOWS
    )
    rows = np.random.default_rng(0).permutation(len(train.features))[:size]
    return front_end.encode(train.features[rows])


def _outputs(predict: Predictor, front_end: FrontEnd, features: Floats) -> Floats:
    batch = max(_BATCH_VALUES // front_end.encode(features[:1]).size, 1)
    starts = range(0, len(features), batch)
    return np.concatenate([predict(front_end.encode(features[at : at + batch])) for at in starts])


def _count(
    architecture: Architecture, features: FeatureSet, held_out: Flags, target: Target, votes: Ints
) -> Count:
    recording, window = features.recording[held_out], features.window[held_out]
    starts = np.flatnonzero((np.diff(recording) != 0) | (np.diff(window) != 1)) + 1
    truths = target.truth(features.dataset)[recording[np.r_[0, starts]]].tolist()
    runs = zip(np.split(votes, starts), truths, strict=True)
    stretches = [Stretch(run.tolist(), truth) for run, truth in runs]
    labels, least = len(target.labels), architecture.least_count
    if architecture.for_the_field:
        return choose_count(stretches, labels, least, architecture.sensor)
    return fixed_count(stretches, labels, least, "set by the architecture")


def _origin(
    features: FeatureSet, targets: Sequence[Target], training: Flags, held_out: Flags, split: str
) -> TrainingData:
    def part(rows: Flags) -> tuple[Dataset, PartSize]:
        subset = features.dataset.subset(np.unique(features.recording[rows]).tolist())
        return subset, PartSize(len(set(subset.specimens)), len(subset.entries), int(rows.sum()))

    (seen, train), (_, test) = part(training), part(held_out)
    return TrainingData(
        dataset=seen.folder.resolve().name,
        simulated=features.dataset.simulated,
        split=split,
        training=train,
        held_out=test,
        conditions={
            name: sorted(set(seen.values(name)) - {""})
            for name in _CONDITIONS
            if name in seen.columns
        },
        training_hashes=sorted(entry.fingerprint[:HASH_DIGITS] for entry in seen.entries),
        trained_range=fit_range(features, targets, np.unique(features.recording[training])),
    )


def _untested(targets: Sequence[Target], test: Examples) -> list[str]:
    return [
        f"Nothing held out has '{target.name}' as '{label}', so its score leaves that label out."
        for target, seen in zip(targets, test.labels.T, strict=True)
        for label in np.delete(target.labels, np.unique(seen))
    ]
