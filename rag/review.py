"""A table of checked answers: documents are its rows, and questions its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.answer.attempt import Asking
from rag.answer.each import ask_document, finding_of
from rag.chat import stamped
from rag.errors import OverLimit, RagError
from rag.language.words import typed_text
from rag.models.generation import Stop
from rag.records import Answer, Document, Finding
from rag.retrieve.retriever import Retriever
from rag.spreadsheets import review_as_csv, review_as_xlsx
from rag.store.reviews import Reviews

MOST_QUESTIONS = 50


class Review:
    """Made by `Library.review`. Its layout and each cell are stored as soon as they are known."""

    def __init__(self, name: str, retriever: Retriever, store: Reviews) -> None:
        self.name, self._retriever, self._store = name, retriever, store

    @property
    def documents(self) -> list[Document]:
        entries = self._retriever.shelf.catalogue.entries()
        return [entries[doc_id][0] for doc_id in self._store.layout(self.name)[0] if doc_id in entries]

    @property
    def questions(self) -> list[str]:
        return self._store.layout(self.name)[1]

    def lay_out(self, questions: Sequence[str] | None, doc_ids: Sequence[str] | None) -> None:
        """None leaves them as they are. Cells that stay keep their answers."""
        most_chars = self._retriever.shelf.models.settings.max_question_chars
        typed = [
            typed_text(one, "question", most_chars) for one in (self.questions if questions is None else questions)
        ]
        if len(set(typed)) > MOST_QUESTIONS:
            raise OverLimit(f"A review may have {MOST_QUESTIONS} questions.")
        rows = [one.id for one in self.documents] if doc_ids is None else doc_ids
        self._store.lay_out(self.name, list(dict.fromkeys(rows)), list(dict.fromkeys(typed)))

    def grid(self) -> list[tuple[Document, list[Finding | None]]]:
        """Each document with its cells, of which those not answered yet are None."""
        found, questions = self._store.findings(), self.questions
        rows = [(one, [found.get((one.id, question)) for question in questions]) for one in self.documents]
        return [(one, [cell and replace(cell, doc_name=one.name) for cell in cells]) for one, cells in rows]

    @property
    def findings(self) -> list[Finding]:
        """The cells answered so far, row by row."""
        return [cell for _, cells in self.grid() for cell in cells if cell]

    def next_cell(self) -> tuple[Document, str] | None:
        found, questions = self._store.findings(), self.questions
        return next(
            ((one, asked) for one in self.documents for asked in questions if (one.id, asked) not in found), None
        )

    def clear(self, doc_id: str, question: str | None = None) -> None:
        """So that the next `fill` answers this cell, or this whole row, again."""
        self._store.forget(doc_id, question)

    def stream(self, stop: Stop | None = None) -> Iterator[Finding]:
        """Answers the empty cells, and any that are added meanwhile, yielding each."""
        stop = stop or Stop()
        while cell := self.next_cell():
            document, question = cell
            try:
                answer = stamped(self._answer(document, question, stop), self._retriever.shelf.models)
            except RagError, OSError:
                if stop.is_set() or document.id in self._retriever.shelf.catalogue.entries():
                    raise
                continue  # it was removed meanwhile
            finding = finding_of(answer, question, document)
            self._store.keep(finding, answer)
            yield finding

    def fill(self, stop: Stop | None = None) -> list[Finding]:
        """Answers the empty cells, and returns all of them."""
        for _ in self.stream(stop):
            pass
        return self.findings

    def _answer(self, document: Document, question: str, stop: Stop) -> Answer:
        # A cell is kept, so it must not come from half an index.
        [document] = self._retriever.view([document.id], True, wait=True, stop=stop).scope.documents
        work = ask_document(Asking(question, (), self._retriever, stop), question, document)
        try:
            while True:
                next(work)
        except StopIteration as end:
            return replace(end.value, question=question)  # type: ignore[no-any-return]

    def to_csv(self) -> bytes:
        return review_as_csv(self.findings)

    def to_xlsx(self) -> bytes:
        return review_as_xlsx(self.questions, self.grid())
