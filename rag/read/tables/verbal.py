"""A table said as sentences, so that prose can be checked against it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag.language.numbers import format_number, is_year
from rag.read.tables.request import read_request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.working import shown
from rag.records import Box, Cell


def sentences_from_cells(cells: Sequence[Cell], context: str) -> Iterator[tuple[str, tuple[Box, ...], str]]:
    """Each value, and each change from one year to the next, with the cells it rests on and its row's label."""
    sheet = Sheet(cells, context, read_request(""))

    def amount(value: Value) -> str:
        return f"{shown(value)} {sheet.unit(value)}".strip()

    series: dict[tuple[int, str], list[Value]] = {}
    for value in sheet.values:
        subject, column = f"{value.row.section} {value.row.text}".strip(), value.column.text
        if value.cell.column:
            link = "" if not column else f" in {column}" if is_year(column) else f" for {column}"
            yield f"{subject}{link} was {amount(value)}.", (value.cell.bbox,), value.row.text
        if value.number and len(value.column.years) == 1:
            series.setdefault((value.cell.row, value.column.family), []).append(value)
    for line in series.values():
        for old, new in pairwise(sorted(line, key=lambda value: min(value.years))):
            if old.amount > 0 and (change := new.amount - old.amount):
                size = f"{format_number(abs(change))} {sheet.unit(new)}".strip()
                yield (
                    (
                        f"{new.row.text} {'rose' if change > 0 else 'fell'} from {amount(old)} in {min(old.years)} "
                        f"to {amount(new)} in {min(new.years)}, {'an increase' if change > 0 else 'a decrease'} "
                        f"of {size} or {format_number(abs(change) / old.amount * 100)}%."
                    ),
                    (old.cell.bbox, new.cell.bbox),
                    new.row.text,
                )
