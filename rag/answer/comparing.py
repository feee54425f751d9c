"""Python's part in a comparison: the documents' values in one scale, and which is larger or how it changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from dateutil.parser import parse

from rag.answer.comparisons import Comparison
from rag.language.measures import Measure, measures_in, months_in
from rag.language.numbers import SCALES, format_number, is_year, spell_digits, years
from rag.records import Finding

_SCALE_NAMES = {SCALES[name]: f" {name}" for name in ("thousand", "million", "billion", "trillion")}


class Conclusion(NamedTuple):
    text: str
    short: str | None = None
    doubt: str = ""


class _Value(NamedTuple):
    name: str
    printed: str
    measure: Measure

    @property
    def amount(self) -> float:
        return self.measure.number.amount * self.measure.size


def _measure(value: str) -> Measure | None:
    """Its one number, other than a year; or the first, if the rest only give it again in brackets."""
    text = spell_digits(value.partition(" (")[0])
    found = measures_in(text)
    amounts = [one for one in found if not is_year(text[one.number.start : one.number.end])]
    return amounts[0] if len(amounts) == 1 else None


def _obstacle(values: Sequence[_Value]) -> str:
    measures = [value.measure for value in values]
    if len(values) < 2:
        return "Fewer than two of the documents gave one figure, so nothing was compared."
    if len({one.currency for one in measures} - {""}) > 1:
        return "The figures are in different currencies, so they were not compared."
    if len({one.dimension for one in measures} - {""}) > 1 or len({one.number.percent for one in measures}) > 1:
        return "The figures are in different units, so they were not compared."
    return ""


def _extreme(values: Sequence[_Value], comparison: Comparison) -> Conclusion:
    first, *others = sorted(values, key=lambda value: value.amount, reverse=comparison == "highest")
    if tied := [value.name for value in others if value.amount == first.amount]:
        return Conclusion(f"{' and '.join([first.name, *tied])} are level, at {first.printed}.", first.printed)
    word = comparison if len(others) > 1 else {"highest": "higher", "lowest": "lower"}[comparison]
    return Conclusion(f"{first.name} is {word}, with {first.printed}.", f"{first.name}: {first.printed}")


def _change(before: _Value, after: _Value) -> Conclusion:
    difference, measure = after.amount - before.amount, after.measure
    if not difference:
        return Conclusion(f"It is {after.printed} in both.", f"unchanged at {after.printed}")
    size = format_number(abs(difference) / measure.number.scale / measure.size)
    size = f"{measure.currency}{size}{_SCALE_NAMES.get(measure.number.scale, '')}"
    if measure.number.percent:
        size += " percentage points"
    elif before.amount > 0:
        size += f" ({format_number(100 * abs(difference) / before.amount, 1)}%)"
    way = "up" if difference > 0 else "down"
    text = f"It is {way} by {size}, from {before.printed} ({before.name}) to {after.printed} ({after.name})."
    return Conclusion(text, f"{way} from {before.printed} to {after.printed}")


def _by_date(findings: Sequence[Finding], names: Sequence[str], comparison: Comparison) -> Conclusion:
    try:
        dates = [parse(one.value, default=datetime(1, 1, 1), fuzzy=True, ignoretz=True) for one in findings]
    except ValueError, OverflowError:
        dates = []
    if len(set(dates)) < len(findings) or comparison == "change" or any(date.year == 1 for date in dates):
        return Conclusion("", doubt="The dates were not compared.")
    at = dates.index(max(dates) if comparison == "highest" else min(dates))
    word = "latest" if comparison == "highest" else "earliest"
    return Conclusion(f"{names[at]} is the {word}: {findings[at].value}.", f"{names[at]}: {findings[at].value}")


def conclude(findings: Sequence[Finding], names: Sequence[str], comparison: Comparison) -> Conclusion:
    """`findings` are earliest first, and `names` says what to call each one's document."""
    if any(
        is_year(one.value) or (years(one.value) and months_in(one.value) and len(one.value.split()) < 5)
        for one in findings
    ):
        return _by_date(findings, names, comparison)
    measures = [_measure(one.value) if one.status in ("verified", "unverified") else None for one in findings]
    values = [_Value(name, one.value, m) for one, name, m in zip(findings, names, measures, strict=True) if m]
    if obstacle := _obstacle(values):
        return Conclusion("", doubt=obstacle)
    conclusion = _change(values[0], values[-1]) if comparison == "change" else _extreme(values, comparison)
    if left_out := [name for name, measure in zip(names, measures, strict=True) if not measure]:
        return conclusion._replace(doubt=f"No single figure was found for {', '.join(left_out)}, which is left out.")
    from_tables = [one.measure.number for one, found in zip(values, findings, strict=True) if _is_from_table(found)]
    if any(one.scale == 1 for one in from_tables) and any(one.measure.number.scale > 1 for one in values):
        return conclusion._replace(doubt="One figure's table gives no scale, so it was taken as printed.")
    return conclusion


def _is_from_table(finding: Finding) -> bool:
    return finding.place is not None and finding.place.kind == "table"
