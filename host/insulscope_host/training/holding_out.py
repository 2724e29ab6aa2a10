"""Chooses the rows that a single training run is scored on."""

from collections.abc import Sequence

import numpy as np

from insulscope._util.arrays import Flags
from insulscope_host.datasets import Dataset, Target
from insulscope_host.datasets.splits import specimen_folds
from insulscope_host.training.features import FeatureSet

_FOLDS = 5


def hold_out(features: FeatureSet, targets: Sequence[Target], seed: int) -> tuple[Flags, str]:
    """Return which rows are held out, and a sentence that says how they were chosen."""
    dataset = features.dataset
    usable = np.unique(features.recording)
    subset = dataset.subset(usable.tolist())
    if len(usable) and (tested := _tested_entries(subset, targets, seed)).any():
        unit = "specimens" if dataset.names_specimens else "files"
        return np.isin(features.recording, usable[tested]), f"{unit} that training never saw"
    ends = np.searchsorted(features.recording, features.recording, side="right")
    lengths = np.bincount(features.recording)[features.recording]
    is_late = ends - np.arange(len(ends)) <= np.minimum(-(-lengths // _FOLDS), lengths - 1)
    return is_late, "the last fifth of each recording, as there are too few specimens to spare one"


def _tested_entries(dataset: Dataset, targets: Sequence[Target], seed: int) -> Flags:
    """Return one fold, and a specimen of each label that it lacks, if one can be spared."""
    specimens, truths = np.array(dataset.specimens), [each.truth(dataset) for each in targets]
    # (label of any target, entry)
    holds = np.array([truth == label for truth in truths for label in np.unique(truth)])
    tested = np.zeros(len(specimens), bool)
    for fold in specimen_folds(dataset, targets, _FOLDS, seed):
        if not tested.any():
            tested[fold.test] = True
        for name in np.unique(specimens[fold.test]):
            wider = tested | (specimens == name)
            adds_a_label = ((holds & wider).any(axis=1) > (holds & tested).any(axis=1)).any()
            if adds_a_label and (holds & ~wider).any(axis=1).all():
                tested = wider
    return tested
