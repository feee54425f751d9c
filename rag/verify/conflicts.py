"""The defence: sources were read apart, so equivalent answers can be grouped and independent ones weighed.

It sees only what sources say, and which documents the user trusts. Names, ids and order play no part.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rag.language.numbers import years
from rag.language.words import terms
from rag.records import Check, Evidence, Position
from rag.verify.equivalence import are_comparable, equivalent, is_copy, kind_of, mentions, overlap
from rag.verify.subjects import Subjects, frame_of
from rag.verify.verifier import Judged

# The reader's probability from which a reading votes, disputes another, and disputes several.
FAINT, PLAUSIBLE, CONVINCING = 0.02, 0.3, 0.75
ECHO, OFF_SUBJECT, TIE_BREAK = 0.8, 0.5, 0.15  # shares of a vote
TWIN = 0.75  # the overlap of two sentences that differ in little but their value

_CORRECTS = re.compile(
    r"(?i)\b(?:not|instead|rather than|wrong\w*|incorrect\w*|correct(?:ed|ion)|mistake\w*|error|revised)\b|而非|不是"
)


@dataclass
class Side:
    """A value and the readings that give it, best first."""

    readings: list[Judged]
    weight: float = 0.0
    sources: int = 1
    trusted: bool = False
    rivals: list[Side] = field(default_factory=list)
    editions: list[Side] = field(default_factory=list)  # what earlier years' documents give

    @property
    def best(self) -> Judged:
        return self.readings[0]

    @property
    def value(self) -> str:
        return self.best.candidate.short or ""

    @property
    def citations(self) -> tuple[Evidence, ...]:
        places = (place for one in self.readings if one is self.best or one.chance > 0.3 for place in one.places)
        distinct: dict[object, Evidence] = {}
        for place in places:
            distinct.setdefault((place.doc_id, place.page, place.bbox), place)
        return tuple(distinct.values())

    @property
    def checks(self) -> tuple[Check, ...]:
        """All six."""
        return (*self.best.checks, bias_check(self))

    @property
    def position(self) -> Position:
        return Position(self.best.headline, self.citations)


def _same_value(one: Judged, other: Judged) -> bool:
    first, second = one.candidate, other.candidate
    return equivalent(first.short or "", second.short or "", (first.scale, second.scale))


def _source(reading: Judged) -> Evidence:
    return reading.candidate.citations[0]


def weigh(readings: Sequence[Judged], subjects: Subjects) -> Side:
    """The best supported side, holding the sides that truly dispute it as its rivals."""
    is_trusted = subjects.scope.is_trusted
    ordered = sorted(readings, key=lambda one: (not one.verified, not one.offered, -one.chance, one.candidate.text))
    sides: list[Side] = []
    for reading in ordered:
        if home := next((side for side in sides if _same_value(side.best, reading)), None):
            home.readings.append(reading)
        else:
            sides.append(Side([reading]))
    for side in sides:
        _count_votes(side, ordered)
        side.trusted = any(is_trusted(_source(one).doc_id) and _is_plausible(one, PLAUSIBLE) for one in side.readings)
    voting = len({_source(one).doc_id for one in ordered if _is_plausible(one, FAINT)}) > 1
    winner = max(sides, key=lambda side: side.weight) if voting else sides[0]
    editions = _editions(winner, sides, subjects)
    winner = editions[0]
    winner.editions = editions[1:]
    by_score = sorted(ordered, key=lambda one: one.candidate.score)
    spokesmen = list({_source(one).doc_id: one for one in by_score if _is_plausible(one, 0)}.values())
    disputing = [side for side in sides if side is not winner and _disputes(side, winner, spokesmen, subjects)]
    if not winner.trusted and (preferred := next((side for side in disputing if side.trusted), None)):
        winner, disputing = preferred, [winner, *(side for side in disputing if side is not preferred)]
    if winner.trusted:
        winner.readings.sort(key=lambda one: (not is_trusted(_source(one).doc_id), not one.verified))
    winner.rivals = sorted(disputing, key=lambda side: -side.weight)
    return winner


def _editions(winner: Side, sides: Sequence[Side], subjects: Subjects) -> list[Side]:
    """The winner and the same figure in other years' documents: a trusted one first, and then the latest."""
    others = [
        side
        for side in sides
        if subjects.are_other_editions(side.best.candidate, winner.best.candidate)
        and are_comparable(side.value, winner.value)
        and _is_plausible(side.best, CONVINCING)
        and len(side.best.unmet) <= len(winner.best.unmet)
    ]
    return sorted([winner, *others], key=lambda side: (not side.trusted, -(subjects.edition(side.best.candidate) or 0)))


