"""Finds the recordings in folders, and skips other files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from insulscope.errors import UserError
from insulscope.recordings.formats import LOOSE_TEXT_SUFFIXES, READERS

_HIDDEN = (".", "~$", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")
_PAPERWORK = re.compile(r"manifest.*|(readme|licen[cs]e|copying|notes?|route|labels|metadata)")


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """Return each folder's recordings, sorted, and every other path as it is; none twice."""
    found: list[Path] = []
    for path in map(Path, paths):
        found += sorted(_walk(path)) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _walk(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=refuse, followlinks=True):
        # Links may lead round in a circle.
        visited.add(Path(folder).resolve())
        subfolders[:] = [
            name
            for name in sorted(subfolders)
            if not name.startswith(_HIDDEN) and Path(folder, name).resolve() not in visited
        ]
        yield from filter(_is_recording, (Path(folder, name) for name in names))


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix not in READERS or path.name.startswith(_HIDDEN):
        return False
    if READERS[suffix].startswith("delimited") and _PAPERWORK.fullmatch(path.stem.lower()):
        return False
    if suffix not in LOOSE_TEXT_SUFFIXES:
        return True
    from insulscope.recordings.layout import is_mostly_numbers

    try:
        return is_mostly_numbers(path)
    except UserError:
        return False
    except OSError:
        # Opening it will report this.
        return True
