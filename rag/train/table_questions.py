"""Questions made from tables by template (model-labelled).

Annotators copy a row's label word for word. People shorten it, add words of their own, and ask about
charts, whose only column is named in the caption.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.language.numbers import cell_number, format_number, is_amount, years
from rag.language.words import coverage, terms
from rag.read.tables.request import read_request
from rag.records import Cell, Element

Made = tuple[str, str, Element]  # a question, its answer (empty if there is none), and the table

DRAWS_EACH = 3  # for each value
NOUNS = ("region", "category", "segment", "item", "product", "group", "one")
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
    """One column under its name; or, for a series of years, one row under its label."""
    if years(cell.column_header):
        line = [other for other in table.cells if other.row == cell.row and other.column]
        kept = [Cell(other.text, other.bbox, other.column, 1, other.column_header) for other in line]
        return replace(table, kind="figure", cells=tuple(kept), caption=cell.row_header, headings=())
    kept = [replace(other, column=1, column_header="") for other in table.cells if other.column == cell.column]
    return replace(table, kind="figure", cells=tuple(kept), caption=cell.column_header)


def _column_name(cell: Cell) -> str:
    return str(min(years(cell.column_header), default=cell.column_header.lower()))


def _row_name(table: Element, cell: Cell, rng: random.Random) -> str:
    return _shortened(cell.row_header, [other.row_header for other in table.cells if other.row != cell.row], rng)


def _lookup(table: Element, cell: Cell, stranger: Cell, rng: random.Random) -> Made:
    """A third ask for a row or column of some other table, and have no answer."""
    asked, answer = cell, cell.text
    if (draw := rng.random()) < 0.25 and coverage(stranger.row_header, table.text) < 0.5:
        asked, answer = replace(cell, row_header=stranger.row_header), ""
    elif draw > 0.92 and coverage(stranger.column_header, table.text) < 0.5:
        asked, answer = replace(cell, column_header=stranger.column_header), ""
    template = rng.choice(BY_YEAR if years(asked.column_header) else BY_NAME)
    question = template.format(row=_row_name(table, asked, rng), column=_column_name(asked))
    return question, answer, _as_chart(table, cell) if rng.random() < 0.4 else table


def _over_rows(table: Element, cell: Cell, rng: random.Random) -> Made | None:
    line = {
        other: number.value
        for other in table.cells
        if other.column == cell.column and (number := cell_number(other.text))
    }
    parts = [other for other in line if terms(other.row_header) and "total" not in other.row_header.lower()]
    partner = rng.choice(parts or [cell])
    if partner == cell or not line[partner] or len(parts) < 3:
        return None
    a, b = line[cell], line[partner]
    template, answer = rng.choice(
        [
            ("What is the ratio of {a} to {b} {column}?", format_number(a / b)),
            ("What is the difference between {a} and {b} {column}?", format_number(a - b)),
            ("What is the sum of {a} and {b} {column}?", format_number(a + b)),
            ("What were {a} and {b} combined {column}?", format_number(a + b)),
            ("Which {noun} had the highest {measure} {column}?", max(parts, key=line.__getitem__).row_header),
            ("Which {noun} was the smallest {column}?", min(parts, key=line.__getitem__).row_header),
        ]
    )
    words = {"a": _row_name(table, cell, rng), "b": _row_name(table, partner, rng), "noun": rng.choice(NOUNS)}
    totals = [other.row_header.lower().replace("total", "") for other in line if other not in parts]
    return (
        template.format(column=f"in {_column_name(cell)}", measure=rng.choice([*totals, "value"]), **words),
        answer,
        table,
    )


def everyday_questions(tables: Sequence[Element], rng: random.Random) -> Iterator[Made]:
    values = [(table, cell) for table in tables for cell in table.cells if cell.column and is_amount(cell.text)]
    values = [(table, cell) for table, cell in values if terms(cell.row_header) and terms(cell.column_header)]
    for _ in range(DRAWS_EACH * len(values)):
        table, cell = rng.choice(values)
        twins = [
            one for one in table.cells if (one.row_header, _column_name(one)) == (cell.row_header, _column_name(cell))
        ]
        if len(twins) == 1 and not read_request(cell.row_header).wants("change", "average"):
            made = (
                _over_rows(table, cell, rng) if rng.random() < 0.3 else _lookup(table, cell, rng.choice(values)[1], rng)
            )
            yield from filter(None, [made])
