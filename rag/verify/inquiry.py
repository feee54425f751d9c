"""One question's work in progress: what has been retrieved, and the steps taken so far."""

import time
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rag.models.generation import Stop
from rag.models.registry import Models
from rag.read.issuer import attributed, without_issuer
from rag.records import Answer, Check, Evidence, Status, Step
from rag.retrieve.query import Query
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.scope import Hit

NEAREST = 3
MOST_DOCUMENTS = 8  # in one summary or list

Reply = Generator[Step, None, Answer]


@dataclass
class Inquiry:
    question: str
    understood: str
    query: Query
    retriever: Retriever
    view: View
    stop: Stop
    steps: list[Step] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    round: int = 1
    clock: float = field(default_factory=time.perf_counter)

    @property
    def models(self) -> Models:
        return self.retriever.shelf.models

    @property
    def coverage_notes(self) -> tuple[str, ...]:
        too_many = len(self.view.scope.documents) > MOST_DOCUMENTS
        return (f"Only {MOST_DOCUMENTS} of the documents are covered. Tick fewer.",) * too_many

    def step(self, name: Any, summary: str, **details: Any) -> Step:
        """Record a step as having taken all the time since the last."""
        self.stop.check()
        started, self.clock = self.clock, time.perf_counter()
        self.steps.append(Step(self.round, name, summary, round(self.clock - started, 3), **details))
        return self.steps[-1]

    def revise(self, summary: str) -> Step:
        """The last step of a round that failed."""
        step = self.step("revise", summary)
        self.round += 1
        return step

    def retrieve(self, query: Query, k: int, lacking: Collection[str] = ()) -> list[Hit]:
        """The best passages that have not been retrieved yet, and that do not hold all the terms in `lacking`."""
        scope, seen = self.view.scope, {hit.number for hit in self.hits}
        hits = self.retriever.search(self.view, without_issuer(query, scope), k, seen, lacking)
        return self.keep([attributed(hit, self.query, scope) for hit in hits])

    def keep(self, hits: Sequence[Hit]) -> list[Hit]:
        self.hits += hits
        return list(hits)

    def retrieved(self, hits: Sequence[Hit], how: str = "") -> Step:
        pages = len({(hit.document.id, hit.element.page) for hit in hits})
        summary = how or f"Found {len(hits)} passage{'s' * (len(hits) != 1)} on {pages} page{'s' * (pages != 1)}."
        return self.step("retrieve", summary, evidence=tuple(hit.evidence() for hit in hits))

    def answer(self, text: str, status: Status, **details: Any) -> Answer:
        return Answer(self.question, self.understood, text, status, trace=tuple(self.steps), **details)

    def not_found(self, reason: str = "") -> Answer:
        nearest: tuple[Evidence, ...] = tuple(hit.evidence() for hit in self.hits[:NEAREST])
        return self.answer(f"The documents do not seem to say. {reason}".strip(), "not_found", nearest=nearest)


def failure_notes(checks: Sequence[Check]) -> tuple[str, ...]:
    return tuple(f"The {check.name} check failed. {check.detail}" for check in checks if not check.passed)
