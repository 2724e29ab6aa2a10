"""Writes recordings that read back with no option."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from insulscope._util.arrays import Floats
from insulscope._util.files import commit, draft_in
from insulscope.errors import UserError
from insulscope.sensors import Sensor, StreamFormat

# A WAV header counts bytes in 32 bits, its own among them.
_MAX_WAV_BYTES = (1 << 32) - 4096


def write_recording(
    path: Path, stream: StreamFormat, blocks: Iterable[Floats], *, bits: Literal[16, 24] = 16
) -> None:
    """Write a new .wav, or .csv for leakage: whole and on the disk, or not at all.

    `bits` is the depth of sound. Leakage is always float32 milliamperes.
    """
    is_csv = path.suffix.lower() == ".csv" and stream.sensor is Sensor.LEAKAGE
    if not is_csv and path.suffix.lower() != ".wav":
        raise UserError(f"{path}: end the name in .wav or, for leakage, .csv.")
    taken = UserError(f"{path}: it exists already. Choose another name, or move it.")
    if path.exists():
        raise taken
    with draft_in(path.parent) as draft:
        try:
            draft.touch()
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}.") from error
        if is_csv:
            _write_csv(draft, stream, blocks)
        else:
            _write_wav(draft, path, stream, blocks, bits)
        try:
            commit(draft, path, overwrite=False)
        except FileExistsError:
            raise taken from None


def _write_csv(draft: Path, stream: StreamFormat, blocks: Iterable[Floats]) -> None:
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.write(f"time (s),{'simulated ' * stream.simulated}current (mA)\n")
        # As few decimals as give every time exactly, and nanoseconds where none do.
        decimals = next((n for n in range(9) if 10**n % stream.rate_hz == 0), 9)
        row = 0
        for block in blocks:
            # As text, float32 takes the fewest digits that read back the same. That is slow, but
            # a converter has few levels.
            levels, which = np.unique(np.asarray(block, np.float32), return_inverse=True)
            cells = np.empty((len(block), 2), object)
            cells[:, 0] = np.arange(row, row + len(block)) / stream.rate_hz
            cells[:, 1] = levels.astype(str).astype(object)[which]
            file.write(f"%.{decimals}f,%s\n" * len(block) % tuple(cells.ravel().tolist()))
            row += len(block)


def _write_wav(
    draft: Path, path: Path, stream: StreamFormat, blocks: Iterable[Floats], bits: int
) -> None:
    import soundfile

    from insulscope.recordings.sound import comment_for

    is_leakage = stream.sensor is Sensor.LEAKAGE
    subtype, sample_bytes = ("FLOAT", 4) if is_leakage else (f"PCM_{bits}", bits // 8)
    try:
        with soundfile.SoundFile(
            draft, "w", round(stream.rate_hz), 1, subtype, format="WAV"
        ) as wav:
            wav.comment = comment_for(stream)
            for block in blocks:
                if (wav.frames + len(block)) * sample_bytes > _MAX_WAV_BYTES:
                    raise UserError(f"{path}: a WAV holds 4 GB at most. Make shorter recordings.")
                wav.write(block if is_leakage else _counts(block, bits))
    except (soundfile.LibsndfileError, AssertionError) as error:
        # soundfile reports a short write by an assertion.
        raise UserError(f"{path}: it could not be written. Is the disk full?") from error


def _counts(block: Floats, bits: int) -> NDArray[np.int32]:
    """Round to the scale that reading uses, so that samples survive bit for bit.

    Integers have no NaN. A missing sample goes to the rail, so that a gap reads as clipped and
    still gets no vote.
    """
    rail = 2 ** (bits - 1)
    counts = np.clip(
        np.rint(np.nan_to_num(block, nan=-1, posinf=1, neginf=-1) * rail), -rail, rail - 1
    )
    return np.asarray(counts, np.int32) << (32 - bits)
