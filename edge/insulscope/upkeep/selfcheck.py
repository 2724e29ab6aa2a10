"""Runs known signals through a release, and compares its answers with the host's."""

import json
import platform
from pathlib import Path

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.errors import UserError
from insulscope.models import DEMO, Model, demo_model, load_model
from insulscope.models.assignment import model_paths
from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from insulscope.settings import Settings

TRIALS = "trials.json"
# Processors round floats differently, which can move a network's int8 input by a step. That moves
# an output a little, and may flip a close vote.
PROBABILITY_TOLERANCE = 0.05
FLIPPED_SHARE = 0.02


def answers(stream: StreamFormat, samples: Floats, model: Model | None) -> dict[str, list[float]]:
    """Return the detectors' and a model's outputs for a signal, fed a window at a time."""
    pipeline, size = Pipeline(stream, [model] if model else []), stream.window_samples
    found: dict[str, list[float]] = {"votes": [], "probabilities": []}
    for start in range(0, len(samples), size):
        for decisions in pipeline.push(samples[start : start + size]):
            for ballots in decisions.ballots:
                found["votes"] += map(int, ballots.votes)
                if ballots.probabilities is not None:
                    found["probabilities"] += ballots.probabilities.ravel().tolist()
    return found


def check(release: Path, settings: Settings) -> str:
    """Return how many decisions match, or raise UserError if too few do."""
    for path in model_paths(settings.models):
        load_model(path)
    # For each model: whether each vote is the host's, and how far each output is from the host's.
    agreed: dict[str, list[bool]] = {}
    distances: dict[str, list[float]] = {}
    for trial in json.loads((release / TRIALS).read_bytes()):
        stream = StreamFormat(**trial["stream"] | {"sensor": Sensor(trial["stream"]["sensor"])})
        name, expected = trial["model"], trial["answers"]
        model = demo_model(stream.sensor) if name == DEMO else load_model(release / name)
        with np.load(release / trial["signal"]) as signal:
            actual = answers(stream, signal["samples"], model)
        if any(len(values) != len(expected[key]) for key, values in actual.items()):
            raise UserError(f"The {stream.sensor} windows that are valid here are not the host's.")
        name = f"{Path(name).name} for {stream.sensor}"
        agreed.setdefault(name, []).extend(np.equal(actual["votes"], expected["votes"]).tolist())
        apart = np.abs(np.subtract(actual["probabilities"], expected["probabilities"]))
        distances.setdefault(name, [0.0]).extend(apart.tolist())
    for name, votes in agreed.items():
        flipped, distance = votes.count(False), float(np.max(distances[name]))
        if flipped > FLIPPED_SHARE * len(votes) or not distance <= PROBABILITY_TOLERANCE:
            raise UserError(
                f"The model {name} answers known signals unlike the host: {flipped} of "
                f"{len(votes)} decisions differ, and outputs by up to {distance:.2f}. "
                "Do not use it on this Pi."
            )
    total, same = sum(map(len, agreed.values())), sum(map(sum, agreed.values()))
    count = str(same) if same == total else f"{same} of {total}"
    return f"{count} decisions match on {platform.machine()}"
