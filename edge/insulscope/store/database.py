"""The SQLite file: its schema, its version, and transactions that survive a power cut."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from insulscope.errors import UserError

FILE_NAME = "inspections.sqlite"
VERSION = 1
_BUSY_S = 30
_TABLES = (
    # `sequence` counts within `origin`, the folder that first saved the record.
    """inspections (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, origin TEXT NOT NULL,
        sequence INTEGER NOT NULL, asset TEXT NOT NULL, record TEXT NOT NULL)""",
    """routes (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, origin TEXT NOT NULL,
        name TEXT NOT NULL, loaded TEXT NOT NULL, position INTEGER NOT NULL)""",
    """stops (route TEXT, position INTEGER, asset TEXT NOT NULL, skipped INTEGER NOT NULL,
        PRIMARY KEY (route, position))""",
    # Rows are only ever added, and the latest counts, so that copies merge without loss.
    """labels (key TEXT, target TEXT, time TEXT, label TEXT NOT NULL,
        PRIMARY KEY (key, target, time))""",
    "state (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
)


class Database:
    """One connection, which threads may share. Every failure is a UserError."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.path = folder / FILE_NAME
        self._lock = threading.RLock()
        if create:
            folder.mkdir(parents=True, exist_ok=True)
        elif not self.path.is_file():
            raise UserError(f"{folder} is not a data folder: it has no {FILE_NAME}.")
        # On a read-only disk SQLite cannot make the files that share a log between processes.
        read_only = not os.access(folder, os.W_OK) and not Path(f"{self.path}-wal").exists()
        with self._as_user_errors():
            self._connection = sqlite3.connect(
                f"{self.path.resolve().as_uri()}?immutable=1" if read_only else self.path,
                timeout=_BUSY_S,
                isolation_level=None,
                check_same_thread=False,
                uri=read_only,
            )
        try:
            self._prepare()
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        """Close the connection."""
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows."""
        with self._lock, self._as_user_errors():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """Run the statements within as one transaction, or as part of the one that is open."""
        with self._lock, self._as_user_errors():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self.run("BEGIN IMMEDIATE" if write else "BEGIN")
                yield

    def get(self, name: str) -> Any:
        """Return a value from the `state` table, or None."""
        rows = self.run("SELECT value FROM state WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def put(self, name: str, value: object) -> None:
        """Store a JSON value in the `state` table."""
        self.run("INSERT OR REPLACE INTO state VALUES (?, ?)", name, json.dumps(value))

    def image(self) -> bytes:
        """Return a consistent copy of the database file, with all that is committed."""
        with self.transaction(write=False):
            return self._connection.serialize()

    def _prepare(self) -> None:
        [(version,)] = self.run("PRAGMA user_version")
        if version > VERSION:
            raise UserError(
                f"{self.path} has format {version}, and this insulscope reads {VERSION}. "
                "Update insulscope."
            )
        self.run("PRAGMA synchronous = FULL")
        if version == 0:
            self._create()
        [(verdict,)] = self.run("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self._damaged(verdict.splitlines()[-1])

    def _create(self) -> None:
        self.run("PRAGMA journal_mode = WAL")
        with self.transaction():
            # Another process may have got here first.
            if self.run("PRAGMA user_version") == [(0,)]:
                for table in _TABLES:
                    self.run(f"CREATE TABLE {table}")
                self.run("CREATE INDEX visits ON inspections (asset)")
                self.put("origin", os.urandom(8).hex())
                self.run(f"PRAGMA user_version = {VERSION}")

    @contextmanager
    def _as_user_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise UserError(f"Cannot use {self.path}: {error}.") from None
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, cause: str) -> UserError:
        return UserError(
            f"{self.path} is damaged ({cause}). Move the folder aside and keep it: "
            "the sqlite3 program's .recover command can often save the records."
        )
