"""Atomic writes: a file is written under a temporary name, synced, then renamed."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from insulscope.errors import UserError


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that an interruption leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft_in(path.parent) as draft:
            draft.write_bytes(content)
            commit(draft, path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Yield a temporary name to write to. The file is removed unless `commit` has renamed it."""
    # Hidden, so that what a power cut leaves behind is never taken for a recording.
    draft = folder / f".{os.urandom(8).hex()}.part"
    try:
        yield draft
    finally:
        if draft.exists():
            draft.unlink()


def commit(draft: Path, path: Path, *, overwrite: bool = True, folders: int = 1) -> None:
    """Rename the draft to `path`, and return once both its content and its name are on the disk.

    Raise FileExistsError if `path` exists and may not be overwritten. `folders` is how many of
    its parents to sync, for a caller that has just made some of them.
    """
    _sync(draft, os.O_RDWR)
    if not overwrite:
        # Claims the name. A hard link would do both steps at once, but FAT cards have none.
        path.touch(exist_ok=False)
    draft.replace(path)
    for folder in path.parents[:folders]:
        try:
            _sync(folder, os.O_RDONLY)
        except OSError as error:
            # Windows cannot open a folder, and some network drives cannot sync one.
            if error.errno not in (errno.EACCES, errno.EINVAL):
                raise


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
