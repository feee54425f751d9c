"""Checks that need no model: are a question's conditions, and an answer's facts, really in the evidence?"""

import re
from collections.abc import Callable

from rapidfuzz import fuzz, process

from rag.language.measures import Measure, are_other_parts, measures_in, months_in, parts_of_year
from rag.language.numbers import Number, is_year, spell_digits, years
from rag.language.words import STOP_WORDS, fold, terms

NEGATION = re.compile(r"(?i)\b(?:not|never|neither|nor|without|cannot)\b|n't\b|没有|并非|不是|从未")
# Evidence can deny a thing in more ways than a question does.
DENIAL = re.compile(rf"{NEGATION.pattern}|\b(?:non?e?\b|lack|fail|exclud|refus|rather than|instead|un[a-z]+(?:ed|ble))")
_NAME = re.compile(r"(?<![.!?:\"] )(?<=[\s(\"'/])[A-ZÀ-Þ][\w&-]*")
_NOT_NAMES = frozenset("table figure fig page section chapter appendix slide fy usd i".split())
_POINTER = re.compile(r"(?i)\b(?:pages?|slides?|table|figure|fig\.|section|chapter) ?\d[\d.]*(?:(?:,| and| to) \d+)*")
_SPANS = ("quarter", "half", "nine", "year")  # a season dates an event; these are what a figure is summed over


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


def missing_numbers(text: str, evidence: str, rounded: bool = False) -> list[str]:
    """The numbers in `text` that the evidence lacks, or gives with another unit, scale or currency.

    With `rounded`, "1,800" may stand for 1,791.
    """
    printed = [measure.unsigned() for measure in measures_in(spell_digits(evidence))]

    def is_printed(ours: Measure) -> bool:
        if rounded and not is_year(text[ours.number.start : ours.number.end]) and any(map(ours.rounds, printed)):
            return True
        return any(ours.equals(theirs) and not _is_finer(ours.number, theirs.number) for theirs in printed)

    return [text[one.number.start : one.number.end] for one in measures_in(text) if not is_printed(one.unsigned())]


def _is_finer(ours: Number, theirs: Number) -> bool:
    return ours.decimals > theirs.decimals and ours.value % 1 != theirs.value % 1 and ours.scale == theirs.scale


def missing_period(question: str, labels: str, heading: str = "") -> list[str]:
    """The part of a year that is asked for, if the labels, or else the heading, give another.

    A year alone means all of it.
    """
    asked = parts_of_year(question) or ({"year"} if years(question) and not months_in(question) else set())
    given = {
        part
        for part in parts_of_year(labels) or parts_of_year(heading)
        if part.split()[0] in _SPANS or asked != {"year"}
    }
    return ["the whole year" if asked == {"year"} else min(asked)] if are_other_parts(asked, given) else []


def missing_years(question: str, evidence: str) -> list[str]:
    printed = set(years(evidence))
    for first, last in re.findall(r"\b(\d{4})\s?[-–/]\s?(\d{2}|\d{4})\b", evidence):  # "2019-20"
        printed.update(range(int(first), int(first[: 4 - len(last)] + last) + 1)[:30])
    return [str(year) for year in years(question) if year not in printed]


def missing_quantities(question: str, evidence: str) -> list[str]:
    """Numbers in a question, other than years and page or figure numbers, that the evidence lacks."""
    question = re.sub(r"(?i)\bF[Y']? ?\d+", "", _POINTER.sub("", question))
    return [number for number in missing_numbers(question, evidence) if not is_year(number)]
