"""A conversation over some of a library's documents."""

import uuid
from collections.abc import Iterator
from dataclasses import replace

from rag.answer.checking import check_text
from rag.answer.respond import respond
from rag.language.words import typed_text
from rag.models.generation import Stop
from rag.records import Answer, Partial, Step
from rag.retrieve.retriever import Retriever
from rag.store.conversations import Conversations

REMEMBERED_TURNS = 6


class Chat:
    """Made by `Library.chat`. It is stored from its first answer on, unless `store` is None."""

    def __init__(
        self, retriever: Retriever, store: Conversations | None, docs: tuple[str, ...] | None, id: str | None
    ) -> None:
        self.id = id or uuid.uuid4().hex
        self.docs = docs
        self._retriever, self._store = retriever, store
        self._unstored: list[Answer] = []

    @property
    def answers(self) -> list[Answer]:
        return self._store.answers(self.id) if self._store else list(self._unstored)

    def ask(self, question: str) -> Answer:
        *_, answer = self.stream(question)
        assert isinstance(answer, Answer)
        return answer

    def stream(self, question: str, stop: Stop | None = None) -> Iterator[Step | Partial | Answer]:
        """Each Step as it happens, a Partial as the language model writes, and last the Answer.

        Closing the iterator, or setting `stop` from another thread, stops the work.
        """
        turn = typed_text(question, "question", self._retriever.shelf.models.settings.max_question_chars)
        history = self._store.answers(self.id, REMEMBERED_TURNS) if self._store else self._unstored[-REMEMBERED_TURNS:]
        yield self._record((yield from respond(turn, history, self.docs, self._retriever, stop or Stop())))

    def check(self, text: str) -> Answer:
        """`Library.check`, kept as a turn of this conversation."""
        return self._record(check_text(text, self.docs, self._retriever))

    def _record(self, answer: Answer) -> Answer:
        answer = replace(answer, id=uuid.uuid4().hex)
        if self._store:
            self._store.append(self.id, self.docs, answer)
        else:
            self._unstored.append(answer)
        return answer
