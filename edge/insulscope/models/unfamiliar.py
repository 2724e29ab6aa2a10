"""The unfamiliar gate: finds the windows that are unlike a model's training data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from insulscope._util.arrays import Flags, Floats


@dataclass(frozen=True)
class UnfamiliarGate:
    """Rejects windows far from the training data, or like the synthetic negatives."""

    # A factor analysis of the training features.
    means: list[float]
    # (factor, feature)
    loadings: list[list[float]]
    own_variances: list[float]
    # The largest familiar squared Mahalanobis distance.
    distance_limit: float
    # The largest familiar value of the network's last output, which scores synthetic negatives.
    # None if training had none. Model files store it under this name.
    stranger_limit: float | None = None
    # For leakage, the lowest and highest familiar level, which is the first feature.
    level_limits: list[float] | None = None

    @cached_property
    def _whitening(self) -> tuple[Floats, Floats]:
        loadings = np.array(self.loadings)
        root = np.linalg.cholesky(loadings.T @ loadings + np.diag(self.own_variances))
        return np.array(self.means, np.float32), np.linalg.inv(root).T.astype(np.float32, "C")

    def distances(self, features: Floats) -> Floats:
        """Return each window's squared Mahalanobis distance from the training features."""
        means, whitening = self._whitening
        white = (features - means).dot(whitening)
        white *= white
        distances: Floats = np.add.reduce(white, axis=1)
        return distances

    def is_familiar(self, features: Floats, outputs: Floats) -> Flags:
        """Tell which windows are familiar, given the network's outputs for them."""
        familiar = self.distances(features) <= self.distance_limit
        if self.stranger_limit is not None:
            familiar &= outputs[:, -1] <= self.stranger_limit
        if self.level_limits:
            lowest, highest = self.level_limits
            familiar &= (lowest <= features[:, 0]) & (features[:, 0] <= highest)
        return familiar
