"""Tidies the span that a model picked out."""

import re

from rag.language.numbers import find_numbers
from rag.language.sentences import Span
from rag.language.words import UNSPACED, stem, terms

_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[^\W_{UNSPACED}]+")
_SIGN = re.compile(r"(?:[≥≤<>±~$€£] ?|(?<![\w%])[-−])+$")
_LOOSE = " \n,;:.，。、•"


def whole_words(text: str, start: int, end: int) -> Span:
    """A model's tokens may stop inside a word or number, or leave out a sign or scale that changes its meaning."""
    for word in _WORD.finditer(text):
        start = word.start() if word.start() < start < word.end() else start
        end = word.end() if word.start() < end < word.end() else end
    end = next((number.end for number in find_numbers(text) if number.start < end < number.end), end)
    start = end - len(text[start:end].lstrip(_LOOSE.replace(".", "")))
    if text[start : start + 1].isdigit() and (sign := _SIGN.search(text[:start][-6:])):
        start -= len(sign[0])
    end = start + len(text[start:end].rstrip(_LOOSE))
    unclosed = text.count("(", start, end) - text.count(")", start, end)
    if unclosed > 0 and text[end : end + 1] == ")":
        return start, end + 1
    if unclosed > 0 and text[start] == "(":
        return start + 1, end
    return start, end - (unclosed < 0 and text[end - 1] == ")")


def bare(value: str, question: str) -> str:
    """ "412 metres long" is "412 metres", to someone who asked how long."""
    head, _, last = value.rpartition(" ")
    return (
        head
        if re.fullmatch(r"\W?\d[\d.,]*%?(?: \w+)?", head) and last.isalpha() and stem(last.lower()) in terms(question)
        else value
    )
