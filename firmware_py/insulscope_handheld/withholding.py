"""When invalid windows keep a measurement from saying that nothing is there.

The handheld, `inspect` and the evaluation harness all judge by this.
"""

from insulscope_handheld.double_check import (
    INCONCLUSIVE,
    NO_VOTE,
    STEADY_PERCENT,
    DoubleCheck,
    label_of,
)
from insulscope_handheld.vocabulary import CLIPPED, OK, SILENT, TOO_SHORT

# Lost and clipped windows may be the very ones that held a finding.
_TOLERATED_CLIPPED_PERCENT = 2
# A recorder may start late, or be knocked. Any longer, and the sensor was not hearing throughout.
_TOLERATED_WINDOWS = 2


def measurement_status(windows: dict[str, int]) -> str:
    """Return OK, or why there is no valid measurement, given how many windows had each status."""
    invalid = [cause for cause in windows if cause not in (OK, TOO_SHORT) and windows[cause]]
    total = windows.get(OK, 0) + sum([windows[cause] for cause in invalid])
    over = [cause for cause in invalid if windows[cause] > _tolerated(cause, total)]
    if over:
        # Sorted, so that a tie goes the same way on MicroPython, whose dicts have no order.
        return max(sorted(over), key=lambda cause: windows[cause])
    if 100 * windows.get(OK, 0) < STEADY_PERCENT * total:
        return max(invalid, key=lambda cause: windows[cause])
    return OK if total else TOO_SHORT


def withheld(outcome: int, normal: int | None, instead: int = INCONCLUSIVE) -> int:
    """Return what is left of a verdict on a doubtful signal: a finding stands, but no all-clear."""
    return instead if outcome == normal else outcome


def invalid_vote(vote: int, normal: int | None) -> int:
    """Return what counts of an invalid window's vote: a finding, but never the normal label."""
    return NO_VOTE if label_of(vote) == normal else vote


def conclusion(check: DoubleCheck, status: str) -> tuple[int, int]:
    """Return the verdict and the likely label of a measurement with that status."""
    verdict, likely = check.verdict(), check.likely()
    if status == OK:
        return verdict, likely
    return withheld(verdict, check.normal), withheld(likely, check.normal, NO_VOTE)


def _tolerated(cause: str, total: int) -> int:
    if cause == CLIPPED:
        return min(total * _TOLERATED_CLIPPED_PERCENT // 100, _TOLERATED_WINDOWS)
    return _TOLERATED_WINDOWS if cause == SILENT else 0
