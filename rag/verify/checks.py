"""CoV-RAG's scores, each from 0 to 1, with a sentence that says why. The sixth, bias, is in conflicts.py."""

import re
from collections.abc import Sequence

from rag.language.numbers import years
from rag.language.words import coverage, terms, words
from rag.models.fitted import sigmoid
from rag.records import Candidate, Check, Claim
from rag.verify.claims import SUPPORTED
from rag.verify.conditions import missing_numbers

ON_SUBJECT = 0.35
TRUE_ENOUGH = 0.5
WORDY = 0.5
VOUCHED = 0.8  # the judge's probability

_OFFERS_CHOICE = re.compile(r"(?i)\bor\b|还是|^(?=.*\bwhich\b).*(?:,|\b(?:and|vs|versus)\b)")


def quoted(items: Sequence[str]) -> str:
    return ", ".join(f"“{item}”" for item in items)


def references_check(covered: float, relevance: float, entailed: float) -> Check:
    """A question in everyday words shares few with its source, so the judge may vouch for it."""
    rating = sigmoid(relevance)
    detail = f"The source holds {covered:.0%} of the question's key words, and the reranker rates it {rating:.0%}."
    detail += " The judge finds the answer in it." * (entailed > VOUCHED)
    return Check("references", max(covered, rating, entailed * (entailed > VOUCHED)), ON_SUBJECT, detail)


def citation_check(candidate: Candidate, claims: Sequence[Claim]) -> Check:
    short, cited = candidate.short or "", " ".join(place.text for place in candidate.citations)
    absent = missing_numbers("; ".join(candidate.operands), cited)
    if candidate.method in ("span", "cells", "vision") and not candidate.working:
        wording = " ".join(word for word in words(short) if not word[0].isdigit())
        absent = missing_numbers(short, cited) or [short] * (coverage(wording, cited) < 1)
    if absent:
        return Check("citation accuracy", 0.0, 1.0, f"Not in the cited place: {', '.join(absent)}.")
    if claims:
        placed = sum(claim.evidence is not None for claim in claims)
        return Check(
            "citation accuracy",
            placed / len(claims),
            1.0,
            f"{placed} of {len(claims)} sentences were traced to a place.",
        )
    if candidate.method == "written":
        return Check("citation accuracy", 0.0, 1.0, "It does not say where its figures come from.")
    found = "Its operands stand in the cited place, and Python did the arithmetic."
    return Check("citation accuracy", 1.0, 1.0, found if candidate.working else "The answer stands in the cited place.")


def truth_check(claims: Sequence[Claim], unmet: Sequence[str] = (), doubt: str = "", against: float = 0.0) -> Check:
    """`against` is the chance that the source contradicts the answer to the question."""
    if unmet or doubt:
        return Check("truthfulness", 0.0, TRUE_ENOUGH, doubt or f"The source does not mention {quoted(unmet)}.")
    if doubted := [claim for claim in claims if claim.verdict != "supported"]:
        which = "It" if len(claims) == 1 else f"{len(doubted)} of its {len(claims)} sentences"
        detail = f"{which} could not be confirmed from the source."
        return Check("truthfulness", min(claim.confidence for claim in doubted), SUPPORTED, detail)
    detail = (
        "The source may say otherwise. Read the cited place." if against > TRUE_ENOUGH else "It holds in the source."
    )
    return Check("truthfulness", min([1 - against, *(claim.confidence for claim in claims)]), TRUE_ENOUGH, detail)


def conciseness_check(text: str, question: str, most_words: int) -> Check:
    """Falls with length past `most_words` and with repetition; zero when it only restates the question."""
    if terms(text) and coverage(text, question) == 1 and not _OFFERS_CHOICE.search(question) and not years(text):
        return Check("conciseness", 0.0, WORDY, "It only repeats the question.")
    said = words(text)
    triples = list(zip(said, said[1:], said[2:], strict=False))
    fresh = len(set(triples)) / len(triples) if triples else 1.0
    detail = f"{len(said)} word{'s' * (len(said) != 1)}, {1 - fresh:.0%} repeated."
    return Check("conciseness", min(1.0, most_words / max(len(said), 1)) * fresh, WORDY, detail)
