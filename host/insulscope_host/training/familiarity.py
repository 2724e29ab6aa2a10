"""Fits the gate that rejects windows far from the training data, and the trained range."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.decomposition import FactorAnalysis

from insulscope._util.arrays import Floats, Ints
from insulscope.models.trained_range import TrainedRange
from insulscope.models.unfamiliar import UnfamiliarGate
from insulscope.sensors import Sensor
from insulscope_host.datasets import Target
from insulscope_host.training.features import FeatureSet

_FACTORS = 8
_MOST_ROWS = 8000
# The features are natural logs. No change under a third counts, however alike the specimens were.
_LEAST_SPREAD = 0.3
# The shares of windows that each of the gate's two tests may reject.
_TRAINING_SHARE, _HELD_OUT_SHARE = 0.001, 0.004
# New insulators differ more than those seen, so the distance limit has a margin.
_DISTANCE_MARGIN = 1.5
_LEAST_NEGATIVE_LIMIT = 0.8
# A current ten times beyond all that was seen has the wrong unit or the wrong shunt.
_LEVEL_MARGIN = math.log(10)


def fit_gate(
    sensor: Sensor, training: Floats, held_out: Floats, negative_probabilities: Floats | None
) -> UnfamiliarGate:
    """Return a gate that rejects under 1% of the held-out windows."""
    sample = training[:: -(-len(training) // _MOST_ROWS)].astype(np.float64)
    with warnings.catch_warnings(action="ignore"):
        factors = FactorAnalysis(min(_FACTORS, len(sample)), max_iter=30, random_state=0).fit(
            sample
        )
    gate = UnfamiliarGate(
        means=factors.mean_.round(3).tolist(),
        loadings=factors.components_.round(3).tolist(),
        own_variances=(factors.noise_variance_ + _LEAST_SPREAD**2).round(3).tolist(),
        distance_limit=0,
    )
    distance = max(
        _upper_quantile(_TRAINING_SHARE, gate.distances(sample.astype(np.float32))),
        _upper_quantile(_HELD_OUT_SHARE, gate.distances(held_out)),
    )
    gate = replace(gate, distance_limit=round(_DISTANCE_MARGIN * distance + 1, 1))
    if sensor is Sensor.LEAKAGE:
        levels = np.concatenate([training[:, 0], held_out[:, 0]]).tolist()
        gate = replace(
            gate, level_limits=[min(levels) - _LEVEL_MARGIN, max(levels) + _LEVEL_MARGIN]
        )
    if negative_probabilities is None:
        return gate
    limit = max(_upper_quantile(_HELD_OUT_SHARE, negative_probabilities), _LEAST_NEGATIVE_LIMIT)
    return replace(gate, stranger_limit=limit)


def fit_range(features: FeatureSet, targets: Sequence[Target], trained: Ints) -> TrainedRange:
    """Return the distances and the loudest background of the recordings with those indices."""
    dataset = features.dataset
    if dataset.sensor is Sensor.LEAKAGE:
        return TrainedRange()
    distances_m = [each for index in trained if (each := dataset.entries[index].distance_m)]
    # Loud discharge would pass for background, so only normal insulators count, if there are any.
    is_normal = np.ones(len(dataset.entries), bool)
    for target in targets:
        if target.normal is not None:
            is_normal &= target.truth(dataset) == target.normal
    quiet = trained[is_normal[trained]] if is_normal[trained].any() else trained
    noises = (np.median(features.noises_dbfs[index], axis=0).tolist() for index in quiet)
    return TrainedRange(
        (min(distances_m), max(distances_m)) if distances_m else None,
        [round(max(band), 1) for band in zip(*noises, strict=False)],
    )


def _upper_quantile(share: float, values: Floats) -> float:
    return float(np.quantile(values, 1 - share, method="higher"))
