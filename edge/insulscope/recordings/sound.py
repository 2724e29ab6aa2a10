"""Sound files, through libsndfile, and the comment that makes ours describe themselves."""

import io
import os
import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from insulscope.errors import UserError
from insulscope.recordings.traces import CHUNK_SAMPLES, Trace
from insulscope.sensors import Sensor, StreamFormat

_COMMENT_VERSION = 1
# Reading integers and scaling them in numpy is quicker than libsndfile's own conversion.
_RAW_TYPES = {"PCM_16": ("int16", 2.0**-15), "FLOAT": ("float32", 1.0), "DOUBLE": ("float64", 1.0)}
_CHUNK_NAME = re.compile(rb"\0?([A-Za-z_][\w ]{3}|ID3|TAG)")
_MAX_CHUNKS = 100
# Fewer stray bytes than this after the samples are padding or a broken tag.
_STRAY_BYTES = 512


def comment_for(stream: StreamFormat) -> str:
    """Return what a WAV header cannot say: the sensor, the unit, a fractional rate, the origin."""
    is_leakage = stream.sensor is Sensor.LEAKAGE
    fields = {
        "insulscope": _COMMENT_VERSION,
        "sensor": stream.sensor,
        "rate_hz": stream.rate_hz,
        "unit": "mA" if is_leakage else None,
        "full_scale": stream.full_scale if is_leakage else None,
        "noise_floor_ma": stream.noise_floor_ma,
        "simulated": "yes" if stream.simulated else None,
    }
    return " ".join(f"{key}={value}" for key, value in fields.items() if value is not None)


def read_sound(path: Path) -> list[Trace]:
    """Return a sound file's channels."""
    patch = _size_patch(path)
    with _opened(path, patch) as sound:
        fields = _fields(sound.comment)
        channels, header_rate_hz, subtype = sound.channels, sound.samplerate, sound.subtype
        frames, is_flac = sound.frames, sound.format == "FLAC"
    dtype, step = _RAW_TYPES.get(subtype, ("float32", 1.0))
    if is_flac:
        frames = _flac_frames(path, frames)

    def number(key: str) -> float | None:
        value = float(fields.get(key, 0))
        return value if 0 < value < np.inf else None

    # An editor that resamples the file keeps its comment.
    rate_hz = number("rate_hz") or header_rate_hz
    return [
        Trace(
            partial(_chunks, path, patch, channel, dtype, frames),
            frames,
            unit=fields.get("unit"),
            rate_hz=float(rate_hz if abs(rate_hz - header_rate_hz) < 1 else header_rate_hz),
            full_scale=number("full_scale") if subtype in ("FLOAT", "DOUBLE") else 1.0,
            step=step,
            is_audio=True,
            sensor=Sensor(fields["sensor"]) if "sensor" in fields else None,
            simulated="simulated" in fields,
            noise_floor_ma=number("noise_floor_ma"),
        )
        for channel in range(channels)
    ]


def _fields(comment: str) -> dict[str, str]:
    fields = dict(re.findall(r"(\w+)=(\S+)", comment)) if comment.startswith("insulscope=") else {}
    if int(fields.get("insulscope", 0)) > _COMMENT_VERSION:
        raise UserError("a newer insulscope wrote it. Upgrade insulscope.")
    return fields


def _chunks(
    path: Path, patch: tuple[int, bytes] | None, channel: int, dtype: str, frames: int
) -> Iterator[NDArray[Any]]:
    with _opened(path, patch) as sound:
        buffer = np.empty((min(2 * CHUNK_SAMPLES, frames), sound.channels), dtype)
        while frames and (count := sound.buffer_read_into(buffer[:frames], dtype)):
            frames -= count
            yield buffer[:count, channel]


class _Patched(io.FileIO):
    """A file that reads as though some of its bytes were others."""

    patch: tuple[int, bytes]

    def readinto(self, buffer: Any) -> int:
        start, (offset, replacement) = self.tell(), self.patch
        count = super().readinto(buffer) or 0
        for at in range(max(offset, start), min(offset + len(replacement), start + count)):
            memoryview(buffer)[at - start] = replacement[at - offset]
        return count


@contextmanager
def _opened(path: Path, patch: tuple[int, bytes] | None) -> Iterator[Any]:
    with ExitStack() as stack:
        source: Path | bytes | _Patched = _native(path)
        if patch:
            source = stack.enter_context(_Patched(path))
            source.patch = patch
        try:
            yield stack.enter_context(_Sequential(source))
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(". ")
            raise UserError(f"this is no sound file, or it is damaged ({cause}).") from error


def _native(path: Path) -> Path | bytes:
    """soundfile cannot encode a name that is not UTF-8, as old archives leave on Linux."""
    return path if os.name == "nt" else os.fsencode(path)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """Spares each read the seeks round it, which cost time and fail at the end of a cut FLAC."""

    def seekable(self) -> bool:
        return False


def _size_patch(path: Path) -> tuple[int, bytes] | None:
    """Return the true size of a WAV's samples and its place, if the header stops short of them.

    A recorder writes the size last, so a flat battery leaves zero or an old value there.
    """
    with path.open("rb") as file:
        header = file.read(36)
        if header[:4] not in (b"RIFF", b"RF64") or len(header) < 36:
            return None
        file_bytes, position = file.seek(0, io.SEEK_END), 12
        for _ in range(_MAX_CHUNKS):
            file.seek(position)
            name, size = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
            position += 8
            if name == b"data":
                break
            position += size + size % 2
        else:
            return None
        size_at, size_bytes = (28, 8) if header[12:16] == b"ds64" else (position - 4, 4)
        file.seek(size_at)
        size = int.from_bytes(file.read(size_bytes), "little")
        if file_bytes - position - size <= (_STRAY_BYTES if size else 0):
            return None
        file.seek(position + size)
        if _CHUNK_NAME.match(file.read(5)):
            return None
    if file_bytes - position >= 256**size_bytes:
        raise UserError("it is over the 4 GB that a WAV header can count. Save it as RF64 or FLAC.")
    return size_at, (file_bytes - position).to_bytes(size_bytes, "little")


def _flac_frames(path: Path, stated_frames: int) -> int:
    """Return the frames that are there: a cut FLAC states more, or none."""

    def has(frames: int) -> bool:
        try:
            with soundfile.SoundFile(_native(path)) as sound:
                return bool(sound.seek(frames - 1) == frames - 1)
        except soundfile.LibsndfileError:
            return False

    if has(stated_frames):
        return stated_frames
    return bisect_left(range(1, min(stated_frames, 1 << 36)), True, key=lambda n: not has(n))
