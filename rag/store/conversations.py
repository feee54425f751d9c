"""Conversations and their answers, each stored whole with its trace."""

import time
from dataclasses import replace

import msgspec

from rag.errors import UnknownId
from rag.records import Answer, Conversation, Evidence, Step
from rag.store.database import Database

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
        for (stored,) in self._database.run("SELECT json FROM answers WHERE id = ?", answer_id):
            return msgspec.json.decode(stored, type=Answer)
        raise UnknownId(f"There is no answer with the id {answer_id!r}.")

    def append(self, conversation_id: str, docs: tuple[str, ...] | None, answer: Answer) -> None:
        row = conversation_id, answer.question[:TITLE_CHARS], msgspec.json.encode(docs).decode(), time.time()
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO conversations VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET docs = excluded.docs, updated = excluded.updated",
                row,
            )
            # A document may have been removed while this answer was being worked out.
            present = {id for (id,) in connection.execute("SELECT id FROM documents")}
            for doc_id in {place.doc_id for place in _places(answer)} - present:
                answer = _without(answer, doc_id)
            connection.execute("INSERT INTO answers VALUES (?, ?, ?)", (answer.id, conversation_id, answer.to_json()))

    def delete(self, conversation_id: str) -> None:
        self._database.run("DELETE FROM conversations WHERE id = ?", self.get(conversation_id).id)

    def forget(self, doc_id: str) -> None:
        """Take everything quoted from a document out of the stored answers."""
        with self._database.transaction() as connection:
            for id, stored in connection.execute(
                "SELECT id, json FROM answers WHERE instr(json, ?)", (doc_id,)
            ).fetchall():
                answer = _without(msgspec.json.decode(stored, type=Answer), doc_id)
                connection.execute("UPDATE answers SET json = ? WHERE id = ?", (answer.to_json(), id))


def _step_places(step: Step) -> list[Evidence]:
    return [*step.evidence, *(place for candidate in step.candidates for place in candidate.citations)]


def _relied_on(answer: Answer) -> list[Evidence]:
    rivals = [place for side in answer.conflicts for place in side.citations]
    return [
        *answer.citations,
        *rivals,
        *(place for claim in answer.claims for place in (claim.evidence, claim.backing) if place),
    ]


def _places(answer: Answer) -> list[Evidence]:
    return [*_relied_on(answer), *answer.nearest, *(place for step in answer.trace for place in _step_places(step))]


def _without(answer: Answer, doc_id: str) -> Answer:
    if any(place.doc_id == doc_id for place in _relied_on(answer)):
        text = "This answer came from a document that has been removed."
        return Answer(answer.question, answer.question, text, "not_found", id=answer.id)

    def others(places: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
        return tuple(place for place in places if place.doc_id != doc_id)

    # Summaries and revised queries may quote whatever was read, so from the first such step on they go.
    steps, tainted, was_retrieved = [], False, False
    for step in answer.trace:
        kept = tuple(candidate for candidate in step.candidates if others(candidate.citations) == candidate.citations)
        was_retrieved = was_retrieved or others(step.evidence) != step.evidence
        tainted = tainted or len(kept) < len(step.candidates) or (was_retrieved and step.name == "write")
        step = replace(step, evidence=others(step.evidence), candidates=kept)
        if tainted:
            checks = tuple(replace(check, detail="") for check in step.checks)
            step = replace(step, summary="Details were removed with a document.", checks=checks)
        steps.append(step)
    return replace(answer, nearest=others(answer.nearest), trace=tuple(steps))
