"""Takes a removed document's words out of stored answers, and out of the follow-ups that borrowed them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from rag.records import Answer, Evidence

REMOVED = "This answer came from a document that has been removed."


def _relied_on(answer: Answer) -> set[str]:
    rivals = [place for side in answer.conflicts for place in side.citations]
    claimed = [place for claim in answer.claims for place in (claim.evidence, claim.backing) if place]
    return {place.doc_id for place in (*answer.citations, *rivals, *claimed)} | {row.doc_id for row in answer.findings}


def documents_in(answer: Answer) -> set[str]:
    """All that were cited, or only read."""
    read = [place for step in answer.trace for place in step.evidence]
    read += [place for step in answer.trace for candidate in step.candidates for place in candidate.citations]
    return _relied_on(answer) | {place.doc_id for place in (*answer.nearest, *read)}


def without(answers: Sequence[Answer], gone: Collection[str]) -> Iterator[Answer]:
    """`answers` are one conversation's, in order."""
    may_have_borrowed = False
    for answer in answers:
        has_read = not documents_in(answer).isdisjoint(gone)
        relied_on = _relied_on(answer)
        is_touched = has_read or (may_have_borrowed and answer.understood != answer.question)
        if not is_touched:
            yield answer
        elif relied_on and relied_on.isdisjoint(gone):
            yield _scrubbed(answer, gone)
        else:
            yield Answer(answer.question, answer.question, REMOVED, "not_found", id=answer.id)
        may_have_borrowed = may_have_borrowed or is_touched or answer.text == REMOVED


def _scrubbed(answer: Answer, gone: Collection[str]) -> Answer:
    """It stands on other documents. Any summary, note or revised query may quote what else was read."""

    def others(places: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
        return tuple(place for place in places if place.doc_id not in gone)

    steps = tuple(
        replace(
            step,
            summary="Details were removed with a document.",
            evidence=others(step.evidence),
            candidates=(),
            checks=tuple(replace(check, detail="") for check in step.checks),
        )
        for step in answer.trace
    )
    return replace(answer, understood=answer.question, notes=(), nearest=others(answer.nearest), trace=steps)
