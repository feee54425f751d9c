"""The library's SQLite file: its tables, its format version, and safe use from threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rag.errors import BadRequest, StorageError

FORMAT_VERSION = 2

# Each format has only added tables, so running this is the whole of a migration.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, pages INTEGER NOT NULL,
    trusted INTEGER NOT NULL DEFAULT 0, sample INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS conversations (
    id TEXT PRIMARY KEY, title TEXT NOT NULL, docs TEXT NOT NULL, updated REAL NOT NULL);
CREATE TABLE IF NOT EXISTS answers (
    id TEXT PRIMARY KEY, conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS unanswered (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE, json TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS answers_by_conversation ON answers (conversation);
CREATE TABLE IF NOT EXISTS descriptions (
    doc TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, field TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (doc, field));
CREATE TABLE IF NOT EXISTS reviews (name TEXT PRIMARY KEY, docs TEXT NOT NULL, questions TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS findings (
    doc TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, question TEXT NOT NULL, id TEXT NOT NULL UNIQUE,
    finding TEXT NOT NULL, answer TEXT NOT NULL, PRIMARY KEY (doc, question));

-- The rest is a cache, rebuilt from the PDFs when the parser changes.
CREATE TABLE IF NOT EXISTS parsed (
    doc TEXT NOT NULL REFERENCES documents ON DELETE CASCADE, parser INTEGER NOT NULL, key TEXT NOT NULL,
    data BLOB NOT NULL, PRIMARY KEY (doc, parser, key));
CREATE TABLE IF NOT EXISTS progress (
    doc TEXT PRIMARY KEY REFERENCES documents ON DELETE CASCADE, parser INTEGER NOT NULL, json TEXT NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """A full disk or a read-only folder is the user's to fix, so it gets a message."""
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except (OSError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"The library in {folder} cannot be read or written: {cause}.") from error


class Database:
    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._lock = threading.RLock()
        self._closed = False
        with storage_errors(self._folder):
            self._connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
            # Deleted text is overwritten. A write-ahead log would keep copies of it, so there is none.
            self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
            version = self._connection.execute("PRAGMA user_version").fetchone()[0]
            if version < FORMAT_VERSION:
                self._connection.executescript(_SCHEMA)
        if version > FORMAT_VERSION:
            self.close()
            raise StorageError(f"The library in {self._folder} was written by a newer Pagewitness. Upgrade to open it.")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._closed:
                raise BadRequest(f"The library in {self._folder} is closed.")
            with storage_errors(self._folder), self._connection:
                yield self._connection

    @contextmanager
    def without_journal(self) -> Iterator[None]:
        """For deleting on a full disk, which has no room for a journal."""
        with self._lock:
            self.run("PRAGMA journal_mode = MEMORY")
            try:
                yield
            finally:
                self.run("PRAGMA journal_mode = DELETE")

    def run(self, sql: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()
