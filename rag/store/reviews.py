"""Reviews, and what was found for their cells. Two reviews that ask one document the same question share a cell."""

import msgspec

from rag.records import Answer, Finding
from rag.store.database import Database

_UNUSED = """DELETE FROM findings WHERE NOT EXISTS (
    SELECT 1 FROM reviews WHERE instr(docs, doc) AND question IN (SELECT value FROM json_each(questions)))"""


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self) -> list[str]:
        return [name for (name,) in self._database.run("SELECT name FROM reviews ORDER BY rowid")]

    def layout(self, name: str) -> tuple[list[str], list[str]]:
        """Its documents' ids and its questions. Both are empty for a name that is not stored."""
        for docs, questions in self._database.run("SELECT docs, questions FROM reviews WHERE name = ?", name):
            return msgspec.json.decode(docs), msgspec.json.decode(questions)
        return [], []

    def lay_out(self, name: str, docs: list[str], questions: list[str]) -> None:
        row = name, msgspec.json.encode(docs).decode(), msgspec.json.encode(questions).decode()
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO reviews VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET docs = excluded.docs, questions = excluded.questions",
                row,
            )
            connection.execute(_UNUSED)

    def delete(self, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM reviews WHERE name = ?", (name,))
            connection.execute(_UNUSED)

    def findings(self) -> dict[tuple[str, str], Finding]:
        """By document and question."""
        rows = self._database.run("SELECT doc, question, finding FROM findings")
        return {(doc, question): msgspec.json.decode(stored, type=Finding) for doc, question, stored in rows}

    def keep(self, finding: Finding, answer: Answer) -> None:
        """Nothing is stored if its document, row or column was removed meanwhile."""
        row = finding.question, answer.id, msgspec.json.encode(finding).decode(), answer.to_json(), finding.doc_id
        with self._database.transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO findings SELECT id, ?, ?, ?, ? FROM documents WHERE id = ?", row)
            connection.execute(_UNUSED)

    def forget(self, doc_id: str, question: str | None = None) -> None:
        """One cell, or all of a document's."""
        self._database.run("DELETE FROM findings WHERE doc = ? AND question = coalesce(?, question)", doc_id, question)
