"""When an answer is right, and when the right pages were found."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rag.evaluate.cases import Gold
from rag.language.numbers import cell_number, find_numbers
from rag.language.words import UNSPACED, fold

_TOKEN = re.compile(rf"[{UNSPACED}]|\d+(?:\.\d+)?|[^\W\d_{UNSPACED}]+")


def tokens(text: str) -> list[str]:
    found = _TOKEN.findall(re.sub(r"(?<=\d),(?=\d{3})", "", fold(text)))
    return [token for token in found if token not in ("a", "an", "the")] or found


def token_f1(given: str, gold: str) -> float:
    ours, theirs = Counter(tokens(given)), Counter(tokens(gold))
    return 2 * (ours & theirs).total() / ((ours.total() + theirs.total()) or 1)


def contains(given: str, gold: str) -> bool:
    return f" {' '.join(tokens(gold))} " in f" {' '.join(tokens(given))} "


def _same_number(given: float, gold: float) -> bool:
    return given == gold or (not gold.is_integer() and abs(given - gold) <= 0.01 * abs(gold))


def matches(short: str, gold: Gold) -> bool:
    """The same signed number (within 1% for decimals), every listed item, or the gold's numbers and half its words."""
    if isinstance(gold, list):
        return matches(short, gold[0]) if len(gold) == 1 else all(contains(short, str(item)) for item in gold)
    gold = str(gold)
    ours = [number.value for number in find_numbers(short)]
    if (expected := cell_number(gold)) and len(ours) == 1 and not re.search("[a-z]", gold):
        return _same_number(ours[0], expected.value)
    has_numbers = all(any(_same_number(value, number.value) for value in ours) for number in find_numbers(gold))
    return has_numbers and token_f1(short, gold) >= 0.5


def is_right(short: str | None, answers: Sequence[Gold]) -> bool:
    return short is not None and any(matches(short, gold) for gold in answers)


def page_recall(found: Sequence[int], gold: Sequence[int], k: int) -> float:
    """The share of the gold pages among the first k distinct pages found."""
    return len(set(list(dict.fromkeys(found))[:k]) & set(gold)) / len(set(gold))


def auroc(scores: Sequence[float], labels: Sequence[bool]) -> float:
    """The chance that a true case outscores a false one."""
    true = np.array([score for score, label in zip(scores, labels, strict=True) if label])[:, None]
    false = np.array([score for score, label in zip(scores, labels, strict=True) if not label])[None, :]
    return float((true > false).mean() + (true == false).mean() / 2)
