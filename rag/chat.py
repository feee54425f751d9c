"""A conversation over some of a library's documents."""

import uuid
from collections.abc import Iterator
from dataclasses import replace

from rag.answer.attempt import Work
from rag.answer.checking import check_text
from rag.answer.respond import respond
from rag.errors import RagError
from rag.language.words import is_english, typed_text
from rag.models.generation import Stop
from rag.models.registry import Models
from rag.records import Answer, Partial, Question, Step
from rag.retrieve.retriever import Retriever
from rag.store.conversations import Conversations

REMEMBERED_TURNS = 6


Events = Iterator[Step | Partial | Answer]


class Chat:
    """Made by `Library.chat`. It is stored from its first answer on, unless `store` is None."""

    def __init__(
        self, retriever: Retriever, store: Conversations | None, docs: tuple[str, ...] | None, id: str | None
    ) -> None:
        self.id = id or uuid.uuid4().hex
        self.docs = docs
        self._retriever, self._store = retriever, store
        self._unstored: list[Answer] = []
        self._is_held = False

    @property
    def answers(self) -> list[Answer]:
        return self._store.answers(self.id) if self._store else list(self._unstored)

    @property
    def unanswered(self) -> Question | None:
        return self._store.unanswered(self.id) if self._store else None

    def hold(self, question: Question) -> None:
        """Stores a question at once, so that it outlasts whatever interrupts its answer."""
        text = self._typed(question)
        if self._store:
            self._store.keep(self.id, self.docs, text)
            self._store.hold(self.id, question)
            self._is_held = True

    def ask(self, question: str) -> Answer:
        return answer_of(self.stream(question))

    def check(self, text: str) -> Answer:
        """`Library.check`, kept as a turn of this conversation."""
        return answer_of(self.work_on(Question(text, is_claim=True), Stop()))

    def stream(self, question: str, stop: Stop | None = None) -> Events:
        """Each Step as it happens, a Partial as the language model writes, and last the Answer.

        Closing the iterator, or setting `stop` from another thread, stops the work.
        """
        return self.work_on(Question(question), stop or Stop())

    def work_on(self, question: Question, stop: Stop) -> Events:
        answer = stamped((yield from self._outlasting_removals(question, stop)), self._retriever.shelf.models)
        if not self._store:
            self._unstored.append(answer)
        else:
            if not self._is_held:
                self._store.keep(self.id, self.docs, answer.question)
            self._store.append(self.id, answer)
        self._is_held = False
        yield answer

    def _typed(self, question: Question) -> str:
        settings = self._retriever.shelf.models.settings
        if question.is_claim:
            return typed_text(question.text, "text to check", settings.max_claim_chars)
        return typed_text(question.text, "question", settings.max_question_chars)

    def _outlasting_removals(self, question: Question, stop: Stop) -> Work:
        """If someone removes one of its documents meanwhile, the others are asked again."""
        turn, retriever = self._typed(question), self._retriever
        docs = [document.id for document, _ in retriever.entries(self.docs)]
        while True:
            try:
                if question.is_claim:
                    return (yield from check_text(question.text, docs, retriever, stop))
                history = self._store.answers(self.id, REMEMBERED_TURNS) if self._store else self._unstored
                return (yield from respond(turn, history[-REMEMBERED_TURNS:], docs, retriever, stop))
            except RagError, OSError:
                left = [doc_id for doc_id in docs if doc_id in retriever.shelf.catalogue.entries()]
                if stop.is_set() or len(left) in (0, len(docs)):
                    raise
                docs = left


def stamped(answer: Answer, models: Models) -> Answer:
    """With an id, and the names of the models that made it."""
    has_written = any(step.name == "write" for step in answer.trace)
    return replace(answer, id=uuid.uuid4().hex, models=models.in_use(is_english(answer.question), has_written))


def answer_of(events: Events) -> Answer:
    *_, answer = events
    assert isinstance(answer, Answer)
    return answer
