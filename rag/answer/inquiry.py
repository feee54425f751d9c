"""One question's work in progress: what has been retrieved and read, and the steps taken so far."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rag.answer.plan import Plan
from rag.models.generation import Stop
from rag.models.registry import Models
from rag.read.issuer import attributed, without_issuer
from rag.read.writer import Brief
from rag.records import Candidate, Evidence, Method, Partial, Step
from rag.retrieve.evidence import PASSAGES, ranked_pieces
from rag.retrieve.pieces import Excerpt
from rag.retrieve.query import Query
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.sampler import PICTURES_READ
from rag.retrieve.scope import Hit
from rag.verify.conflicts import Side
from rag.verify.subjects import Subjects
from rag.verify.verdict import leader_of, quick_leader
from rag.verify.verifier import Judged

CITED_BEFORE = 2.0  # added to the score of a passage that the answer before a follow-up came from
BEARS = -2.0  # the reranker's log-odds from which a passage bears on the question

Events = Iterator[Step | Partial]


@dataclass
class Inquiry:
    plan: Plan
    retriever: Retriever
    view: View
    stop: Stop
    steps: list[Step] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)
    pieces: list[Excerpt] = field(default_factory=list)  # best first
    candidates: list[Candidate] = field(default_factory=list)  # the quick readers'
    readings: list[Judged] = field(default_factory=list)
    brief: Brief | None = None  # the writer's last
    round: int = 1
    clock: float = field(default_factory=time.perf_counter)

    @property
    def models(self) -> Models:
        return self.retriever.shelf.models

    @cached_property
    def subjects(self) -> Subjects:
        return Subjects(self.view.scope, self.models)

    @property
    def leader(self) -> Side | None:
        return leader_of(self.readings, self.subjects)

    @property
    def quick_leader(self) -> Side | None:
        return quick_leader(self.readings, self.subjects)

    def has(self, method: Method) -> bool:
        return any(one.candidate.method == method for one in self.readings)

    def step(self, name: Any, summary: str, **details: Any) -> Step:
        """Record a step as having taken all the time since the last."""
        self.stop.check()
        started, self.clock = self.clock, time.perf_counter()
        self.steps.append(Step(self.round, name, summary, round(self.clock - started, 3), **details))
        return self.steps[-1]

    def checked(self, side: Side, just_read: str | None = None) -> Step:
        checks = side.checks
        failed = ", ".join(check.name for check in checks if not check.passed)
        outcome = f"failed: {failed}." if failed else "passed every check."
        summary = f"“{side.value}” {outcome}" if side.value else f"It {outcome}"
        if just_read and just_read != side.value:
            summary += f" It leads because it did better in the checks, or has more sources, than “{just_read}”."
        return self.step("verify", summary, checks=checks)

    def revise(self, summary: str) -> Step:
        """The last step of a round that failed."""
        step = self.step("revise", summary)
        self.round += 1
        return step

    def retrieve(self, query: Query, k: int, lacking: Collection[str] = ()) -> list[Hit]:
        """The best passages that have not been retrieved yet, and that do not hold all the terms in `lacking`."""
        scope, seen = self.view.scope, {hit.number for hit in self.hits}
        if self.plan.only_cited and not seen:
            hits = self.retriever.sampler.rerank(query, self.plan.cited, scope.keywords.rarity)
        else:
            hits = self.retriever.search(self.view, without_issuer(query, scope), k, seen, lacking)
        hits = [attributed(hit, self.plan.query, scope) for hit in hits]
        self.hits += hits
        return hits

    def find_pieces(self, query: Query) -> list[Excerpt]:
        """Of the best passages, best first."""
        query = without_issuer(query, self.view.scope)
        ranking, cited = self.retriever.rank(self.view, query), [hit.number for hit in self.plan.cited]
        hits = [replace(hit, score=hit.score + CITED_BEFORE) for hit in map(ranking.hit, cited)]
        if query.sections and (named := [number for _, found in self.view.scope.sections(query) for number in found]):
            ranking = replace(ranking, order=ranking.order[np.isin(ranking.order, named)])
        if not (self.plan.only_cited and self.round == 1):
            hits += [hit for hit in ranking.best(PASSAGES) if hit.number not in cited and not hit.signals.get("aside")]
        hits[:3] = self.retriever.sampler.with_labels(hits[:3], PICTURES_READ)
        return ranked_pieces(query, hits, self.models)

    def retrieved(self, found: Sequence[Hit | Excerpt], how: str = "") -> Step:
        places: list[Evidence] = [one.evidence() for one in found]
        pages = len({(place.doc_id, place.page) for place in places})
        summary = how or f"Found {len(found)} passage{'s' * (len(found) != 1)} on {pages} page{'s' * (pages != 1)}."
        return self.step("retrieve", summary, evidence=tuple(places))
