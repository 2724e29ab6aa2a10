"""Small datasets and votes whose right answers are known."""

from pathlib import Path

import numpy as np
import soundfile

from insulscope.recordings import ReadOptions
from insulscope.sensors import Sensor, StreamFormat
from insulscope_host.datasets import Dataset, Entry, Target
from insulscope_host.evaluation.traces import VoteTrace

RATE_HZ = 96_000
FAULT = Target("fault", ("no", "yes"), 0)


def write_noise(path, seed, rms=0.01, seconds=0.1, rate_hz=RATE_HZ):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = rms * np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))
    soundfile.write(path, samples, rate_hz, "PCM_24")


def write_current(path, seed, peak=1.0, seconds=4, rate_hz=1000, header=""):
    """One column with no time or unit, so that a manifest must give both."""
    path.parent.mkdir(parents=True, exist_ok=True)
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    noise = np.random.default_rng(seed).standard_normal(len(times_s))
    current = peak * (np.sin(2 * np.pi * 50 * times_s) + 0.01 * noise)
    np.savetxt(path, current, "%.6g", header=header, comments="")


def write_manifest(folder, *lines):
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def entry(name, specimen, **columns):
    stream = StreamFormat(Sensor.ULTRASOUND, RATE_HZ)
    return Entry(Path(name), ReadOptions(), name, name, specimen, columns, stream, 0, name)


def dataset_of(header, *rows):
    """A dataset with no files, from rows such as `a no 10`, which start with the specimen."""
    columns = tuple(header.split())
    entries = tuple(
        entry(f"{number}.wav", row.split()[0], **dict(zip(columns, row.split()[1:], strict=True)))
        for number, row in enumerate(rows)
    )
    return Dataset(Path("data"), Sensor.ULTRASOUND, entries, columns, names_specimens=True)


def trace(truth, votes, specimen="a", target=FAULT, count=4, probabilities=None, **columns):
    votes = np.array(votes, np.intp)
    if probabilities is None:
        probabilities = np.eye(len(target.labels), dtype=np.float32)[votes.clip(0)]
    return VoteTrace(
        entry(specimen, specimen, **columns), target, truth, votes, probabilities, count
    )
