"""A turn belongs to its conversation. It runs on the server whoever is watching, and any tab can follow it."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from rag import Answer, Chat, Evidence, Library, Partial, RagError, Step, Stop
from rag.errors import BadRequest, OverLimit
from rag.logs import log, where
from rag.records import Question

AT_ONCE = 3  # for one person, so that nobody can fill the queue for the writer
UNEXPECTED = "Something went wrong on our side. The server's log says where."


def message_for(error: Exception, doing: str) -> str:
    """What a person is told. A fault that is not theirs is logged."""
    if isinstance(error, RagError):
        return str(error)
    log.error("%s failed: %s", doing, where(error))
    return UNEXPECTED


@dataclass
class Turn:
    question: Question
    user: str = ""
    stop: Stop = field(default_factory=Stop)
    steps: tuple[Step, ...] = ()
    written: str = ""
    best: Evidence | None = None
    error: str = ""
    done: threading.Event = field(default_factory=threading.Event)

    def _note(self, event: Step | Partial | Answer) -> None:
        if isinstance(event, Partial):
            self.written = event.text
        elif isinstance(event, Step):
            self.steps += (event,)
            self.written = self.written if event.name in ("write", "verify") else ""
            self.best = event.evidence[0] if event.name == "retrieve" and event.evidence else self.best

    def run(self, library: Library, chat: Chat) -> None:
        try:
            if chat.answers and not self.question.is_claim:
                # Making a follow-up stand alone takes a moment, in which the person's own words find a place.
                self.best = next(iter(library.search(self.question.text, chat.docs, 1)), None)
            for event in chat.work_on(self.question, self.stop):
                self._note(event)
        except Exception as error:
            self.error = message_for(error, "An answer")
        finally:
            self.steps, self.written, self.best = (), "", None  # a document may be removed, and its words with it
            self.done.set()


class Turns:
    """Each conversation's turn that is under way, or that failed."""

    def __init__(self) -> None:
        self._turns: dict[tuple[Path, str | None], Turn] = {}
        self._lock = threading.Lock()

    def of(self, library: Library, conversation: str | None) -> Turn | None:
        return self._turns.get((library.path, conversation))

    def start(self, library: Library, chat: Chat, turn: Turn) -> None:
        with self._lock:
            running = {key: one for key, one in self._turns.items() if not one.done.is_set()}
            if (library.path, chat.id) in running:
                raise BadRequest("This conversation is still working on its last question.")
            if sum(path == library.path and one.user == turn.user for (path, _), one in running.items()) >= AT_ONCE:
                raise OverLimit(f"You have {AT_ONCE} questions under way. Wait for one, or stop it.")
            chat.hold(turn.question)
            self._turns[library.path, chat.id] = turn
        threading.Thread(target=turn.run, args=(library, chat), daemon=True).start()

    def drop(self, library: Library, conversation: str) -> None:
        with self._lock:
            if turn := self._turns.pop((library.path, conversation), None):
                turn.stop.set()

    def sweep(self) -> None:
        """Of a turn that has ended, the library holds all that matters but the reason why it failed."""
        with self._lock:
            self._turns = {
                key: turn
                for key, turn in self._turns.items()
                if key[0].exists() and (turn.error or not turn.done.is_set())
            }
