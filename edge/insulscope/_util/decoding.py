"""Turns stored JSON into dataclasses, and checks its types.

A key that is absent takes its field's default, and an unknown key is ignored. So a new field with
a default is all that a new stored key needs.
"""

from typing import TypeVar

Decoded = TypeVar("Decoded")


class DecodingError(ValueError):
    """Says which stored value is wrong, and how."""


def decode(stored: object, kind: type[Decoded]) -> Decoded:
    """Return what `json.loads` gave as that class. Unlike msgspec's own parser, that takes NaN."""
    # `inspect` with no model decodes nothing, and need not wait for the import.
    import msgspec

    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        raise DecodingError(str(error).replace("`$.", "`").replace(" - at ", " at ")) from None
