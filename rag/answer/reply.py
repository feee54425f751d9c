"""Puts the leading reading into the words and the record that a person gets."""

from collections.abc import Generator, Sequence
from typing import Any

from rag.answer.inquiry import Inquiry
from rag.read.tables.whole import grid_of
from rag.records import COMMENT, Answer, Claim, Evidence, Position, Step
from rag.retrieve.digest import MOST_DOCUMENTS
from rag.verify.checks import quoted
from rag.verify.conflicts import Side, bias_check
from rag.verify.verdict import verdict
from rag.verify.verifier import Judged

NEAREST = 3
MOST_CITED = 4  # sources that give one value
_FAULTS = {"supported": "", "contradicted": " [contradicted]", "not_found": " [not found]"}


def marked(claims: Sequence[Claim]) -> tuple[str, tuple[Evidence, ...]]:
    """The text with each claim's fault and citation marked in place, and the places that it cites."""
    citations: list[Evidence] = []
    text, step, before = "", 0, ""
    for claim in claims:
        step = step + 1 if claim.marker == "number" else step
        text += "\n" if claim.marker or before else " "
        opening = {"": "", "bullet": "- ", "number": f"{step}. ", "quote": "> "}[claim.marker]
        text += opening + claim.text + (" [disputed]" if claim.backing else _FAULTS[claim.verdict])
        for place in filter(None, (claim.evidence, claim.backing)):
            citations += [place] * (place not in citations)
            text += f" [{citations.index(place) + 1}]"
        before = claim.marker
    return text.strip(), tuple(citations)


def _notes(reading: Judged) -> tuple[str, ...]:
    """The plainest reason why it is not verified. The trace has them all."""
    failed = {check.name: check.detail for check in reading.failures}
    if reason := next(
        (failed[name] for name in ("truthfulness", "citation accuracy", "conciseness") if name in failed), ""
    ):
        return (reason,)
    return ("The source does say this, but it may not be what you asked for, or not all of it.",) * bool(failed)


def disputes(claims: Sequence[Claim]) -> tuple[Position, ...]:
    """For the first sentence on which documents differ, the place that backs it and the place that denies it."""
    pairs = [(claim.backing, claim.evidence) for claim in claims if claim.backing and claim.evidence]
    sides = [side for pair in pairs[:1] for side in zip(("Supports it", "Says otherwise"), pair, strict=True)]
    return tuple(Position(stance, (place,)) for stance, place in sides)


def _placed(side: Side) -> str:
    return f"{side.best.headline} ({side.citations[0].doc_name}, page {side.citations[0].page})"


def reply(inquiry: Inquiry) -> Generator[Step, None, Answer]:
    leader = inquiry.leader
    status = verdict(leader)
    searched = [step for step in inquiry.steps if step.name == "retrieve" and step.round == 1]
    nearest = searched[-1].evidence[:NEAREST] if searched else ()

    def answer(text: str, **details: Any) -> Answer:
        return Answer(inquiry.plan.turn, inquiry.plan.understood, text, status, trace=tuple(inquiry.steps), **details)

    if leader is None or status == "not_found":
        unmet = leader.best.unmet if leader else ()
        lacking = f" The closest passage does not mention {quoted(unmet)}." * bool(unmet)
        return answer(f"The documents do not seem to say.{lacking}", nearest=nearest)
    best, candidate = leader.best, leader.best.candidate
    if status == "clarify":
        asked = "Which period" if candidate.options[0][-1].isdigit() else "Which of these"
        return answer(f"{asked} do you mean?", options=candidate.options, nearest=leader.citations[:1])

    text = candidate.text
    citations = candidate.citations if candidate.method == "file" else leader.citations[:MOST_CITED]
    # The fitted probability knows nothing of a check that failed outright.
    is_calibrated = best.is_calibrated and all(check.score > 0 for check in best.checks)
    confidence = round(best.chance, 3) if is_calibrated else None
    found = {"short": candidate.short, "headline": best.headline, "confidence": confidence}
    notes = _notes(best)
    for side in leader.editions:
        notes += (f"This is from {citations[0].doc_name}. {_placed(side)} is the figure in another year's document.",)
    if leader.rivals:
        sides = [leader, *leader.rivals]
        listed = "; ".join(map(_placed, sides))
        yield inquiry.step("compare", f"Sources disagree: {listed}.", checks=(bias_check(leader),))
        if status == "conflict":
            conflicts = tuple(side.position for side in sides)
            return answer(f"The sources disagree: {listed}.", conflicts=conflicts, citations=citations, **found)
        notes += (f"A trusted document settles a disagreement: {listed}.",)
    if candidate.method == "written" or best.claims:
        text, citations = marked(best.claims)
        text = f"{candidate.working}\n{text}".strip()
    if any(place.section == COMMENT for place in citations):
        notes += ("This rests on a comment that was added to the page, not on the document's own text.",)
    is_of_each = inquiry.plan.form == "overview" or candidate.method == "file"
    if is_of_each and len(inquiry.view.scope.documents) > MOST_DOCUMENTS:
        notes += (f"Only {MOST_DOCUMENTS} of the documents are covered. Tick fewer.",)
    details = {"claims": best.claims, "working": candidate.working, "notes": notes, "citations": citations}
    if candidate.reader == "table" and (hit := inquiry.view.scope.holding(citations[0])):
        details["table"] = grid_of(hit.element.cells)
    return answer(text, conflicts=disputes(best.claims), nearest=() if citations else nearest, **details, **found)
