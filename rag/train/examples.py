"""Turns a question with a known answer into something to learn from, by finding its evidence in the PDF."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rag.evaluate.cases import Case
from rag.evaluate.scoring import contains, is_right, tokens
from rag.language.sentences import sentence_around, sentence_spans
from rag.language.words import coverage
from rag.library import Library
from rag.models.fitted import Features
from rag.read.tables.features import describe
from rag.read.tables.programs import programs
from rag.read.tables.reader import sheet_of
from rag.read.tables.request import read_request
from rag.read.tables.working import execute
from rag.records import Element
from rag.retrieve.query import Query, parse_query
from rag.retrieve.sampler import excerpt
from rag.retrieve.scope import Hit, Scope

SEARCHED = 30  # passages, for the answer
RIVALS = 8
EXCERPT_CHARS = 240

Choice = tuple[Sequence[Features], Sequence[bool]]  # the options, and which of them are right


@dataclass(frozen=True)
class Example:
    case: Case
    query: Query  # the question as it stands alone
    answer: str  # empty when the documents do not say
    gold: Hit | None
    rivals: tuple[Hit, ...]  # the other passages that match the question's words best
    figures: tuple[Hit, ...] = ()  # other figures of the same PDF

    @property
    def question(self) -> str:
        return self.query.text

    @property
    def negatives(self) -> list[Hit]:
        return [hit for hit in self.rivals if not (self.answer and contains(hit.element.text, self.answer))]

    @property
    def is_printed(self) -> bool:
        """As opposed to calculated, or absent."""
        return self.gold is not None and place_of(self.answer, self.gold.element.text) is not None

    def shown(self, hit: Hit, most_chars: int = EXCERPT_CHARS) -> str:
        """The sentences round the answer, or else round the best match: short examples train much faster."""
        text = hit.element.text
        if hit.element.kind != "text" or not text:
            return excerpt(hit.element, self.query)
        spans = sentence_spans(text) or [(0, len(text))]
        holding = [sentence_around(text, *match.span()) for match in _printed(self.answer).finditer(text)]
        start, end = max(holding or spans, key=lambda span: coverage(self.question, text[slice(*span)]))
        start = min([start, *(first for first, _ in spans if end - first <= most_chars)])
        end = max([end, *(last for _, last in spans if last - start <= most_chars)])
        return " ".join(text[start:end].split())


def _printed(answer: str) -> re.Pattern[str]:
    spaced = r"\s+".join(map(re.escape, answer.split()))
    return re.compile(rf"(?i)(?<![a-z\d]){spaced}(?![a-z\d]|[.,]\d)" if answer.strip() else "(?!)")


def place_of(answer: str, text: str) -> tuple[int, int] | None:
    return match.span() if (match := _printed(answer).search(text)) else None


def answer_texts(case: Case) -> list[str]:
    """Shortest first."""
    return sorted((", ".join(map(str, one)) if isinstance(one, list) else str(one) for one in case.answers), key=len)


def program_choice(case: Case, element: Element) -> Choice | None:
    """The calculations that could be made over these cells, and which of them give the answer."""
    sheet = sheet_of(element, read_request(case.whole))
    if not sheet or not (found := programs(sheet)):
        return None
    longest = max((len(tokens(str(gold))) for gold in case.answers), default=0)
    shorts = [execute(sheet, program).short for program in found]
    # A long list holds the gold items too, but it is not what was asked.
    return describe(sheet, found), [is_right(one, case.answers) and len(tokens(one)) <= 1.5 * longest for one in shorts]


def _evidence(case: Case, likely: Sequence[Hit]) -> tuple[Hit, str] | None:
    answers = answer_texts(case)
    for hit in likely:
        if printed := next((answer for answer in answers if place_of(answer, hit.element.text)), None):
            return hit, printed
    for hit in likely[:3]:
        if (choice := program_choice(case, hit.element)) and any(choice[1]):
            return hit, answers[0]
    return (likely[0], answers[0]) if likely and case.pages else None


def _example(case: Case, scope: Scope, first_doc: str, library: Library) -> Example | None:
    query = parse_query(case.whole)
    order = np.argsort(-scope.keywords.score(query.weights)[0], kind="stable")
    best = [scope.hit(int(number)) for number in order[:SEARCHED]]
    if not case.answers:
        return Example(case, query, "", None, tuple(best[:RIVALS]))
    on_pages = {hit.number: hit for page in case.pages for hit in scope.on_page(first_doc, page)}
    likely = [on_pages[number] for number in order[np.isin(order, list(on_pages))]] if case.pages else best
    likely = [hit for hit in likely if case.kind in (None, hit.element.kind)]
    if not (found := _evidence(case, library.retriever.sampler.with_labels(likely, int(bool(case.pages))))):
        return None
    gold, answer = found
    in_pdf = scope.owner[order] == scope.owner[gold.number]
    figures = order[in_pdf & scope.of_kind("figure")[order] & (order != gold.number)][:2]
    rivals = [hit for hit in best if hit.number != gold.number and hit.element.text][:RIVALS]
    return Example(case, query, answer, gold, tuple(rivals), tuple(scope.hit(int(number)) for number in figures))


def examples_of(cases: Sequence[Case], ids: dict[str, str], library: Library) -> Iterator[Example]:
    """`ids` maps paths to documents. A vague question, or one whose answer cannot be placed, is left out."""
    for docs, group in groupby((case for case in cases if case.docs and not case.clarify), lambda case: case.docs):
        scope = library.retriever.view([ids[path] for path in docs], english=True, wait=True).scope
        yield from filter(None, (_example(case, scope, ids[docs[0]], library) for case in group))
