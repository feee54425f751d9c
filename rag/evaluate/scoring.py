"""When an answer is right, and when the right pages were found."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rag.evaluate.cases import Case, Gold
from rag.language.numbers import cell_number, find_numbers
from rag.language.words import UNSPACED, fold
from rag.records import Answer

LEAD_WORDS, REPLY_WORDS, OVERVIEW_WORDS = 40, 130, 250

_MARKS = re.compile(r" \[(?:\d+|not found|contradicted|disputed)\]")
_POWER = re.compile(r"(?<=10)[⁻⁰¹²³⁴-⁹]+")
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


def holds(text: str, wanted: str) -> bool:
    """As whole words or numbers, in any case: "5" is not in "4.5" or "5,000"."""
    text, wanted = (_POWER.sub(r"^\g<0>", one) for one in (text, wanted))  # folded, "10⁴" would be "104"
    text, wanted = (" ".join(fold(one).replace("’", "'").split()) for one in (text, wanted))
    return bool(re.search(rf"(?<![a-z\d])(?<!\d[.,]){re.escape(wanted)}(?![a-z\d]|(?<=\d)[.,]\d)", text))


def holds_all(text: str, must: Sequence[Sequence[str]]) -> bool:
    return all(any(holds(text, wanted) for wanted in group) for group in must)


def is_useful(answer: Answer, case: Case) -> bool:
    """Whether a reply holds what it must, briefly and in the right place, and nothing that it never should."""
    text = _MARKS.sub("", answer.text)
    reply, lead = f"{answer.short or ''} {text}", answer.short or " ".join(text.split()[:LEAD_WORDS])
    if any(wrong == answer.status or holds(lead, wrong) for wrong in case.never):
        return False
    groups = [group for group in case.must or () if answer.status not in group]
    if not groups:
        return bool(case.must) or answer.status == "not_found"
    too_long = len(reply.split()) > (OVERVIEW_WORDS if "overview" in case.tags else REPLY_WORDS)
    if answer.status == "not_found" or too_long or not holds_all(reply, groups):
        return False
    if "yesno" in case.tags:
        return any(holds(lead.split()[0], word) for word in groups[0])
    wants_one_value = len(groups) == 1 and not {"overview", "explain", "list"}.intersection(case.tags)
    return not wants_one_value or holds_all(lead, groups)


def page_recall(found: Sequence[int], gold: Sequence[int], k: int) -> float:
    """The share of the gold pages among the first k distinct pages found."""
    return len(set(list(dict.fromkeys(found))[:k]) & set(gold)) / len(set(gold))


def auroc(scores: Sequence[float], labels: Sequence[bool]) -> float:
    """The chance that a true case outscores a false one."""
    true = np.array([score for score, label in zip(scores, labels, strict=True) if label])[:, None]
    false = np.array([score for score, label in zip(scores, labels, strict=True) if not label])[None, :]
    return float((true > false).mean() + (true == false).mean() / 2)
