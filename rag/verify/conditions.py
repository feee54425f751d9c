"""Checks that need no model: are a question's conditions, and an answer's facts, really in the evidence?"""

import re
from collections.abc import Callable
from dataclasses import replace

from rapidfuzz import fuzz, process

from rag.language.numbers import Number, find_numbers, is_year, spell_digits, years
from rag.language.words import STOP_WORDS, fold, terms

NEGATION = re.compile(r"(?i)\b(?:not|never|neither|nor|without|cannot)\b|n't\b|没有|并非|不是|从未")
# Evidence can deny a thing in more ways than a question does.
DENIAL = re.compile(rf"{NEGATION.pattern}|\b(?:non?e?\b|lack|fail|exclud|refus|rather than|instead|un[a-z]+(?:ed|ble))")
_NAME = re.compile(r"(?<![.!?:\"] )(?<=[\s(\"'/])[A-ZÀ-Þ][\w&-]*")
_NOT_NAMES = frozenset("table figure fig page section chapter appendix slide fy usd i".split())
_POINTER = re.compile(r"(?i)\b(?:pages?|slides?|table|figure|fig\.|section|chapter) ?\d[\d.]*(?:(?:,| and| to) \d+)*")
_UNITS = [
    unit.split("|")
    for unit in """kg|kilogram g|gram mg|milligram µg|μg|microgram t|tonne|ton lb|pound km|kilomet m|meter|metre
    cm|centimet mm|millimet mi|mile ft|feet|foot l|litre|liter ml|millilit kw|kilowatt mw|megawatt gw|gigawatt
    kwh mwh gwh s|second minute h|hr|hour day week month yr|year °c °f kb mb gb tb hz khz mhz ghz""".split()
]
_SIGNS = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen"}


def names_in(text: str) -> list[str]:
    """Capitalised words, unless the writer capitalises everything."""
    found = [
        name for name in _NAME.findall(text) if fold(re.sub(r"\d+", "", name)) not in STOP_WORDS | _NOT_NAMES | {"f"}
    ]
    return [] if len(found) > max(4, 0.7 * len(text.split())) or text.isupper() else list(dict.fromkeys(found))


def _is_present(name: str, vocabulary: set[str]) -> bool:
    """Allows for a typing slip, and for "Europe" beside "European"."""

    def known(term: str) -> bool:
        if term in vocabulary or len(term) < 5 or not term.isalpha():
            return term in vocabulary
        related = any(len(other) >= 5 and (other.startswith(term) or term.startswith(other)) for other in vocabulary)
        return related or process.extractOne(term, list(vocabulary), scorer=fuzz.ratio, score_cutoff=85) is not None

    return all(map(known, terms(name)))


def missing_names(text: str, evidence: str, is_topic: Callable[[str], bool] = lambda _: False) -> list[str]:
    """`is_topic` excuses a name that the whole document is about, which a passage need not repeat."""
    vocabulary = set(terms(evidence))
    initials = "".join(word[0] for word in re.findall(r"\b[A-Z]\w*", evidence))
    absent = [
        name
        for name in names_in(text)
        if not _is_present(name, vocabulary) and not (name.isupper() and name in initials)
    ]
    # "United States" is there if "U.S." is.
    acronyms = {re.sub(r"\W", "", word) for word in re.findall(r"\b(?:[A-Z]\.?){2,5}(?!\w)", evidence)}
    spelled = [run.split() for run in re.findall(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+", text)]
    abridged = {word for run in spelled if "".join(word[0] for word in run) in acronyms for word in run}
    return [name for name in absent if name not in abridged and not is_topic(name)]


def same_amount(first: Number, second: Number, scales: tuple[float, float] = (1.0, 1.0)) -> bool:
    """Equal as printed, or once the finer is rounded like the coarser: "1.2bn" and "1,187 million"."""
    one, other = first.scale * scales[0], second.scale * scales[1]
    if one == other:
        decimals = min(first.decimals, second.decimals)
        rounded = first.decimals != second.decimals and abs(first.value - second.value) <= 0.5 * 10**-decimals
        return first.value == second.value or (
            rounded and max(abs(first.value), abs(second.value)) * 10**decimals >= 10
        )
    if first.value == second.value:
        return 1.0 in (one, other)  # one of them leaves its scale to a heading
    step = max(one * 10**-first.decimals, other * 10**-second.decimals)
    return bool(abs(first.value * one - second.value * other) <= step / 2)


def unit_named(word: str) -> int | None:
    """Which unit a word names, in any spelling."""
    fits = (
        i
        for i, forms in enumerate(_UNITS)
        for form in forms
        if word == form or (len(form) > 2 and word.startswith(form))
    )
    return next(fits, None)


def _unit_after(text: str, number: Number) -> int | None:
    word = re.match(r"[ -]?(°?[^\W\d]+)", text[number.end :].lower())
    return unit_named(word[1]) if word else None


def missing_numbers(text: str, evidence: str) -> list[str]:
    """The numbers in `text` that the evidence lacks, or gives with another unit, scale or currency."""
    evidence = spell_digits(evidence)
    printed = find_numbers(evidence)

    def is_printed(number: Number) -> bool:
        unit = _unit_after(text, number)
        for other in printed:
            unsigned = replace(other, value=abs(other.value))
            if not same_amount(replace(number, value=abs(number.value)), unsigned) or (
                number.decimals > other.decimals and number.value % 1 != other.value % 1 and number.scale == other.scale
            ):
                continue
            units = unit, _unit_after(evidence, other)
            signs = [currency[-1:] for currency in (number.currency, other.currency) if currency[-1:] in _SIGNS]
            mixed_percent = number.percent != other.percent and (other.currency or number.currency or any(units))
            if (None in units or units[0] == units[1]) and len(set(signs)) < 2 and not mixed_percent:
                return True
        return False

    return [text[number.start : number.end] for number in find_numbers(text) if not is_printed(number)]


def missing_years(question: str, evidence: str) -> list[str]:
    printed = set(years(evidence))
    for first, last in re.findall(r"\b(\d{4})\s?[-–/]\s?(\d{2}|\d{4})\b", evidence):  # "2019-20"
        printed.update(range(int(first), int(first[: 4 - len(last)] + last) + 1)[:30])
    return [str(year) for year in years(question) if year not in printed]


def missing_quantities(question: str, evidence: str) -> list[str]:
    """Numbers in a question, other than years and page or figure numbers, that the evidence lacks."""
    question = re.sub(r"(?i)\bF[Y']? ?\d+", "", _POINTER.sub("", question))
    return [number for number in missing_numbers(question, evidence) if not is_year(number)]
