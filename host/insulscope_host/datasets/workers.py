"""Runs a function on each recording of a dataset, in parallel when that is quicker."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed

from insulscope._util.arrays import Floats
from insulscope._util.progress import progress
from insulscope.recordings import open_recording
from insulscope.windows.windowing import Windower, batch_samples
from insulscope_host.datasets.dataset import Dataset, Entry

Result = TypeVar("Result")

# Less work than this is done before worker processes could start.
_PARALLEL_SAMPLES = 100_000_000


def for_each_entry(
    dataset: Dataset, what: str, work: Callable[..., Result], *arguments: object, effort: float = 1
) -> Iterator[tuple[Entry, Result]]:
    """Yield each entry, in order, with `work(entry, *arguments)`.

    `what` names the progress bar, and `effort` is the work's cost against a plain analysis.
    """
    entries = dataset.entries
    jobs = -1 if effort * sum(entry.samples for entry in entries) > _PARALLEL_SAMPLES else 1
    results = Parallel(jobs, return_as="generator")(
        delayed(work)(entry, *arguments) for entry in entries
    )
    return zip(entries, progress(results, what, len(entries)), strict=True)


def valid_windows(entry: Entry) -> Iterator[Floats]:
    """Yield each run of a recording's valid windows, as (window, sample) samples."""
    windower = Windower(entry.stream)
    for block in open_recording(entry.path, entry.options).blocks(batch_samples(entry.stream)):
        yield from (run.samples for run in windower.push(block) if run.windows)
