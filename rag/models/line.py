"""Those who wait for the writer are served in the order in which they came."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rag.models.generation import Stop

KEPT_SECONDS = 0.5


class Line:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: list[object] = []
        self._kept: tuple[Stop | None, float] = None, 0.0  # for whom the first place is kept, and until when

    def _is_kept_from(self, asker: Stop) -> bool:
        return self._kept[0] is not asker and time.monotonic() < self._kept[1]

    @contextmanager
    def turn(self, asker: Stop, abandoned: Stop, keep_place: bool = False) -> Iterator[None]:
        """With `keep_place`, the asker may come straight back, before anyone else's prompt replaces theirs."""
        ticket = object()
        try:
            with self._changed:
                is_back = self._kept[0] is asker and time.monotonic() < self._kept[1]
                self._tickets.insert(0 if is_back else len(self._tickets), ticket)
                while self._tickets[0] is not ticket or self._is_kept_from(asker):
                    asker.ahead = self._tickets.index(ticket) + self._is_kept_from(asker)
                    abandoned.check()
                    self._changed.wait(0.05)
                self._kept, asker.ahead = (None, 0.0), 0
            yield
            self._kept = asker, time.monotonic() + KEPT_SECONDS * keep_place
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self._changed.notify_all()
