"""Runs a set of questions through a system and reports how it did."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import mean, median
from typing import Protocol

from tqdm import tqdm

from rag.evaluate.cases import Case
from rag.evaluate.scoring import holds_all, is_right, is_useful, page_recall
from rag.library import Library
from rag.records import Answer

SEARCH_DEPTH = 60  # passages; enough to reach five distinct pages
Report = dict[str, dict[str, float]]


class System(Protocol):
    """What is evaluated: Pagewitness, or the baseline in benchmarks/."""

    def add(self, path: str) -> str: ...
    def pages(self, question: str, docs: list[str]) -> list[int]: ...
    def conversation(self, docs: list[str]) -> Callable[[str], Answer]: ...


@dataclass(frozen=True)
class Pagewitness:
    library: Library

    def add(self, path: str) -> str:
        return self.library.add(path).id

    def pages(self, question: str, docs: list[str]) -> list[int]:
        """Gold pages are those of a case's first document; a page of any other counts as a miss."""
        hits = self.library.search(question, docs, SEARCH_DEPTH)
        return [hit.page + 100_000 * docs.index(hit.doc_id) for hit in hits]

    def conversation(self, docs: list[str]) -> Callable[[str], Answer]:
        return self.library.chat(docs, keep=False).ask


@dataclass(frozen=True)
class Outcome:
    case: Case
    answer: Answer | None
    pages: list[int]
    seconds: float

    @property
    def right(self) -> bool:
        if self.answer is None:
            return False
        if self.case.must is not None:
            return self.case.answerable and is_useful(self.answer, self.case)
        return is_right(self.answer.short, self.case.answers)

    @property
    def evidence(self) -> str:
        """All that the readers were given."""
        steps = self.answer.trace if self.answer else ()
        last = {step.round: step for step in steps if step.name == "retrieve"}  # the writer's, if it was asked
        return " ".join(f"{place.section} {place.text}" for step in last.values() for place in step.evidence)

    def has(self, status: str) -> bool:
        return self.answer is not None and self.answer.status == status


def run(system: System, cases: Sequence[Case], with_answers: bool = True) -> Iterator[Outcome]:
    paths = dict.fromkeys(path for case in cases for path in case.docs)
    ids = {path: system.add(path) for path in tqdm(paths, "Indexing", unit="file", disable=None)}
    numbered = enumerate(tqdm(cases, "Asking", unit="question", disable=None))
    for _, turns in groupby(numbered, lambda pair: pair[1].conversation or pair[0]):
        ask = None
        for _, case in turns:
            docs = [ids[path] for path in case.docs]
            ask = ask or system.conversation(docs)
            started = time.perf_counter()
            answer = ask(case.question) if with_answers else None
            seconds = time.perf_counter() - started
            yield Outcome(
                case, answer, system.pages(case.question, docs) if case.pages and case.answerable else [], seconds
            )


def _figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    asked = [outcome for outcome in outcomes if outcome.answer and not outcome.case.clarify]
    answerable = [outcome for outcome in asked if outcome.case.answerable]
    located = [outcome for outcome in outcomes if outcome.case.pages and outcome.case.answerable]
    printed = [one for one in answerable if one.case.must and not {"overview", "yesno", "calc"} & set(one.case.tags)]
    shares: dict[str, Sequence[float]] = {
        **{f"recall@{k}": [page_recall(one.pages, one.case.pages, k) for one in located] for k in (1, 3, 5)},
        "needed words in evidence": [holds_all(one.evidence, one.case.must or ()) for one in printed],
        "useful": [one.right for one in answerable if one.case.must],
        "answerable right": [one.right for one in answerable if not one.case.must],
        "wrongly not found": [one.has("not_found") for one in answerable],
        "answerable right and verified": [one.right and one.has("verified") for one in answerable],
        "unanswerable not found": [one.has("not_found") for one in asked if not one.case.answerable],
        "stated wrong": [one.has("verified") and not one.right for one in asked],
        "verified that are right": [one.right for one in asked if one.has("verified")],
        "right that are verified": [one.has("verified") for one in asked if one.right],
        "conflict shown": [one.has("conflict") for one in asked],
        "asked back when vague": [one.has("clarify") for one in outcomes if one.answer and one.case.clarify],
    }
    figures = {name: round(100 * mean(values), 1) for name, values in shares.items() if values}
    timing = {"median seconds": round(median(one.seconds for one in asked), 3)} if asked else {}
    return {"questions": len(outcomes)} | figures | timing


def report(outcomes: Sequence[Outcome]) -> Report:
    """Percentages over all questions, and over those with each tag."""
    tags = sorted({tag for outcome in outcomes for tag in outcome.case.tags})
    return {"all": _figures(outcomes)} | {
        tag: _figures([one for one in outcomes if tag in one.case.tags]) for tag in tags
    }


def as_lines(results: Report) -> list[str]:
    return [
        line
        for tag, figures in results.items()
        for line in (tag, *(f"  {name:32}{value:>8g}" for name, value in figures.items()))
    ]
