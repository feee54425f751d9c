"""The evidence as short statements, and those of them that bear on a claim."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rag.language.orders import without_orders
from rag.language.sentences import sentence_spans
from rag.language.words import coverage, is_english, terms
from rag.models.registry import Models
from rag.read.tables.verbal import rows_in_words
from rag.records import Evidence
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit
from rag.verify.conditions import missing_numbers

RERANKED = 16
CLOSEST = 3
PREMISE_CHARS = 700
LEAN = 0.7  # a sentence that holds less of a claim may owe its subject to the one before
HEADING_CHARS = 160


@dataclass(frozen=True)
class Unit:
    """A sentence, or a row of a table said as one."""

    text: str
    evidence: Evidence
    heading: str
    before: str = ""  # the sentence before it, or its list's lead-in
    score: float = 0.0


def _units(hit: Hit, claim: str) -> Iterator[Unit]:
    element, heading = hit.element, preamble(hit.element)
    heading = heading if len(heading) <= HEADING_CHARS else heading[-HEADING_CHARS:].partition(" ")[2]
    rows = list(rows_in_words(element.cells, preamble(element), claim))
    for text, boxes in rows:
        yield Unit(text, hit.evidence(text, boxes), heading)
    if rows and element.kind != "figure":
        return
    text, before = without_orders(element.text), ""
    for start, end in sentence_spans(text):
        if terms(said := " ".join(text[start:end].split())):
            yield Unit(said, hit.evidence(text[start:end], element.boxes(start, end)), heading, before)
            before = before if before.endswith(":") and said.startswith("•") else said


def _shares(claim: str, unit: Unit) -> float:
    """Of the claim's words, and its numbers however they are rounded."""
    has_numbers = len(missing_numbers(claim, "")) - len(missing_numbers(claim, unit.text))
    return coverage(claim, unit.text) + 0.5 * coverage(claim, f"{unit.heading} {unit.text}") + 0.1 * has_numbers


def closest(claim: str, hits: Sequence[Hit], models: Models) -> list[Unit]:
    """The best unit, and then whichever add most of what the claim says besides."""
    units = [replace(unit, score=_shares(claim, unit)) for hit in hits for unit in _units(hit, claim)]
    units = sorted(units, key=lambda unit: (-unit.score, len(unit.text)))[:RERANKED]
    if units and coverage(claim, units[0].text) < 1:
        texts = [f"{unit.heading}. {unit.text}" for unit in units]
        relevance = models.reranker(is_english(" ".join([claim, *texts]))).score(claim, texts)
        units = [replace(unit, score=unit.score + odds / 8) for unit, odds in zip(units, relevance, strict=True)]
    chosen: list[Unit] = []
    while units and len(chosen) < CLOSEST and len(held := premise_of(claim, chosen)) < PREMISE_CHARS:
        lacking = set(terms(claim)) - set(terms(held))
        if chosen and not lacking:
            break
        gain = [len(lacking.intersection(terms(unit.text))) / (len(set(terms(claim))) or 1) for unit in units]
        chosen.append(units.pop(max(range(len(units)), key=lambda at: units[at].score + 3 * gain[at] * bool(chosen))))
    return chosen


def premise_of(claim: str, units: Sequence[Unit]) -> str:
    parts = []
    for unit in units:
        leans = (unit is units[0] and coverage(claim, unit.text) < LEAN) or unit.before.endswith(":")
        parts += [f"{unit.heading}." * bool(unit.heading), unit.before[-250:] * leans, unit.text[:600]]
    return " ".join(dict.fromkeys(filter(None, parts)))
