"""Sound files, through libsndfile, and the comment that holds our files' metadata."""

import os
import re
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
from insulscope.recordings.wav_header import (
    RepairedFile,
    RepairedHeader,
    is_cut_off_wav,
    repaired_header,
)
from insulscope.sensors import Sensor, StreamFormat

_COMMENT_VERSION = 1
# libsndfile reports more than this for a FLAC that states no length.
_MOST_FLAC_FRAMES = 1 << 36
# Reading integers and scaling them in numpy is quicker than libsndfile's own conversion.
_RAW_TYPES = {"PCM_16": ("int16", 2.0**-15), "FLOAT": ("float32", 1.0), "DOUBLE": ("float64", 1.0)}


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
        "dc": "yes" if stream.dc else None,
        "simulated": "yes" if stream.simulated else None,
    }
    return " ".join(f"{key}={value}" for key, value in fields.items() if value is not None)


def read_sound(path: Path) -> list[Trace]:
    """Return a sound file's channels."""
    header = repaired_header(path)
    with _opened(path, header) as sound:
        fields = _fields(sound.comment)
        channels, header_rate_hz, subtype = sound.channels, sound.samplerate, sound.subtype
        stated_frames, is_flac = sound.frames, sound.format == "FLAC"
    dtype, step = _RAW_TYPES.get(subtype, ("float32", 1.0))
    frames = _flac_frames(path, stated_frames) if is_flac else stated_frames
    is_cut_off = frames < stated_frames < _MOST_FLAC_FRAMES or is_cut_off_wav(path)

    def number(key: str) -> float | None:
        value = float(fields.get(key, 0))
        return value if 0 < value < np.inf else None

    # An editor that resamples the file keeps its comment.
    rate_hz = number("rate_hz") or header_rate_hz
    return [
        Trace(
            partial(_chunks, path, header, channel, dtype, frames),
            frames,
            unit=fields.get("unit"),
            rate_hz=float(rate_hz if abs(rate_hz - header_rate_hz) < 1 else header_rate_hz),
            full_scale=number("full_scale") if subtype in ("FLOAT", "DOUBLE") else 1.0,
            step=step,
            is_audio=True,
            sensor=Sensor(fields["sensor"]) if "sensor" in fields else None,
            simulated="simulated" in fields,
            noise_floor_ma=number("noise_floor_ma"),
            is_cut_off=is_cut_off,
            dc="dc" in fields,
        )
        for channel in range(channels)
    ]


def _fields(comment: str) -> dict[str, str]:
    fields = dict(re.findall(r"(\w+)=(\S+)", comment)) if comment.startswith("insulscope=") else {}
    try:
        if int(fields.get("insulscope", 0)) > _COMMENT_VERSION:
            raise UserError("a newer insulscope wrote it. Upgrade insulscope.")
        Sensor(fields.get("sensor", Sensor.ULTRASOUND))
        for key in ("rate_hz", "full_scale", "noise_floor_ma"):
            float(fields.get(key, 0))
    except ValueError:
        raise UserError("its comment, which states its unit and rate, is damaged.") from None
    return fields


def _chunks(
    path: Path, header: RepairedHeader | None, channel: int, dtype: str, frames: int
) -> Iterator[NDArray[Any]]:
    with _opened(path, header) as sound:
        buffer = np.empty((min(2 * CHUNK_SAMPLES, frames), sound.channels), dtype)
        while frames and (count := sound.buffer_read_into(buffer[:frames], dtype)):
            frames -= count
            yield buffer[:count, channel]


@contextmanager
def _opened(path: Path, header: RepairedHeader | None) -> Iterator[Any]:
    with ExitStack() as stack:
        source = stack.enter_context(RepairedFile(path, header)) if header else _native(path)
        try:
            yield stack.enter_context(_Sequential(source))
        except soundfile.LibsndfileError as error:
            cause = error.error_string.rstrip(". ")
            raise UserError(f"this is no sound file, or it is damaged ({cause}).") from error


def _native(path: Path) -> Path | bytes:
    """Return the path in a form that soundfile takes, even if the name is not UTF-8."""
    return path if os.name == "nt" else os.fsencode(path)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    """Reads without seeking, which costs time and fails at the end of a truncated FLAC."""

    def seekable(self) -> bool:
        return False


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
    return bisect_left(
        range(1, min(stated_frames, _MOST_FLAC_FRAMES)), True, key=lambda n: not has(n)
    )
