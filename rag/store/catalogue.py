"""Documents, and what has been parsed from them."""

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from rag.errors import UnknownId
from rag.records import Document, Page
from rag.store.database import Database

PARSER = 5  # raise when rag.pdf or the passage index would give something else


@dataclass(frozen=True)
class Progress:
    """How far indexing has come. It is stored with the passage index that it describes."""

    revision: str
    english: bool
    unscanned: int
    warnings: tuple[str, ...]
    spaces: tuple[str, ...] = ()  # those in which every vector is stored
    unread: int = 0  # pictures whose print is not in the index yet
    to_retry: int = 0  # pages that failed, perhaps for a passing reason
    profile: dict[str, str] = field(default_factory=dict)  # its title, source, kind and period, as worked out
    fingerprint: str = ""  # of its text, by which a copy that was saved again is known


class Catalogue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def entries(self) -> dict[str, tuple[Document, Progress | None]]:
        rows = self._database.run(
            "SELECT id, name, pages, trusted, sample, json FROM documents"
            " LEFT JOIN progress ON doc = id AND parser = ? ORDER BY documents.rowid",
            PARSER,
        )
        edits: dict[str, dict[str, str]] = {}
        for id, name, value in self._database.run("SELECT doc, field, value FROM descriptions"):
            edits.setdefault(id, {})[name] = value
        entries = {}
        for id, name, pages, trusted, sample, stored in rows:
            progress = msgspec.json.decode(stored, type=Progress) if stored else None
            described: dict[str, Any] = (progress.profile if progress else {}) | edits.get(id, {})
            entries[id] = Document(id, name, pages, trusted=bool(trusted), sample=bool(sample), **described), progress
        return entries

    def insert(self, document: Document) -> None:
        row = document.id, document.name, document.pages, document.trusted, document.sample
        self._database.run("INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, ?)", *row)

    def set_flags(self, document: Document) -> None:
        flags = document.trusted, document.sample
        self._database.run("UPDATE documents SET trusted = ?, sample = ? WHERE id = ?", *flags, document.id)

    def rename(self, doc_id: str, name: str) -> None:
        self._database.run("UPDATE documents SET name = ? WHERE id = ?", name, doc_id)

    def describe(self, doc_id: str, edits: Mapping[str, str]) -> None:
        """These stand in place of what was worked out, however often the document is parsed again."""
        with self._database.transaction() as connection:
            rows = [(doc_id, name, value) for name, value in edits.items()]
            connection.executemany("INSERT OR REPLACE INTO descriptions VALUES (?, ?, ?)", rows)

    def delete(self, doc_id: str) -> None:
        self._database.run("DELETE FROM documents WHERE id = ?", doc_id)

    def get[Cached](self, doc_id: str, key: str, kind: type[Cached]) -> Cached | None:
        rows = self._database.run(
            "SELECT data FROM parsed WHERE doc = ? AND parser = ? AND key = ?", doc_id, PARSER, key
        )
        return msgspec.msgpack.decode(rows[0][0], type=kind) if rows else None

    def put(self, doc_id: str, items: Mapping[str, object], progress: Progress | None = None) -> None:
        rows = [(doc_id, PARSER, key, msgspec.msgpack.encode(item)) for key, item in items.items()]
        try:
            with self._database.transaction() as connection:
                connection.executemany("INSERT OR REPLACE INTO parsed VALUES (?, ?, ?, ?)", rows)
                if progress:
                    connection.execute("DELETE FROM parsed WHERE doc = ? AND parser != ?", (doc_id, PARSER))
                    row = doc_id, PARSER, msgspec.json.encode(progress).decode()
                    connection.execute("INSERT OR REPLACE INTO progress VALUES (?, ?, ?)", row)
        except sqlite3.IntegrityError:
            raise UnknownId(f"The document {doc_id} was removed.") from None

    def put_pages(self, doc_id: str, pages: list[Page]) -> None:
        self.put(doc_id, {f"page {page.number}": page for page in pages})

    def pages(self, document: Document) -> Iterator[Page]:
        """The pages parsed so far, in order and one at a time."""
        for number in range(1, document.pages + 1):
            if page := self.get(document.id, f"page {number}", Page):
                yield page
