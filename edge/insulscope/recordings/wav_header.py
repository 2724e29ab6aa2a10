"""Repairs, in memory, the WAV headers whose sizes would make libsndfile lose samples."""

import io
import re
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from insulscope.errors import UserError

_CHUNK_NAME = re.compile(rb"\0?([A-Za-z_][\w ]{3}|ID3|TAG)")
_MAX_CHUNKS = 100
_SEARCHED_BYTES = 1 << 20
# Fewer stray bytes than this after the samples are padding or a broken tag.
_STRAY_BYTES = 512


class RepairedHeader(NamedTuple):
    """What to read in place of a file's first bytes."""

    content: bytes
    replaced_bytes: int


def is_cut_off_wav(path: Path) -> bool:
    """Tell whether a file is a WAV that holds fewer samples than its header states."""
    with path.open("rb") as file:
        header, start = _header(file)
        rest = file.seek(0, io.SEEK_END) - start
    size_at, size_bytes = _size_field(header)
    size = int.from_bytes(header[size_at : size_at + size_bytes], "little")
    # A program that writes to a pipe states about the largest size that it can, which means none.
    is_streamed = any(abs(size - 2**bits) <= 2**16 for bits in (31, 32, 63, 64))
    return size > rest and not is_streamed


def repaired_header(path: Path) -> RepairedHeader | None:
    """Return a header that leads to all the samples, or None if the file's own does."""
    with path.open("rb") as file:
        header, start = _header(file)
        if not header:
            return None
        size_at, size_bytes = _size_field(header)
        size = int.from_bytes(header[size_at : size_at + size_bytes], "little")
        # A recorder writes the size last, so a flat battery leaves zero or an old value there.
        rest = file.seek(0, io.SEEK_END) - start
        file.seek(start + min(size, rest))
        if rest - size <= (_STRAY_BYTES if size else 0) or _CHUNK_NAME.match(file.read(5)):
            return None if len(header) == start else RepairedHeader(header, start)
    if rest >= 256**size_bytes:
        raise UserError("it is over the 4 GB that a WAV header can count. Save it as RF64 or FLAC.")
    true_size = rest.to_bytes(size_bytes, "little")
    return RepairedHeader(header[:size_at] + true_size + header[size_at + size_bytes :], start)


def _header(file: BinaryIO) -> tuple[bytes, int]:
    """Return the header and the place of the samples. The header is empty if this is no WAV."""
    top = file.read(36)
    if top[:4] not in (b"RIFF", b"RF64") or len(top) < 36:
        return b"", 0
    return _by_sizes(file) or _by_names(file)


def _size_field(header: bytes) -> tuple[int, int]:
    """Return the place and the length of the field that states the samples' size."""
    return (28, 8) if header[12:16] == b"ds64" else (len(header) - 4, 4)


def _by_sizes(file: BinaryIO) -> tuple[bytes, int] | None:
    """Return the header and the place of the samples, by stepping from chunk to chunk."""
    position = 12
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        name, size = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        position += 8
        if name == b"data":
            file.seek(0)
            return file.read(position), position
        position += size + size % 2
    return None


def _by_names(file: BinaryIO) -> tuple[bytes, int]:
    """Return the same without the tags, since one of them has a wrong size or lacks its padding."""
    file.seek(0)
    top = file.read(_SEARCHED_BYTES)
    format_at = top.find(b"fmt ")
    format_end = format_at + 8 + int.from_bytes(top[format_at + 4 : format_at + 8], "little")
    # In a tag's text, the word is followed by more text.
    data = re.compile(rb"data(?![ -~]{4})....", re.DOTALL).search(top, format_end)
    if format_at < 0 or not data:
        return b"", 0
    return b"RIFF" + top[4:12] + top[format_at:format_end] + data[0], data.end()


class RepairedFile(io.RawIOBase):
    """A file that reads as though it had another header."""

    def __init__(self, path: Path, header: RepairedHeader) -> None:
        self._file = io.FileIO(path)
        self._header = header.content
        self._shift = header.replaced_bytes - len(header.content)
        self._file.seek(self._shift)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset + self._shift * (whence == io.SEEK_SET), whence) - self._shift

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = self._file.readinto(buffer) or 0
        header = self._header[start : start + count]
        memoryview(buffer)[: len(header)] = header
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
