"""Replies that show rather than read: a figure that was asked for, or a fact about the file."""

from collections.abc import Callable

from rag.language.words import coverage
from rag.read.inventory import Fact
from rag.retrieve.index import full_text
from rag.retrieve.query import parse_query
from rag.retrieve.scope import Scope
from rag.verify.checks import references_check
from rag.verify.inquiry import MOST_DOCUMENTS, Inquiry, Reply, failure_notes

SEARCHED = 10


def picture(inquiry: Inquiry) -> Reply:
    query = inquiry.query
    hits = inquiry.retrieve(query, SEARCHED)
    yield inquiry.retrieved(hits)
    kind = "table" if query.tabular else "figure"
    named = [hit for hit in hits if hit.signals.get("pointed at")]
    # A numbered exhibit is shown whatever it was parsed as, if only its caption.
    shown = (
        sorted(named, key=lambda hit: hit.element.kind == "text")
        if query.names
        else [hit for hit in hits if hit.element.kind == kind]
    )
    if not shown:
        return inquiry.not_found(f"No such {kind} was found.")
    hit = shown[0]
    subject = [word for word in query.text.split()[1:] if not (parse_query(word).visual or parse_query(word).tabular)]
    covered = 1.0 if hit in named else coverage(" ".join(subject), full_text(hit.element))
    check = references_check(covered, hit.signals.get("reranker", -9.0))
    yield inquiry.step("verify", "Compared its caption and labels with the request.", checks=(check,))
    text = hit.element.caption or f"The {kind} on page {hit.element.page}."
    notes = failure_notes([check])
    return inquiry.answer(text, "unverified" if notes else "verified", citations=(hit.evidence(),), notes=notes)


def fact_of_file(inquiry: Inquiry, find: Callable[[Scope, int], Fact]) -> Reply:
    scope = inquiry.view.scope
    found = [(document, find(scope, owner)) for owner, document in enumerate(scope.documents[:MOST_DOCUMENTS])]
    found = [(document, fact) for document, fact in found if fact.value]
    yield inquiry.step("read", "Looked at the file itself.")
    if not found:
        return inquiry.not_found()
    lines = [
        f"{document.name}: {fact.value} {fact.unit.replace('(s)', 's' * (fact.value != '1'))}".strip()
        for document, fact in found
    ]
    doubts = tuple(dict.fromkeys(fact.doubt for _, fact in found if fact.doubt))
    return inquiry.answer(
        "\n".join(lines),
        "unverified" if doubts else "verified",
        short=found[0][1].value if len(found) == 1 else None,
        citations=tuple(place for _, fact in found for place in fact.citations),
        notes=doubts + inquiry.coverage_notes,
    )
