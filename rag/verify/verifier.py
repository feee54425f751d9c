"""CoV-RAG's verification. Every reader's answer goes through `Verifier.judge`, and so does pasted text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.language.words import coverage
from rag.models.generation import Stop
from rag.models.registry import Models
from rag.read.figures import TRUST
from rag.records import PROSE, QUICK, Candidate, Check, Claim, Evidence, Form
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope
from rag.verify.cells import cells_behind
from rag.verify.checks import citation_check, conciseness_check, references_check, truth_check
from rag.verify.claims import NEAR, SUPPORTED, judge_claims
from rag.verify.signals import LONGEST_VALUE, Observer

# The fitted model for each kind of answer, and the probability from which it may be stated as verified.
VERDICTS = {"span": "verdict-text", "cells": "verdict-cells", "written": "verdict-written"}
VERIFIED = {"span": 0.77, "cells": 0.75, "written": 0.83, "vision": 0.8}
GUESS = 0.15  # below this it is not offered at all
DOUBTFUL_GUESS = 0.5  # nor below this, if its source fails a check
PROSE_WORDS = 150


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    checks: tuple[Check, ...]
    features: dict[str, float]
    unmet: tuple[str, ...]  # the question's conditions that the source lacks
    chance: float  # that it is right
    offered: bool  # good enough to show, if only as a guess
    claims: tuple[Claim, ...] = ()
    is_calibrated: bool = False
    headline: str = ""

    @property
    def places(self) -> tuple[Evidence, ...]:
        return _places(self.candidate, self.claims)

    @property
    def verified(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


def _places(candidate: Candidate, claims: Sequence[Claim]) -> tuple[Evidence, ...]:
    """Those that its sentences were traced to, or else those that its reader gave."""
    return tuple(claim.evidence for claim in claims if claim.evidence) or candidate.citations


class Verifier:
    """`query` is None where there is no question to be about, as for an overview or pasted text."""

    def __init__(
        self, query: Query | None, scope: Scope, models: Models, form: Form = "value", stop: Stop | None = None
    ) -> None:
        self._stop = stop or Stop()
        self._query, self._scope, self._models, self._form = query, scope, models, form
        self._observer = Observer(query, scope, models, form) if query else None

    def judge(
        self, candidate: Candidate, rivals: Sequence[Candidate] = (), hits: Sequence[Sequence[Hit]] = ()
    ) -> Judged:
        """`rivals` are the quick readers' answers. `hits` has, for each sentence, the passages to look in."""
        claims = self._claims(candidate, hits)
        places, question = _places(candidate, claims), self._query.text if self._query else ""
        cells = cells_behind(candidate, places[0], question, self._scope) if places and question else None
        unmet = self._observer.unmet(candidate, places[0]) if self._observer and places else {}
        blank = cells.blank() if cells else []
        missing = tuple(dict.fromkeys(item for items in (*unmet.values(), blank) for item in items))
        features = self._observer.features(candidate, rivals, unmet, claims) if self._observer and places else {}
        chance, correctness = self._correctness(candidate, features, claims)
        is_quick = candidate.method in QUICK
        said = (candidate.short or "", LONGEST_VALUE) if is_quick else (candidate.text, PROSE_WORDS)
        if candidate.reader == "table":  # it is as long as the document makes it
            said = candidate.text.partition("\n")[0], PROSE_WORDS
        against = features.get("contradicted", 0)
        if features.get("yes or no") and (features["checked twice"] or features["no value"]):
            against = 1 - features["entailed"]  # no page prints the yes or the no, so the judge must find it there
        checks = [
            correctness,
            citation_check(candidate, claims),
            truth_check(claims, missing, candidate.doubt or (cells.doubt() if cells else ""), against),
            conciseness_check(said[0], question * bool(is_quick or (claims and self._form != "yes or no")), said[1]),
        ]
        if features:
            checks.insert(
                0,
                references_check(features["covered by source"], 5 * features["relevance"], features.get("entailed", 0)),
            )
        # A sentence that could not be traced still points to where a person should look.
        claims = tuple(replace(claim, evidence=claim.evidence or _nearest(claim, candidate)) for claim in claims)
        is_calibrated = bool(features) and self._models.is_calibrated(
            candidate.method, self._query.english if self._query else False
        )
        offered = not blank and self._is_offered(candidate, chance, checks, unmet)
        headline = cells.headline(candidate) if cells else candidate.short or ""
        return Judged(candidate, tuple(checks), features, missing, chance, offered, claims, is_calibrated, headline)

    def _claims(self, candidate: Candidate, hits: Sequence[Sequence[Hit]]) -> tuple[Claim, ...]:
        """A quotation need only stand in its place. A leading "Yes" is checked against the question instead."""
        opening = candidate.short if candidate.short in ("Yes", "No") else ""
        asked = [
            (one.text.removeprefix(f"{opening},").removeprefix(f"{opening}.").strip() or one.text, hits[index])
            for index, one in enumerate(candidate.sentences)
            if not one.place
        ]
        judged, claims = judge_claims(asked, self._scope, self._models, self._stop, self._form == "overview"), []
        for one in candidate.sentences:
            stands = one.place and " ".join(one.place.text.split()).endswith(one.text)
            claim = Claim("", "supported" if stands else "not_found", float(bool(stands)), one.place)
            claims.append(replace(claim if one.place else next(judged), text=one.text, marker=one.marker))
        return tuple(claims)

    def _correctness(
        self, candidate: Candidate, features: dict[str, float], claims: Sequence[Claim]
    ) -> tuple[float, Check]:
        method = candidate.method
        if not features or method not in VERIFIED:  # nothing was asked, or it only points at a place
            weakest = min((claim.confidence for claim in claims), default=1.0)
            return weakest, Check(
                "correctness", weakest, SUPPORTED, f"Its weakest part is {weakest:.0%} likely to hold."
            )
        if method == "vision":  # there are no labelled figures to fit on, so it is held to the printed labels
            chance = features["extraction"] / (TRUST if candidate.signals["confirmed"] else 1.0)
            return chance, Check("correctness", chance, VERIFIED[method], "This is the vision model's own estimate.")
        chance = self._models.scorer(VERDICTS[method]).calibrated(features)
        if method == "span" and self._form in PROSE:
            return chance, Check("correctness", 0.0, VERIFIED[method], "The question calls for more than a few words.")
        detail = f"About {round(20 * chance) * 5} in 100 answers like it were right."
        return chance, Check("correctness", chance, VERIFIED[method], detail)

    def _is_offered(
        self, candidate: Candidate, chance: float, checks: Sequence[Check], unmet: dict[str, list[str]]
    ) -> bool:
        if candidate.method not in QUICK:
            return candidate.method != "quoted" or not any(unmet.values())  # not a place on another year or name
        named = unmet["year"] + unmet["name"]
        if candidate.method == "vision":
            return chance > 2 * GUESS and not named
        # A year or name that no document has is not a matter of wording.
        is_foreign = any(map(self._scope.keywords.lacks, named))
        is_doubtful = any(unmet.values()) or not checks[0].passed
        return checks[-1].score > 0 and not is_foreign and chance >= (DOUBTFUL_GUESS if is_doubtful else GUESS)


def _nearest(claim: Claim, candidate: Candidate) -> Evidence | None:
    nearest = max(candidate.citations, key=lambda place: coverage(claim.text, place.text), default=None)
    return nearest if nearest and coverage(claim.text, nearest.text) > NEAR else None
