"""What is known about each document, kept in memory between questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rag.errors import BadFile, UnknownId
from rag.models.network import Floats
from rag.models.registry import Models
from rag.pdf import workers
from rag.records import Box, Element
from rag.retrieve.index import PassageIndex, content_key, embedding_text
from rag.retrieve.shared_vectors import SharedVectorCache
from rag.retrieve.vectors import VectorCache
from rag.store.catalogue import Catalogue
from rag.store.files import Files


@dataclass(frozen=True)
class Vectors:
    passages: NDArray[np.int64]
    matrix: Floats
    complete: bool


def wanted_vectors(index: PassageIndex, space: str) -> Iterator[tuple[int, str, Element]]:
    """(passage number, cache key, passage) for everything that has a vector in this space."""
    for number, element in enumerate(index):
        if space.startswith("image"):
            if element.kind == "figure":
                yield number, content_key((element.page, element.bbox)), element
        elif text := embedding_text(element):
            yield number, content_key(text), element


def _key(figure: Element) -> str:
    return f"figure {figure.page} {figure.bbox}"


class Shelf:
    def __init__(self, folder: Path, catalogue: Catalogue, models: Models) -> None:
        self.catalogue, self.models = catalogue, models
        self.files = Files(folder / "pdfs")
        self._local_cache = VectorCache(folder / "chroma")
        shared = SharedVectorCache(folder / "on-server", models.settings) if models.settings.chroma else None
        self.cache = shared or self._local_cache
        self._indexes: dict[str, tuple[str, PassageIndex]] = {}
        self._vectors: dict[tuple[str, str], tuple[PassageIndex, Vectors]] = {}

    def index(self, doc_id: str, revision: str) -> PassageIndex:
        held = self._indexes.get(doc_id)
        if held is None or held[0] != revision:
            index = self.catalogue.get(doc_id, "index", PassageIndex)
            if index is None:
                raise UnknownId(f"The document {doc_id} was removed.")
            held = self._indexes[doc_id] = revision, index
        return held[1]

    def vectors(self, doc_id: str, index: PassageIndex, space: str) -> Vectors:
        held = self._vectors.get((doc_id, space))
        if held and held[0] is index and held[1].complete:
            return held[1]
        return self.hold(doc_id, index, space, self.cache.load(doc_id, space))

    def hold(self, doc_id: str, index: PassageIndex, space: str, cached: dict[str, Floats]) -> Vectors:
        wanted = [(number, key) for number, key, _ in wanted_vectors(index, space)]
        present = [(number, key) for number, key in wanted if key in cached]
        matrix = np.array([cached[key] for _, key in present], np.float32)
        vectors = Vectors(np.array([number for number, _ in present], np.int64), matrix, len(present) == len(wanted))
        self._vectors[doc_id, space] = index, vectors
        return vectors

    def labels_read(self, doc_id: str, figure: Element) -> Element | None:
        """The picture with its print, if OCR has been over it."""
        read = self.catalogue.get(doc_id, _key(figure), Element) if figure.unread_picture else None
        return read and replace(read, caption=figure.caption, headings=figure.headings)

    def with_labels(self, doc_id: str, figure: Element, pool: workers.Workers | None = None) -> Element:
        read = self.labels_read(doc_id, figure)
        if read is None:
            seconds = self.models.settings.page_seconds
            try:
                read = (pool or workers.viewers()).run("read_figure", self.files.path(doc_id), figure, seconds=seconds)
            except workers.PdfFailure:
                read = replace(figure, unread_picture=False)
            self.catalogue.put(doc_id, {_key(figure): read})
        return read

    def picture(self, doc_id: str, page: int, box: Box | None, longest_side: int) -> bytes:
        seconds = self.models.settings.page_seconds
        try:
            path = self.files.path(doc_id)
            return bytes(workers.viewers().run("render", path, [(page, box)], longest_side, seconds=seconds)[0])
        except workers.PdfFailure as failure:
            raise BadFile(f"Page {page} {failure}.") from None

    def keep_only(self, doc_ids: Sequence[str]) -> None:
        kept = set(doc_ids)
        self._indexes = {doc: held for doc, held in self._indexes.copy().items() if doc in kept}
        self._vectors = {key: held for key, held in self._vectors.copy().items() if key[0] in kept}
        self.files.keep_only(kept)
        for cache in {self.cache, self._local_cache}:  # the folder may hold vectors from before there was a server
            cache.keep_only(kept)
