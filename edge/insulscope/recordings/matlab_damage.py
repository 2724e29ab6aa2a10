"""Validates a version 5 to 7 MATLAB file, since scipy's C code trusts it and can crash."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from insulscope.errors import UserError

# Such a file is loaded whole, and MATLAB itself stops at 2 GB a variable.
MAX_UNPACKED_BYTES = 2 << 30
_PIECE_BYTES = 1 << 16

# The kinds of element, and then the classes of matrix, by the format's own numbers.
_UINT32, _MATRIX, _COMPRESSED = 6, 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE = 5
_ARRAY_CLASSES = set(range(4, 16))
_SIZED_CLASSES = set(range(1, 16)) - {_SPARSE}

_Element = tuple[int, int, int]


def check_elements(path: Path, byte_order: str) -> None:
    """Refuse what would unpack too far, and the damage that crashes scipy's C code."""
    unpacked_bytes, file_bytes = 0, path.stat().st_size
    with path.open("rb") as file:
        for kind, start, size in _elements(file, byte_order, 128, file_bytes):
            if kind == _COMPRESSED:
                matrix_tag = zlib.decompressobj().decompress(file.read(1024), 8)
                matrix_bytes = struct.unpack(f"{byte_order}II", matrix_tag)[1]
            else:
                matrix_bytes = size
            unpacked_bytes += matrix_bytes
            if unpacked_bytes > MAX_UNPACKED_BYTES:
                raise UserError(
                    f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB. Save it with -v7.3."
                )
            if kind == _COMPRESSED:
                _check_packed(file, start, size, matrix_bytes + 16)
            else:
                _check_matrix(file, byte_order, start, size)


def _check_packed(file: BinaryIO, start: int, size: int, most_bytes: int) -> None:
    """Test the checksum, which scipy reaches only after it has used the data."""
    file.seek(start)
    unpacker = zlib.decompressobj()
    for at in range(0, size, _PIECE_BYTES):
        most_bytes -= len(unpacker.decompress(file.read(min(size - at, _PIECE_BYTES))))
        if most_bytes < 0:
            break
    if not unpacker.eof:
        raise _damaged(start)


def _elements(file: BinaryIO, byte_order: str, start: int, end: int) -> Iterator[_Element]:
    """Yield the kind, place and size of each element, with the file at that place."""
    while file.seek(start) + 8 <= end:
        kind, size = struct.unpack(f"{byte_order}II", file.read(8))
        if kind >> 16:
            # Up to four bytes of data sit inside their tag.
            yield kind & 0xFFFF, file.seek(start + 4), kind >> 16
            start += 8
        elif start + 8 + size > end:
            raise _damaged(start)
        else:
            yield kind, start + 8, size
            start += 8 + size + (kind != _COMPRESSED) * (-size % 8)


def _check_matrix(file: BinaryIO, byte_order: str, start: int, size: int) -> None:
    """Check that a matrix has the parts which its flags and dimensions promise."""
    if not size:
        return
    parts = list(_elements(file, byte_order, start, start + size))
    if len(parts) < 3 or parts[0] != (_UINT32, start + 8, 8):
        raise _damaged(start)
    file.seek(start + 8)
    (flags,) = struct.unpack(f"{byte_order}I", file.read(4))
    kind, is_complex = flags & 0xFF, bool(flags & 0x800)
    if kind in _ARRAY_CLASSES:
        # Flags, dimensions, name and values, which a sparse matrix precedes with two indices.
        expected = 4 + is_complex + 2 * (kind == _SPARSE)
        if len(parts) != expected or any(part[0] not in _DATA_TYPES for part in parts):
            raise _damaged(start)
    if kind in _SIZED_CLASSES:
        file.seek(parts[1][1])
        lengths = np.frombuffer(file.read(parts[1][2]), f"{byte_order}u4").tolist()
        if len(lengths) < 2 or math.prod(lengths) > size:
            raise _damaged(start)
    for part_kind, part_start, part_size in parts:
        if part_kind == _MATRIX:
            _check_matrix(file, byte_order, part_start, part_size)


def _damaged(position: int) -> UserError:
    return UserError(f"it is damaged or cut off at byte {position:,}. Copy or save it again.")
