"""Turns TOML tables into the schema's classes, and names the nearest right key or value."""

import dataclasses
import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from insulscope._util.spelling import HINT_LIKENESS, likeness, nearest
from insulscope.errors import UserError
from insulscope.settings.schema import Settings, Within

Table = TypeVar("Table")

_NUMBER_START = re.compile(r"\s*[-+]?\d+(\.\d+)?(?![\d,.])")
_TRUE_WORDS = ("true", "yes", "on", "1")


def from_table(kind: type[Table], table: dict[str, Any], folder: Path, prefix: str = "") -> Table:
    """Return the TOML table as that class, with paths that start from the folder."""
    hints = get_type_hints(kind, include_extras=True)
    for key in table:
        if key not in hints:
            raise UserError(f"there is no setting {prefix}{key}. {_suggest_key(prefix, key)}")
    return kind(**{key: _value(hints[key], table[key], folder, prefix + key) for key in table})


def keys(kind: type = Settings, prefix: str = "") -> Iterator[str]:
    """Yield the dotted name of every table and setting."""
    for key, hint in get_type_hints(kind).items():
        yield prefix + key
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            yield from keys(hint, f"{key}.")


def _suggest_key(prefix: str, typed: str) -> str:
    def closeness(name: str) -> float:
        table, _, key = name.rpartition(".")
        return max(likeness(typed, key), likeness(typed, name)) + 0.1 * (table == prefix[:-1])

    best = max(keys(), key=closeness)
    table, _, key = best.rpartition(".")
    if closeness(best) < HINT_LIKENESS:
        return "`insulscope settings` prints them all."
    if table == prefix[:-1]:
        return f"Did you mean {key}?"
    return f"Did you mean {key}, {f'under [{table}]' if table else 'above the first [table]'}?"


def _value(hint: Any, value: Any, folder: Path, key: str) -> Any:
    if type(None) in get_args(hint):
        hint = get_args(hint)[0]
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        if not isinstance(value, dict):
            raise _bad_value(key, value, f"It is a table: write [{key}] on a line of its own.")
        return from_table(hint, value, folder, f"{key}.")
    if get_origin(hint) is Literal:
        return _choice(get_args(hint), value, key)
    if get_origin(hint) is Annotated:
        kind, limits = get_args(hint)
        return _number(kind, limits, value, key)
    if get_origin(hint) is tuple:
        return tuple(_text(each, key) for each in (value if isinstance(value, list) else [value]))
    if hint is bool:
        if not isinstance(value, bool):
            meant = _shown(str(value).lower() in _TRUE_WORDS)
            raise _bad_value(key, value, f"Write true or false, unquoted. Did you mean {meant}?")
        return value
    text = _text(value, key)
    if hint is Path and not text:
        raise _bad_value(key, value, "Give a path, or leave the line out.")
    return path_from(folder, text) if hint is Path else text


def path_from(folder: Path, text: str) -> Path:
    """Return a path as typed on any system, taking a relative one from the folder."""
    text = text.replace("\\", "/")
    return Path.home() / text[2:] if text.startswith("~/") else folder / text


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise _bad_value(key, value, "It is text: put it in quotation marks.")
    if re.search(r"[\x00-\x1f]", value):
        raise _bad_value(key, value, "In double quotes \\ starts a code: use / or single quotes.")
    return value.strip()


def _choice(choices: tuple[Any, ...], value: Any, key: str) -> Any:
    for choice in choices:
        # The case of a unit's prefix matters: MA is not mA.
        if value == choice or (isinstance(value, str) and value.strip().lower() == choice):
            return choice
    if isinstance(choices[0], int) and _is_number(value):
        meant = min(choices, key=lambda choice: abs(choice - value))
    else:
        by_text = {str(choice): choice for choice in choices}
        meant = by_text.get(nearest(str(value), by_text) or "")
    if meant is None:
        raise _bad_value(key, value, f"Choose from {_listed(choices)}, or leave the line out.")
    raise _bad_value(key, value, f"Did you mean {_shown(meant)}? There is {_listed(choices)}.")


def _number(kind: type, limits: Within, value: Any, key: str) -> Any:
    span = f"from {limits.low:.10g} to {limits.high:.10g}"
    if not _is_number(value):
        start = _NUMBER_START.match(value) if isinstance(value, str) else None
        plain = start and limits.low <= float(start[0]) <= limits.high
        guess = f" Did you mean {start[0].strip()}?" if start and plain else ""
        raise _bad_value(key, value, f"Write a number {span}, with no quotes or unit.{guess}")
    allowed = min(max(value, limits.low), limits.high)
    allowed = round(allowed) if kind is int else allowed
    if allowed != value:
        raise _bad_value(key, value, f"It goes {span}, and the nearest is {allowed:.10g}.")
    return kind(value)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _bad_value(key: str, value: Any, fix: str) -> UserError:
    return UserError(f"{key} cannot be {_shown(value)[:60]}. {fix}")


def _shown(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def _listed(choices: Iterable[Any]) -> str:
    return ", ".join(map(_shown, choices))
