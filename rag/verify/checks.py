"""CoV-RAG's verification of one candidate answer: its scores, and a fitted probability that it is right."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.language.numbers import years
from rag.language.words import coverage, terms, words
from rag.models.fitted import sigmoid
from rag.models.registry import Models
from rag.records import PROSE, Candidate, Check, Claim, Evidence, Form
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope
from rag.verify.conditions import missing_numbers
from rag.verify.signals import LONGEST_VALUE, Observer

VERIFIED = 0.78  # the probability from which an answer that passes its checks is stated as verified
VERIFIED_CELLS = 0.7  # a cell passes more checks that are exact, so it needs less
GUESS = 0.15  # below this it is not offered at all
DOUBTFUL_GUESS = 0.5  # nor below this, if its source fails a check
ON_SUBJECT = 0.35
LEAST_TRUTH = 0.1
WORDY = 0.5
SURE_RIVAL = 0.8

_OFFERS_CHOICE = re.compile(r"(?i)\bor\b|还是|^(?=.*\bwhich\b).*(?:,|\b(?:and|vs|versus)\b)")


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    checks: tuple[Check, ...]
    features: dict[str, float]
    unmet: tuple[str, ...]  # the question's conditions that the source lacks
    confidence: float | None  # where one was fitted
    offered: bool  # good enough to show, if only as a guess
    claims: tuple[Claim, ...] = ()

    @property
    def chance(self) -> float:
        return self.confidence or 0.0

    @property
    def places(self) -> tuple[Evidence, ...]:
        """Those that its sentences were traced to, or else those that its reader gave."""
        return tuple(claim.evidence for claim in self.claims if claim.evidence) or self.candidate.citations

    @property
    def verified(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


def verdict_model(candidate: Candidate) -> str:
    return "verdict-text" if candidate.method == "span" else "verdict-cells"


class Verifier:
    def __init__(self, query: Query, scope: Scope, models: Models) -> None:
        self._query, self._models, self._observer = query, models, Observer(query, scope, models)

    def judge(self, candidate: Candidate, rivals: Sequence[Candidate], form: Form = "value") -> Judged:
        unmet = self._observer.unmet(candidate)
        features = self._observer.features(candidate, rivals, unmet)
        missing = tuple(dict.fromkeys(item for items in unmet.values() for item in items))
        # "Percentage change" asks for an operation; no source needs to hold those words.
        covered = max(features["covered by source"], features.get("explained with caption", 0))
        references = references_check(covered, 5 * features["relevance"])
        conciseness = conciseness_check(candidate.short or "", self._query.text, LONGEST_VALUE)
        if candidate.method == "vision":  # there are no labelled figures to fit on, so it is held to the printed labels
            confidence = features["extraction"] * (1.5 if features["printed"] else 1.0)
            basis = "the vision model's own estimate, scaled down"
            offered = confidence > 2 * GUESS and not unmet["year"] and not unmet["name"]
        else:
            confidence = self._models.scorer(verdict_model(candidate)).probability(features)
            basis = "going by how often answers like it were right"
            if _is_outnamed(candidate, rivals):
                confidence, basis = confidence / 2, "halved, because another table's labels fit the question better"
            # A year or name that no document has is not a matter of wording.
            foreign = any(map(self._observer.is_unknown, unmet["year"] + unmet["name"]))
            doubtful = bool(missing) or not references.passed
            offered = conciseness.score > 0 and not foreign and confidence >= (DOUBTFUL_GUESS if doubtful else GUESS)
        correctness = Check(
            "correctness",
            confidence,
            VERIFIED_CELLS if candidate.method == "cells" else VERIFIED,
            f"The chance that it is right is {round(confidence, 3):.0%} ({basis}).",
        )
        if candidate.method == "span" and form in PROSE:
            correctness = Check("correctness", 0.0, VERIFIED, "The question calls for more than a few words.")
        truthfulness = truth_check(missing, features.get("contradicted", 0.0))
        checks = references, correctness, _citation_check(candidate), truthfulness, conciseness
        return Judged(candidate, checks, features, missing, confidence, offered)


def _is_outnamed(candidate: Candidate, rivals: Sequence[Candidate]) -> bool:
    """Whether cells lean on their caption for the question's words, while another table's own labels have them all.

    "Total cost of revenues", under a caption that mentions net revenues, is not "total net revenues".
    """
    place = candidate.citations[0]
    return candidate.signals.get("explained", 1.0) < 1 and any(
        rival.signals.get("explained") == 1
        and rival.extraction > math.log(SURE_RIVAL)
        and rival.short != candidate.short
        and rival.citations[0].doc_id == place.doc_id
        and rival.citations[0].frame != place.frame
        for rival in rivals
    )


def references_check(covered: float, relevance: float) -> Check:
    rating = sigmoid(relevance)
    detail = f"The source holds {covered:.0%} of the question's key words, and the reranker rates it {rating:.0%}."
    return Check("references", max(covered, rating), ON_SUBJECT, detail)


def _citation_check(candidate: Candidate) -> Check:
    short, cited = candidate.short or "", " ".join(place.text for place in candidate.citations)
    if candidate.working:
        absent = missing_numbers("; ".join(candidate.operands), cited)
        found = "Its operands stand in the cited place, and Python did the arithmetic."
    else:
        absent = missing_numbers(short, cited) or [short] * (coverage(re.sub(r"[\d.,]+", " ", short), cited) < 1)
        found = "The answer stands in the cited place."
    return Check(
        "citation accuracy",
        float(not absent),
        1.0,
        f"Not in the cited place: {', '.join(absent)}." if absent else found,
    )


def quoted(items: Sequence[str]) -> str:
    return ", ".join(f"“{item}”" for item in items)


def truth_check(missing: Sequence[str], contradicted: float = 0.0) -> Check:
    if missing:
        return Check("truthfulness", 0.0, LEAST_TRUTH, f"The source does not mention {quoted(missing)}.")
    detail = "The question's years, names and numbers hold in the source."
    detail += f" Chance that it says otherwise: {contradicted:.0%}." * bool(contradicted)
    return Check("truthfulness", 1 - contradicted, LEAST_TRUTH, detail)


def conciseness_check(text: str, question: str, most_words: int) -> Check:
    """Falls with length past `most_words` and with repetition; zero when it only restates the question."""
    if terms(text) and coverage(text, question) == 1 and not _OFFERS_CHOICE.search(question) and not years(text):
        return Check("conciseness", 0.0, WORDY, "It only repeats the question.")
    said = words(text)
    triples = list(zip(said, said[1:], said[2:], strict=False))
    fresh = len(set(triples)) / len(triples) if triples else 1.0
    detail = f"{len(said)} word{'s' * (len(said) != 1)}, {1 - fresh:.0%} repeated."
    return Check("conciseness", min(1.0, most_words / max(len(said), 1)) * fresh, WORDY, detail)
