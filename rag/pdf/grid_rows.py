"""A printed row of a table, sorted into its columns."""

import re
from collections.abc import Sequence

from rag.language.numbers import is_amount
from rag.pdf.geometry import Row, Run
from rag.pdf.paragraphs import join_lines
from rag.pdf.tables import Column, columns_under

GridRow = dict[int, list[Run]]  # column -> the printed lines of its cell

# What reads as a number but heads a column: a unit, a footnote mark, or a piece of a wrapped date.
_HEADING = re.compile(
    r"(?i)[A-Z]{0,3}[$£€%]\s?['’]?(?:0{3}s?|m|mn|bn)?|['’]0{3}s?|\(\d\)|\d\d?,(?: ?(?:19|20)\d\d)?"
    r"|\d\d? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|(?:19|20)\d\d ?[^\d.,]+"
)
UNFINISHED = re.compile(r"(?:\b(?:and|or|of|to|in|for|from|on|the|by|with|net of)|[,/&-])$")


def text_of(lines: Sequence[Run]) -> str:
    return join_lines(lines)[0]


def place(row: Row, columns: Sequence[Column]) -> GridRow:
    placed: GridRow = {}
    for run in row:
        under = columns_under(run, columns)
        placed.setdefault(under[-1] if is_amount(run.text) else under[0], []).append(run)
    return placed


def valued(row: GridRow) -> set[int]:
    """The columns in which the row has a measured value."""
    return {
        column
        for column, lines in row.items()
        if column and any(is_amount(run.text) and not _HEADING.fullmatch(run.text) for run in lines)
    }


def baseline(row: GridRow) -> float:
    return max(run.y1 for lines in row.values() for run in lines)
