"""Copies a live data folder into another, directly or as a tar stream.

`python -m insulscope.store.snapshot DIR` reads the names that the other end has, one a line, from
standard input, and writes the stream to standard output.
"""

import io
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from insulscope.errors import UserError, complain, explain
from insulscope.store.database import FILE_NAME
from insulscope.store.store import Store

_CHUNK_BYTES = 1 << 20
_MERGE = (
    """INSERT OR IGNORE INTO inspections
        SELECT NULL, key, origin, sequence, asset, record FROM other.inspections ORDER BY number""",
    """INSERT INTO routes SELECT NULL, id, origin, name, loaded, position FROM other.routes
        ORDER BY number ON CONFLICT (id) DO UPDATE SET position = excluded.position""",
    """INSERT INTO stops SELECT * FROM other.stops WHERE true
        ON CONFLICT (route, position) DO UPDATE SET skipped = max(skipped, excluded.skipped)""",
    "INSERT OR IGNORE INTO labels SELECT * FROM other.labels",
    "INSERT OR REPLACE INTO state SELECT * FROM other.state WHERE name LIKE 'baseline %'",
)


@dataclass(frozen=True)
class CopyResult:
    """What a copy added."""

    inspections: int
    files: int
    # Evidence that records name and that did not come whole: deleted or damaged at the source.
    missing: list[str]


def send(source: Store, stream: IO[bytes], have: Collection[str] = ()) -> None:
    """Write everything committed so far, less the evidence that the other end has."""
    with source.database.transaction(write=False):
        names, image = _named_evidence(source), source.database.image()
    with tarfile.open(fileobj=stream, mode="w|", dereference=True) as archive:
        for name in sorted(names.difference(have)):
            if (path := source.evidence.path(name)).is_file():
                archive.add(path, name)
        # The records go last, so that a stream that is cut short adds none without its evidence.
        member = tarfile.TarInfo(FILE_NAME)
        member.size = len(image)
        archive.addfile(member, io.BytesIO(image))


def receive(stream: IO[bytes], target: Store) -> CopyResult:
    """Add what `send` wrote. Nothing that the target holds, such as its labels, is lost."""
    files = 0
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if content and member.name == FILE_NAME:
                    added = _merge(content, target)
                    missing = _named_evidence(target) - target.evidence.names()
                    return CopyResult(added, files, sorted(missing))
                if content:
                    files += target.evidence.receive(member.name, _chunks(content))
    except tarfile.TarError:
        pass
    raise UserError(f"The copy into {target.folder} was cut short. Run it again to finish it.")


def copy(source: Store, target: Store) -> CopyResult:
    """Copy one data folder into another on the same machine."""
    with tempfile.TemporaryFile(dir=target.folder) as stream:
        send(source, stream, target.evidence.names())
        stream.seek(0)
        return receive(stream, target)


def _chunks(content: IO[bytes]) -> Iterable[bytes]:
    return iter(partial(content.read, _CHUNK_BYTES), b"")


def _named_evidence(store: Store) -> set[str]:
    rows = store.database.run(
        "SELECT json_extract(value, '$.evidence') FROM inspections, json_each(record, '$.readings')"
    )
    return {name for (name,) in rows if name}


def _merge(image: IO[bytes], target: Store) -> int:
    database, count = target.database, "SELECT count(*) FROM main.inspections"
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, FILE_NAME)).open("wb") as file:
            shutil.copyfileobj(image, file)
        with Store(path.parent):
            pass  # Opening it refuses a damaged or newer one.
        database.run("ATTACH ? AS other", str(path))
        try:
            with database.transaction():
                [(before,)] = database.run(count)
                for statement in _MERGE:
                    database.run(statement)
                return int(database.run(count)[0][0] - before)
        finally:
            database.run("DETACH other")


if __name__ == "__main__":
    try:
        with Store(Path(sys.argv[1])) as store:
            send(store, sys.stdout.buffer, set(sys.stdin.read().split()))
    except (UserError, OSError) as error:
        complain(explain(error))
        sys.exit(1)
