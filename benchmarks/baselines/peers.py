"""The votes of the field model's peers, trained on its data and given as much signal."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import signal

from benchmarks.baselines.clips import Clip, model_ballots, read_clip
from benchmarks.baselines.minirocket import minirocket
from insulscope.dsp.envelopes import LOOK_BACK_WINDOWS
from insulscope.frontends.field_leakage import FULL_RATE_HZ
from insulscope.models import Model
from insulscope.sensors import Sensor
from insulscope_host.architectures.base import TrainingOptions
from insulscope_host.training.trainer import train_model
from insulscope_host.training.workflow import Job, prepare

# The icing paper's 60 epochs of 180 images.
_PAPER_IMAGES_SEEN = 60 * 180


def paper_votes(job: Job, clips: list[Clip]) -> list[np.ndarray]:
    dataset, epochs = job.features.dataset, None
    if dataset.sensor is Sensor.LEAKAGE:
        epochs = math.ceil(_PAPER_IMAGES_SEEN / np.count_nonzero(~job.held_out))
    paper = prepare(dataset, job.targets, "paper", TrainingOptions(epochs=epochs))
    rows = ~job.held_out, job.held_out
    trained = train_model(paper.architecture, paper.features, job.targets, *rows, "", strict=False)
    model, votes = Model(trained.content), []
    for clip in clips:
        runs = [run for run in model_ballots(model, clip) if run[0].probabilities is not None]
        scores = [
            np.concatenate([each.probabilities for each in of]) for of in zip(*runs, strict=True)
        ]
        votes.append(_pooled_votes(clip, scores))
    return votes


def minirocket_votes(job: Job, clips: list[Clip]) -> dict[str, list[np.ndarray]]:
    def windows_of(some: list[Clip]) -> np.ndarray:
        windows = np.concatenate([clip.windows() for clip in some])
        if some[0].stream.sensor is Sensor.LEAKAGE:
            # The bandwidth that the field model gets.
            return signal.resample_poly(windows, 1, round(some[0].stream.rate_hz / FULL_RATE_HZ), 1)
        return windows

    entries = job.features.dataset.entries
    taught = [read_clip(entries[at]) for at in np.unique(job.features.recording[~job.held_out])]
    truths = [
        [each.labels.index(clip.labels[each.name]) for each in job.targets] for clip in taught
    ]
    labels = np.repeat(truths, [len(clip.windows()) for clip in taught], axis=0)
    ends = np.cumsum([len(clip.windows()) for clip in clips])[:-1]
    scalings = {"MiniRocket": lambda x: x, "scaled": lambda x: x / x.std(axis=1, keepdims=True)}
    peers = {}
    for name, scale in scalings.items():
        if scores := minirocket(scale(windows_of(taught)), labels, scale(windows_of(clips))):
            by_clip = zip(*(np.split(each, ends) for each in scores.by_target), strict=True)
            peers[name] = list(map(_pooled_votes, clips, by_clip))
    return peers


def _pooled_votes(clip: Clip, scores: Sequence[np.ndarray]) -> np.ndarray:
    """Add up each target's scores over the field model's look-back, to give as much signal."""
    look_back = np.ones(1 if clip.stream.sensor is Sensor.LEAKAGE else LOOK_BACK_WINDOWS)
    return np.transpose(
        [signal.lfilter(look_back, 1, each, axis=0).argmax(axis=1) for each in scores]
    )
