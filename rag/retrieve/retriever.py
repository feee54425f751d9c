"""Search over a chosen set of documents, whatever state their indexing is in."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache

from rag.errors import StorageError, UnknownId
from rag.models.network import Floats
from rag.records import Document, Kind
from rag.retrieve.index import PassageIndex
from rag.retrieve.indexer import Entry, Indexer, wait_for
from rag.retrieve.query import Query
from rag.retrieve.sampler import Ranking, Sampler
from rag.retrieve.scope import Hit, Scope
from rag.retrieve.shelf import Shelf
from rag.store.catalogue import Progress


@dataclass(frozen=True)
class View:
    """The documents as they stood when a question was asked."""

    scope: Scope
    embedded: list[bool]
    unfinished: list[Document]


class Retriever:
    def __init__(self, shelf: Shelf, indexer: Indexer) -> None:
        self.shelf, self.indexer = shelf, indexer
        self.sampler = Sampler(shelf, indexer)
        self._scopes: LRUCache[tuple[object, ...], Scope] = LRUCache(4)
        self._lock = threading.Lock()

    def entries(self, docs: Sequence[str] | None) -> list[Entry]:
        """With no ids: everything but the samples, which are searched only when asked for."""
        entries = self.shelf.catalogue.entries()
        if docs is None:
            return [entries[id] for id in sorted(entries) if not entries[id][0].sample]
        for doc_id in docs:
            if doc_id not in entries:
                raise UnknownId(f"There is no document with the id {doc_id!r} in this library.")
        return [entries[id] for id in sorted(set(docs))]

    def index_of(self, doc_id: str) -> PassageIndex | None:
        """As it stands, without starting or waiting for any work."""
        [(_, progress)] = self.entries([doc_id])
        return self.shelf.index(doc_id, progress.revision) if progress else None

    def view(
        self, docs: Sequence[str] | None, english: bool, wait: bool = False, stop: threading.Event | None = None
    ) -> View:
        """Work under way is waited for only with `wait`. Work that nobody is doing is done now."""
        entries = self.entries(docs)
        jobs = []
        for document, progress in entries:
            if job := self.indexer.running(document.id):
                jobs.append((job, wait))
            elif not self._is_whole(document, progress, english):
                jobs.append((self.indexer.start(document, progress, english), True))
        failed = []
        for job, fully in jobs:
            try:
                wait_for(job, fully, stop)
            except StorageError:  # one file that cannot be indexed does not stop questions about the others
                failed.append(job.document)
                if len(failed) == len(entries):
                    raise
        if jobs:
            entries = self.entries([document.id for document, _ in entries])
        ready = [(document, progress) for document, progress in entries if progress]
        embedded = [self.indexer.is_embedded(progress, english) for _, progress in ready]
        unfinished = [document for document, progress in entries if not self.indexer.is_complete(progress, english)]
        if wait and unfinished and not failed:  # the job under way was not making this language's vectors
            return self.view(docs, english, wait, stop)
        key = tuple((document, progress.revision) for document, progress in ready)
        with self._lock:
            if key not in self._scopes:
                indexes = [self.shelf.index(document.id, progress.revision) for document, progress in ready]
                self._scopes[key] = Scope([document for document, _ in ready], indexes)
            return View(self._scopes[key], embedded, unfinished)

    def _is_whole(self, document: Document, progress: Progress | None, english: bool) -> bool:
        """Whether the catalogue says so, and Chroma still has what the catalogue says."""
        if progress is None or not self.indexer.is_complete(progress, english):
            return False
        index = self.shelf.index(document.id, progress.revision)
        spaces = self.indexer.text_space(english and index.english), self.indexer.image_space
        return all(self.shelf.vectors(document.id, index, space).complete for space in spaces)

    def search(
        self, view: View, query: Query, k: int, seen: Collection[int] = (), lacking: Collection[str] = ()
    ) -> list[Hit]:
        """Passages numbered in `seen`, or holding all the terms in `lacking`, are passed over."""
        allowed = ~view.scope.keywords.holding_all(list(lacking)) if lacking else np.ones(view.scope.size, bool)
        allowed[list(seen)] = False
        return self.sampler.sample(view.scope, query, k, view.embedded, allowed)

    def search_among(self, view: View, query: Query, k: int, kind: Kind) -> list[Hit]:
        query = replace(query, visual=kind == "figure")
        return self.sampler.sample(view.scope, query, k, view.embedded, view.scope.of_kind(kind) & ~view.scope.aside)

    def figures_like(self, vector: Floats, view: View, k: int) -> list[Hit]:
        """By their CLIP vectors, closest first."""
        scope, found = view.scope, list[tuple[float, int]]()
        for owner, (document, index) in enumerate(zip(scope.documents, scope.indexes, strict=True)):
            held = self.shelf.vectors(document.id, index, self.indexer.image_space)
            if len(held.passages):
                found += zip(
                    (held.matrix @ vector).tolist(), (scope.starts[owner] + held.passages).tolist(), strict=True
                )
        return [replace(scope.hit(number), score=cosine) for cosine, number in sorted(found, reverse=True)[:k]]

    def rank(self, view: View, query: Query) -> Ranking:
        return self.sampler.rank(view.scope, query, view.embedded, np.ones(view.scope.size, bool))

    def forget(self) -> None:
        with self._lock:
            self._scopes.clear()
