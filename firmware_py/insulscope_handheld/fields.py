"""Typed records whose fields are checked, for MicroPython, which has no dataclasses."""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar, dataclass_transform

    Clean = Callable[[Any], object]
    R = TypeVar("R", bound="Record")
else:

    def dataclass_transform(**_):
        return lambda function: function


LARGEST_NUMBER = (1 << 53) - 1
_REQUIRED = object()


class Field:
    """A record's field. `clean` returns the wire value, or raises ValueError or TypeError."""

    made = 0

    def __init__(self, clean: "Clean", default: object) -> None:
        self.clean = clean
        self.default = default
        # MicroPython forgets the order of a class's attributes.
        Field.made += 1
        self.order = Field.made


def field(clean: "Clean", *, default: object = _REQUIRED) -> "Any":
    """Declare a field of a record."""
    return Field(clean, default)


class Record:
    """A record whose fields are given in order or by keyword."""

    TAG = ""
    NAMES: "tuple[str, ...]"
    CLEANERS: "tuple[Clean, ...]"
    DEFAULTS: "tuple[object, ...]"

    def __init__(self, *values: object, **named: object) -> None:
        given = len(values)
        for place, name in enumerate(self.NAMES):
            value = values[place] if place < given else named.pop(name, self.DEFAULTS[place])
            if value is _REQUIRED:
                raise TypeError(f"{self.TAG} needs {name}")
            setattr(self, name, self.CLEANERS[place](value))
        if named or given > len(self.NAMES):
            raise TypeError(f"{self.TAG} got a field that it does not have")

    def values(self) -> list[object]:
        """Return the fields in order, as JSON takes them."""
        return [_plain(getattr(self, name)) for name in self.NAMES]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.values() == other.values()

    def __repr__(self) -> str:
        return self.TAG + repr(self.values())


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [item.values() if isinstance(item, Record) else item for item in value]
    return value


RECORDS: "dict[str, type[Record]]" = {}


@dataclass_transform(field_specifiers=(field,))
def record(tag: str) -> "Callable[[type[R]], type[R]]":
    """Return a class decorator that collects a record's fields and registers its wire tag."""

    def register(kind: "type[R]") -> "type[R]":
        fields = [item for item in kind.__dict__.items() if isinstance(item[1], Field)]
        fields.sort(key=lambda item: item[1].order)
        kind.NAMES = tuple(name for name, _ in fields)
        kind.CLEANERS = tuple(spec.clean for _, spec in fields)
        kind.DEFAULTS = tuple(spec.default for _, spec in fields)
        # The declarations would take kilobytes of the handheld's heap.
        for name in kind.NAMES:
            setattr(kind, name, None)
        kind.TAG = tag
        RECORDS[tag] = kind
        return kind

    return register


def whole(lowest: int = 0, highest: int = LARGEST_NUMBER) -> "Clean":
    """An integer within limits."""

    def clean(value: int) -> int:
        if not lowest <= value <= highest or value != int(value):
            raise ValueError(f"{value} is not a whole number from {lowest} to {highest}")
        return int(value)

    return clean


def reading(value: "float | None") -> "float | None":
    """A measured value; one that is not finite, such as the level of silence, is None."""
    if value is None or not math.isfinite(value):
        return None
    return round(float(max(-1e9, min(1e9, value))), 3)


def text(longest: int) -> "Clean":
    """One line of arbitrary text. A long one loses its middle, since names differ at the end."""

    def clean(value: object) -> str:
        if not isinstance(value, str):
            raise TypeError("not text")
        line = str(value)
        if len(line) > longest:
            line = line[: longest // 2] + "…" + line[longest // 2 + 1 - longest :]
        if line and (min(line) < " " or max(line) > "~"):
            return "".join([_printable(character) for character in line])
        return line

    return clean


def _printable(character: str) -> str:
    code = ord(character)
    # Controls would drive a terminal, and direction marks would reorder its line.
    if code < 0x20 or 0x7F <= code <= 0xA0 or 0x2028 <= code <= 0x202E or 0x2066 <= code <= 0x2069:
        return " "
    # MicroPython's JSON does not join surrogate pairs.
    return "\ufffd" if code > 0xFFFF or 0xD800 <= code <= 0xDFFF else character


def one_of(choices: "tuple[object, ...]") -> "Clean":
    """One of a few values."""

    def clean(value: object) -> object:
        if value not in choices:
            raise ValueError(f"{value} is not one of {choices}")
        return choices[choices.index(value)]

    return clean


def optional(clean: "Clean") -> "Clean":
    """A value or None."""
    return lambda value: None if value is None else clean(value)


def several(clean: "Clean", most: int) -> "Clean":
    """A list of limited length."""

    def clean_all(values: "list[object]") -> list[object]:
        if len(values) > most:
            raise ValueError(f"{len(values)} items are more than {most}")
        return [clean(value) for value in values]

    return clean_all


def nested(kind: "type[Record]") -> "Clean":
    """A record within a record."""
    return lambda value: value if isinstance(value, kind) else kind(*value)
