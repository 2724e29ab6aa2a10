"""Whatever is done to a file, reading gives samples or a message, never a fault of our own."""

import traceback
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, describe, open_recording
from insulscope.tables import read_table
from tests.recordings.test_text import SELF_EXPLAINING

PIECES = [*',;\t "\n\r.:-=#()\0', "", "\n\n", "1e999", "nan", "9" * 30, "time", "X0", "12:00", "µ"]
SEEDS = ["".join(text.splitlines(keepends=True)[:25]) for text in SELF_EXPLAINING.values()]


def edits(pieces):
    return st.lists(st.tuples(st.integers(0, 600), st.integers(0, 12), pieces), max_size=6)


def mutated(data, changes):
    for at, length, piece in changes:
        data = data[:at] + piece + data[at + length :]
    return data


def reads_or_explains(path):
    try:
        describe(path)
        recording = open_recording(path, ReadOptions("leakage", channel=1, unit="mA", scale=1))
        blocks = recording.blocks(1 << 20)
        assert 0 < len(next(blocks)) <= recording.samples
    except UserError as error:
        cause = error.__cause__
        if not isinstance(cause, UserError):
            # Only a library's failure may be put down to a damaged file.
            where = Path(traceback.extract_tb(cause.__traceback__)[-1].filename)
            if "insulscope" in where.parts[-3:] or path.suffix == ".csv":
                raise


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(st.sampled_from(SEEDS), edits(st.sampled_from(PIECES)), st.integers(1, 2000))
def test_damaged_text(tmp_path_factory, text, changes, length):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(mutated(text, changes)[:length].encode())
    reads_or_explains(path)
    try:
        table = read_table(path, ["time"])
    except UserError:
        return
    assert all(list(row.cells) == table.columns for row in table.rows)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.sampled_from(["WAV", "RF64"]), edits(st.binary(max_size=12)))
def test_damaged_wav(tmp_path_factory, container, changes):
    path = tmp_path_factory.getbasetemp() / "fuzz.wav"
    with soundfile.SoundFile(path, "w", 8000, 2, format=container) as wav:
        wav.comment = "insulscope=1 sensor=leakage rate_hz=8000.1"
        wav.write(np.linspace(-1, 1, 800).reshape(-1, 2))
    path.write_bytes(mutated(path.read_bytes(), [(at // 4, *rest) for at, *rest in changes]))
    reads_or_explains(path)


@pytest.mark.parametrize(
    "comment", ["insulscope=x", "insulscope=1 sensor=x", "insulscope=1 rate_hz=x"]
)
def test_a_damaged_comment_is_named(tmp_path, comment):
    with soundfile.SoundFile(tmp_path / "own.wav", "w", 8000, 1) as wav:
        wav.comment = comment
        wav.write(np.zeros(80))
    with pytest.raises(UserError, match="its comment"):
        describe(tmp_path / "own.wav")
