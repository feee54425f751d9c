"""Brings a question's words to the documents': a slip of the finger is mended, and initials are spelled out."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rag.language.words import STOP_WORDS, stem, terms, words
from rag.models.registry import Models
from rag.retrieve.index import full_text
from rag.retrieve.query import ORDINALS
from rag.retrieve.scope import Hit, Scope

LONGEST_INITIALS = 4
LOOKED_IN = 30  # passages
RECURS = 2  # more uses that a phrase needs, for each letter fewer

_WORD = re.compile(r"(?<![\w'’-])[A-Za-z]{2,24}(?![\w'’-])")
_QUARTER = re.compile(r"(?i)\bq([1-4])\b")


def _slips(word: str) -> Iterator[str]:
    """Every word that is one keystroke away."""
    for place in range(len(word) + 1):
        head, tail = word[:place], word[place:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        for letter in string.ascii_lowercase:
            yield from (head + letter + tail, head + letter + tail[1:])


def _is_printed(word: str, scope: Scope) -> bool:
    """A stem is not enough, since "shoppeds" has that of "shop"."""
    holding = scope.keywords.postings(stem(word))[0][:LOOKED_IN].tolist()
    return any(word in words(full_text(scope.hit(number).element)) for number in holding)


def _mended(word: str, scope: Scope, models: Models) -> str | None:
    """A real word is left alone, even if the documents lack it: "torch" is no slip for "touch"."""
    knows = models.reranker().knows
    if len(word) <= LONGEST_INITIALS or knows(word) or knows(word.removesuffix("s")):
        return None
    if word.removesuffix("nt") in STOP_WORDS:  # only an apostrophe is missing
        return None
    close = {slip for slip in _slips(word) if slip[0] == word[0] and scope.keywords.uses(stem(slip))}
    close = {slip for slip in close if knows(slip) or _is_printed(slip, scope)}
    return max(sorted(close), key=lambda slip: (knows(slip), scope.keywords.uses(stem(slip))), default=None)


def _spelled_out(initials: str, text: str) -> str | None:
    """The phrase that most often has these initials. Chance alone may give one, so it must recur or be a title."""
    pattern = r"(?: of| and)?[ -]".join(f"{letter}[a-z]{{2,}}" for letter in initials.lower())
    found = [phrase for phrase in re.findall(rf"(?i)\b(?=({pattern}))", text) if len(terms(phrase)) == len(initials)]
    for phrase, uses in Counter(map(str.lower, found)).most_common(3):
        is_title = len(initials) > 2 and (
            initials.isupper() or any(one.istitle() for one in found if one.lower() == phrase)
        )
        if is_title or uses >= RECURS * (LONGEST_INITIALS - len(initials)) + 1:
            return phrase
    return None


def in_their_words(
    question: str, scope: Scope, nearby: Callable[[], Sequence[Hit]], models: Models
) -> tuple[str, list[str]]:
    """The question with its slips mended, and what its initials may stand for in the `nearby` passages."""

    def is_unknown(word: str) -> bool:
        return word.lower() not in STOP_WORDS and not scope.keywords.uses(stem(word.lower()))

    def mended(match: re.Match[str]) -> str:
        is_name = match[0].istitle() and match.start() > 0  # "Marsh" is not "March"
        return (is_unknown(match[0]) and not is_name and _mended(match[0].lower(), scope, models)) or match[0]

    if is_unknown("q") and not is_unknown("quarter"):
        question = _QUARTER.sub(lambda match: f"{ORDINALS[int(match[1]) - 1]} quarter", question)
    short = [word for word in _WORD.findall(question) if len(word) <= LONGEST_INITIALS and is_unknown(word)]
    text = "\n".join(hit.element.text for hit in nearby()) if short else ""
    return _WORD.sub(mended, question), [phrase for word in short if (phrase := _spelled_out(word, text))]
