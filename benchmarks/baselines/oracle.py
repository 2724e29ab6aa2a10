"""An estimate of the least error that the field features allow, whatever the training."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.baselines.clips import Clip
from insulscope.frontends import FrontEnd
from insulscope.windows.windowing import Windower
from insulscope_host.datasets import Target


def oracle_votes(
    front_end: FrontEnd, targets: Sequence[Target], plenty: Iterable[Clip], clips: list[Clip]
) -> list[np.ndarray]:
    """Learn from `plenty` of specimens in the test's own conditions, which no user has."""

    def features(clip: Clip) -> np.ndarray:
        extract, runs = front_end.extractor(clip.stream), Windower(clip.stream).push(clip.samples)
        return np.concatenate([extract(run.windows) for run in runs if run.windows])

    taught, labels = [], []
    for clip in plenty:
        taught.append(features(clip))
        labels += [[each.labels.index(clip.labels[each.name]) for each in targets]] * len(
            taught[-1]
        )
    networks = []
    for column in np.transpose(labels):
        network = MLPClassifier(64, alpha=0.3, learning_rate_init=3e-3, max_iter=50, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            fitted = make_pipeline(StandardScaler(), network).fit(np.concatenate(taught), column)
        networks.append(fitted)
    return [
        np.transpose([each.predict(rows) for each in networks]) for rows in map(features, clips)
    ]
