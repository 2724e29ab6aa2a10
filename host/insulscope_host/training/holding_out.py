"""Chooses the rows that a single training run is scored on."""

from collections.abc import Sequence

import numpy as np

from insulscope.arrays import Flags
from insulscope_host.datasets import Target
from insulscope_host.datasets.splits import specimen_folds
from insulscope_host.training.features import FeatureSet

_FOLDS = 5


def hold_out(features: FeatureSet, targets: Sequence[Target], seed: int) -> tuple[Flags, str]:
    """Return which rows are held out, and a sentence that says how they were chosen."""
    dataset = features.dataset
    usable = np.unique(features.recording)
    subset = dataset.subset(usable.tolist())
    truths = [target.truth(subset) for target in targets]
    if folds := specimen_folds(subset, targets, _FOLDS, seed) if len(usable) else []:
        # With few specimens, only some folds hold every label.
        fold = max(folds, key=lambda fold: sum(len(set(truth[fold.test])) for truth in truths))
        unit = "specimens" if dataset.names_specimens else "files"
        return np.isin(features.recording, usable[fold.test]), f"{unit} that training never saw"
    ends = np.searchsorted(features.recording, features.recording, side="right")
    lengths = np.bincount(features.recording)[features.recording]
    is_late = ends - np.arange(len(ends)) <= np.minimum(-(-lengths // _FOLDS), lengths - 1)
    return is_late, "the last fifth of each recording, as there are too few specimens to spare one"
