"""Judges sentences against the evidence, whether a model wrote them or a person pasted them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rag.language.numbers import find_numbers, is_year, years
from rag.language.sentences import sentences
from rag.language.words import coverage, is_english, terms, words
from rag.models.generation import Stop
from rag.models.registry import Models
from rag.records import Claim
from rag.retrieve.scope import Hit, Scope
from rag.verify.conditions import missing_names, missing_numbers, missing_period
from rag.verify.units import Unit, closest, premise_of

SUPPORTED = 0.62  # the fitted probability
CONTRADICTED = 0.5  # the entailment model's probability
NEAR = 0.3  # the share of a claim's words from which a place is worth showing
SAME_SUBJECT = 0.4  # and from which it can contradict the claim
HEARD = 3  # documents, for each claim
AT_ONCE = 6  # claims, between which Stop is heard
CLOSE_WORDING = 0.85
FRONT_CHARS = 300
NAMED_SECTIONS = 16


@dataclass(frozen=True)
class Hearing:
    """A claim, and what one document has to say on it."""

    claim: str
    units: Sequence[Unit]
    premise: str
    unmet: tuple[str, ...]  # numbers and periods of the claim that the premise lacks
    names_absent: bool
    entailed: float = 0.0
    contradicted: float = 0.0

    @property
    def near(self) -> float:
        return coverage(re.sub(r"\d", "", self.claim), self.premise)

    @property
    def features(self) -> dict[str, float]:
        return {
            "entailed odds": math.log((self.entailed + 1e-3) / (1.001 - self.entailed)) / 5,
            "contradicted": self.contradicted,
            "words near": self.near,
            "numbers absent": float(bool(self.unmet)),
            "names absent": float(self.names_absent),
        }


def claims_in(text: str) -> list[str]:
    lines = (re.sub(r"^\s*(?:[-*•#>]+|\d{1,2}[.)])\s+", "", line).replace("**", "") for line in text.split("\n"))
    return [sentence for line in lines for sentence in sentences(line) if terms(sentence)]


def _sections_named(claim: str, doc_id: str, scope: Scope) -> str:
    named = sorted(scope.headings_of(doc_id), key=lambda heading: (-coverage(heading, claim), len(heading)))
    return "; ".join([heading for heading in named if coverage(heading, claim) >= 0.5][:NAMED_SECTIONS])


def _hearing(claim: str, units: Sequence[Unit], scope: Scope, is_of_whole: bool) -> Hearing:
    """A passage seldom repeats whose document it is, or of what year, so the premise is told."""
    premise, doc_id = premise_of(claim, units), units[0].evidence.doc_id
    front, lacking = scope.front_matter(doc_id), missing_names(f"- {claim}", premise)
    known = [name for name in lacking if scope.is_topic(doc_id, name)]
    if not years(" ".join(unit.text for unit in units)):
        known += [str(year) for year in years(claim) if year in years(front)]
    premise = f"{' '.join(known)}: {premise}" if known else premise
    if is_of_whole or "document" in terms(claim):  # it speaks of the file itself
        sections = _sections_named(claim, doc_id, scope)
        covers = f" Among other things it covers: {sections}." if sections else ""
        premise = f"This document is: {front[:FRONT_CHARS]}.{covers} It says: {premise}"
    unmet = missing_numbers(claim, premise, rounded=True)
    if any(not is_year(claim[number.start : number.end]) for number in find_numbers(claim)):
        unmet += missing_period(claim, units[0].text)
    return Hearing(claim, units, premise, tuple(unmet), bool(missing_names(claim, premise)))


def _on_its_subject(heard: Sequence[Hearing], scope: Scope) -> list[Hearing]:
    """If the claim names what one document is about, a document that lacks the name speaks of something else."""

    def lacks(one: Hearing) -> set[str]:
        return set(missing_names(f"- {one.claim}", one.premise))

    owners = [one.units[0].evidence.doc_id for one in heard]
    subjects = {name for one in heard for name in lacks(one) if any(scope.is_topic(id, name) for id in owners)}
    return [one for one in heard if not lacks(one) & subjects] or list(heard)


def hearings(claim: str, hits: Sequence[Hit], scope: Scope, models: Models, is_of_whole: bool = False) -> list[Hearing]:
    """Documents are heard apart, so that they can be seen to differ. The one that comes closest is first."""
    owners = dict.fromkeys(hit.document.id for hit in hits)
    found = [closest(claim, [hit for hit in hits if hit.document.id == owner], models) for owner in owners]
    found = sorted(filter(None, found), key=lambda units: (-units[0].score, units[0].text))
    heard = _on_its_subject([_hearing(claim, units, scope, is_of_whole) for units in found], scope)
    return [one for one in heard if one is heard[0] or one.near >= SAME_SUBJECT][:HEARD]


def weighed(heard: Sequence[Hearing], models: Models) -> list[Hearing]:
    """All at once, so that every core is used."""

    def needs_model(one: Hearing) -> bool:
        return is_english(one.claim) and is_english(one.premise) and words(one.claim) != words(one.units[0].text)

    asked = [one for one in heard if needs_model(one)]
    chances = iter(models.entailment().judge([(one.premise, one.claim) for one in asked]))
    done = []
    for one in heard:
        # The model reads English only, so wording must stand in for it.
        entailed, contradicted = next(chances) if needs_model(one) else (0.99 * (one.near > CLOSE_WORDING), 0.0)
        done.append(replace(one, entailed=entailed, contradicted=contradicted))
    return done


def _verdict(heard: Hearing, models: Models) -> Claim:
    confidence, place = models.scorer("claims").calibrated(heard.features), heard.units[0].evidence
    if confidence >= SUPPORTED and not heard.unmet:
        return Claim(heard.claim, "supported", confidence, place)
    # Another year or period is no contradiction, but another value or unit is.
    amounts = [one for one in heard.unmet if find_numbers(one) and not is_year(one)]
    is_elsewhen = len(amounts) < len(heard.unmet) and (amounts or heard.contradicted < CONTRADICTED)
    against = heard.contradicted + heard.entailed * bool(amounts)
    clashes = against >= CONTRADICTED and heard.near >= SAME_SUBJECT and not is_elsewhen
    confidence = min(confidence, (1 - against) / 2)  # it does not outvote a number that is not there
    return Claim(
        heard.claim, "contradicted" if clashes else "not_found", confidence, place if heard.near > NEAR else None
    )


def _settled(claim: str, verdicts: Sequence[Claim], scope: Scope) -> Claim:
    """A trusted document has the last word. Otherwise a claim that one supports and another denies is disputed."""
    spoken = [one for one in verdicts if one.verdict != "not_found" and one.evidence]
    spoken = [one for one in spoken if one.evidence and scope.is_trusted(one.evidence.doc_id)] or spoken
    backing, denying = ([one for one in spoken if one.verdict == said] for said in ("supported", "contradicted"))
    if backing and denying:
        return replace(denying[0], backing=backing[0].evidence)
    return next(iter([*spoken, *verdicts]), Claim(claim, "not_found", 0.0))


def judge_claims(
    claims: Sequence[tuple[str, Sequence[Hit]]], scope: Scope, models: Models, stop: Stop, is_of_whole: bool = False
) -> Iterator[Claim]:
    """Each claim comes with the passages to look in. One of an overview is also held to the document's outline."""
    for start in range(0, len(claims), AT_ONCE):
        stop.check()
        batch = claims[start : start + AT_ONCE]
        heard = [(claim, hearings(claim, hits, scope, models, is_of_whole)) for claim, hits in batch]
        done = iter(weighed([one for _, group in heard for one in group], models))
        yield from (_settled(claim, [_verdict(next(done), models) for _ in group], scope) for claim, group in heard)
