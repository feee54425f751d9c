"""Judges prose one claim at a time, against the sentences or cells that come closest to it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rag.language.numbers import is_year
from rag.language.orders import without_orders
from rag.language.sentences import sentence_spans, sentences
from rag.language.words import is_english, terms, words
from rag.models.fitted import Features
from rag.models.registry import Models
from rag.read.tables.verbal import sentences_from_cells
from rag.records import Claim, Evidence
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit
from rag.verify.conditions import NEGATION, missing_names, missing_numbers

SUPPORTED = 0.5
CONTRADICTED = 0.7  # the entailment model's probability
SAME_SUBJECT = 0.55  # the share of a claim's words that evidence must hold before it can contradict it
PREMISE_CHARS = 900

_PERSONAL = re.compile(r"(?i)\b(?:i|i'm|i've|my|me)\b")
_UP = frozenset(terms("rise rose risen increase grow grew grown gain climb higher"))
_DOWN = frozenset(terms("fall fell fallen decrease decline drop shrink shrank lower"))
_DIRECTIONS = _UP | _DOWN
OPINION = re.compile(
    r"(?i)\b(?:amazing|awesome|awful|beautiful|best|brilliant|clearly|definitely|disastrous|excellent|fantastic|great|impressive"
    r"|incredible|love|obviously|outstanding|remarkable|shocking|terrible|undoubtedly|unfortunately|wonderful|worst)\b"
)


@dataclass(frozen=True)
class Unit:
    """A sentence, or a cell said as one."""

    text: str
    evidence: Evidence
    context: str  # its headings
    terms: frozenset[str]
    row: frozenset[str] = frozenset()  # a cell speaks only to claims that name its row


def claims_in(text: str) -> list[str]:
    lines = (re.sub(r"^\s*(?:[-*•#>]+|\d{1,2}[.)])\s+", "", line).replace("**", "") for line in text.split("\n"))
    return [sentence for line in lines for sentence in sentences(line) if terms(sentence)]


def units_of(hits: Sequence[Hit]) -> list[Unit]:
    units = []
    for hit in hits:
        element, context = hit.element, preamble(hit.element)
        said = list(sentences_from_cells(element.cells, context))
        if not said or element.kind == "figure":
            text = without_orders(element.text)
            said += [(text[start:end], element.boxes(start, end), "") for start, end in sentence_spans(text)]
        units += [
            Unit(text, hit.evidence(text, boxes), context, frozenset(terms(text)), frozenset(terms(row)))
            for text, boxes, row in said
            if text.strip()
        ]
    return units


def _closest(claim: str, units: Sequence[Unit]) -> list[Unit]:
    """The unit that shares most with the claim, then whichever add most of what is still uncovered."""
    wanted, chosen = set(terms(claim)), list[Unit]()
    units = [unit for unit in units if not unit.row or unit.row & wanted - _DIRECTIONS]
    # Rare words find the subject. Values and directions are what is in doubt, so they count for little.
    uses = Counter(term for unit in units for term in unit.terms & wanted)
    in_doubt = {term for term in wanted if term in _DIRECTIONS or (term[0].isdigit() and not is_year(term))}
    worth = {term: (0.4 if term in in_doubt else 1.0) / (1 + math.log(uses[term] or 1) / 2) for term in wanted}
    while wanted and units and len(chosen) < 3 and sum(len(unit.text) for unit in chosen) < PREMISE_CHARS:
        best = max(units, key=lambda unit: (sum(worth[term] for term in sorted(wanted & unit.terms)), -len(unit.terms)))
        if chosen and len(wanted & best.terms) < 2 - any(term[0].isdigit() for term in wanted & best.terms):
            break
        chosen.append(best)
        wanted -= best.terms
    return chosen


def claim_features(claim: str, units: Sequence[Unit], models: Models) -> tuple[dict[str, float], list[Unit]]:
    closest = _closest(claim, units)
    if not closest:
        return {}, []
    premise = " ".join(unit.text for unit in sorted(closest, key=list(units).index))
    around = " ".join(
        [*dict.fromkeys(f"{unit.context} {unit.evidence.doc_name}" for unit in units), *(unit.text for unit in units)]
    )
    wanted, pairs = set(terms(claim)), set(pairwise(words(claim)))
    near = len(wanted & set(terms(f"{premise} {closest[0].context}"))) / (len(wanted) or 1)
    if is_english(claim) and is_english(premise):
        [(entailed, contradicted)] = models.entailment().judge([(premise, claim)])
    else:  # the entailment model reads English only, so wording must stand in for it
        entailed, contradicted = (0.9 if near > 0.85 else 0.1), 0.05
    absent = wanted - set(terms(around))
    return {
        "entailed": entailed,
        "entailed odds": math.log((entailed + 1e-4) / (1.0001 - entailed)) / 5,
        "contradicted": contradicted,
        "words near": near,
        "words in best": len(wanted & closest[0].terms) / (len(wanted) or 1),
        "words absent": len(absent) / (len(wanted) or 1),
        "count absent": min(len(absent), 8) / 8,
        "phrases": len(pairs & set(pairwise(words(around)))) / (len(pairs) or 1),
        "numbers absent": float(bool(missing_numbers(claim, f"{premise} {closest[0].context}"))),
        "names absent": float(bool(missing_names(claim, around))),
        "negation differs": float(bool(NEGATION.search(claim)) != bool(NEGATION.search(closest[0].text))),
        "personal": float(bool(_PERSONAL.search(claim)) and not _PERSONAL.search(premise)),
        "opinion": float(bool(opinions_in(claim, around))),
        "question": float(claim.endswith("?")),
        "length": min(len(wanted), 20) / 20,
    }, closest


def opinions_in(text: str, evidence: str) -> list[str]:
    """Judging words that the evidence does not use."""
    return [word for word in OPINION.findall(text) if word.lower() not in evidence.lower()]


def judge_claim(claim: str, units: Sequence[Unit], models: Models) -> Claim:
    features, closest = claim_features(claim, units, models)
    if not closest:
        return Claim(claim, "not_found", 0.0)
    confidence, place = models.scorer("claims").probability(features), closest[0].evidence
    clashes = _clashes(claim, closest[0], features)
    if confidence >= SUPPORTED and not (clashes or features["numbers absent"] or features["names absent"]):
        return Claim(claim, "supported", confidence, place)
    # The fitted probability ranks claims; it does not outvote a number or name that is not there.
    confidence = min(confidence, SUPPORTED * confidence + 0.2 * (confidence < SUPPORTED))
    return Claim(
        claim, "contradicted" if clashes else "not_found", confidence, place if features["words near"] > 0.3 else None
    )


def _clashes(claim: str, unit: Unit, features: Features) -> bool:
    """The evidence is about the same thing and says otherwise. Another year or subject is no contradiction."""
    source = f"{unit.text} {unit.context}"
    wrong = missing_numbers(claim, source)
    subject = {term for term in terms(claim) if not term[0].isdigit()}
    if len(subject - _DIRECTIONS & set(terms(source))) < SAME_SUBJECT * len(subject - _DIRECTIONS):
        return False
    if any(
        subject & one and not subject & other and unit.terms & other and not unit.terms & one
        for one, other in ((_UP, _DOWN), (_DOWN, _UP))
    ):
        return not any(map(is_year, wrong))
    other_values = missing_numbers(unit.text, claim)
    if any(map(is_year, wrong)) and any(not is_year(number) for number in wrong):
        return False
    rival_value = any(is_year(ours) == is_year(theirs) for ours in wrong for theirs in other_values)
    return bool(features["numbers absent"] and rival_value) or features["contradicted"] > CONTRADICTED
