"""Computes a dataset's features once, on all cores, through the pipeline's own first stage."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

import numpy as np

from insulscope._util.arrays import Floats, Ints
from insulscope.errors import UserError
from insulscope.frontends import FrontEnd
from insulscope.models.trained_range import noise_dbfs
from insulscope.recordings import open_recording
from insulscope.sensors import Sensor
from insulscope.windows import SoundWindows
from insulscope.windows.windowing import Windower, batch_samples
from insulscope_handheld.withholding import measurement_status
from insulscope_host.datasets import Dataset, Entry
from insulscope_host.datasets.workers import for_each_entry
from insulscope_host.training.augmentation import excerpt_stream, excerpts

if TYPE_CHECKING:
    from insulscope_host.architectures.base import Architecture

# The augmented windows for a whole dataset, and the most for each real window.
_AUGMENTED_WINDOWS = {Sensor.ULTRASOUND: 30_000, Sensor.HETERODYNE: 30_000, Sensor.LEAKAGE: 8000}
_MOST_COPIES = 100
# The cost of one augmented copy, relative to analysing the plain recording.
_EFFORT_OF_A_COPY = 20


@dataclass(frozen=True)
class Rows:
    """Features, a window a row. They lie in a temporary file, so memory holds only those in use."""

    values: Floats
    # The index of each row's entry in the dataset, ascending.
    recording: Ints
    # Each row's window in that recording, invalid windows counted.
    window: Ints


@dataclass(frozen=True)
class FeatureSet(Rows):
    """A dataset's valid windows in order, with their augmented copies and synthetic negatives."""

    dataset: Dataset
    front_end: FrontEnd
    # The status of each entry as a whole.
    statuses: list[str]
    # For sound, each entry's (window, band) background, in its valid windows.
    noises_dbfs: list[Floats]
    augmented: Rows
    negatives: Rows

    def source_rows(self, derived: Rows) -> Ints:
        """Return the row that each augmented or negative row came from."""
        keys = (self.recording << 32) + self.window
        return np.searchsorted(keys, (derived.recording << 32) + derived.window, side="right") - 1


def compute_features(dataset: Dataset, architecture: Architecture) -> FeatureSet:
    """Return the features for an architecture. They serve for any split and any seed."""
    slowest = min(dataset.entries, key=lambda entry: entry.stream.rate_hz)
    front_end = architecture.front_end(slowest.stream.rate_hz)
    if not front_end.accepts_rate(slowest.stream.rate_hz):
        raise UserError(
            f"{slowest.place}: its rate of {slowest.stream.rate_hz:g} Hz is too low for the "
            f"{architecture.name} architecture, which needs {front_end.lowest_rate_hz:g} Hz."
        )
    windows = sum(entry.samples // entry.stream.window_samples for entry in dataset.entries)
    copies = min(_AUGMENTED_WINDOWS[dataset.sensor] / max(windows, 1), _MOST_COPIES)
    copies *= architecture.for_the_field
    effort = 1 + _EFFORT_OF_A_COPY * copies
    results = for_each_entry(dataset, "features", _entry_rows, front_end, copies, effort=effort)
    stores = [_RowFile(front_end.feature_shape) for _ in range(3)]
    statuses, noises_dbfs = [], []
    for index, (_, (status, noise, kinds)) in enumerate(results):
        statuses.append(status)
        noises_dbfs.append(noise)
        for store, pieces in zip(stores, kinds, strict=True):
            store.add(index, pieces)
    plain, augmented, negatives = (store.finish() for store in stores)
    return FeatureSet(
        plain.values,
        plain.recording,
        plain.window,
        dataset,
        front_end,
        statuses,
        noises_dbfs,
        augmented,
        negatives,
    )


# The features of consecutive windows, and the number of the first.
_Piece = tuple[Floats, int]


def _entry_rows(
    entry: Entry, front_end: FrontEnd, copies: float
) -> tuple[str, Floats, list[list[_Piece]]]:
    """Return a recording's status, its background, and its plain, augmented and negative pieces."""
    plain: list[_Piece] = []
    augmented: list[_Piece] = []
    negatives: list[_Piece] = []
    # Seeded by the samples alone, so that the file's name and place change nothing.
    rng = np.random.default_rng(list(entry.fingerprint.encode()))
    excerpt_format = excerpt_stream(entry.stream, front_end)
    windower, excerpt_windower = Windower(entry.stream), Windower(excerpt_format)
    extract, extract_excerpt = (
        front_end.extractor(entry.stream),
        front_end.extractor(excerpt_format),
    )

    def excerpt_pieces(samples: Floats, first: int) -> Iterator[tuple[bool, _Piece]]:
        for excerpt in excerpts(samples.ravel(), entry.stream, excerpt_format, copies, rng):
            excerpt_windower.gap()
            for run in excerpt_windower.push(excerpt.samples):
                if run.windows:
                    start = min(excerpt.first_window, len(samples) - len(run.samples))
                    yield excerpt.is_negative, (extract_excerpt(run.windows), first + start)

    noises: list[Floats] = []
    first, windows = 0, Counter[str]()
    for block in open_recording(entry.path, entry.options).blocks(batch_samples(entry.stream)):
        for run in windower.push(block):
            if run.windows:
                plain.append((extract(run.windows), first))
                for is_negative, piece in excerpt_pieces(run.samples, first) if copies else ():
                    (negatives if is_negative else augmented).append(piece)
            if isinstance(run.windows, SoundWindows):
                noises.append(noise_dbfs(run.windows, entry.stream))
            first += len(run.samples)
            windows[run.status] += len(run.samples)
    noise = np.concatenate(noises) if noises else np.empty((0, 0), np.float32)
    return measurement_status(windows), noise, [plain, augmented, negatives]


class _RowFile:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - `finish` closes it.
        self._places = [np.empty((2, 0), np.intp)]

    def add(self, recording: int, pieces: list[_Piece]) -> None:
        for values, first in pieces:
            self._file.write(values.astype(np.float32).tobytes())
            count = len(values)
            self._places.append(np.array([[recording] * count, range(first, first + count)]))

    def finish(self) -> Rows:
        recording, window = np.concatenate(self._places, axis=1)
        shape = (len(window), *self._shape)
        with self._file:
            self._file.flush()
            if not len(window):
                return Rows(np.empty(shape, np.float32), recording, window)
            values = np.memmap(self._file, np.float32, "r", shape=shape)
        return Rows(np.asarray(values), recording, window)
