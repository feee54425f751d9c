"""Runs PyMuPDF in processes that can be killed: it is not thread-safe, and some files hang it."""

import os
import queue
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, wait
from functools import cache
from typing import Any

import loky
import psutil

from rag.errors import RagError
from rag.logs import log, where
from rag.processes import worker_process

MAX_WORKERS = 4
LONGEST_WAIT = 30  # times the limit on work, for a worker that is stuck without working
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e9",  # loading OCR would otherwise look like a leak
}


class PdfFailure(Exception):
    """PyMuPDF failed, crashed or ran out of time on this piece of work."""


class PassingFailure(PdfFailure):
    """The machine may be to blame and not the file, so it is worth trying again later."""


def _perform(task: str, *arguments: Any) -> Any:
    from rag.pdf import tasks

    try:
        return getattr(tasks, task)(*arguments)
    except RagError, OSError:
        raise
    except MemoryError:
        raise PassingFailure("needed more memory than was free") from None
    except Exception as error:
        failure = PdfFailure("could not be read")
        failure.add_note(where(error))
        raise failure from None


def _result(executor: loky.ProcessPoolExecutor, task: str, arguments: Sequence[Any], seconds: float) -> Any:
    """The limit is on the work done. On a busy machine, a worker that gives way may wait far longer than that."""
    worker, started = psutil.Process(executor.submit(os.getpid).result()), time.monotonic()
    before, work = sum(worker.cpu_times()[:2]), executor.submit(_perform, task, *arguments)
    while not wait([work], 0.2).done:
        if sum(worker.cpu_times()[:2]) - before > seconds:
            raise TimeoutError
        if time.monotonic() - started > LONGEST_WAIT * max(seconds, 10):
            raise BrokenExecutor
    return work.result()


class Workers:
    """Each worker is an executor of its own, so that killing one loses no other's work."""

    def __init__(self, count: int, niceness: int) -> None:
        self.count = count
        self._niceness = niceness
        self._idle: queue.LifoQueue[loky.ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(self._executor())

    def _executor(self) -> loky.ProcessPoolExecutor:
        return worker_process(_ENVIRONMENT, self._niceness)

    def run(self, task: str, *arguments: Any, seconds: float) -> Any:
        """Call the function of that name in rag.pdf.tasks. A worker that dies gets one successor."""
        executor = self._idle.get()
        try:
            for _ in range(2):
                try:
                    return _result(executor, task, arguments, seconds)
                except (TimeoutError, BrokenExecutor, psutil.Error) as error:
                    log.warning("A PDF worker was replaced during %s: %s", task, type(error).__name__)
                    executor.shutdown(kill_workers=True)
                    executor = self._executor()
                    if isinstance(error, TimeoutError):
                        raise PdfFailure("took too long to read") from None
                except PdfFailure as failure:
                    log.error("The PDF reader failed in %s: %s", task, "".join(getattr(failure, "__notes__", ())))
                    raise
            raise PassingFailure("crashed the PDF reader")
        finally:
            self._idle.put(executor)


@cache
def indexers() -> Workers:
    """For whole documents. They yield the CPU to questions."""
    return Workers(min(loky.cpu_count(), MAX_WORKERS), niceness=10)


@cache
def viewers() -> Workers:
    """For work that someone is waiting on, which must not queue behind a long document."""
    return Workers(2, niceness=0)
