"""What one open page has in front of it. The browser holds none of this, so it cannot forge any."""

import hashlib
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from rag import Answer, Chat, Document, Evidence, Library, Stop
from rag.attack import AttackReport
from rag.ui.outbox import Outbox


@dataclass
class Choices:
    """What survives a reload. Documents are ticked unless unticked, so one added elsewhere is asked too."""

    conversation: str | None = None
    ticks: dict[str, bool] = field(default_factory=dict)
    review: str = "Review"


@dataclass
class Desk:
    owner: Path
    user: str = ""
    choices: Choices = field(default_factory=Choices)
    outbox: Outbox = field(default_factory=Outbox)
    seen: float = field(default_factory=time.monotonic)
    locked: dict[str, tuple[str, str]] = field(default_factory=dict)  # name -> (upload, message)
    errors: list[str] = field(default_factory=list)
    attack: dict[str, Stop] = field(default_factory=dict)  # one entry, while one is under way
    following: object = None  # which action is showing the open conversation's turn
    introduced: str = ""  # the document that was just added
    found: list[Evidence] = field(default_factory=list)  # by the last search
    traced: Answer | None = None  # the playground's answer that the trace shows
    report: AttackReport | None = None
    drawn: dict[str, int] = field(default_factory=dict)  # a hash of what each watched panel last showed
    _saved: bytes = b""

    @classmethod
    def at(cls, library: Library, user: str = "") -> Self:
        desk = cls(library.path, user)
        with suppress(OSError, msgspec.DecodeError):
            desk.choices = msgspec.json.decode(desk._file.read_bytes(), type=Choices)
        desk._saved = msgspec.json.encode(desk.choices)
        return desk

    @property
    def _file(self) -> Path:
        return self.owner / f"desk-{hashlib.sha256(self.user.encode()).hexdigest()[:8]}.json"

    def save(self) -> None:
        """Only what this page has changed, since another tab shares the file."""
        choices = msgspec.json.encode(self.choices)
        if choices != self._saved:
            self._saved = choices
            with suppress(OSError):  # a tick is not worth an error
                self._file.write_bytes(choices)

    def ticked(self, documents: list[Document]) -> list[Document]:
        own = any(not document.sample for document in documents)
        return [one for one in documents if self.choices.ticks.get(one.id, not (one.sample and own))]

    def tick_only(self, doc_ids: Collection[str], documents: list[Document]) -> None:
        self.choices.ticks = {document.id: document.id in doc_ids for document in documents}

    def chat(self, library: Library) -> Chat:
        stored = self.choices.conversation in {conversation.id for conversation in library.conversations()}
        return library.chat(
            self.ticked(library.documents()), conversation=self.choices.conversation if stored else None
        )

    def answer(self, library: Library, reference: str) -> Answer:
        """A stored answer by its id, or one of the playground's."""
        for last in self.report.bouts[-1:] if self.report else ():
            for answer in (last.plain, last.tuned, last.defended):
                if answer and answer.id == reference:
                    return answer
        return library.answer(reference)
