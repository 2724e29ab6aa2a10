"""When invalid windows keep a measurement from saying that nothing is there.

The handheld and `inspect` both judge by this.
"""

# Lost and clipped windows may be the very ones that held a finding; silence is only a late start.
_TOLERATED_PERCENT = {"clipped": 2, "no current: lead open or line dead": 50, "silent": 80}


def spoiling_cause(invalid: dict[str, int], windows: int) -> str | None:
    """Return the gravest cause that took too many of the windows, given how many each took."""
    causes = [cause for cause in invalid if 100 * invalid[cause] > _tolerated(cause) * windows]
    return min(causes, key=_tolerated) if causes else None


def _tolerated(cause: str) -> int:
    return _TOLERATED_PERCENT.get(cause, 0)
