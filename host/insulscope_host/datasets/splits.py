"""Splits for scoring: by specimen, to test unseen insulators, or by window, as the papers do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, train_test_split

from insulscope._util.arrays import Flags, Ints
from insulscope_host.datasets.dataset import Dataset
from insulscope_host.datasets.targets import Target


@dataclass(frozen=True)
class Split:
    """Ascending indices of entries, or of windows."""

    train: Ints
    test: Ints


def single_specimen_labels(dataset: Dataset, target: Target) -> list[str]:
    """Return the labels that only one specimen has. No split by specimen can test them."""
    specimens, truth = np.array(dataset.specimens), target.truth(dataset)
    return [
        label
        for index, label in enumerate(target.labels)
        if len(set(specimens[truth == index])) == 1
    ]


def specimen_folds(
    dataset: Dataset, targets: Sequence[Target], folds: int = 5, seed: int = 0
) -> list[Split]:
    """Return splits of the entries that test each specimen once and train on every label.

    A specimen that alone has some label is never tested. If all are such, the list is empty.
    """
    specimens = np.array(dataset.specimens)
    truths = np.stack([target.truth(dataset) for target in targets], axis=1)
    # (label of any target, entry)
    holds = np.array([truth == label for truth in truths.T for label in np.unique(truth)])

    def leaves_every_label_to_train(tested: Flags) -> bool:
        return bool((holds & ~tested).any(axis=1).all())

    free = [name for name in np.unique(specimens) if leaves_every_label_to_train(specimens == name)]
    testable = np.isin(specimens, free)
    groups = _assign_folds(specimens[testable], truths[testable], folds, seed)
    splits = []
    while groups:
        tested, deferred = np.zeros(len(specimens), bool), []
        for name in groups.pop(0):
            if leaves_every_label_to_train(tested | (specimens == name)):
                tested |= specimens == name
            else:
                deferred.append(name)
        splits.append(Split(np.flatnonzero(~tested), np.flatnonzero(tested)))
        groups += [deferred] if deferred else []
    return splits


def _assign_folds(
    specimens: NDArray[np.str_], truths: Ints, folds: int, seed: int
) -> list[list[str]]:
    """Assign the specimens to folds, stratified by their labels."""
    count = len(set(specimens))
    if count < 2:
        return [list(specimens[:1])] if count else []
    _, mixes, sizes = np.unique(truths, axis=0, return_inverse=True, return_counts=True)
    folds = min(folds, count)
    # scikit-learn wants each mix at least once a fold. Repeating every row changes no proportion.
    repeats = -(-folds // sizes.min())
    specimens, mixes = np.repeat(specimens, repeats), np.repeat(mixes.ravel(), repeats)
    splitter = (
        LeaveOneGroupOut()
        if folds == count
        else StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    )
    tests = (test for _, test in splitter.split(mixes, mixes, specimens))
    return [sorted(set(specimens[test])) for test in tests if len(test)]


def window_split(classes: ArrayLike, train_share: float = 0.8, seed: int = 0) -> Split:
    """Return the papers' protocol: each class's windows are shuffled, then split.

    Every recording is both trained and tested on, so the score is optimistic.
    """
    classes = np.asarray(classes)
    is_tested = np.zeros(len(classes), bool)
    for value in np.unique(classes):
        members = np.flatnonzero(classes == value)
        if len(members) > 1:
            size = min(max(round(train_share * len(members)), 1), len(members) - 1)
            is_tested[train_test_split(members, train_size=size, random_state=seed)[1]] = True
    return Split(np.flatnonzero(~is_tested), np.flatnonzero(is_tested))
