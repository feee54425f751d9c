"""What one open page has in front of it. The browser holds none of this, so it cannot forge any."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from rag import Answer, Chat, Document, Evidence, Library, Stop
from rag.attack import AttackReport


@dataclass
class Choices:
    """What survives a reload. Documents are ticked unless unticked, so one added elsewhere is asked too."""

    conversation: str | None = None
    ticks: dict[str, bool] = field(default_factory=dict)


@dataclass
class Desk:
    owner: Path | None = None
    user: str = ""
    choices: Choices = field(default_factory=Choices)
    place: Evidence | None = None  # highlighted in the viewer
    page: tuple[str, int] | None = None
    locked: dict[str, tuple[str, str]] = field(default_factory=dict)  # name -> (upload, message)
    errors: list[str] = field(default_factory=list)
    work: dict[str, Stop] = field(default_factory=dict)  # what is under way, by kind
    following: object = None  # which request is showing the open conversation's turn
    traced: Answer | None = None  # the playground's answer that the trace shows
    report: AttackReport | None = None
    drawn: dict[str, int] = field(default_factory=dict)  # a hash of what each polled panel last showed

    def _file(self, library: Library) -> Path:
        return library.path / f"desk-{hashlib.sha256(self.user.encode()).hexdigest()[:8]}.json"

    def sit_at(self, library: Library, user: str) -> None:
        if (self.owner, self.user) != (library.path, user):
            vars(self).update(vars(Desk(library.path, user)))
            with suppress(OSError, msgspec.DecodeError):
                self.choices = msgspec.json.decode(self._file(library).read_bytes(), type=Choices)

    def save(self, library: Library) -> None:
        with suppress(OSError):  # a tick is not worth an error
            self._file(library).write_bytes(msgspec.json.encode(self.choices))

    def ticked(self, documents: list[Document]) -> list[str]:
        own = any(not document.sample for document in documents)
        return [
            document.id for document in documents if self.choices.ticks.get(document.id, not (document.sample and own))
        ]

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
