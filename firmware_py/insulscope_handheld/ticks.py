"""Time on a millisecond counter that wraps, as MicroPython's `ticks_ms` does."""

PERIOD_MS = 1 << 30
_MASK = PERIOD_MS - 1


def since(then_ms: int, now_ms: int) -> int:
    """Return the milliseconds that have passed, which must be under 12 days."""
    return (now_ms - then_ms) & _MASK
