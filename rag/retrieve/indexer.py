"""Keeps track of a library's indexing jobs, and starts whichever are missing."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from rag.errors import RagError, Stopped
from rag.records import Document, Stage
from rag.retrieve.indexing import Job
from rag.retrieve.shelf import Shelf
from rag.store.catalogue import Progress

Entry = tuple[Document, Progress | None]

DOCUMENTS_AT_ONCE = 2  # past keywords: one long document does not hold up the next


class Indexer:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._turn = threading.Semaphore(DOCUMENTS_AT_ONCE)
        models = shelf.models
        self._text_space = {english: models.text_space(english) for english in (True, False)}
        self.image_space = models.image_space()

    def text_space(self, english: bool) -> str:
        return self._text_space[english]

    def _spaces(self, english_question: bool, english_document: bool) -> dict[str, bool]:
        both = english_question and english_document
        return {
            self._text_space[english_document]: english_document,
            self._text_space[both]: both,
            self.image_space: True,
        }

    def is_complete(self, progress: Progress | None, english_question: bool = True) -> bool:
        return bool(progress and not progress.unread) and self.is_embedded(progress, english_question)

    def is_embedded(self, progress: Progress | None, english_question: bool) -> bool:
        if progress is None or progress.unscanned:
            return False
        return self._spaces(english_question, progress.english).keys() <= set(progress.spaces)

    def running(self, doc_id: str) -> Job | None:
        job = self._jobs.get(doc_id)
        return job if job and not job.finished.is_set() else None

    def start(self, document: Document, progress: Progress | None, english_question: bool = True) -> Job:
        with self._lock:
            if job := self.running(document.id):
                return job
            job = Job(self._shelf, document, lambda english: self._spaces(english_question, english))
            self._jobs[document.id] = job
        threading.Thread(target=job.run, args=(progress, self._turn), daemon=True).start()
        return job

    def carry_on(self, document: Document, progress: Progress | None) -> Job | None:
        """Starts whatever is left to do, which includes pages that are worth another try."""
        if progress and progress.to_retry:
            return self.start(document, None)
        return None if self.is_complete(progress) else self.start(document, progress)

    def describe(self, document: Document, progress: Progress | None) -> Document:
        document = replace(document, warnings=progress.warnings if progress else ())
        if self.is_complete(progress):
            return document
        job = self._jobs.get(document.id)
        if job and job.error:
            cause = str(job.error) if isinstance(job.error, RagError) else "Indexing failed unexpectedly."
            return replace(document, stage="failed", progress=0.0, warnings=(cause, *document.warnings))
        if job:
            return replace(document, stage=job.stage, progress=job.progress)
        stage: Stage = "reading" if progress is None else "scanning" if progress.unscanned else "embedding"
        return replace(document, stage=stage, progress=0.0)

    def cancel(self, doc_ids: Sequence[str] | None = None) -> None:
        with self._lock:
            jobs = [self._jobs.pop(id) for id in list(self._jobs) if doc_ids is None or id in doc_ids]
        for job in jobs:
            job.cancelled.set()
        for job in jobs:
            job.finished.wait()


def wait_for(job: Job, fully: bool, stop: threading.Event | None = None) -> None:
    while not (job.finished if fully else job.askable).wait(0.2):
        if stop and stop.is_set():
            raise Stopped("Stopped.")
    if job.error:
        raise job.error
