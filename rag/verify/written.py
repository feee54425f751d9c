"""The loop for a model that writes: the same evidence and the same checks, applied claim by claim."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from rag.errors import ModelError
from rag.language.words import coverage, terms
from rag.models.generation import Generator as Writer
from rag.read.writer import Draft, marks, parse_draft, unmarked, write
from rag.records import Answer, Check, Claim, Partial, Step
from rag.retrieve.index import full_text
from rag.retrieve.scope import Hit
from rag.verify.checks import Judged, conciseness_check, references_check
from rag.verify.claims import SUPPORTED, Unit, claims_in, judge_claim, mark_claims, opinions_in, units_of
from rag.verify.conditions import missing_names, missing_numbers, missing_years
from rag.verify.equivalence import equivalent, kind_of, mentions
from rag.verify.inquiry import Inquiry, failure_notes
from rag.verify.loop import RETRY_K, TOP_K, Loop
from rag.verify.quotations import PROSE_WORDS
from rag.verify.revise import aimed_query
from rag.verify.statements import statement


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    claims: tuple[Claim, ...]
    checks: tuple[Check, ...]

    @property
    def merit(self) -> tuple[bool, int, float]:
        support = min((claim.confidence for claim in self.claims), default=0.0)
        return bool(self.claims), sum(check.passed for check in self.checks), support


def written_answer(
    inquiry: Inquiry, writer: Writer, overview: Sequence[Hit] | None
) -> Generator[Step | Partial, None, Answer]:
    """`overview` holds the passages to summarise, when that is what was asked."""
    loop = Loop(inquiry)
    if overview is None:
        # The small readers still read each source apart, which is what finds a conflict and does the arithmetic.
        yield from loop.first_round()
        if (leader := loop.leader) and (leader.rivals or leader.best.candidate.options):
            settled = yield from loop.conclude()
            if settled.status in ("conflict", "clarify") or leader.rivals:
                return settled
    else:
        yield inquiry.retrieved(inquiry.keep(overview))
    second_opinion = loop.leader.best if loop.leader and loop.leader.best.verified else None
    hits, attempts = list(inquiry.hits if overview else inquiry.hits[:TOP_K]), list[Attempt]()
    if not hits:
        return inquiry.not_found()
    worked = second_opinion and second_opinion.candidate.signals.get("calculated")
    hint = (
        f"Calculated from the sources: {unmarked(second_opinion.candidate.text)}\n\n"
        if second_opinion and worked
        else ""
    )
    remedies = ["search"] * (overview is None) + ["rewrite"]
    while True:
        reply = ""
        for piece in write(inquiry.understood, hits, hint, writer, inquiry.retriever.shelf, inquiry.stop):
            reply += piece
            yield Partial(reply)
        draft = parse_draft(reply)
        yield inquiry.step("write", draft.text or "The model wrote nothing.")
        attempts.append(attempt := _check(inquiry, draft, hits, second_opinion, focused=overview is None))
        failed = [check.name for check in attempt.checks if not check.passed]
        yield inquiry.step(
            "verify", f"Failed: {', '.join(failed)}." if failed else "Passed every check.", checks=attempt.checks
        )
        if not failed or inquiry.round >= inquiry.models.settings.max_rounds:
            break
        query = aimed_query(inquiry.query, hits, inquiry.view.scope)
        if "search" in remedies and query and (draft.silent or "references" in failed or "truthfulness" in failed):
            remedies.remove("search")
            yield inquiry.step(
                "revise", f"The evidence lacks part of the question. Searching again for: {query.stressed}"
            )
            inquiry.round += 1
            yield inquiry.retrieved(more := inquiry.retrieve(query, RETRY_K))
            hits = [*more, *hits][: TOP_K + 1]
        elif "rewrite" in remedies and not draft.silent:
            remedies.remove("rewrite")
            yield inquiry.step("revise", "The evidence fits, but the answer strays from it. Asking again.")
            inquiry.round += 1
            hint += "Keep to the sources' own words and numbers, and cite each sentence.\n\n"
        else:
            break
    return _present(inquiry, max(attempts, key=lambda one: one.merit))


def _check(
    inquiry: Inquiry, draft: Draft, hits: Sequence[Hit], second_opinion: Judged | None, focused: bool
) -> Attempt:
    question = inquiry.query.text
    context = " ".join(full_text(hit.element) for hit in hits)
    relevance = max(hit.signals.get("reranker", -9.0) for hit in hits)
    references = (references_check(coverage(question, context), relevance),) * focused
    if draft.silent or not draft.text:
        return Attempt(draft, (), (*references, Check("correctness", 0.0, SUPPORTED, "The model gave no answer.")))

    worked: list[Unit] = []
    if second_opinion and second_opinion.candidate.signals.get("calculated"):
        text = statement(question, second_opinion.candidate.short or "") + " " + second_opinion.candidate.text
        worked = [Unit(text, second_opinion.candidate.citations[0], "", frozenset(terms(text)))]
    claims, miscited = [], 0
    # A mark after the full stop belongs to the sentence before it.
    for sentence in claims_in(re.sub(r"([.。])((?:\s*\[[\d, ]+\])+)", r"\2\1", draft.text)):
        text, cited = unmarked(sentence), marks(sentence)
        own = [hits[number - 1] for number in cited if 1 <= number <= len(hits)]
        said = text if len(terms(text)) > 3 or not focused else statement(question, text.rstrip("."))
        claim = judge_claim(said, [*units_of(own or hits), *worked], inquiry.models)
        if own and claim.verdict != "supported":
            elsewhere = judge_claim(said, units_of(hits), inquiry.models)
            claim, own = (elsewhere, []) if elsewhere.verdict == "supported" else (claim, own)
        miscited += len(own) < len(cited)
        claims.append(replace(claim, text=text))
    if not claims:
        return Attempt(draft, (), (*references, Check("correctness", 0.0, SUPPORTED, "The model gave no answer.")))

    said, places = " ".join(claim.text for claim in claims), [claim.evidence for claim in claims if claim.evidence]
    sources = " ".join(full_text(hit.element) for hit in hits if any(map(hit.holds, places)))
    scope = inquiry.view.scope
    lacking = [
        *missing_years(question, sources),
        *missing_names(question, sources, lambda name: any(scope.is_topic(p.doc_id, name) for p in places)),
    ] * focused
    lacking += missing_numbers(
        draft.short or "", f"{said} {second_opinion.candidate.short if worked and second_opinion else ''}"
    )
    unsupported = [claim for claim in claims if claim.verdict != "supported"]
    opinions = opinions_in(said, context)
    return Attempt(
        draft,
        tuple(claims),
        (
            *references,
            _correctness(draft, said, claims, second_opinion, question, focused),
            Check(
                "citation accuracy",
                1 - miscited / len(claims),
                1.0,
                f"{miscited} of {len(claims)} sentences cite a source that does not exist or does not say so.",
            ),
            Check(
                "truthfulness",
                0.0 if lacking else 1 - len(unsupported) / len(claims),
                1.0,
                f"The cited sources do not mention {', '.join(lacking)}."
                if lacking
                else f"{len(unsupported)} of {len(claims)} sentences are not supported.",
            ),
            Check(
                "bias",
                float(not opinions),
                1.0,
                f"Opinions that the sources do not give: {', '.join(opinions) or 'none'}.",
            ),
            conciseness_check(said, question, PROSE_WORDS // (1 + focused)),
        ),
    )


def _correctness(
    draft: Draft, said: str, claims: Sequence[Claim], second_opinion: Judged | None, question: str, focused: bool
) -> Check:
    """True sentences may still not answer the question, so the built-in reader gives a second opinion."""
    value = second_opinion.candidate.short if second_opinion else None
    if value and not (
        equivalent(draft.short, value) if draft.short and kind_of(value) != "words" else mentions(said, value)
    ):
        return Check("correctness", 0.0, SUPPORTED, f"The built-in reader found “{value}” instead.")
    if (
        focused
        and not value
        and coverage(question, " ".join([said, *(c.evidence.text for c in claims if c.evidence)])) < 0.4
    ):
        return Check("correctness", 0.0, SUPPORTED, "It does not address the question.")
    return Check(
        "correctness",
        min(claim.confidence for claim in claims),
        SUPPORTED,
        "The chance that its weakest sentence is supported.",
    )


def _present(inquiry: Inquiry, attempt: Attempt) -> Answer:
    if attempt.draft.silent:
        return inquiry.not_found()
    if not attempt.claims:
        raise ModelError(
            "The answering model returned no answer. A reasoning model may have spent all its tokens thinking."
        )
    text, citations = mark_claims(attempt.claims)
    notes = failure_notes(attempt.checks)
    return inquiry.answer(
        text,
        "unverified" if notes else "verified",
        short=attempt.draft.short,
        citations=citations,
        claims=attempt.claims,
        confidence=round(min(claim.confidence for claim in attempt.claims), 3),
        nearest=tuple(hit.evidence() for hit in inquiry.hits[:3] if not citations),
        notes=notes,
    )
