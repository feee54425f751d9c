"""Puts the leading reading into the words and the record that a person gets."""

from collections.abc import Generator, Sequence
from typing import Any

from rag.answer.inquiry import Inquiry
from rag.records import Answer, Claim, Evidence, Step
from rag.retrieve.digest import MOST_DOCUMENTS
from rag.verify.checks import Judged, quoted
from rag.verify.conflicts import bias_check
from rag.verify.verdict import verdict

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
        text += opening + claim.text + _FAULTS[claim.verdict]
        if claim.evidence:
            citations += [claim.evidence] * (claim.evidence not in citations)
            text += f" [{citations.index(claim.evidence) + 1}]"
        before = claim.marker
    return text.strip(), tuple(citations)


def _notes(reading: Judged) -> tuple[str, ...]:
    """A reader's own doubt says enough."""
    if reading.candidate.doubt:
        return (reading.candidate.doubt,)
    return tuple(f"The {check.name} check failed. {check.detail}" for check in reading.failures)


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
    confidence = None if best.confidence is None else round(best.confidence, 3)
    found = {"short": candidate.short, "confidence": confidence}
    notes = _notes(best)
    if leader.rivals:
        sides = [leader, *leader.rivals]
        listed = "; ".join(f"{one.value} ({one.citations[0].doc_name}, page {one.citations[0].page})" for one in sides)
        yield inquiry.step("compare", f"Sources disagree: {listed}.", checks=(bias_check(leader),))
        if status == "conflict":
            conflicts = tuple(side.position for side in sides)
            return answer(f"The sources disagree: {listed}.", conflicts=conflicts, citations=citations, **found)
        notes += (f"A trusted document settles a disagreement: {listed}.",)
    if candidate.method == "written" or best.claims:
        text, citations = marked(best.claims)
        text = f"{candidate.working}\n{text}".strip()
    is_of_each = inquiry.plan.form == "overview" or candidate.method == "file"
    if is_of_each and len(inquiry.view.scope.documents) > MOST_DOCUMENTS:
        notes += (f"Only {MOST_DOCUMENTS} of the documents are covered. Tick fewer.",)
    details = {"claims": best.claims, "working": candidate.working, "notes": notes, "citations": citations}
    return answer(text, nearest=() if citations else nearest, **details, **found)
