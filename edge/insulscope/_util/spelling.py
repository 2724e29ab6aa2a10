"""Finds the name that a user probably meant."""

from collections.abc import Iterable

# A wrong hint in an error costs little, but a wrong refusal stops good input.
HINT_LIKENESS = 0.6
_REFUSAL_LIKENESS = 0.8


def likeness(typed: str, name: str) -> float:
    """Return how alike two names are, from 0 to 1, whatever their letter case."""
    typed, name = typed.casefold(), name.casefold()
    # People cut names short, as `shunt` for `shunt_ohms`, and less often add to them.
    if typed and name.startswith(typed):
        return max(_ratio(typed, name), _REFUSAL_LIKENESS)
    return max(_ratio(typed, name), HINT_LIKENESS * typed.startswith(name))


def nearest(typed: str, names: Iterable[str]) -> str | None:
    """Return the name to suggest for one that is known to be wrong, if any is near."""
    best = max(names, key=lambda name: (likeness(typed, name), _ratio(typed, name)), default=None)
    return best if best and likeness(typed, best) >= HINT_LIKENESS else None


def did_you_mean(typed: str, names: Iterable[str], otherwise: str) -> str:
    """Return a sentence that suggests the nearest name, or `otherwise` if none is near."""
    best = nearest(typed, names)
    return f"Did you mean {best!r}?" if best else otherwise


def misspelling_of(typed: str, names: Iterable[str]) -> str | None:
    """Return a name so near to `typed` that `typed` should be refused as a slip for it."""
    # Two swapped letters leave too little of a short name for the ratio to see.
    swapped = {
        typed[: n - 1] + typed[n] + typed[n - 1] + typed[n + 1 :] for n in range(1, len(typed))
    }
    near = (name for name in names if name in swapped or _ratio(typed, name) >= _REFUSAL_LIKENESS)
    return nearest(typed, near)


def _ratio(typed: str, name: str) -> float:
    # Most runs misspell nothing, and need not wait for the import.
    from difflib import SequenceMatcher

    return SequenceMatcher(None, name, typed).ratio()
