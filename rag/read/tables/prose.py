"""Numbers in running text as cells, so that they can be operands too."""

import re

from rag.language.numbers import YEAR, Number, find_numbers, is_year
from rag.language.sentences import sentence_spans
from rag.records import Cell, Element, enclose

_DAY = re.compile(
    r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? $|\b(?:note|table|figure|section|page|item) $"
)
_CLAUSE = re.compile(r"[,;:] |\b(?:and|while|whereas|but|which)\b")


def prose_cells(element: Element) -> tuple[Cell, ...]:
    cells: list[Cell] = []
    rows: dict[str, int] = {}
    columns: dict[str, int] = {}
    for start, end in sentence_spans(element.text):
        sentence = element.text[start:end]
        numbers = [number for number in find_numbers(sentence) if _is_quantity(sentence, number)]
        for number in numbers:
            year = _year_of(number, numbers, sentence)
            subject = _subject_of(number, numbers, sentence, bool(year))
            if boxes := element.boxes(start + number.start, start + number.end):
                row = rows.setdefault(f"{start} {subject} {number.percent}", len(rows))
                column = columns.setdefault(year, len(columns) + 1)
                cells.append(Cell(sentence[number.start : number.end], enclose(boxes), row, column, subject, year))
    return tuple({(cell.row, cell.column): cell for cell in reversed(cells)}.values())[::-1]


def _is_quantity(sentence: str, number: Number) -> bool:
    attached = sentence[number.start - 1 : number.start].isalpha() and sentence[number.start - 1].isascii()
    return not (attached or is_year(sentence[number.start : number.end]) or _DAY.search(sentence[: number.start]))


def _year_of(number: Number, numbers: list[Number], sentence: str) -> str:
    """ "$5 and $4 in 2019 and 2018" pairs in order; so does "from $4 in 2018 to $5 in 2019"."""
    named = list(dict.fromkeys(YEAR.findall(sentence)))
    alike = [
        other for other in numbers if (other.percent, bool(other.currency)) == (number.percent, bool(number.currency))
    ]
    if named and len(alike) % len(named) == 0:
        return str(named[alike.index(number) % len(named)])
    following = next((other.start for other in numbers if other.start > number.start), len(sentence))
    near = YEAR.search(sentence[number.end : following])
    return near[0] if near else ""


def _subject_of(number: Number, numbers: list[Number], sentence: str, dated: bool) -> str:
    """The sentence's words; or only its clause's, when several numbers of one period stand in it."""
    start, end = 0, len(sentence)
    if len(numbers) > 1 and not (dated and len(set(YEAR.findall(sentence))) > 1):
        breaks = list(_CLAUSE.finditer(sentence))
        start = max((mark.end() for mark in breaks if mark.end() <= number.start), default=0)
        end = min((mark.start() for mark in breaks if mark.start() >= number.end), default=end)
    clause = sentence[start:end]
    for other in reversed(find_numbers(clause)):
        clause = clause[: other.start] + clause[other.end :]
    return " ".join(
        re.sub(
            r"(?i)(?:\s+(?:was|were|is|are|in|and|to|from|of|by|for|respectively)\b|\s*[,.])+\s*$", "", clause
        ).split()
    )
