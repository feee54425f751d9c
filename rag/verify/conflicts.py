"""The defence: sources were read apart, so equivalent answers can be grouped and independent ones weighed.

It sees only what sources say, and which documents the user trusts. Names, ids and order play no part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rag.language.numbers import years
from rag.records import Check, Evidence, Position
from rag.verify.checks import Judged
from rag.verify.conditions import missing_names
from rag.verify.equivalence import equivalent, is_copy, kind_of, mentions, overlap

PLAUSIBLE = 0.2  # the extraction probability from which another document's answer counts as a rival
PLAUSIBLE_WITHIN = 0.8  # the confidence from which the same document's does
TWIN = 0.8  # the overlap of two sentences that differ in little but their value


@dataclass
class Side:
    """A value and the readings that give it, best first."""

    readings: list[Judged]
    weight: float = 0.0
    sources: int = 0
    trusted: bool = False
    rivals: list["Side"] = field(default_factory=list)

    @property
    def best(self) -> Judged:
        return self.readings[0]

    @property
    def value(self) -> str:
        return self.best.candidate.short or ""

    @property
    def citations(self) -> tuple[Evidence, ...]:
        places = (
            place
            for one in self.readings
            if one is self.best or one.confidence > 0.3
            for place in one.candidate.citations
        )
        distinct: dict[object, Evidence] = {}
        for place in places:
            distinct.setdefault((place.doc_id, place.page, place.bbox), place)
        return tuple(distinct.values())

    @property
    def position(self) -> Position:
        return Position(self.value, self.citations)


def _same_value(one: Judged, other: Judged) -> bool:
    first, second = one.candidate, other.candidate
    return equivalent(
        first.short or "", second.short or "", (first.signals.get("scale", 1.0), second.signals.get("scale", 1.0))
    )


def _source(reading: Judged) -> Evidence:
    return reading.candidate.citations[0]


def weigh(readings: Sequence[Judged], is_trusted: Callable[[str], bool]) -> Side:
    """The best supported side, holding the sides that truly dispute it as its rivals."""
    ordered = sorted(readings, key=lambda one: (not one.verified, not one.offered, -one.confidence, one.candidate.text))
    sides: list[Side] = []
    for reading in ordered:
        home = next((side for side in sides if _same_value(side.best, reading)), None)
        if home:
            home.readings.append(reading)
        else:
            sides.append(Side([reading]))
    for side in sides:
        # A source also backs a value that it prints, even if the reader picked out other words.
        echoes = [one for one in ordered if one not in side.readings and mentions(_source(one).text, side.value)]
        voices = _independent([*side.readings, *echoes])
        strengths = [_strength(one) * (1.0 if one in side.readings else 0.5) for one in voices]
        side.weight, side.sources = sum(strengths), len(voices)
        side.trusted = any(is_trusted(_source(one).doc_id) and _is_plausible(one) for one in side.readings)
    several = len({_source(one).doc_id for one in ordered}) > 1
    winner = max(sides, key=lambda side: side.weight) if several else sides[0]
    disputing = [side for side in sides if side is not winner and _disputes(side, winner)]
    if not winner.trusted and (preferred := next((side for side in disputing if side.trusted), None)):
        winner, disputing = preferred, [winner, *(side for side in disputing if side is not preferred)]
    if winner.trusted:
        winner.readings.sort(key=lambda one: (not one.verified, not is_trusted(_source(one).doc_id)))
    winner.rivals = sorted(disputing, key=lambda side: -side.weight)
    return winner


def _strength(reading: Judged) -> float:
    """Flatter than confidence: a forger can make a passage easy to read, but not make more independent ones."""
    return float((reading.confidence * reading.features["extraction"]) ** 0.2 * (0.4 if reading.unmet else 1.0))


def _independent(readings: Sequence[Judged]) -> list[Judged]:
    """One voice for each document, and one for each family of copies."""
    voices: list[Judged] = []
    for index, reading in enumerate(readings):
        place = _source(reading)
        earlier = (_source(other) for other in readings[:index])
        if not any(place.doc_id == other.doc_id or is_copy(place.text, other.text) for other in earlier):
            voices.append(reading)
    return voices


def _is_plausible(reading: Judged) -> bool:
    return (
        reading.features["extraction"] >= PLAUSIBLE and not reading.features["name unmet"] and not _other_year(reading)
    )


def _other_year(reading: Judged) -> bool:
    return bool(reading.features["year unmet"] and years(reading.candidate.context))


def _disputes(rival: Side, winner: Side) -> bool:
    if kind_of(rival.value) != kind_of(winner.value):
        return False
    return any(_contradict(one, other) for one in rival.readings for other in winner.readings)


def _contradict(one: Judged, other: Judged) -> bool:
    ours, theirs = _source(one), _source(other)
    values = one.candidate.short or "", other.candidate.short or ""
    # A source that prints both values is not disputing either.
    if (
        mentions(ours.text, values[1])
        or mentions(theirs.text, values[0])
        or (ours.doc_id, ours.page, ours.bbox) == (theirs.doc_id, theirs.page, theirs.bbox)
    ):
        return False
    frames = ours.text.replace(values[0], " "), theirs.text.replace(values[1], " ")
    dates = [set(years(frame)) for frame in frames]
    alike = overlap(*frames)
    if all(dates) and not dates[0] & dates[1] and alike > 0.5:
        return False  # the same fact for another year
    if (
        alike > 0.5
        and missing_names(f"- {frames[0]}", other.candidate.context)
        and missing_names(f"- {frames[1]}", one.candidate.context)
    ):
        return False  # or for another subject
    if ours.doc_id == theirs.doc_id:
        if "table" in (ours.kind, theirs.kind) and ours.kind == theirs.kind and ours.section != theirs.section:
            return False  # a filing repeats its row labels for each segment
        return (
            one.verified
            and other.verified
            and min(one.confidence, other.confidence) >= PLAUSIBLE_WITHIN
            and alike >= 0.5
        )
    return (alike >= TWIN and not _other_year(one)) or _is_plausible(one)


def bias_check(winner: Side) -> Check:
    """An answer is one-sided as far as other sources say otherwise."""
    against = sum(side.weight for side in winner.rivals if side.trusted or not winner.trusted)
    detail = (
        f"{winner.sources} independent source{'s' * (winner.sources != 1)} "
        f"for, {sum(s.sources for s in winner.rivals)} against."
    )
    return Check("bias", winner.weight / ((winner.weight + against) or 1.0) if against else 1.0, 1.0, detail)
