"""Indexes one document: keywords first, so that it can be asked, then scans, vectors, and print in pictures.

Every piece is stored as it is finished, so a job that was killed carries on where it stopped.
"""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from rag.errors import Stopped, UnknownId
from rag.logs import log, where
from rag.models.network import Floats
from rag.pdf import assemble, workers
from rag.pdf.geometry import area
from rag.records import Document, Element, Page, Stage
from rag.retrieve.index import PassageIndex, build_index, content_key, embedding_text
from rag.retrieve.profile import kind_of, profile_of
from rag.retrieve.scope import Scope
from rag.retrieve.shelf import Shelf, wanted_vectors
from rag.store.catalogue import Progress

PAGES_PER_TASK = 8
TEXTS_PER_STEP = 32
PICTURES_PER_STEP = 8
STORE_EVERY_SECONDS = 5.0
SHOWN_HIDDEN_CHARS = 300
LARGE_PICTURE = 0.05  # of its page


class Job:
    """`spaces` says which vectors are wanted, once the document's language is known."""

    def __init__(self, shelf: Shelf, document: Document, spaces: Callable[[bool], dict[str, bool]]) -> None:
        self.shelf, self.document, self._spaces = shelf, document, spaces
        self.stage: Stage = "reading"
        self.progress = 0.0
        self.error: Exception | None = None
        self.askable, self.finished, self.cancelled = threading.Event(), threading.Event(), threading.Event()
        self._path = shelf.files.path(document.id)

    def run(self, stored: Progress | None, turn: threading.Semaphore) -> None:
        try:
            progress = stored or self._read()
            self.stage, self.progress = "scanning" if progress.unscanned else "embedding", 0.0
            self.askable.set()
            with self._waiting_for(turn):
                progress = self._scan() if progress.unscanned else progress
                progress = self._make_vectors(progress)
                if progress.unread:
                    self._make_vectors(self._read_pictures(progress))
        except Exception as error:  # handed to whoever waits for this job
            if not isinstance(error, Stopped | UnknownId) and threading.main_thread().is_alive():
                log.error("Indexing of %s failed: %s", self.document.id, where(error))
            self.stage, self.error = "failed", error
        finally:
            self.askable.set()
            self.finished.set()

    @contextmanager
    def _waiting_for(self, turn: threading.Semaphore) -> Iterator[None]:
        while not turn.acquire(timeout=0.2):
            self._advance(self.stage, 0.0)
        try:
            yield
        finally:
            turn.release()

    def _advance(self, stage: Stage, progress: float) -> None:
        if self.cancelled.is_set():
            raise Stopped(f"Indexing of {self.document.name} was stopped.")
        self.stage, self.progress = stage, progress

    def _read(self) -> Progress:
        have = {page.number for page in self.shelf.catalogue.pages(self.document) if not page.may_pass}
        missing = [number for number in range(1, self.document.pages + 1) if number not in have]
        size = max(1, min(PAGES_PER_TASK, len(missing) // 4))
        for done in self._parse_all(missing, size, with_ocr=False):
            self._advance("reading", done)
        return self._publish()

    def _scan(self) -> Progress:
        waiting = [page.number for page in self.shelf.catalogue.pages(self.document) if page.needs_ocr]
        published = time.monotonic()
        for done in self._parse_all(waiting, 1, with_ocr=True):
            self._advance("scanning", done)
            # Publishing costs time in proportion to the document, so a long one does it less often.
            if time.monotonic() - published > max(STORE_EVERY_SECONDS, self.document.pages / 20):
                self._publish()
                published = time.monotonic()
        return self._publish()

    def _make_vectors(self, progress: Progress) -> Progress:
        index = self.shelf.index(self.document.id, progress.revision)
        spaces = self._spaces(index.english)
        self._embed(index, spaces)
        profile = progress.profile | {"kind": kind_of(Scope([self.document], [index]), self.shelf.models)}
        progress = replace(progress, spaces=tuple(dict.fromkeys([*progress.spaces, *spaces])), profile=profile)
        self.shelf.catalogue.put(self.document.id, {}, progress)
        return progress

    def _read_pictures(self, progress: Progress) -> Progress:
        """Last of all, since it is slow, and a picture that is retrieved before then is read on the spot."""
        figures = list(_worth_reading(self.shelf.index(self.document.id, progress.revision)))

        def read(figure: Element) -> None:
            if not self.cancelled.is_set():
                self.shelf.with_labels(self.document.id, figure, workers.indexers())

        with ThreadPoolExecutor(workers.indexers().count) as threads:
            for count, _ in enumerate(threads.map(read, figures), 1):
                self._advance("scanning", count / len(figures))
        return self._publish()

    def _parse_all(self, numbers: Sequence[int], size: int, with_ocr: bool) -> Iterator[float]:
        """Parse and store these pages on every worker, yielding the share that is done."""

        def parse_and_store(batch: Sequence[int]) -> None:
            if not self.cancelled.is_set():
                self.shelf.catalogue.put_pages(self.document.id, self._parse(batch, with_ocr))

        batches = [numbers[start : start + size] for start in range(0, len(numbers), size)]
        with ThreadPoolExecutor(workers.indexers().count) as threads:
            for count, _ in enumerate(threads.map(parse_and_store, batches), 1):
                yield count / len(batches)

    def _in_worker(self, task: str, *arguments: object, patience: float = 1) -> Any:
        seconds = patience * self.shelf.models.settings.page_seconds
        return workers.indexers().run(task, self._path, *arguments, seconds=seconds)

    def _parse(self, numbers: Sequence[int], with_ocr: bool) -> list[Page]:
        try:
            return list(self._in_worker("parse", numbers, with_ocr, patience=3 if with_ocr else 1))
        except workers.PdfFailure as failure:
            if len(numbers) > 1:
                return [page for number in numbers for page in self._parse([number], with_ocr)]
            before = self.shelf.catalogue.get(self.document.id, f"page {numbers[0]}", Page) or Page(numbers[0])
            log.warning("Page %s of %s %s.", numbers[0], self.document.id, failure)
            may_pass = isinstance(failure, workers.PassingFailure)
            return [replace(before, needs_ocr=False, problem=str(failure), may_pass=may_pass)]

    def _publish(self) -> Progress:
        """Build the passage index from the pages parsed so far."""
        pages = partial(self.shelf.catalogue.pages, self.document)
        found = assemble.survey(pages())
        outlines: list[Page] = []

        def noting() -> Iterator[Page]:
            for page in pages():
                outlines.append(replace(page, elements=()))
                yield page

        try:
            bookmarks = self._in_worker("outline")
        except workers.PdfFailure:  # the headings are then told by their type alone
            bookmarks = []
        elements = (element for page in assemble.passages(noting(), found, bookmarks) for element in page)
        elements = (self.shelf.labels_read(self.document.id, element) or element for element in elements)
        index = build_index(elements, lambda: [found.label(page) for page in outlines])
        index = replace(index, sizes=[(page.width, page.height) for page in outlines])
        unscanned = sum(page.needs_ocr for page in outlines)
        warnings = _warnings(outlines)
        unread = sum(1 for _ in _worth_reading(index))
        if not (unscanned or unread or any(page.problem for page in outlines) or any(one.text for one in index)):
            warnings.append("No text was found in this document.")
        to_retry = sum(page.may_pass for page in outlines)
        progress = Progress(uuid.uuid4().hex, index.english, unscanned, tuple(warnings), (), unread, to_retry)
        progress = replace(progress, profile=profile_of(Scope([self.document], [index])))
        if index.term_ids and not unscanned and not unread:
            progress = replace(progress, fingerprint=content_key([one.text for one in index]))
        self.shelf.catalogue.put(self.document.id, {"index": index}, progress)
        return progress

    def _embed(self, index: PassageIndex, spaces: dict[str, bool]) -> None:
        self._advance("embedding", 0.0)
        cached = {space: self.shelf.cache.load(self.document.id, space) for space in spaces}
        missing = {
            space: {key: number for number, key, _ in wanted_vectors(index, space) if key not in cached[space]}
            for space in spaces
        }
        total, done = sum(map(len, missing.values())), 0
        for space, english in spaces.items():
            pictures = space.startswith("image")
            queue, stored = iter(missing[space].items()), time.monotonic()
            fresh: dict[str, Floats] = {}
            while step := dict(islice(queue, PICTURES_PER_STEP if pictures else TEXTS_PER_STEP)):
                elements = [index.passage(number) for number in step.values()]
                if pictures:
                    vectors = self._embed_pictures(elements)
                else:
                    texts = [embedding_text(element) for element in elements]
                    vectors = self.shelf.models.embedder(english).embed(texts, background=True)
                fresh.update(zip(step, vectors, strict=True))
                done += len(step)
                if time.monotonic() - stored > STORE_EVERY_SECONDS or len(fresh) > 1000 or self.cancelled.is_set():
                    self._store(space, fresh, cached[space])
                    stored = time.monotonic()
                self._advance("embedding", done / total)
            self._store(space, fresh, cached[space])
            self.shelf.hold(self.document.id, index, space, cached.pop(space))

    def _store(self, space: str, fresh: dict[str, Floats], cached: dict[str, Floats]) -> None:
        if fresh:
            self.shelf.cache.store(self.document.id, space, list(fresh), np.stack(list(fresh.values())))
        cached.update(fresh)
        fresh.clear()

    def _embed_pictures(self, figures: Sequence[Element]) -> Floats:
        model = self.shelf.models.clip_image()

        def render(share: Sequence[Element]) -> list[bytes | None]:
            try:
                return list(self._in_worker("render", [(figure.page, figure.bbox) for figure in share], model.side))
            except workers.PdfFailure:
                return [None] if len(share) == 1 else [picture for figure in share for picture in render([figure])]

        half = (len(figures) + 1) // 2
        with ThreadPoolExecutor(2) as threads:
            shares = threads.map(render, filter(None, [figures[:half], figures[half:]]))
            return model.embed([picture for share in shares for picture in share])


def _worth_reading(index: PassageIndex) -> Iterator[Element]:
    """The pictures that are large enough to be more than a logo or an icon."""
    for element in index:
        if element.unread_picture and area(element.bbox) > LARGE_PICTURE * math.prod(index.sizes[element.page - 1]):
            yield element


def _warnings(pages: Sequence[Page]) -> list[str]:
    warnings = []
    for problem in dict.fromkeys(page.problem for page in pages if page.problem):
        warnings += [f"Page {page.number} {problem}." for page in pages if page.problem == problem][:20]
    hidden = [("Hidden text", page.number, page.hidden) for page in pages if page.hidden]
    struck = [("Struck-out text", page.number, page.struck) for page in pages if page.struck]
    for kind, number, texts in hidden[:20] + struck[:3]:
        text = " ".join(texts)
        shown = text[:SHOWN_HIDDEN_CHARS] + "…" * (len(text) > SHOWN_HIDDEN_CHARS)
        warnings.append(f"{kind} on page {number} was set aside: “{shown}”")
    if (more := len(hidden) + len(struck) + sum(bool(page.problem) for page in pages) - len(warnings)) > 0:
        warnings.append(f"{more} more pages have hidden or struck-out text, or could not be read.")
    return warnings
