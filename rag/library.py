"""A folder of PDFs that can be searched and asked."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock

from rag.chat import Chat
from rag.errors import BadFile, BadRequest, ModelError, OverLimit, RagError, StorageError, UnknownId
from rag.exports import cited_places, outcome
from rag.language.words import tidy, typed_text
from rag.models.registry import Models
from rag.pdf import workers
from rag.records import Answer, Box, Claim, Conversation, Document, Evidence, Kind
from rag.retrieve.index import KINDS
from rag.retrieve.indexer import Indexer, wait_for
from rag.retrieve.query import parse_query
from rag.retrieve.retriever import Retriever
from rag.retrieve.shelf import Shelf
from rag.review import Review
from rag.settings import Settings, load_settings
from rag.store.catalogue import Catalogue
from rag.store.conversations import Conversations
from rag.store.database import Database, storage_errors
from rag.store.files import free_name, identify, pdfs_in
from rag.store.reviews import Reviews

Docs = Sequence[str | Document] | str | Document | None

DESCRIBED = ("title", "source", "kind", "period")
NAME_CHARS = 200


class Library:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(self, path: str | os.PathLike[str] | None = None, settings: Settings | None = None) -> None:
        self.models = Models(settings or load_settings())
        self.path = Path(self.settings.library if path is None else path).expanduser().absolute()
        with storage_errors(self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._changing = FileLock(self.path / "library.lock")
            with self._changing:
                # Opening with an empty catalogue would sweep those files away as strays.
                stored = self.path / "catalogue.sqlite"
                if not (stored.exists() and stored.stat().st_size) and any(self.path.glob("pdfs/*.pdf")):
                    raise StorageError(
                        f"{self.path} has a pdfs folder but no catalogue.sqlite, so it is not a library."
                    )
                self._database = Database(stored)
                self._catalogue = Catalogue(self._database)
                self._shelf = Shelf(self.path, self._catalogue, self.models)
                self._shelf.keep_only(list(self._catalogue.entries()))
        self._conversations = Conversations(self._database)
        self._reviews = Reviews(self._database)
        self._indexer = Indexer(self._shelf)
        self.retriever = Retriever(self._shelf, self._indexer)

    @property
    def settings(self) -> Settings:
        return self.models.settings

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        """Unfinished indexing stops, and carries on when the document is next used."""
        self._indexer.cancel()
        self._database.close()

    def add(
        self,
        path: str | os.PathLike[str],
        password: str | None = None,
        wait: bool = True,
        *,
        name: str | None = None,
        sample: bool = False,
    ) -> Document:
        """Index a PDF. With `wait=False`, return as soon as it can be asked, and finish in the background."""
        source = Path(path).expanduser()
        name = tidy(name or source.name or str(source))
        doc_id = identify(source, name, self.settings.max_file_mb)
        is_new = doc_id not in self._catalogue.entries()
        if is_new or not self._shelf.files.path(doc_id).exists():
            self._admit(source, Document(doc_id, name, 0, sample=sample), password)
        [(document, progress)] = self.retriever.entries([doc_id])
        if document.sample and not sample:
            self._catalogue.set_flags(replace(document, sample=False))
        if job := self._indexer.carry_on(document, progress):
            try:
                wait_for(job, fully=wait)
            except ModelError, StorageError:
                if is_new:
                    self.remove(doc_id)
                raise
        return self.document(doc_id)

    def add_folder(
        self, path: str | os.PathLike[str], password: str | None = None, wait: bool = True
    ) -> dict[Path, Document | RagError]:
        """Index every PDF in a folder and those below it. A bad file gives its error, and the others go on."""
        results: dict[Path, Document | RagError] = {}
        for file in pdfs_in(Path(path).expanduser()):
            try:
                results[file] = self.add(file, password, wait)
            except (BadFile, OverLimit) as error:
                results[file] = error
        return results

    def _admit(self, source: Path, document: Document, password: str | None) -> None:
        with storage_errors(self.path), self._shelf.files.incoming(source) as copy:
            try:
                pages = workers.viewers().run(
                    "admit", copy, document.name, password, seconds=self.settings.page_seconds
                )
            except workers.PdfFailure as failure:
                raise BadFile(f"{document.name} is damaged: it {failure}.") from None
            if pages > self.settings.max_pages:
                raise OverLimit(f"{document.name} has {pages:,} pages; the limit is {self.settings.max_pages:,}.")
            with self._changing:
                copy.replace(self._shelf.files.path(document.id))
                name = free_name(document.name, [one.name for one, _ in self._catalogue.entries().values()])
                self._catalogue.insert(replace(document, name=name, pages=pages))

    def resume(self) -> None:
        """Finish, in the background, whatever indexing was interrupted, or failed for a passing reason."""
        for document, progress in self._catalogue.entries().values():
            self._indexer.carry_on(document, progress)

    def documents(self) -> list[Document]:
        documents, first_with = [], dict[str, Document]()
        for stored, progress in self._catalogue.entries().values():
            document = self._indexer.describe(stored, progress)
            original = (
                first_with.setdefault(progress.fingerprint, document) if progress and progress.fingerprint else document
            )
            if original is not document:
                document = replace(document, warnings=(*document.warnings, f"It has the same text as {original.name}."))
            documents.append(document)
        return documents

    def document(self, doc_id: str) -> Document:
        for document in self.documents():
            if document.id == doc_id:
                return document
        raise UnknownId(f"There is no document with the id {doc_id!r} in this library.")

    def describe(self, doc_id: str, *, name: str | None = None, **description: str | None) -> Document:
        """Rename a document, or correct its `title`, `source`, `kind` or `period`. None leaves one as it is."""
        document = self.document(doc_id)
        if strays := description.keys() - set(DESCRIBED):
            raise BadRequest(f"A document has no {min(strays)}. It has a name, {', '.join(DESCRIBED)}.")
        edits = {field: tidy(value)[:NAME_CHARS] for field, value in description.items() if value is not None}
        edits = {field: value for field, value in edits.items() if value != getattr(document, field)}
        if name is not None and (name := typed_text(name, "name", NAME_CHARS)) != document.name:
            if name in {one.name for one in self.documents()}:
                raise BadRequest(f"Another document is already called {name}.")
            self._catalogue.rename(doc_id, name)
        self._catalogue.describe(doc_id, edits)
        if "period" in edits:  # its cells were answered for the old one
            self._reviews.forget(doc_id)
        return self.document(doc_id)

    def trust(self, doc_id: str, trusted: bool = True) -> Document:
        """Where sources disagree, a trusted document settles it."""
        self._catalogue.set_flags(replace(self.document(doc_id), trusted=trusted))
        return self.document(doc_id)

    def remove(self, doc_id: str) -> None:
        """Delete the file, its text and vectors, and whatever stored answers quote from it."""
        self.document(doc_id)
        self._indexer.cancel([doc_id])
        with storage_errors(self.path), self._changing:
            try:
                self._forget(doc_id)
            except StorageError:
                with self._database.without_journal():
                    self._forget(doc_id)
            self._shelf.keep_only(list(self._catalogue.entries()))
        self.retriever.forget()

    def _forget(self, doc_id: str) -> None:
        self._conversations.forget(doc_id)
        self._catalogue.delete(doc_id)
        self._conversations.forget(doc_id)  # an answer may have been stored in between

    def search(self, query: str, docs: Docs = None, k: int = 5, kind: Kind | None = None) -> list[Evidence]:
        """The best passages, tables and figures; or, with `kind`, only "text", "table" or "figure"."""
        if not isinstance(k, int) or k < 0:
            raise BadRequest(f"k must be a whole number, 0 or more, not {k!r}.")
        if kind is not None and kind not in KINDS:
            raise BadRequest(f"The kind must be one of {', '.join(KINDS)}, not {kind!r}.")
        parsed = parse_query(typed_text(query, "query", self.settings.max_question_chars))
        view = self.retriever.view(self.ids(docs), parsed.english)
        hits = self.retriever.search_among(view, parsed, k, kind) if kind else self.retriever.search(view, parsed, k)
        return [hit.evidence() for hit in hits]

    def similar(self, figure: Evidence, docs: Docs = None, k: int = 5) -> list[Evidence]:
        """The other figures that look most like this one. Each `score` is a cosine between CLIP vectors."""
        model, box = self.models.clip_image(), figure.frame or figure.bbox
        [vector] = model.embed([self.page_image(figure.doc_id, figure.page, box, model.side)])
        hits = self.retriever.figures_like(vector, self.retriever.view(self.ids(docs), True, wait=True), k + 1)
        return [hit.evidence() for hit in hits if not hit.holds(figure)][:k]

    def review(self, questions: Sequence[str] | None = None, docs: Docs = None, name: str = "Review") -> Review:
        """The review of this name, with these columns and rows. What is not given stays as it was.

        A new review that is given questions and no `docs` has every document but the samples.
        """
        review = Review(typed_text(name, "review's name", NAME_CHARS), self.retriever, self._reviews)
        ids = self.ids(docs)
        if ids is None and questions is not None and review.name not in self.reviews():
            ids = tuple(document.id for document in self.documents() if not document.sample)
        if questions is not None or ids is not None:
            review.lay_out([questions] if isinstance(questions, str) else questions, ids)
        return review

    def reviews(self) -> list[str]:
        """Their names, oldest first."""
        return self._reviews.names()

    def delete_review(self, name: str) -> None:
        if name not in self.reviews():
            raise UnknownId(f"There is no review called {name!r}.")
        self._reviews.delete(name)

    def chat(self, docs: Docs = None, *, conversation: str | None = None, keep: bool = True) -> Chat:
        """A new conversation, or the stored one with that id. With `keep=False` nothing is stored."""
        ids = self.ids(docs)
        if conversation:
            stored = self._conversations.get(conversation).docs
            if docs is None and stored is not None:
                ids = tuple(doc_id for doc_id in stored if doc_id in self._catalogue.entries())
        return Chat(self.retriever, self._conversations if keep else None, ids, conversation)

    def check(self, text: str, docs: Docs = None) -> list[Claim]:
        """Mark each sentence of `text` as supported, contradicted or not found, with its place."""
        return list(self.chat(docs, keep=False).check(text).claims)

    def highlighted_pdf(self, doc_id: str, answers: Sequence[Answer], password: str | None = None) -> bytes:
        """A copy of the PDF with the places that these answers cite as highlight annotations.

        The copy is locked with `password`. A PDF that came locked needs one, or "" for an open copy.
        """
        document = self.document(doc_id)
        marks = [
            (place.page, place.boxes or (place.bbox,), f"{answer.understood}\n{outcome(answer)}")
            for answer in answers
            for place in cited_places(answer)
            if place.doc_id == doc_id
        ]
        try:
            arguments = self._shelf.files.path(doc_id), marks, document.name, password
            return bytes(workers.viewers().run("highlight", *arguments, seconds=self.settings.page_seconds))
        except workers.PdfFailure as failure:
            raise BadFile(f"{document.name} cannot be highlighted: it {failure}.") from None

    def ids(self, docs: Docs) -> tuple[str, ...] | None:
        """The ids of these documents, all known to be here."""
        if docs is None:
            return None
        listed = [docs] if isinstance(docs, str | Document) else docs
        ids = tuple(doc.id if isinstance(doc, Document) else doc for doc in listed)
        self.retriever.entries(ids)
        return ids

    def page_image(self, doc_id: str, page: int, bbox: Box | None = None, size: int = 1400) -> bytes:
        """A JPEG of a page, or of a box on it, `size` pixels along its longer side."""
        document = self.document(doc_id)
        if not 1 <= page <= document.pages:
            raise UnknownId(f"{document.name} has no page {page}.")
        return self._shelf.picture(doc_id, page, bbox, min(max(size, 16), 4000))

    def conversations(self) -> list[Conversation]:
        """Most recent first."""
        return self._conversations.all()

    def rename_conversation(self, conversation_id: str, title: str) -> None:
        self._conversations.rename(conversation_id, typed_text(title, "title", NAME_CHARS))

    def delete_conversation(self, conversation_id: str) -> None:
        self._conversations.delete(conversation_id)

    def answer(self, answer_id: str) -> Answer:
        return self._conversations.answer(answer_id)
