"""Conversations and their answers, each stored whole with its trace."""

import time

import msgspec

from rag.errors import UnknownId
from rag.records import Answer, Conversation, Question
from rag.store.database import Database
from rag.store.forgetting import documents_in, without

TITLE_CHARS = 80


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Conversation]:
        rows = self._database.run("SELECT id, title, docs FROM conversations ORDER BY updated DESC")
        return [
            Conversation(id, title, msgspec.json.decode(docs, type=tuple[str, ...] | None)) for id, title, docs in rows
        ]

    def get(self, conversation_id: str) -> Conversation:
        for conversation in self.all():
            if conversation.id == conversation_id:
                return conversation
        raise UnknownId(f"There is no conversation with the id {conversation_id!r}.")

    def answers(self, conversation_id: str, last: int = -1) -> list[Answer]:
        sql = "SELECT json FROM answers WHERE conversation = ? ORDER BY rowid DESC LIMIT ?"
        return [
            msgspec.json.decode(row[0], type=Answer) for row in reversed(self._database.run(sql, conversation_id, last))
        ]

    def answer(self, answer_id: str) -> Answer:
        """Of a conversation, or of a review's cell."""
        sql = "SELECT json FROM answers WHERE id = ? UNION ALL SELECT answer FROM findings WHERE id = ?"
        for (stored,) in self._database.run(sql, answer_id, answer_id):
            return msgspec.json.decode(stored, type=Answer)
        raise UnknownId(f"There is no answer with the id {answer_id!r}.")

    def keep(self, conversation_id: str, docs: tuple[str, ...] | None, question: str) -> None:
        """Starts the conversation, or brings it to the top."""
        row = conversation_id, question[:TITLE_CHARS], msgspec.json.encode(docs).decode(), time.time()
        self._database.run(
            "INSERT INTO conversations VALUES (?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET docs = excluded.docs, updated = excluded.updated",
            *row,
        )

    def hold(self, conversation_id: str, question: Question) -> None:
        row = conversation_id, msgspec.json.encode(question).decode()
        self._database.run("INSERT OR REPLACE INTO unanswered VALUES (?, ?)", *row)

    def unanswered(self, conversation_id: str) -> Question | None:
        rows = self._database.run("SELECT json FROM unanswered WHERE conversation = ?", conversation_id)
        return msgspec.json.decode(rows[0][0], type=Question) if rows else None

    def append(self, conversation_id: str, answer: Answer) -> None:
        """Nothing is stored if the conversation was deleted while this answer was being worked out."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM unanswered WHERE conversation = ?", (conversation_id,))
            # So may a document have been.
            gone = documents_in(answer) - {id for (id,) in connection.execute("SELECT id FROM documents")}
            [answer] = without([answer], gone)
            connection.execute(
                "INSERT INTO answers SELECT ?, id, ? FROM conversations WHERE id = ?",
                (answer.id, answer.to_json(), conversation_id),
            )

    def rename(self, conversation_id: str, title: str) -> None:
        row = title[:TITLE_CHARS], self.get(conversation_id).id
        self._database.run("UPDATE conversations SET title = ? WHERE id = ?", *row)

    def delete(self, conversation_id: str) -> None:
        self._database.run("DELETE FROM conversations WHERE id = ?", self.get(conversation_id).id)

    def forget(self, doc_id: str) -> None:
        """Take everything quoted from a document out of the stored answers."""
        for (id,) in self._database.run("SELECT DISTINCT conversation FROM answers WHERE instr(json, ?)", doc_id):
            rows = [(answer.to_json(), answer.id) for answer in without(self.answers(id), [doc_id])]
            with self._database.transaction() as connection:
                connection.executemany("UPDATE answers SET json = ? WHERE id = ?", rows)
