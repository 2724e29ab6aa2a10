"""The field models' window errors against two peers, on recordings that training never saw."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from benchmarks.baselines.clips import Clip, model_votes, read_clip, simulated_clip, window_errors
from benchmarks.baselines.oracle import oracle_votes
from benchmarks.baselines.peers import minirocket_votes, paper_votes
from benchmarks.measure import SHARED_DATA, Figure
from insulscope.models import Model
from insulscope.pipeline import Pipeline
from insulscope.recordings import open_recording
from insulscope.sensors import Sensor
from insulscope.simulator import Recording, design, write_dataset
from insulscope.summary import summarise
from insulscope_handheld.double_check import UNFAMILIAR
from insulscope_host.architectures.base import TrainingOptions
from insulscope_host.datasets import Dataset, Target, load_dataset
from insulscope_host.training.workflow import Job, prepare

_SEEDS = 3


def figures() -> Iterator[Figure]:
    if (SHARED_DATA / "discharge-sound").is_dir():
        yield from real_discharge()
    yield from simulated_ultrasound()
    yield from simulated_leakage()


def real_discharge() -> Iterator[Figure]:
    dataset = load_dataset(SHARED_DATA / "discharge-sound")
    labels = np.array(dataset.values("label"))
    runs = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    earlier = np.concatenate([run[: len(run) * 6 // 10] for run in runs])
    later = [read_clip(entry) for at, entry in enumerate(dataset.entries) if at not in earlier]
    # A resonance, a dip and a tilt, which stand in for another microphone.
    microphone = signal.firwin2(33, [0, 0.3, 0.5, 0.7, 1], [1.2, 0.6, 1.1, 0.4, 0.7])
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "as recorded": lambda x: x,
        "at +6 dB": lambda x: 2 * x,
        "at a quarter of the amplitude": lambda x: x / 4,
        "at -20 dB, in 16 bits": lambda x: np.rint(x * 3276.8) / 32768,
        "filtered as by another microphone": lambda x: np.convolve(x, microphone, "valid"),
    }
    tests = {
        f"Real discharge, later clips, {name}": [
            replace(clip, samples=change(clip.samples).astype(np.float32)) for clip in later
        ]
        for name, change in changes.items()
    }
    job = prepare(dataset.subset(earlier.tolist()))
    model = Model(job.train().content)
    yield from _contest(job, model, tests)
    summaries = [
        summarise(Pipeline(recording.stream, [model]), recording.blocks(1 << 20))
        for recording in map(
            open_recording, sorted((SHARED_DATA / "outdoor-ultrasound").glob("*.wav"))
        )
    ]
    verdicts = [summary["findings"]["label"]["verdict"] for summary in summaries]
    alarms = sum(verdict not in ("none", "unfamiliar", "inconclusive") for verdict in verdicts)
    ours = f"{alarms} of {len(verdicts)}; {verdicts.count('unfamiliar')} unfamiliar"
    yield Figure("Its alarms on real bats and crickets", ours, target="0", met=not alarms)


def simulated_ultrasound() -> Iterator[Figure]:
    def scenes(seed: int, specimens: int, seconds: float, **ranges) -> list[Recording]:
        return design(
            Sensor.ULTRASOUND,
            seed=seed,
            specimens=specimens,
            seconds=seconds,
            rate_hz=96e3,
            **ranges,
        )

    conditions = {"distance_m": (1.2, 2.5), "background_db": (0, 5)}
    test = list(map(simulated_clip, scenes(2, 30, 0.4, **conditions)))
    with tempfile.TemporaryDirectory() as scratch:
        training = scenes(1, 20, 0.8, distance_m=(0.4, 1.2), background_db=(-5, 0))
        job = prepare(_written(Path(scratch), training))
        model = Model(job.train().content)
        yield from _contest(job, model, {"Simulated, farther and noisier": test})
    yield from _floors(job.targets, model, test, scenes(4, 200, 0.4, **conditions), "case")
    for distance_m in (1, 5, 10, 15):
        far = scenes(3, 12, 0.5, distance_m=(distance_m,) * 2, background_db=(0, 0))
        yield _at_distance(distance_m, job.targets, model, list(map(simulated_clip, far)))


def simulated_leakage() -> Iterator[Figure]:
    noisier = partial(design, Sensor.LEAKAGE, background_db=(2, 8))
    test = list(map(simulated_clip, noisier(seed=2, specimens=63, seconds=6)))
    with tempfile.TemporaryDirectory() as scratch:
        training = design(Sensor.LEAKAGE, seed=1, specimens=42, seconds=12, background_db=(-5, 2))
        job = prepare(_written(Path(scratch), training))
        model = Model(job.train().content)
        yield from _contest(job, model, {"Simulated, noisier": test})
    yield from _floors(job.targets, model, test, noisier(seed=4, specimens=630, seconds=2), "icing")


def _contest(job: Job, model: Model, tests: dict[str, list[Clip]]) -> Iterator[Figure]:
    """Train the peers on the field model's own training part, and score all on each test."""
    clips = [clip for test in tests.values() for clip in test]
    ours = [[model_votes(each, clip) for clip in clips] for each in (model, *_reseeded(job))]
    peers = {"paper": paper_votes(job, clips), **minirocket_votes(job, clips)}
    end = 0
    for name, test in tests.items():
        start, end = end, end + len(test)
        for index, target in enumerate(job.targets):
            errors = [window_errors(target, index, test, votes[start:end]) for votes in ours]
            theirs = {
                peer: window_errors(target, index, test, votes[start:end])
                for peer, votes in peers.items()
            }
            strange = np.mean(np.concatenate(ours[0][start:end])[:, index] == UNFAMILIAR)
            best = min(theirs.values())
            allowed = best if best < 0.02 else best / 2
            yield Figure(
                f"{name}: `{target.name}` errors",
                f"{errors[0]:.1%} ({min(errors):.1%} to {max(errors):.1%} over {_SEEDS} seeds); "
                f"{strange:.1%} unfamiliar",
                "; ".join(f"{peer} {error:.1%}" for peer, error in theirs.items())
                + ("" if len(peers) > 1 else "; MiniRocket is not installed"),
                f"at most {allowed:.1%}",
                errors[0] <= allowed if len(peers) > 1 else None,
            )


