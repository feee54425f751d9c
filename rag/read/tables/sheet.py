"""A table with its values parsed, and each row and column scored against the question."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from rapidfuzz import fuzz, process

from rag.language.numbers import Number, cell_number, is_year, uses_decimal_comma, years
from rag.read.tables.request import Request, label_terms
from rag.records import Cell

_UNIT = re.compile(r"(?i)\b(thousand|million|billion)s?\b|[$£€] ?['’]?(0{3}|m|bn)\b|['’](0{3})\b")
_UNIT_NAMES = {"000": "thousand", "m": "million", "bn": "billion"}


@dataclass(eq=False)
class Label:
    """A row or a column."""

    text: str
    section: str = ""
    notes: str = ""  # the words in a row's other cells, which can pick it out as well as its label
    matched: frozenset[str] = frozenset()
    years: frozenset[int] = frozenset()
    position: float = 0.0  # where the question names it, from 0 to 1
    fit: dict[str, float] = field(default_factory=dict)

    @property
    def strength(self) -> float:
        fit = self.fit
        return (
            fit["precision"] + fit["weight"] + 0.5 * fit["phrase"] + 0.6 * fit["section"] + fit["year"] + fit["notes"]
        )

    @property
    def family(self) -> str:
        """What it measures, whatever the period."""
        text = re.sub(
            r"(?i)\d+|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|\(\w\)|restated|fiscal|weeks?|years?|ended",
            "",
            self.text,
        )
        return re.sub(r"[^\w%]|(?:in )?(?:thousands|millions)", "", text.lower())

    @property
    def is_total(self) -> bool:
        return not self.text or bool(re.search(r"(?i)\btotal|^all\b|合计|总计", self.text))


@dataclass(eq=False)
class Value:
    cell: Cell
    row: Label
    column: Label
    number: Number | None

    @property
    def amount(self) -> float:
        return self.number.value if self.number else math.nan

    @property
    def years(self) -> frozenset[int]:
        return self.column.years or self.row.years

    @property
    def is_percent(self) -> bool:
        return bool(self.number and self.number.percent) or bool(re.search(r"\(%\)|^%|%$", self.column.text))


class Sheet:
    def __init__(self, cells: Sequence[Cell], context: str, request: Request, in_prose: bool = False) -> None:
        self.context, self.in_prose = context, in_prose
        self.request = request
        comma = uses_decimal_comma(cell.text for cell in cells)
        rows: dict[int, Label] = {}
        columns: dict[tuple[int, str], Label] = {}
        self.values = []
        for cell in cells:
            row = rows.setdefault(cell.row, Label(cell.row_header, cell.section))
            column = columns.setdefault((cell.column, cell.column_header), Label(cell.column_header))
            number = (
                None
                if cell.column == 0 or (is_year(cell.text) and not _measures(cell))
                else cell_number(cell.text, comma)
            )
            if number is None and cell.text not in cell.row_header:
                row.notes += f" {cell.text[:200]}"
            self.values.append(Value(cell, row, column, number))
        self.rows, self.columns = list(rows.values()), list(columns.values())
        self.context_terms = frozenset(label_terms(context))
        self.context_years = frozenset(years(context))
        self.vocabulary = frozenset(
            label_terms(" ".join(f"{x.text} {x.section} {x.notes}" for x in self.rows + self.columns))
        )
        self.spelling = {term: _respell(term, self.vocabulary) for term in request.terms}
        self.subject = frozenset(self.spelling[term] for term in request.subject)
        for labels in (self.rows, self.columns):
            _score(labels, [self.spelling[term] for term in request.terms], request)

    def currency(self, value: Value) -> str:
        """Accounts print the sign on the first and last rows of a block of money, or else in its header."""
        if value.number is None or value.is_percent or value.number.currency:
            return value.number.currency if value.number else ""
        if declared := re.search("[$£€¥₹]", f"{value.row.text} {value.column.text}"):
            return declared[0]
        signed = [one for one in self.values if one.column is value.column and one.number and one.number.currency]
        above = {one.number.currency for one in signed if one.number and one.cell.row < value.cell.row}
        below = {one.number.currency for one in signed if one.number and one.cell.row > value.cell.row}
        return above.pop() if above == below and len(above) == 1 else ""

    def unit(self, value: Value) -> str:
        """ "million", when the table says that its amounts are in millions."""
        if value.number is None or value.is_percent or value.number.scale != 1:
            return ""
        if re.search(
            r"(?i)per (?:\w+ )?share|\beps\b|price|ratio|\brate\b|\bdays\b|%", f"{value.row.section} {value.row.text}"
        ):
            return ""
        declared = re.findall(r"(?i)(?:\bin|\(|\$) ?(?:[\w$£€]+ ){0,2}?(?:thousand|million|billion)s\b", self.context)
        headers = [
            label.text for label in self.columns if not re.search(r"\d ?(?:thousand|million|billion)", label.text)
        ]
        for text in (value.row.text, value.column.text, *headers[:1], *(x for x in headers if "in " in x), *declared):
            if ((match := _UNIT.search(text)) and not re.search(r"\d\s*$", text[: match.start()])) or (
                match and not match[1]
            ):
                name = next(filter(None, match.groups())).lower()
                return _UNIT_NAMES.get(name, name)
        return ""


def _measures(cell: Cell) -> bool:
    """Whether a four-digit cell is an amount that only looks like a year."""
    return not re.search(
        r"(?i)\b(?:year|date|season|since|founded|opened|built|maturity)\b(?!.*\d{4})", cell.column_header
    )


def _respell(term: str, vocabulary: frozenset[str]) -> str:
    if term in vocabulary or len(term) < 5 or not term.isalpha():
        return term
    close = process.extractOne(term, sorted(vocabulary), scorer=fuzz.ratio, score_cutoff=84)
    return close[0] if close and close[0][:2] == term[:2] else term


def _score(labels: Sequence[Label], asked: list[str], request: Request) -> None:
    own = [label_terms(label.text) for label in labels]
    spread = Counter(term for found in own for term in set(found))
    wanted = set(asked)

    def weight(found: Iterable[str]) -> float:
        return sum(1 / (1 + math.log(spread[term] or 1)) for term in sorted(set(found)))

    for label, found in zip(labels, own, strict=True):
        # An aside in brackets, the word "total", or what all the labels share, need not be asked for.
        core = label_terms(re.sub(r"\([^)]*\)", " ", label.text)) or found
        core = [term for term in core if term != "total" or term in wanted] or core
        core = [
            term for term in core if spread[term] < len(labels) - 1 or (len(labels) < 4 and spread[term] < len(labels))
        ] or core
        section, notes = label_terms(label.section), label_terms(label.notes)
        shared = SequenceMatcher(None, found, asked, autojunk=False).find_longest_match()
        label.matched = frozenset(wanted.intersection([*found, *section, *notes]))
        label.years = frozenset(years(label.text) or years(label.section) or years(label.notes))
        places = [asked.index(term) for term in found if term in wanted and spread[term] == 1]
        label.position = ((shared.b if shared.size > 1 else min(places, default=shared.b)) + 1) / (len(asked) + 1)
        label.fit = {
            "precision": weight(wanted.intersection(core)) / (weight(core) or 1),
            "weight": min(weight(wanted.intersection(found)), 4) / 3,
            "phrase": min(shared.size, 4) / min(len(found) or 1, 4),
            "exact": float(bool(found) and shared.size == len(found)),
            "unasked": min(len(set(core) - wanted), 4) / 4,
            "section": len(wanted.intersection(section)) / (len(set(section)) or 1),
            "notes": min(len(wanted.intersection(notes).difference(found)), 3) / 3,
            "year": float(bool(label.years & request.span)),
            "total": float(label.is_total),
            "blank": float(not found),
        }
    best = max((label.strength for label in labels), default=0)
    for label in labels:
        label.fit["behind"] = min(best - label.strength, 2) / 2
