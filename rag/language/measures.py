"""What a number is a number of: its unit or currency, and the part of a year that it covers."""

import re
from dataclasses import dataclass, replace

from rag.language.numbers import Number, find_numbers, spell_digits

# For each dimension, its units' spellings and their sizes. A spelling of three letters or more may be a word's start.
_UNITS: dict[str, dict[str, float]] = {
    "mass": {"µg μg microgram": 1e-6, "mg milligram": 1e-3, "g gram": 1, "kg kilogram": 1e3, "t tonne ton": 1e6,
             "lb lbs": 453.6, "oz ounce": 28.35},
    "length": {"mm millimet": 1e-3, "cm centimet": 1e-2, "m meter metre": 1, "km kilomet": 1e3, "mi mile": 1609.3,
               "ft feet foot": 0.3048, "inch": 0.0254},
    "volume": {"ml millilit": 1e-3, "l litre liter": 1, "gallon": 3.785},
    "energy": {"wh": 1, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9},
    "power": {"w watt": 1, "kw kilowatt": 1e3, "mw megawatt": 1e6, "gw gigawatt": 1e9},
    "time": {"s second": 1, "minute mins": 60, "h hr hrs hour": 3600, "day": 86400, "week": 604800,
             "month": 2629800, "yr year": 31557600},
    "temperature": {"°c": 1, "°f": 5 / 9},
    "data": {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
}  # fmt: skip
_CURRENCIES = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "RMB": "¥", "Rs": "₹", "Rs.": "₹"} | {
    "dollar": "$", "euro": "€", "yen": "¥", "yuan": "¥", "rupee": "₹",
}  # fmt: skip
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_PART = re.compile(
    rf"(?i)\b(?:(?P<ordinal>{'|'.join(_ORDINALS)})[ -](?:fiscal )?)?(?P<part>quarter|half(?= of \d| \d| year|-year))"
    r"(?:ly)?\b(?! of (?!\d{4}|fiscal|FY))|\b(?P<letter>[QH])(?P<index>[1-4])\b"
    r"|\b(?P<months>3|6|9|12)[ -]months ended"
    r"|\b(?P<year>full[ -]year|years? ended|for the year)"
    r"|\b(?P<season>spring|summer|autumn|winter|fall(?= (?:of )?\d{4}))\b"
)
_MONTH = re.compile(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*)\b\.?")


@dataclass(frozen=True)
class Measure:
    number: Number
    dimension: str = ""  # "share", "money", one of _UNITS, or empty where the text does not say
    size: float = 1.0  # of its unit
    currency: str = ""

    def is_like(self, other: Measure) -> bool:
        """Whether they could be values of one thing."""
        return self.dimension == other.dimension or "" in (self.dimension, other.dimension)

    def equals(self, other: Measure) -> bool:
        if not self.is_like(other) or len({self.currency, other.currency} - {""}) > 1:
            return False
        if self.size == other.size or not (self.dimension and other.dimension):
            return same_amount(self.number, other.number)
        ours, theirs = self.number.amount * self.size, other.number.amount * other.size
        return abs(ours - theirs) <= 0.02 * abs(theirs)

    def rounds(self, exact: Measure) -> bool:
        """Whether it is `exact` to within its own last significant digit, and a twentieth."""
        digits = f"{self.number.value:.0f}"
        step = 10.0 ** (-self.number.decimals or len(digits) - len(digits.rstrip("0"))) * self.number.scale
        gap = abs(self.number.amount - exact.number.amount)
        is_whole_step = step == 1 and not exact.number.decimals
        return (
            self.equals(replace(exact, number=self.number))
            and not is_whole_step
            and gap < min(step, self.number.amount / 20)
        )

    def scaled(self, scale: float) -> Measure:
        """With the scale that a heading gives."""
        return replace(self, number=replace(self.number, scale=self.number.scale * scale))

    def unsigned(self) -> Measure:
        return replace(self, number=replace(self.number, value=abs(self.number.value)))


def same_amount(first: Number, second: Number) -> bool:
    """Equal as printed, or once the finer is rounded like the coarser: "1.2bn" and "1,187 million"."""
    if first.scale == second.scale:
        decimals = min(first.decimals, second.decimals)
        rounded = first.decimals != second.decimals and abs(first.value - second.value) <= 0.5 * 10**-decimals
        return first.value == second.value or (
            rounded and max(abs(first.value), abs(second.value)) * 10**decimals >= 10
        )
    if first.value == second.value:
        return 1.0 in (first.scale, second.scale)  # one of them leaves its scale to a heading
    step = max(first.scale * 10**-first.decimals, second.scale * 10**-second.decimals)
    return bool(abs(first.amount - second.amount) <= step / 2)


def unit_named(word: str) -> tuple[str, float] | None:
    """The dimension and size of the unit that a word names."""
    fits = (
        (dimension, size)
        for dimension, units in _UNITS.items()
        for forms, size in units.items()
        for form in forms.split()
        if word == form or (len(form) > 2 and word.startswith(form) and len(word) <= len(form) + 3)
    )
    return next(fits, None)


def measures_in(text: str) -> list[Measure]:
    found = []
    for number in find_numbers(text):
        after = re.match(r"[ -]?(°?[^\W\d]+)", text[number.end :].lower())
        word = after[1] if after else ""
        if currency := _CURRENCIES.get(number.currency or word.removesuffix("s"), number.currency[-1:]):
            found.append(Measure(number, "money", currency=currency))
        elif number.percent:
            found.append(Measure(number, "share"))
        else:
            found.append(Measure(number, *(unit_named(word) or ("", 1.0))))
    return found


def months_in(text: str) -> set[str]:
    return {month.lower() for month in _MONTH.findall(text)}


def parts_of_year(text: str) -> set[str]:
    """Such as "quarter 4", "quarter", "half 1", "spring" or "year"."""
    found = set()
    for match in _PART.finditer(spell_digits(text)):
        if match["part"]:
            found.add(f"{match['part'].lower()} {_ORDINALS.get((match['ordinal'] or '').lower(), '')}".strip())
        elif match["letter"]:
            found.add(f"{'quarter' if match['letter'] in 'Qq' else 'half'} {match['index']}")
        elif match["season"]:
            found.add(match["season"].lower().replace("fall", "autumn"))
        else:
            found.add({"3": "quarter", "6": "half", "9": "nine months"}.get(match["months"], "year"))
    return found


def without_parts(text: str, parts: set[str]) -> str:
    """Without its mentions of these parts of a year."""
    return _PART.sub(lambda match: "" if parts_of_year(match[0]) & parts else match[0], text)


def are_other_parts(ours: set[str], theirs: set[str]) -> bool:
    """Both name parts of a year, and share none. "Quarter" may be any quarter."""
    return bool(ours and theirs) and not any(a.startswith(b) or b.startswith(a) for a in ours for b in theirs)
