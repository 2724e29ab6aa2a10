"""MiniRocket from aeon, with its usual ridge classifier.

aeon pins older libraries than ours, so this file also runs as a script in another interpreter:
$MINIROCKET_PYTHON, else .tools/minirocket, else this one.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_TOOL = Path(__file__).parents[2] / ".tools" / "minirocket" / "bin" / "python"


@dataclass(frozen=True)
class Scores:
    """For each target, the (window, label) scores of the test windows."""

    by_target: list[np.ndarray]
    seconds_per_window: float


def interpreter() -> str | None:
    """Return a Python that has aeon, if there is one."""
    if named := os.environ.get("MINIROCKET_PYTHON"):
        return named
    if _TOOL.exists():
        return str(_TOOL)
    return sys.executable if importlib.util.find_spec("aeon") else None


def minirocket(training: np.ndarray, labels: np.ndarray, test: np.ndarray) -> Scores | None:
    """Fit on (window, sample) windows and (window, target) labels; None if aeon is missing."""
    if not (python := interpreter()):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "windows.npz"
        np.savez(path, training=training, labels=labels, test=test)
        subprocess.run([python, "-P", __file__, path], check=True)
        with np.load(path) as stored:
            scores = [stored[f"arr_{index}"] for index in range(labels.shape[1])]
            return Scores(scores, float(stored["seconds"]))


def _work(path: str) -> None:
    from aeon.transformations.collection.convolution_based import MiniRocket
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.preprocessing import StandardScaler

    with np.load(path) as stored:
        training, labels, test = (stored[name] for name in ("training", "labels", "test"))
    rocket, scaler = MiniRocket(random_state=0), StandardScaler(with_mean=False)
    taught = scaler.fit_transform(rocket.fit_transform(training[:, None]))
    start_s = time.process_time()
    tested = scaler.transform(rocket.transform(test[:, None]))
    seconds = (time.process_time() - start_s) / len(test)
    scores = []
    for truth in labels.T:
        ridge = RidgeClassifierCV(np.logspace(-3, 5, 13), class_weight="balanced")
        score = ridge.fit(taught, truth).decision_function(tested)
        scores.append(score if score.ndim == 2 else np.stack([-score, score], axis=1))
    np.savez(path, *scores, seconds=seconds)


if __name__ == "__main__":
    _work(sys.argv[1])
