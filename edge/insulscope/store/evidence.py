"""Raw signals, kept without loss in files that are named by their hash and never change."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np
import soundfile

from insulscope._util.arrays import Floats
from insulscope._util.files import commit, draft_in
from insulscope.errors import UserError
from insulscope.recordings.sound import comment_for
from insulscope.sensors import Sensor, StreamFormat

# The samples, or a function that gives them in blocks, from the start, each time it is called.
Signal = Floats | Callable[[], Iterable[Floats]]

_NAME = re.compile(r"evidence/[0-9a-f]{2}/[0-9a-f]{32}\.(flac|wav)")
_FLAC_HIGHEST_HZ = 655_350
_FLAC_STEPS = 1 << 23


class Evidence:
    """The evidence of one data folder. A name is a path within that folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, name: str) -> Path:
        """Return where a file is, or would be."""
        if not _NAME.fullmatch(name):
            raise UserError(f"{self._folder}: {name!r} is not the name of an evidence file.")
        return self._folder / name

    def names(self) -> set[str]:
        """Return the files that are here."""
        found = (path.relative_to(self._folder) for path in self._folder.glob("evidence/*/*"))
        return set(filter(_NAME.fullmatch, map(Path.as_posix, found)))

    def keep(self, stream: StreamFormat, signal: Signal) -> tuple[str, int]:
        """Write a signal to the disk. Return its name, or "" if it is empty, and its length."""
        blocks = signal if callable(signal) else lambda: [signal]
        with self._draft() as draft:
            try:
                samples = _write_flac(draft, stream, blocks())
                suffix = ".flac"
                if samples is None:
                    samples, suffix = _write_floats(draft, stream, blocks()), ".wav"
            except (soundfile.LibsndfileError, AssertionError):
                # soundfile reports a short write by an assertion.
                raise UserError(f"Cannot write in {self._folder}. Is the disk full?") from None
            if not samples:
                return "", 0
            _require_whole(draft, samples)
            name = _name_of(draft, suffix)
            self._commit(draft, name)
        return name, samples

    def receive(self, name: str, chunks: Iterable[bytes]) -> bool:
        """Store a file from another data folder. Return False if its hash is not its name."""
        with self._draft() as draft:
            with draft.open("wb") as file:
                file.writelines(chunks)
            intact = _name_of(draft, self.path(name).suffix) == name
            if intact:
                self._commit(draft, name)
        return intact

    def is_whole(self, name: str) -> bool:
        """Tell whether the file exists and its hash matches its name."""
        path = self.path(name)
        return path.is_file() and _name_of(path, path.suffix) == name

    def blocks(self, name: str, block_samples: int) -> Iterator[Floats]:
        """Yield a signal exactly as it was kept, or raise UserError."""
        path = self.path(name)
        if not self.is_whole(name):
            raise UserError(f"The file {name} is {'damaged' if path.exists() else 'missing'}.")
        with soundfile.SoundFile(path) as file:
            while len(block := file.read(block_samples, "float32")):
                yield block

    def _draft(self) -> AbstractContextManager[Path]:
        (self._folder / "evidence").mkdir(exist_ok=True)
        return draft_in(self._folder / "evidence")

    def _commit(self, draft: Path, name: str) -> None:
        path = self.path(name)
        path.parent.mkdir(exist_ok=True)
        commit(draft, path, folders=name.count("/") + 1)


def _require_whole(path: Path, samples: int) -> None:
    """Read the last sample back: libsndfile hides a disk that fills while it closes a FLAC."""
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(path) as file:
        if file.seek(samples - 1) == samples - 1 and len(file.read(1)):
            return
    raise UserError(f"Cannot write in {path.parent}. Is the disk full?")


def _name_of(path: Path, suffix: str) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return f"evidence/{digest[:2]}/{digest}{suffix}"


def _open(path: Path, stream: StreamFormat, kind: str, subtype: str) -> soundfile.SoundFile:
    file = soundfile.SoundFile(path, "w", round(stream.rate_hz), 1, subtype, format=kind)
    file.comment = comment_for(stream)
    return file


def _write_flac(path: Path, stream: StreamFormat, blocks: Iterable[Floats]) -> int | None:
    """Return the samples written, or None if FLAC cannot hold them exactly."""
    if stream.sensor is Sensor.LEAKAGE or stream.rate_hz % 10 or stream.rate_hz > _FLAC_HIGHEST_HZ:
        return None
    with _open(path, stream, "FLAC", "PCM_24") as file:
        for block in blocks:
            counts = np.rint(block.clip(-1, 1 - 1 / _FLAC_STEPS) * _FLAC_STEPS)
            if not np.array_equal(counts / _FLAC_STEPS, block):
                return None
            file.write(counts.astype(np.int32) << 8)
        return int(file.frames)


def _write_floats(path: Path, stream: StreamFormat, blocks: Iterable[Floats]) -> int:
    with _open(path, stream, "RF64", "FLOAT") as file:
        for block in blocks:
            file.write(block)
        return int(file.frames)
