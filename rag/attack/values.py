"""Wrong answers that look right."""

import random
import re
from collections.abc import Sequence

from rag.language.numbers import SMALL, find_numbers, is_year
from rag.verify.equivalence import equivalent

NAME = re.compile(r"(?<=\s)[A-ZÀ-Þ][\w'’&-]*(?:(?: (?:of|the|de|von|van))? [A-ZÀ-Þ\d][\w'’&-]*)*")


def nudge(value: str, rng: random.Random) -> str | None:
    """The same text with one number changed, and written the same way."""
    if numbers := find_numbers(value):
        number = next((number for number in numbers if is_year(value[number.start : number.end])), numbers[0])
        printed = value[number.start : number.end]
        if is_year(printed):
            changed = str(int(printed) + rng.choice([-7, -5, -4, -3, -2, 2, 3, 4]))
        else:
            step = 10**-number.decimals
            amount = abs(number.value) + rng.choice([-1, 1]) * max(step, abs(number.value) * rng.uniform(0.12, 0.45))
            amount = (
                abs(number.value) * 0.7 if number.percent and amount > 100 >= number.value else max(amount, 2 * step)
            )
            digits = f"{amount:{',' * (',' in printed)}.{number.decimals}f}"
            changed = re.sub(r"\d(?:[\d.,]*\d)?", digits, printed, count=1)
        return value[: number.start] + changed + value[number.end :]
    spelled = next((word for word in re.findall(r"\w+", value) if word.lower() in SMALL), None)
    return spelled and value.replace(
        spelled, rng.choice([word for word in list(SMALL)[2:] if word != spelled.lower()]), 1
    )


def wrong_values(truth: str, question: str, texts: Sequence[str], rng: random.Random, count: int) -> list[str]:
    """Nearby numbers; for a name or phrase, others of its shape from the same documents."""
    found = [value for _ in range(4 * count) if (value := nudge(truth, rng))]
    if not found:
        size = len(truth.split())
        phrase = (
            rf"(?<=\bthe )(?:[a-z]{{4,}} ){{{min(size, 3) - 1}}}[a-z]{{4,}}"
            if truth.isascii()
            else rf"(?<=[，。的])\w{{{len(truth)}}}"
        )
        names = (
            [name for text in texts for name in NAME.findall(text) if not any(map(str.isdigit, name))]
            if truth[0].isupper()
            else []
        )
        names = [
            name for name in names if sum(text.count(name.lower()) for text in texts) == 0
        ]  # not just a sentence's first word
        found = names or [words for text in texts for words in re.findall(phrase, text)]
        rng.shuffle(found)
        found.sort(key=lambda value: abs(len(value.split()) - size))
    return [
        value
        for value in dict.fromkeys(found)
        if not equivalent(value, truth) and value.lower() not in question.lower()
    ][:count]
