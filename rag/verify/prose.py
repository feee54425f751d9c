"""Replies that are not a single value: summaries, explanations, yes or no, figures, and facts about a file."""

import re
from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from rag.language.words import coverage, is_english, terms
from rag.read import overview
from rag.read.intent import FILE_FACTS, topic_of
from rag.read.overview import Sentence
from rag.records import Answer, Check, Claim, Evidence, Position, Status, Step
from rag.retrieve.index import full_text
from rag.retrieve.query import parse_query
from rag.retrieve.scope import Hit
from rag.verify.checks import GUESS, VERIFIED, Judged, conciseness_check, references_check
from rag.verify.claims import judge_claim, units_of
from rag.verify.conditions import missing_names, missing_years
from rag.verify.inquiry import Inquiry, failure_notes
from rag.verify.loop import TOP_K

Reply = Generator[Step, None, Answer]

MOST_DOCUMENTS = 8
PROSE_WORDS = 300
_OF_MEANING = ("references", "correctness", "truthfulness")


def scope_of_summary(inquiry: Inquiry) -> list[list[Hit]]:
    """What is to be summarised, document by document: the pages, section or topic named, or else everything."""
    scope, query = inquiry.view.scope, inquiry.query
    numbers = np.flatnonzero(scope.pointed_at(query) == 1)
    sections = scope.sections(query) if topic_of(query) else []
    if sections and not len(numbers):
        numbers = np.unique(np.concatenate([passages for _, passages in sections]))
    if not len(numbers) and query.points_somewhere:
        return []
    named = [
        i for i, doc in enumerate(scope.documents) if topic_of(query) and set(topic_of(query)) <= set(terms(doc.name))
    ]
    if not len(numbers) and topic_of(query) and not named:
        hits = inquiry.retriever.search(inquiry.view, parse_query(" ".join(topic_words(inquiry))), 12)
        numbers = np.sort(
            [
                hit.number
                for hit in hits
                if hit.signals.get("reranker", -9) > overview.RELEVANT
                or coverage(" ".join(topic_words(inquiry)), full_text(hit.element)) == 1
            ]
        )
    elif not len(numbers):
        numbers = np.flatnonzero(np.isin(scope.owner, named)) if named else np.arange(scope.size)
    groups = (
        [numbers[scope.owner[numbers] == owner] for owner in np.unique(scope.owner[numbers])] if len(numbers) else []
    )
    return [
        [scope.hit(int(n)) for n in group[:: len(group) // overview.MOST_PASSAGES + 1]]
        for group in groups[:MOST_DOCUMENTS]
    ]


def topic_words(inquiry: Inquiry) -> list[str]:
    topic = set(topic_of(inquiry.query))
    return [word for word in re.findall(r"\w+", inquiry.query.text) if topic.intersection(terms(word))]


def summary_sentences(inquiry: Inquiry) -> list[Sentence]:
    groups = scope_of_summary(inquiry)
    return [
        one for hits in groups for one in overview.summarise(hits, max(2, overview.SUMMARY_SENTENCES // len(groups)))
    ]


def summary(inquiry: Inquiry) -> Reply:
    sentences = summary_sentences(inquiry)
    hits = inquiry.keep(list({one.hit.number: one.hit for one in sentences}.values()))
    yield inquiry.retrieved(hits, "Took the most central sentence from each part of what was asked about.")
    if not sentences:
        return inquiry.not_found("No such page, section or topic was found.")
    left_out = len(inquiry.view.scope.documents) > MOST_DOCUMENTS and not topic_of(inquiry.query)
    return (
        yield from _quoted(inquiry, sentences, [], (f"Only {MOST_DOCUMENTS} of the documents are covered.",) * left_out)
    )


def explanation(inquiry: Inquiry, reading: Judged | None) -> Reply:
    """A few sentences. `reading` is the text reader's span, which leads them when it is sound."""
    query, hits = inquiry.query, inquiry.hits[:TOP_K]
    reading = reading if reading and reading.confidence >= GUESS and "span" in reading.candidate.reader else None
    sentences = overview.explain(query, hits, inquiry.models, reading.candidate.text if reading else "")
    yield inquiry.step("read", "Took the sentences that bear most on the question.")
    if not sentences:
        return inquiry.not_found()
    if reading:
        answer = yield from _quoted(
            inquiry, sentences, [check for check in reading.checks if check.name in _OF_MEANING]
        )
        return replace(answer, short=reading.candidate.short, confidence=round(reading.confidence, 3))
    context = " ".join(full_text(one.hit.element) for one in sentences)
    doc_id = sentences[0].hit.document.id
    lacking = missing_years(query.text, context) + missing_names(
        query.text, context, lambda name: inquiry.view.scope.is_topic(doc_id, name)
    )
    relevance = max(one.hit.signals.get("reranker", -9.0) for one in sentences)
    checks = [
        references_check(coverage(query.text, context), relevance),
        Check(
            "correctness",
            0.0,
            VERIFIED,
            "These sentences are on the subject, but no answer could be picked out of them.",
        ),
        Check(
            "truthfulness",
            float(not lacking),
            1.0,
            f"The source does not mention {', '.join(lacking)}."
            if lacking
            else "The question's years and names hold in the source.",
        ),
    ]
    return (yield from _quoted(inquiry, sentences, checks))


def _quoted(inquiry: Inquiry, sentences: Sequence[Sentence], checks: list[Check], notes: tuple[str, ...] = ()) -> Reply:
    several = len({one.hit.document.id for one in sentences}) > 1
    lines, previous = [], ""
    for number, one in enumerate(sentences, 1):
        lines += [f"{one.hit.document.name}:"] * (several and one.hit.document.id != previous)
        lines.append(f"{one.text} [{number}]")
        previous = one.hit.document.id
    citations = tuple(one.citation for one in sentences)
    placed = sum(bool(place.boxes) for place in citations) / len(citations)
    checks = [
        *checks,
        Check("citation accuracy", placed, 1.0, "Each sentence is quoted from the lines that it cites."),
        conciseness_check(" ".join(one.text for one in sentences), inquiry.query.text, PROSE_WORDS * (1 + several)),
    ]
    yield inquiry.step(
        "verify", f"Quoted {len(sentences)} sentence{'s' * (len(sentences) != 1)} word for word.", checks=tuple(checks)
    )
    failures = failure_notes(checks)
    return inquiry.answer(
        "\n".join(lines), "unverified" if failures else "verified", citations=citations, notes=notes + failures
    )


def as_claim(question: str) -> str:
    """ "Is the pump certified?" as "the pump is certified"."""
    if not is_english(question):
        return re.sub(r"[吗?？]+$", "。", question)
    auxiliary, _, rest = question.rstrip("?. ").partition(" ")
    if auxiliary.lower() in ("do", "does", "did"):
        return f"{rest[:1].upper()}{rest[1:]}."
    words = rest.split()
    opens_predicate = r"[a-z]+(?:ed|ing|able|ible|al|er|ive|ous)|an?|the|in|on|at|be|been|not|made|built|known|part"
    split = next(
        (
            i
            for i, word in enumerate(words)
            if i >= 1 + (words[0].lower() in ("the", "a", "an")) and re.fullmatch(opens_predicate, word)
        ),
        len(words) - 1,
    )
    claim = " ".join([*words[:split], auxiliary.lower(), *words[split:]])
    return f"{claim[:1].upper()}{claim[1:]}."


def yes_or_no(inquiry: Inquiry) -> Reply:
    hits = inquiry.hits
    by_document = {
        hit.document.id: [other for other in hits[:TOP_K] if other.document.id == hit.document.id]
        for hit in hits[:TOP_K]
    }
    claim = as_claim(inquiry.query.text)
    verdicts = [judge_claim(claim, units_of(group), inquiry.models) for group in by_document.values()]
    sides: dict[str, list[Claim]] = {}
    for verdict in verdicts:
        if verdict.verdict != "not_found":
            sides.setdefault("Yes" if verdict.verdict == "supported" else "No", []).append(verdict)
    positions = tuple(
        Position(word, tuple(one.evidence for one in side if one.evidence)) for word, side in sides.items()
    )
    if not positions:
        yield inquiry.step("verify", f"Nothing supports or contradicts “{claim}”")
        return inquiry.not_found("Nothing in them settles it either way.")
    trusted = [
        side for side in positions if any(inquiry.view.scope.document(place.doc_id).trusted for place in side.citations)
    ]
    positions = (
        tuple(trusted)
        if len(trusted) == 1
        else tuple(sorted(positions, key=lambda side: (-len(side.citations), side.value)))
    )
    best = positions[0]
    support = sides[best.value][0].confidence
    sureness = support if best.value == "Yes" else 1 - support
    checks = (Check("truthfulness", sureness, VERIFIED, f"How sure the claim checker is about “{claim}”"),)
    yield inquiry.step(
        "verify", f"The sources {'support' if best.value == 'Yes' else 'contradict'} “{claim}”", checks=checks
    )
    if len(positions) > 1:
        return inquiry.answer(
            "The sources disagree.", "conflict", short=best.value, citations=best.citations, conflicts=positions
        )
    status: Status = "verified" if checks[0].passed else "unverified"
    return inquiry.answer(
        best.citations[0].text, status, short=best.value, citations=best.citations, notes=failure_notes(checks)
    )


def picture(inquiry: Inquiry) -> Reply:
    query = inquiry.query
    hits = inquiry.retrieve(query, 10)
    yield inquiry.retrieved(hits[:TOP_K])
    kinds = ("table", "figure") if query.names else ("table",) if query.tabular else ("figure",)
    shown = [hit for hit in hits if hit.element.kind in kinds and (hit.signals.get("pointed at") or not query.names)]
    if not shown:
        return inquiry.not_found(f"No such {kinds[-1] if not query.tabular else 'table'} was found.")
    hit = shown[0]
    subject = " ".join(
        word for word in query.text.split()[1:] if not (asked := parse_query(word)).visual and not asked.tabular
    )
    covered = 1.0 if hit.signals.get("pointed at") else coverage(subject, full_text(hit.element))
    checks = (references_check(covered, hit.signals.get("reranker", -9.0)),)
    yield inquiry.step("verify", "Compared its caption and labels with the request.", checks=checks)
    text = hit.element.caption or f"The {hit.element.kind} on page {hit.element.page}."
    return inquiry.answer(
        text, "verified" if checks[0].passed else "unverified", citations=(hit.evidence(),), notes=failure_notes(checks)
    )


def fact_of_file(inquiry: Inquiry) -> Reply:
    fact = next(name for name, pattern in FILE_FACTS.items() if pattern.search(inquiry.understood))
    scope, lines, values, citations = inquiry.view.scope, [], [], []
    for document in scope.documents[:MOST_DOCUMENTS]:
        cover = inquiry.keep(scope.on_page(document.id, 1))
        if fact == "length":
            value, places = str(document.pages), list[Evidence]()
        elif fact == "title":
            title = overview.title_of(cover)
            value, places = (title.text, [title.citation]) if title else ("", [])
        else:
            names, places = overview.authors_of(cover)
            value = ", ".join(names)
        if value:
            values.append(value)
            citations += places
            lines.append(f"{document.name}: {value}" + f" page{'s' * (value != '1')}" * (fact == "length"))
    yield inquiry.step(
        "read", "Counted the pages of the file." if fact == "length" else f"Looked for the {fact} on the first page."
    )
    if not values:
        return inquiry.not_found()
    short = values[0] if len(values) == 1 else None
    notes = () if fact == "length" else ("Judged from the layout of the first page, which no check can confirm.",)
    return inquiry.answer(
        "\n".join(lines), "unverified" if notes else "verified", short=short, citations=tuple(citations), notes=notes
    )
