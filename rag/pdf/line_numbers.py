"""Finds the numbers that count the lines of a bill, a transcript or a draft, which are no part of its sentences."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rag.pdf.glyphs import Word

LEAST = 3
WHOLE_PAGE = 20  # so many numbers need no sentence that runs on past one


def line_numbers(words: Sequence[Word]) -> set[Word]:
    level = [word for word in words if word.angle == 0]
    stacks: list[list[Word]] = []
    for word in sorted((one for one in level if one.text.isdecimal() and len(one.text) < 5), key=lambda one: one.box):
        if not stacks or word.box[0] > stacks[-1][0].box[2]:
            stacks.append([])
        stacks[-1].append(word)
    if not (stacks := [stack for stack in stacks[:1] + stacks[1:][-1:] if len(stack) >= LEAST]):
        return set()
    level.sort(key=lambda word: word.origin[1])
    baselines = [word.origin[1] for word in level]

    def beside(number: Word) -> list[Word]:
        row = level[bisect_left(baselines, number.origin[1] - 4) : bisect_left(baselines, number.origin[1] + 4)]
        return sorted((word for word in row if word is not number), key=lambda word: word.box)

    found: set[Word] = set()
    for stack in stacks:
        rows = {number: beside(number) for number in sorted(stack, key=lambda word: word.origin[1])}
        rows = {number: row for number, row in rows.items() if _is_outside(number, row)}
        if len(rows) >= LEAST and _counts_lines(rows):
            found.update(rows)
    return found


def _is_outside(number: Word, row: Sequence[Word]) -> bool:
    return not row or max(row[0].box[0] - number.box[2], number.box[0] - row[-1].box[2]) > 0.4 * number.size


def _counts_lines(rows: dict[Word, list[Word]]) -> bool:
    """A list or a table counts too, but each of its rows starts afresh, and a table's have gaps."""
    [(step, count)] = Counter(int(after.text) - int(one.text) for one, after in pairwise(rows)).most_common(1)
    if step not in (1, 5, 10) or count < 0.8 * (len(rows) - 1):
        return False
    filled = [[word for word in row if not word.text.isdecimal()] or row for row in rows.values() if row]
    if len(rows) >= WHOLE_PAGE and len(filled) < len(rows) - 1:  # only a margin numbers blank lines
        return True
    gapped = sum(any(b.box[0] - a.box[2] > 3 * a.size for a, b in pairwise(row[1:])) for row in rows.values())
    wordy = sum(map(len, filled)) >= 4.5 * len(filled) and gapped < 0.25 * len(rows)
    run_on = sum(row[0].text[0].islower() or row[0].text[0].isdigit() for row in filled)
    is_page = len(rows) >= WHOLE_PAGE and next(iter(rows)).text == "1" and _is_capitals(filled)
    return bool(filled) and wordy and (run_on >= 0.25 * len(filled) or is_page)


def _is_capitals(rows: Sequence[Sequence[Word]]) -> bool:
    return "".join(word.text for row in rows for word in row).isupper()
