"""A yes-or-no question is a claim to be checked, against each document apart."""

import re

from rag.language.words import is_english
from rag.records import Check, Claim, Position, Status
from rag.verify.checks import VERIFIED
from rag.verify.claims import judge_claim, units_of
from rag.verify.inquiry import Inquiry, Reply, failure_notes

_OPENS_PREDICATE = re.compile(
    r"[a-z]+(?:ed|ing|able|ible|al|er|ive|ous)|an?|the|in|on|at|be|been|not|made|built|known|part"
)
_SAYS = {"supported": "Yes", "contradicted": "No"}


def as_claim(question: str) -> str:
    """ "Is the pump certified?" as "The pump is certified"."""
    if not is_english(question):
        return re.sub(r"[吗?？]+$", "。", question)
    auxiliary, *words = question.rstrip("?. ").split()
    if words and auxiliary.lower() not in ("do", "does", "did"):
        subject = 1 + (words[0].lower() in ("the", "a", "an"))
        starts = (index for index in range(subject, len(words)) if _OPENS_PREDICATE.fullmatch(words[index]))
        words.insert(1 if words[0] == "there" else next(starts, len(words) - 1), auxiliary.lower())
    claim = " ".join(words)
    return f"{claim[:1].upper()}{claim[1:]}."


def yes_or_no(inquiry: Inquiry) -> Reply:
    claim, scope = as_claim(inquiry.query.text), inquiry.view.scope
    sides: dict[str, list[Claim]] = {}
    for doc_id in dict.fromkeys(hit.document.id for hit in inquiry.hits):
        judged = judge_claim(
            claim, units_of([hit for hit in inquiry.hits if hit.document.id == doc_id]), inquiry.models
        )
        if judged.verdict in _SAYS:
            sides.setdefault(_SAYS[judged.verdict], []).append(judged)
    if not sides:
        yield inquiry.step("verify", f"Nothing supports or contradicts “{claim}”")
        return inquiry.not_found("Nothing in them settles it either way.")

    positions = [Position(word, tuple(one.evidence for one in side if one.evidence)) for word, side in sides.items()]
    positions = [
        side for side in positions if any(scope.document(p.doc_id).trusted for p in side.citations)
    ] or positions
    best, *rivals = sorted(positions, key=lambda side: (-len(side.citations), side.value))
    support = sides[best.value][0].confidence
    sureness = support if best.value == "Yes" else 1 - support
    check = Check("truthfulness", sureness, VERIFIED, f"The claim checker is {sureness:.0%} sure.")
    yield inquiry.step("verify", f"The sources {sides[best.value][0].verdict} “{claim}”", checks=(check,))
    found = {"short": best.value, "citations": best.citations}
    if rivals:
        return inquiry.answer("The sources disagree.", "conflict", conflicts=(best, *rivals), **found)
    status: Status = "verified" if check.passed else "unverified"
    return inquiry.answer(best.citations[0].text, status, notes=failure_notes([check]), **found)