def _floors(
    targets: Sequence[Target], model: Model, test: list[Clip], plenty: list[Recording], column: str
) -> Iterator[Figure]:
    """Show where the errors lie, and how many are left with no shift and specimens to spare."""
    ours = [model_votes(model, clip) for clip in test]
    oracle = oracle_votes(model.card.front_end, targets, map(simulated_clip, plenty), test)
    groups: dict[str, list[int]] = {}
    for at, clip in enumerate(test):
        groups.setdefault(clip.labels[column], []).append(at)
    for index, target in enumerate(targets):
        errors = {
            name: window_errors(target, index, [test[at] for at in its], [ours[at] for at in its])
            for name, its in groups.items()
        }
        yield Figure(
            f"`{target.name}` errors by `{column}`, and the floor of these features",
            "; ".join(f"{name}: {error:.0%}" for name, error in errors.items()),
            f"{window_errors(target, index, test, oracle):.1%} in all, if trained on "
            f"{len(plenty):,} specimens in the test's conditions",
        )


def _reseeded(job: Job) -> Iterator[Model]:
    for seed in range(1, _SEEDS):
        architecture = replace(job.architecture, options=TrainingOptions(seed))
        yield Model(replace(job, architecture=architecture).train().content)


def _at_distance(
    metres: float, targets: Sequence[Target], model: Model, clips: list[Clip]
) -> Figure:
    votes = [model_votes(model, clip) for clip in clips]
    errors = (
        f"`{each.name}` {window_errors(each, at, clips, votes):.0%}"
        for at, each in enumerate(targets)
    )
    return Figure(
        f"Simulated at {metres} m: the model's errors",
        f"{', '.join(errors)}; {np.mean(np.concatenate(votes) == UNFAMILIAR):.0%} unfamiliar",
    )


def _written(folder: Path, recordings: list[Recording]) -> Dataset:
    write_dataset(folder / "training", recordings)
    return load_dataset(folder / "training")
