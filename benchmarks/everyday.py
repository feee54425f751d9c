"""Lookups made from tables by template (model-labelled).

Annotators copy a row's label word for word. People shorten it, add words of their own, and ask about
charts, whose only column is named in the caption.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.language.numbers import is_amount, years
from rag.language.words import coverage, terms
from rag.read.tables.request import read_request
from rag.records import Cell, Element

BY_YEAR = (
    "What was {row} in {column}?",
    "How much was {row} in {column}?",
    "{row} {column}",
    "What were {row} for {column}?",
    "How much did the company report for {row} in {column}?",
    "What is the {column} {row}?",
    "How many {row} were there in {column}?",
    "How much did they spend on {row} in {column}?",
)
BY_NAME = (
    "What is the {column} of {row}?",
    "How many {column} does {row} have?",
    "{column} for {row}",
    "What {column} did {row} get?",
    "How many {column} were recorded for {row}?",
    "What share of {column} is {row}?",
    "How much {column} did {row} reach?",
    "What percentage of {row} say {column}?",
)


def _shortened(label: str, others: Sequence[str], rng: random.Random) -> str:
    words = re.sub(r"\([^)]*\)|[,:]", " ", label).lower().split()
    shorter = rng.choice([words, words[1:], words[:-1], words[:2], words[-2:]])
    text = " ".join(shorter)
    return text if terms(text) and not any(coverage(text, other) == 1 for other in others) else " ".join(words)


def _as_chart(table: Element, cell: Cell) -> Element:
    kept = tuple(replace(other, column=1, column_header="") for other in table.cells if other.column == cell.column)
    return replace(table, kind="figure", cells=kept, caption=cell.column_header)


def everyday_questions(tables: Sequence[Element], rng: random.Random) -> Iterator[tuple[str, str | None, Element]]:
    """(question, answer, table). A quarter ask for a row or column of some other table, and have no answer."""
    values = [(table, cell) for table in tables for cell in table.cells if cell.column and is_amount(cell.text)]
    values = [(table, cell) for table, cell in values if terms(cell.row_header) and terms(cell.column_header)]
    while True:
        table, cell = rng.choice(values)
        twins = [
            other
            for other in table.cells
            if (other.row_header, years(other.column_header) or other.column_header)
            == (cell.row_header, years(cell.column_header) or cell.column_header)
        ]
        if len(twins) > 1:
            continue
        asked, answer, stranger = cell, cell.text, rng.choice(values)[1]
        if (draw := rng.random()) < 0.17 and coverage(stranger.row_header, table.text) < 0.5:
            asked, answer = replace(cell, row_header=stranger.row_header), None
        elif draw > 0.92 and coverage(stranger.column_header, table.text) < 0.5:
            asked, answer = replace(cell, column_header=stranger.column_header), None
        row = _shortened(asked.row_header, [other.row_header for other in table.cells if other.row != cell.row], rng)
        year = years(asked.column_header)
        question = rng.choice(BY_YEAR if year else BY_NAME).format(
            row=row, column=year[0] if year else asked.column_header.lower()
        )
        if not read_request(question).wants("change", "average"):
            yield question, answer, _as_chart(table, cell) if rng.random() < 0.3 else table
