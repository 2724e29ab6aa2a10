"""Labelled signals in memory, and a model's votes and errors on them."""

from dataclasses import dataclass

import numpy as np

from insulscope.models import Model
from insulscope.models.confidence import labels_of
from insulscope.pipeline import Pipeline
from insulscope.recordings import open_recording
from insulscope.sensors import StreamFormat
from insulscope.simulator import Recording
from insulscope_handheld.double_check import NO_VOTE, UNFAMILIAR
from insulscope_host.datasets import Entry, Target


@dataclass(frozen=True)
class Clip:
    """A labelled signal in memory."""

    samples: np.ndarray
    stream: StreamFormat
    labels: dict[str, str]

    def windows(self) -> np.ndarray:
        length = self.stream.window_samples
        return self.samples[: len(self.samples) // length * length].reshape(-1, length)


def simulated_clip(recording: Recording) -> Clip:
    scene = recording.scene
    return Clip(np.concatenate(list(scene.blocks(recording.seconds))), scene.stream, scene.labels)


def read_clip(entry: Entry) -> Clip:
    blocks = open_recording(entry.path, entry.options).blocks(entry.samples)
    return Clip(np.concatenate(list(blocks)), entry.stream, dict(entry.columns))


def model_ballots(model: Model, clip: Clip) -> list[list]:
    decisions = Pipeline(clip.stream, [model]).push(clip.samples)
    return [each.ballots[-len(model.card.checks) :] for each in decisions]


def model_votes(model: Model, clip: Clip) -> np.ndarray:
    """Return (window, target) votes, for the windows that are valid, sure or not."""
    runs = [np.transpose([each.votes for each in run]) for run in model_ballots(model, clip)]
    votes = np.concatenate(runs)
    return labels_of(votes[votes[:, 0] != NO_VOTE])


def window_errors(target: Target, index: int, clips: list[Clip], votes: list[np.ndarray]) -> float:
    """Return the share of windows with a wrong label, with every true label weighing alike."""
    truths = [target.labels.index(clip.labels[target.name]) for clip in clips]
    truth, cast = np.repeat(truths, list(map(len, votes))), np.concatenate(votes)[:, index]
    wrong = (cast != truth) & (cast != UNFAMILIAR)
    return float(np.mean([wrong[truth == label].mean() for label in set(truths)]))
