"""Replies that quote a few sentences: summaries, comparisons and explanations."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rag.language.words import coverage, terms
from rag.read import overview
from rag.read.intent import topic_of
from rag.read.overview import Sentence
from rag.records import Check
from rag.retrieve.index import full_text
from rag.retrieve.query import parse_query
from rag.verify.checks import VERIFIED, Judged, conciseness_check, references_check, truth_check
from rag.verify.conditions import missing_names, missing_years
from rag.verify.inquiry import MOST_DOCUMENTS, Inquiry, Reply, failure_notes

PROSE_WORDS = 300
TOPIC_PASSAGES = 10
_OF_MEANING = ("references", "correctness", "truthfulness")


def _passages_to_summarise(inquiry: Inquiry) -> NDArray[np.int64]:
    """The pages, section, file or topic that the question names; or else everything."""
    scope, query = inquiry.view.scope, inquiry.query
    topic = set(topic_of(query))
    if query.pages or query.positions:
        return np.flatnonzero(scope.pointed_at(query) == 1)
    if not topic:
        return np.arange(scope.size)
    if (sections := scope.sections(query)) or query.sections:
        return np.unique(np.concatenate([np.zeros(0, np.int64), *(passages for _, passages in sections)]))
    if named := [owner for owner, document in enumerate(scope.documents) if topic <= set(terms(document.name))]:
        return np.flatnonzero(np.isin(scope.owner, named))
    subject = " ".join(word for word in re.findall(r"\w+", query.text) if topic.intersection(terms(word)))
    hits = inquiry.retriever.search(inquiry.view, parse_query(subject), TOPIC_PASSAGES)
    relevant = (
        hit.number
        for hit in hits
        if hit.signals.get("reranker", -9) > overview.RELEVANT or coverage(subject, full_text(hit.element)) == 1
    )
    return np.array(sorted(relevant), np.int64)


def summary_sentences(inquiry: Inquiry) -> list[Sentence]:
    scope, numbers = inquiry.view.scope, _passages_to_summarise(inquiry)
    owners = sorted(set(scope.owner[numbers].tolist()), key=lambda owner: scope.documents[owner].name)[:MOST_DOCUMENTS]
    sentences = []
    for owner in owners:
        own = numbers[scope.owner[numbers] == owner]
        hits = [scope.hit(number) for number in own[:: len(own) // overview.MOST_PASSAGES + 1].tolist()]
        sentences += overview.summarise(hits, max(2, overview.SUMMARY_SENTENCES // len(owners)))
    return sentences


def summary(inquiry: Inquiry) -> Reply:
    sentences = summary_sentences(inquiry)
    hits = inquiry.keep(list({one.hit.number: one.hit for one in sentences}.values()))
    yield inquiry.retrieved(hits, "Took the most central sentence from each part of what was asked about.")
    if not sentences:
        return inquiry.not_found("No such page, section or topic was found.")
    answer = yield from _quote(inquiry, sentences, [])
    return answer if topic_of(inquiry.query) else replace(answer, notes=answer.notes + inquiry.coverage_notes)


def explanation(inquiry: Inquiry, reading: Judged | None) -> Reply:
    """A few sentences. `reading` is the best short answer, whose sentence leads them if it is sound."""
    question = inquiry.query.text
    reading = reading if reading and reading.offered and "span" in reading.candidate.reader else None
    sentences = overview.explain(inquiry.query, inquiry.hits, inquiry.models, reading.candidate.text if reading else "")
    yield inquiry.step("read", "Took the sentences that bear most on the question.")
    if not sentences:
        return inquiry.not_found()
    if reading:
        answer = yield from _quote(inquiry, sentences, [check for check in reading.checks if check.name in _OF_MEANING])
        return replace(answer, short=reading.candidate.short, confidence=round(reading.confidence, 3))
    context, doc_id = " ".join(full_text(one.hit.element) for one in sentences), sentences[0].hit.document.id
    lacking = missing_names(question, context, lambda name: inquiry.view.scope.is_topic(doc_id, name))
    lacking += missing_years(question, context)
    checks = [
        references_check(coverage(question, context), max(one.hit.signals.get("reranker", -9.0) for one in sentences)),
        Check("correctness", 0.0, VERIFIED, "These sentences are on the subject, but no answer could be picked out."),
        truth_check(lacking),
    ]
    if lacking or not checks[0].passed:
        return inquiry.not_found()
    return (yield from _quote(inquiry, sentences, checks))


def _quote(inquiry: Inquiry, sentences: Sequence[Sentence], checks: Sequence[Check]) -> Reply:
    several = len({one.hit.document.id for one in sentences}) > 1
    lines, previous = [], ""
    for number, one in enumerate(sentences, 1):
        if several and one.hit.document.id != previous:
            lines.append(f"{one.hit.document.name}:")
        lines.append(f"{one.text} [{number}]")
        previous = one.hit.document.id
    citations = tuple(one.citation for one in sentences)
    placed = sum(bool(place.boxes) for place in citations) / len(citations)
    checks = (
        *checks,
        Check("citation accuracy", placed, 1.0, "Each sentence is quoted from the lines that it cites."),
        conciseness_check(" ".join(one.text for one in sentences), inquiry.query.text, PROSE_WORDS * (1 + several)),
    )
    yield inquiry.step("verify", "The sentences are quoted word for word.", checks=checks)
    notes = failure_notes(checks)
    return inquiry.answer("\n".join(lines), "unverified" if notes else "verified", citations=citations, notes=notes)
