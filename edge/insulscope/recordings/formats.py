"""Which reader takes which file. A reader, and its library, is imported when it is needed."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from insulscope.errors import UserError
from insulscope.recordings.traces import Trace, check_channel_count
from insulscope.tables.workbook import WORKBOOK_SUFFIXES

SOUND_SUFFIXES = (".wav", ".flac", ".rf64", ".w64", ".bwf", ".aif", ".aiff", ".ogg", ".mp3")
# These are as often notes as samples.
LOOSE_TEXT_SUFFIXES = (".txt", ".dat", ".asc", ".prn")
READERS = {
    **dict.fromkeys(SOUND_SUFFIXES, "sound.read_sound"),
    **dict.fromkeys((".csv", ".tsv", ".lvm", *LOOSE_TEXT_SUFFIXES), "delimited.read_text"),
    **dict.fromkeys(WORKBOOK_SUFFIXES, "delimited.read_workbook"),
    ".tdms": "tdms.read_tdms",
    ".mat": "matlab.read_mat",
    ".npy": "variables.read_npy",
}


def read_traces(path: Path) -> list[Trace]:
    """Return the file's channels, of which there is at least one."""
    if path.is_dir():
        raise UserError("this is a folder. Name a recording in it.")
    if not path.stat().st_size:
        raise UserError("the file is empty. Copy it from the recorder again.")
    if path.suffix.lower() not in READERS:
        raise UserError(
            "this kind of file is not read. "
            "Export it as WAV, FLAC, CSV, .xlsx, .lvm, .tdms, .mat or .npy."
        )
    module, _, function = READERS[path.suffix.lower()].partition(".")
    reader = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    traces: list[Trace] = reader(path)
    if not traces:
        raise UserError("it holds no column of samples. Is it a recording?")
    check_channel_count(len(traces))
    return traces


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an error that starts with the file's path."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except ImportError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise UserError(f"{path}: {error.strerror}.") from error
        # On a damaged file, the formats' libraries raise errors of every kind.
        cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise UserError(f"{path}: it is damaged, or no {path.suffix} file ({cause}).") from error
