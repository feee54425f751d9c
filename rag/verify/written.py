"""CoV-RAG's loop for a model that writes: the same evidence, checked claim by claim, and revised."""

from collections.abc import Generator, Sequence

from rag.errors import ModelError
from rag.models.generation import Generator as Writer
from rag.read.writer import parse_draft, unmarked, write
from rag.records import Answer, Partial, Step
from rag.retrieve.scope import Hit
from rag.verify.claims import mark_claims
from rag.verify.drafts import Attempt, DraftChecker
from rag.verify.inquiry import NEAREST, Inquiry, failure_notes
from rag.verify.loop import RETRY_K, TOP_K, Loop
from rag.verify.revise import aimed_query

Work = Generator[Step | Partial, None, Answer]


def written_answer(inquiry: Inquiry, writer: Writer) -> Work:
    """The small readers still read each source apart, which is what finds a conflict and does the arithmetic."""
    loop = Loop(inquiry)
    yield from loop.first_round()
    leader = loop.leader
    if leader and (leader.rivals or leader.best.candidate.options):
        settled = yield from loop.conclude()
        if leader.rivals or settled.status == "clarify":
            return settled
    checker = DraftChecker(inquiry, leader.best.candidate if leader and leader.best.verified else None, focused=True)
    return (yield from _write_and_revise(checker, writer, inquiry.hits[:TOP_K]))


def written_summary(inquiry: Inquiry, writer: Writer, hits: Sequence[Hit]) -> Work:
    yield inquiry.retrieved(inquiry.keep(hits))
    return (yield from _write_and_revise(DraftChecker(inquiry, None, focused=False), writer, hits))


def _write_and_revise(checker: DraftChecker, writer: Writer, hits: Sequence[Hit]) -> Work:
    inquiry, attempts = checker.inquiry, list[Attempt]()
    if not hits:
        return inquiry.not_found()
    hint = f"Calculated from the sources: {unmarked(checker.calculation.text)}\n\n" if checker.calculation else ""
    may_search, may_ask_again = checker.focused, True
    while True:
        reply = ""
        for piece in write(inquiry.understood, hits, hint, writer, inquiry.retriever.shelf, inquiry.stop):
            reply += piece
            yield Partial(reply)
        draft = parse_draft(reply)
        yield inquiry.step("write", draft.text or "The model wrote nothing.")
        attempts.append(checker.check(draft, hits))
        failed = [check.name for check in attempts[-1].checks if not check.passed]
        summary = f"Failed: {', '.join(failed)}." if failed else "Passed every check."
        yield inquiry.step("verify", summary, checks=attempts[-1].checks)
        if not failed or inquiry.round >= inquiry.models.settings.max_rounds:
            break
        wrong_evidence = draft.silent or "references" in failed or "truthfulness" in failed
        if may_search and wrong_evidence and (query := aimed_query(inquiry.query, hits, inquiry.view.scope)):
            may_search = False
            yield inquiry.revise(f"The evidence lacks part of the question. Searching again for: {query.stressed}")
            yield inquiry.retrieved(more := inquiry.retrieve(query, RETRY_K))
            hits = [*more, *hits][: TOP_K + 1]
        elif may_ask_again and not draft.silent:
            may_ask_again = False
            yield inquiry.revise("The evidence fits, but the answer strays from it. Asking again.")
            hint += "Keep to the sources' own words and numbers, and cite each sentence.\n\n"
        else:
            break
    return _present(checker, max(attempts, key=lambda one: one.merit))


def _present(checker: DraftChecker, attempt: Attempt) -> Answer:
    inquiry = checker.inquiry
    if attempt.draft.silent:
        return inquiry.not_found()
    if not attempt.claims:
        raise ModelError("The answering model returned no answer. A reasoning model may spend all its tokens thinking.")
    text, citations = mark_claims(attempt.claims)
    notes = failure_notes(attempt.checks)
    return inquiry.answer(
        text,
        "unverified" if notes else "verified",
        short=attempt.draft.short if checker.focused else None,
        citations=citations,
        claims=attempt.claims,
        confidence=round(min(claim.confidence for claim in attempt.claims), 3),
        nearest=() if citations else tuple(hit.evidence() for hit in inquiry.hits[:NEAREST]),
        notes=notes,
    )
