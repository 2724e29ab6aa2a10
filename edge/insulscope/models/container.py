"""Reads and writes a model's card, which is an entry in the TFLite flatbuffer's metadata.

The entry holds the format's version, a CRC-32 of the rest of the file, and the card as deflated
JSON. It is read with `struct`, since importing the generated schema would slow every start.
"""

import json
import struct
import zlib
from typing import Any

from insulscope.errors import UserError

FORMAT_VERSION = 1
METADATA_NAME = b"insulscope"
_HEADER = struct.Struct("<II")
_LONGEST_CARD_BYTES = 1 << 24
# Field numbers in TFLite's schema.fbs.
_MODEL_BUFFERS, _MODEL_METADATA = 4, 6
_METADATA_NAME, _METADATA_BUFFER = 0, 1
_BUFFER_DATA = 0

DAMAGED = "is damaged. Copy the file again, or retrain the model."
_FOREIGN = "is not an insulscope model. Make one with `insulscope train` or `insulscope quantize`."


def is_tflite(start: bytes) -> bool:
    """Tell whether a file's first eight bytes are those of a TFLite model."""
    return start[4:8] == b"TFL3"


def pack(card: dict[str, Any]) -> bytes:
    """Return the metadata entry for a card. `seal` the file once the entry is in it."""
    text = json.dumps(card, separators=(",", ":"), allow_nan=False)
    return _HEADER.pack(FORMAT_VERSION, 0) + zlib.compress(text.encode(), 9)


def seal(content: bytes) -> bytes:
    """Return the file with its checksum filled in."""
    start = _find_entry(content).start
    checksum = struct.pack("<I", _checksum(content, start))
    return content[: start + 4] + checksum + content[start + _HEADER.size :]


def unpack(content: bytes, name: str) -> dict[str, Any]:
    """Return the card of a whole and undamaged model file, or raise UserError."""
    if not is_tflite(content) or METADATA_NAME not in content:
        raise UserError(f"{name} {_FOREIGN}")
    try:
        entry = _find_entry(content)
        version, checksum = _HEADER.unpack_from(content, entry.start)
        if checksum != _checksum(content, entry.start):
            raise ValueError("wrong checksum")
        if version > FORMAT_VERSION:
            raise UserError(
                f"{name} has model format {version}, and this insulscope reads only "
                f"{FORMAT_VERSION}. Upgrade insulscope."
            )
        deflated = content[entry][_HEADER.size :]
        return dict(json.loads(zlib.decompressobj().decompress(deflated, _LONGEST_CARD_BYTES)))
    except (struct.error, zlib.error, TypeError, ValueError, RecursionError):
        raise UserError(f"{name} {DAMAGED}") from None


def _checksum(content: bytes, entry_start: int) -> int:
    view = memoryview(content)
    return zlib.crc32(view[entry_start + _HEADER.size :], zlib.crc32(view[: entry_start + 4]))


def _find_entry(content: bytes) -> slice:
    def number(code: str, at: int) -> int:
        return int(struct.unpack_from(code, content, at)[0])

    def follow(at: int) -> int:
        return at + number("<I", at)

    def field(table: int, index: int) -> int:
        return table + number("<H", table - number("<i", table) + 4 + 2 * index)

    def vector(table: int, index: int, item_bytes: int) -> slice:
        at = follow(field(table, index))
        return slice(at + 4, at + 4 + item_bytes * number("<I", at))

    model = follow(0)
    entries = vector(model, _MODEL_METADATA, 4)
    for entry in map(follow, range(entries.start, min(entries.stop, len(content)), 4)):
        if content[vector(entry, _METADATA_NAME, 1)] == METADATA_NAME:
            index = number("<I", field(entry, _METADATA_BUFFER))
            buffer = follow(vector(model, _MODEL_BUFFERS, 4).start + 4 * index)
            return vector(buffer, _BUFFER_DATA, 1)
    raise ValueError("no card")
