"""When two answers are the same answer, and when two sources are the same source."""

import re

from rapidfuzz import fuzz

from rag.language.measures import are_other_parts, measures_in, months_in, parts_of_year
from rag.language.numbers import YEAR, spell_digits
from rag.language.words import fold, is_unspaced, terms
from rag.verify.conditions import missing_numbers

COPY = 85  # of 100: the likeness of two sentences' terms, in any order
_TITLES = frozenset(terms("mr mrs ms dr doctor professor prof sir president director captain"))


def kind_of(value: str) -> str:
    if (
        (YEAR.search(value) and len(value) < 30)
        or (months_in(value) and re.search(r"\d", value))
        or re.search(r"\d月", value)
    ):
        return "date"
    return (
        "number"
        if re.match(r"\W*(?:[A-Za-z.]+ ){0,2}\W*\d", spell_digits(value)) and not re.match(r"[A-Z]\w+ \d", value)
        else "words"
    )


def equivalent(first: str, second: str, scales: tuple[float, float] = (1.0, 1.0)) -> bool:
    """One may be vaguer: "Tampa" and "Tampa, Florida"; "2012" and "April 2012"; "1.2bn" and "1,200 million"."""
    ours, theirs = (
        [one.scaled(scale) for one in measures_in(spell_digits(text))]
        for text, scale in zip((first, second), scales, strict=True)
    )
    if are_other_parts(parts_of_year(first), parts_of_year(second)):
        return False
    if ours and theirs:
        fewer, more = sorted((ours, theirs), key=len)
        if not all(any(map(one.equals, more)) for one in fewer):
            return False
        if "words" not in (kind_of(first), kind_of(second)):
            months = months_in(first), months_in(second)
            return not all(months) or bool(months[0] & months[1])
    shorter, longer = sorted((fold(first), fold(second)), key=len)
    if is_unspaced(shorter[:1]):
        return shorter in longer or fuzz.ratio(shorter, longer) > 75
    if fuzz.ratio(shorter, longer) > 92 and not ours:  # a slip of the pen
        return True
    few, many = sorted(
        (
            [term for term in terms(text) if term not in _TITLES and (len(term) > 1 or term.isdigit())]
            for text in (first, second)
        ),
        key=len,
    )
    initials = "".join(word[0] for word in re.findall(r"\w+", longer) if terms(word))
    if len(initials) > 1 and re.sub(r"^the |\W", "", shorter) in (initials, initials + "a"):
        return True
    shared = sum(
        any(term == other or (len(term) > 4 and fuzz.ratio(term, other) > 85) for other in many) for term in few
    )
    return shared >= len(few) - len(few) // 4 if few else shorter == longer


def are_comparable(first: str, second: str) -> bool:
    """Whether they could be values of one thing, as an amount and a percentage cannot."""
    if kind_of(first) != kind_of(second) or kind_of(first) != "number":
        return kind_of(first) == kind_of(second)
    ours, theirs = (measures_in(spell_digits(text))[-1] for text in (first, second))
    return ours.is_like(theirs) and ours.number.percent == theirs.number.percent


def mentions(text: str, value: str) -> bool:
    """Whether the text gives this value, in these or nearly these words."""
    wanted, held = set(terms(spell_digits(value))), set(terms(spell_digits(text)))
    in_words = bool(wanted) and len(wanted & held) >= len(wanted) - len(wanted) // 4
    return in_words and not missing_numbers(value, text)


def overlap(first: str, second: str) -> float:
    ours, theirs = set(terms(first)), set(terms(second))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def is_copy(first: str, second: str) -> bool:
    return fuzz.token_sort_ratio(" ".join(terms(first)), " ".join(terms(second))) >= COPY
