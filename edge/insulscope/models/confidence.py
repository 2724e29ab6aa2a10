"""Marks a field model's low-probability votes as unsure, so that they confirm nothing."""

import numpy as np

from insulscope._util.arrays import Floats, Ints
from insulscope_handheld.double_check import UNSURE

# The least probabilities. The normal label needs less, as it claims only that nothing was detected.
_SURE_OF_A_FINDING, _SURE_OF_NORMAL = 0.75, 0.6


def confident_votes(probabilities: Floats, normal: int | None) -> list[int]:
    """Return each window's likeliest label, as an unsure vote if its probability is too low."""
    votes = []
    for row in probabilities.tolist():
        label = row.index(max(row))
        is_sure = row[label] >= (_SURE_OF_NORMAL if label == normal else _SURE_OF_A_FINDING)
        votes.append(label if is_sure else UNSURE - label)
    return votes


def labels_of(votes: Ints) -> Ints:
    """Replace each unsure vote by its label, as scores per window count it."""
    return np.where(votes <= UNSURE, UNSURE - votes, votes)