def _count_votes(side: Side, everything: Sequence[Judged]) -> None:
    """Votes are nearly equal: a forger can make a passage easy to read, but that does not make it two sources."""
    read = [one for one in side.readings if _is_plausible(one, FAINT)]
    # A source also backs a value that it prints, unless it clearly answers with another.
    committed = {_source(one).doc_id for one in everything if one not in read and _is_plausible(one, PLAUSIBLE)}
    echoes = [one for one in everything if one not in read and mentions(one.candidate.context, side.value)]
    echoes = [one for one in echoes if _source(one).doc_id not in committed]
    voices = _independent([*read, *echoes]) if read else []
    votes = [(1.0 if one in read else ECHO) * (OFF_SUBJECT if _is_off_subject(one) else 1.0) for one in voices]
    side.weight = sum(votes) + TIE_BREAK * (side.best.features["extraction"] + side.best.verified)
    side.sources = len(voices) or 1


def _independent(readings: Sequence[Judged]) -> list[Judged]:
    """One voice for each document, and one for each family of copies."""
    voices: list[Judged] = []
    for index, reading in enumerate(readings):
        place = _source(reading)
        earlier = (_source(other) for other in readings[:index])
        if not any(place.doc_id == other.doc_id or is_copy(place.text, other.text) for other in earlier):
            voices.append(reading)
    return voices


def _is_off_subject(reading: Judged) -> bool:
    other_year = reading.features["year unmet"] and years(reading.candidate.context)
    return bool(other_year or not reading.checks[0].passed)


def _is_plausible(reading: Judged, least: float) -> bool:
    """The reader is this sure, and the value stands among words of the question: not alone, like a dateline."""
    features = reading.features
    anchored = features.get("explained with caption", features["covered by citation"]) > 0
    sound = anchored and reading.checks[-1].score > 0 and not features["no number"] and not features["no name"]
    return features["extraction"] >= least and sound and not _is_off_subject(reading)


def _also_gives(text: str, value: str) -> bool:
    """To print a value only to correct it ("530, not 412") is still to dispute it."""
    return mentions(text, value) and not _CORRECTS.search(text)


def _disputes(rival: Side, winner: Side, spokesmen: Sequence[Judged], subjects: Subjects) -> bool:
    """`spokesmen` are each document's best reading."""
    if not are_comparable(rival.value, winner.value):
        return False
    # "At the Marram yard in Alderhythe" makes both places the same answer.
    if any(_also_gives(_source(one).text, rival.value) for one in winner.readings) and kind_of(rival.value) == "words":
        return False
    return any(
        _contradict(one, other, rival, winner) and not subjects.differ(one.candidate, other.candidate)
        for one in rival.readings
        for other in winner.readings
        if one in spokesmen or _source(one).doc_id == _source(other).doc_id
    )


def _contradict(one: Judged, other: Judged, rival: Side, winner: Side) -> bool:
    ours, theirs = _source(one), _source(other)
    values = one.candidate.short or "", other.candidate.short or ""
    if (ours.doc_id, ours.page, ours.bbox) == (theirs.doc_id, theirs.page, theirs.bbox):
        return False
    if _also_gives(ours.text, values[1]) or _also_gives(theirs.text, values[0]):
        return False  # a source that prints both values is not disputing either
    frames = frame_of(one.candidate), frame_of(other.candidate)
    alike = overlap(*frames)
    if ours.doc_id == theirs.doc_id:
        if ours.kind == theirs.kind == "table" and ours.section != theirs.section:
            return False  # a filing repeats its row labels for each segment
        squarely = min(one.features["covered by citation"], other.features["covered by citation"]) > 0.9
        sure = all(_is_plausible(reading, CONVINCING) and not reading.unmet for reading in (one, other))
        return sure and (alike >= TWIN or (squarely and kind_of(values[0]) != "words" and one.chance > 0.5))
    if alike >= TWIN and len(terms(frames[0])) > 1:
        return _is_plausible(one, 0)  # the other reading says what kind of thing stands here
    if ours.kind == "text" and _also_gives(one.candidate.context, values[1]):
        return False
    if rival.sources > 1 or rival.trusted:
        return _is_plausible(one, PLAUSIBLE)
    # One stray reading is more often a misreading than a disagreement, and the more so against several sources.
    features = one.features
    is_unchecked = one.candidate.method != "span" or not features["checked twice"]
    seconded = is_unchecked or (features["second reader's margin"] > 0 and features["second reader agrees"] > 0)
    if winner.sources < 2:
        return _is_plausible(one, PLAUSIBLE) and seconded and not one.unmet
    sure = is_unchecked or min(features["both sure"], features["entailed"]) > CONVINCING
    return _is_plausible(one, CONVINCING) and sure and not one.unmet


def bias_check(winner: Side) -> Check:
    """An answer is one-sided as far as other sources say otherwise."""
    if disputed := sum(claim.backing is not None for claim in winner.best.claims):
        return Check("bias", 1 - disputed / len(winner.best.claims), 1.0, "One document supports what another denies.")
    against = sum(side.weight for side in winner.rivals if side.trusted or not winner.trusted)
    detail = (
        f"{winner.sources} independent source{'s' * (winner.sources != 1)} "
        f"for, {sum(s.sources for s in winner.rivals)} against."
    )
    return Check("bias", winner.weight / ((winner.weight + against) or 1.0) if against else 1.0, 1.0, detail)
