"""Shares the CPU's cores between model calls, with questions ahead of indexing."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import loky

GRACE_SECONDS = 0.08  # a question makes several calls in a row; indexing stays out of the gaps
LONGEST_PAUSE = 0.5  # so that a busy server still indexes

_foreground = ThreadPoolExecutor(loky.cpu_count(), "question")
_background = ThreadPoolExecutor(loky.cpu_count(), "indexing")
_busy: set[int] = set()
_last_busy = [0.0]


def spread[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], background: bool = False
) -> list[Result]:
    """One item to a core. Nothing is padded or batched, so a result never depends on its neighbours."""
    if background:

        def politely(item: Item) -> Result:
            _give_way()
            return work(item)

        return list(_background.map(politely, items))
    _busy.add(threading.get_ident())
    try:
        return list(_foreground.map(work, items))
    finally:
        _last_busy[0] = time.monotonic()
        _busy.discard(threading.get_ident())


def _give_way() -> None:
    deadline = time.monotonic() + LONGEST_PAUSE
    while (_busy or time.monotonic() - _last_busy[0] < GRACE_SECONDS) and time.monotonic() < deadline:
        time.sleep(0.02)
