"""A review is filled on the server, whoever is watching."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from rag import Library, Review, Stop, Stopped
from rag.errors import BadRequest
from rag.ui.turns import message_for


@dataclass
class Filling:
    name: str
    stop: Stop = field(default_factory=Stop)
    error: str = ""
    is_running: bool = True


class Fillings:
    """One at a time in each library, so that nobody can fill the queue for the writer."""

    def __init__(self) -> None:
        self._fillings: dict[Path, Filling] = {}
        self._lock = threading.Lock()

    def of(self, library: Library, name: str) -> Filling | None:
        filling = self._fillings.get(library.path)
        return filling if filling and filling.name == name else None

    def start(self, library: Library, review: Review) -> None:
        with self._lock:
            other = self._fillings.get(library.path)
            if other and other.is_running and not other.stop.is_set():
                if other.name != review.name:
                    raise BadRequest(f"“{other.name}” is being filled. Stop it, or fill this one afterwards.")
                return
            filling = self._fillings[library.path] = Filling(review.name)
        threading.Thread(target=self._fill, args=(review, filling), daemon=True).start()

    def _fill(self, review: Review, filling: Filling) -> None:
        try:
            while filling.is_running:
                review.fill(filling.stop)
                with self._lock:  # a column that is added now finds either this still running, or this ended
                    filling.is_running = review.next_cell() is not None
        except Stopped:
            pass
        except Exception as error:
            filling.error = message_for(error, "A review")
        finally:
            filling.is_running = False

    def sweep(self) -> None:
        with self._lock:
            self._fillings = {path: filling for path, filling in self._fillings.items() if path.exists()}
