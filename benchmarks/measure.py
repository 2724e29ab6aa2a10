"""What every benchmark shares: a figure to report, and fair timing."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Figure:
    """One row of the report. `met` is None where there is no target."""

    what: str
    ours: str
    baseline: str = ""
    target: str = ""
    met: bool | None = None


def interleaved_seconds(
    *jobs: Callable[[], object], rounds: int = 7, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Run the jobs in turn, so that a noisy machine slows all alike; return each one's best."""
    best_s = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start_s = clock()
            job()
            best_s[index] = min(best_s[index], clock() - start_s)
    return best_s
