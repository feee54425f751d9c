"""The six checks on a reply in sentences, whether a model wrote them or they are quoted."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rag.language.words import coverage, terms
from rag.models.registry import Models
from rag.records import Candidate, Check, Claim, Evidence, Sentence
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope
from rag.verify.checks import Judged, conciseness_check, quoted, references_check
from rag.verify.claims import SUPPORTED, Unit, judge_claim, opinions_in, units_of
from rag.verify.conditions import missing_names, missing_numbers, missing_years
from rag.verify.equivalence import equivalent, mentions

PROSE_WORDS = 150
NEAR = 0.3  # the share of a sentence's words
SECONDED = 0.15  # the probability from which a quick reader's answer counts as a second opinion


class ProseVerifier:
    """`query` is None for an overview, which has no question to be about."""

    def __init__(self, query: Query | None, scope: Scope, models: Models) -> None:
        self._query, self._scope, self._models = query, scope, models

    def judge(self, candidate: Candidate, hits: Sequence[Hit], others: Sequence[Candidate] | None) -> Judged:
        """`others` are the quick readers' answers, for a question that calls for one value."""
        units = units_of([hit for hit in hits if any(map(hit.holds, candidate.citations))])
        claims = tuple(self._claim(sentence, candidate, units) for sentence in candidate.sentences)
        places = [claim.evidence for claim in claims if claim.evidence] or list(candidate.citations)
        unmet = self._unmet(candidate)
        opinions = opinions_in(candidate.text, candidate.context)
        checks = [
            self._correctness(candidate, claims, others),
            _citation_check(candidate, claims),
            _truthfulness(claims, unmet),
            Check("bias", float(not opinions), 1.0, f"Opinions that the sources lack: {quoted(opinions) or 'none'}."),
            conciseness_check(candidate.text, self._query.text if self._query and claims else "", PROSE_WORDS),
        ]
        if self._query and candidate.citations:
            relevance = max(
                9.0 if one.signals.get("pointed at") else one.signals.get("reranker", -9.0) for one in places
            )
            checks.insert(0, references_check(coverage(self._query.text, candidate.context), relevance))
        # A sentence that could not be traced still points to where a person should look.
        claims = tuple(replace(claim, evidence=claim.evidence or _nearest(claim, candidate)) for claim in claims)
        support = min((claim.confidence for claim in claims), default=1.0)
        offered = candidate.method != "quoted" or not unmet  # a place on another year or name is not worth quoting
        return Judged(candidate, tuple(checks), {"support": support}, unmet, None, offered, claims)

    def _claim(self, sentence: Sentence, candidate: Candidate, units: Sequence[Unit]) -> Claim:
        if sentence.place:
            stands = " ".join(sentence.place.text.split()).endswith(sentence.text)
            return Claim(
                sentence.text, "supported" if stands else "not_found", float(stands), sentence.place, sentence.marker
            )
        said = sentence.text
        if candidate.short in ("Yes", "No"):
            said = said.removeprefix(candidate.short).lstrip(".,! ") or said
        return replace(judge_claim(said, units, self._models), text=sentence.text, marker=sentence.marker)

    def _unmet(self, candidate: Candidate) -> tuple[str, ...]:
        """The question's years and names that the evidence lacks."""
        if not self._query:
            return ()
        documents = dict.fromkeys(place.doc_id for place in candidate.citations)
        sources = " ".join([candidate.context, *map(self._scope.front_matter, documents)])
        question = self._query.text
        names = missing_names(question, sources, lambda name: any(self._scope.is_topic(id, name) for id in documents))
        return (*missing_years(question, sources), *names)

    def _correctness(self, candidate: Candidate, claims: Sequence[Claim], others: Sequence[Candidate] | None) -> Check:
        """True sentences may still not answer the question, so a value needs a second reader that finds the same."""
        if candidate.doubt:
            return Check("correctness", 0.0, SUPPORTED, candidate.doubt)
        if others is not None and not any(_agree(candidate, other) for other in others):
            found = f" The quick readers found “{others[0].short}”." if others else ""
            return Check("correctness", 0.0, SUPPORTED, f"No second reader found the same answer.{found}")
        weakest = min((claim.confidence for claim in claims), default=1.0)
        return Check(
            "correctness", weakest, SUPPORTED, f"Its weakest sentence is {weakest:.0%} likely to be supported."
        )


def _nearest(claim: Claim, candidate: Candidate) -> Evidence | None:
    nearest = max(candidate.citations, key=lambda place: coverage(claim.text, place.text))
    return nearest if coverage(claim.text, nearest.text) > NEAR else None


def _agree(written: Candidate, other: Candidate) -> bool:
    if not other.short or other.extraction < math.log(SECONDED):
        return False
    return equivalent(written.short, other.short) if written.short else mentions(written.text, other.short)


def _citation_check(candidate: Candidate, claims: Sequence[Claim]) -> Check:
    if absent := missing_numbers("; ".join(candidate.operands), candidate.context):
        return Check("citation accuracy", 0.0, 1.0, f"Not in the cited place: {', '.join(absent)}.")
    if candidate.working and not claims:
        return Check("citation accuracy", 0.0, 1.0, "It does not say where its figures come from.")
    unplaced = sum(claim.evidence is None for claim in claims if terms(claim.text))
    detail = f"{unplaced} of {len(claims)} sentences could not be traced to a place."
    return Check("citation accuracy", 1 - unplaced / (len(claims) or 1), 1.0, detail)


def _truthfulness(claims: Sequence[Claim], unmet: Sequence[str]) -> Check:
    if unmet:
        return Check("truthfulness", 0.0, 1.0, f"The sources do not mention {quoted(unmet)}.")
    unsupported = sum(claim.verdict != "supported" for claim in claims)
    detail = f"{unsupported} of {len(claims)} sentences could not be confirmed."
    return Check("truthfulness", 1 - unsupported / (len(claims) or 1), 1.0, detail)
