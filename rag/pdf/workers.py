"""Runs PyMuPDF in processes that can be killed: it is not thread-safe, and some files hang it."""

import os
import queue
import threading
import time
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import Any

import loky

from rag.errors import RagError

IDLE_SECONDS = 600
MAX_WORKERS = 4
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e9",  # loading OCR would otherwise look like a leak
}


class PdfFailure(Exception):
    """PyMuPDF failed, crashed or ran out of time on this piece of work."""


def _start(parent: int, niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _perform(task: str, *arguments: Any) -> Any:
    from rag.pdf import tasks

    return getattr(tasks, task)(*arguments) if task else None


class Workers:
    """Each worker is an executor of its own, so that killing one loses no other's work.

    loky, unlike multiprocessing, does not run the caller's script again in each process.
    """

    def __init__(self, count: int, niceness: int) -> None:
        self.count = count
        self._niceness = niceness
        self._idle: queue.LifoQueue[loky.ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(self._executor())

    def _executor(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            initializer=_start,
            initargs=(os.getpid(), self._niceness),
            env=_ENVIRONMENT,
        )

    def run(self, task: str, *arguments: Any, seconds: float) -> Any:
        """Call the function of that name in rag.pdf.tasks. A worker that dies gets one successor."""
        executor = self._idle.get()
        try:
            for _ in range(2):
                try:
                    return executor.submit(_perform, task, *arguments).result(seconds)
                except (TimeoutError, BrokenExecutor) as error:
                    executor.shutdown(kill_workers=True)
                    executor = self._executor()
                    if isinstance(error, TimeoutError):
                        raise PdfFailure("took too long to read") from None
                except (RagError, OSError):
                    raise
                except Exception as error:
                    raise PdfFailure("could not be read") from error
            raise PdfFailure("crashed the PDF reader")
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
