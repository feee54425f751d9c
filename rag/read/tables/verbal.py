"""A table said as sentences, so that prose can be checked against it."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from rag.language.measures import Measure, measures_in
from rag.language.numbers import format_number, is_year, years
from rag.language.words import terms
from rag.read.tables.request import read_request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.working import in_full
from rag.records import Box, Cell

MOST_CELLS = 4
CLOSE = 0.3  # in the share of a header's words
LONG_LABEL = 70  # characters


def _states(text: str, claimed: Sequence[Measure]) -> bool:
    return any(one.unsigned().equals(other.unsigned()) for one in measures_in(text)[:1] for other in claimed)


def _changes(sheet: Sheet, row: Sequence[Value], claim: str, claimed: Sequence[Measure]) -> Iterator[str]:
    """Between its last two years. The size is given only where, and as, the claim does: other digits confuse."""
    dated = sorted((one for one in row if one.number and len(one.column.years) == 1), key=lambda one: min(one.years))
    for old, new in pairwise(dated[-2:]):
        if old.column.family == new.column.family and old.amount > 0 and (change := new.amount - old.amount):
            sizes = in_full(sheet, new, format_number(abs(change))), f"{format_number(abs(change) / old.amount * 100)}%"
            stated = [one.number for one in claimed if any(_states(size, [one]) for size in sizes)]
            size = "".join(f" by {claim[number.start : number.end]}" for number in stated)
            moved = "rose" if change > 0 else "fell"
            yield f"{new.row.text} {moved}{size} from {min(old.years)} to {min(new.years)}."


def rows_in_words(cells: Sequence[Cell], context: str, claim: str) -> Iterator[tuple[str, tuple[Box, ...]]]:
    """Each row, with the cells that it rests on: those whose column the claim names, or else the first few."""
    sheet, named = Sheet(cells, context, request := read_request(claim)), set(terms(claim))
    claimed = [one for one in measures_in(claim) if not is_year(claim[one.number.start : one.number.end])]

    def fit(value: Value) -> float:
        """Labels choose the cell, and its value only breaks a tie: a claim may give another cell's value."""
        header = set(terms(value.column.text))
        is_other_year = bool(years(claim) and value.column.years) and value.column.years.isdisjoint(years(claim))
        return len(header & named) / (len(header) or 1) + 0.01 * _states(in_full(sheet, value), claimed) - is_other_year

    is_of_change = request.wants("change", "rise", "fall")
    for _, group in groupby(sheet.values, lambda value: value.cell.row):
        values = [value for value in group if value.cell.column and value.cell.text != value.row.text]
        if not values:
            continue
        best = sorted(values, key=lambda value: -fit(value))[:MOST_CELLS]
        # A claim may compare the column that it names with another, such as the year before.
        if len(claimed) < 2 and not is_of_change and all(value.number for value in values):
            best = [value for value in best if fit(value) > fit(best[0]) - CLOSE]
        elif named_years := years(claim):
            meant = {*named_years, named_years[0] - (len(named_years) == 1)}
            best = [value for value in best if value.column.years & meant or not value.column.years] or best
        row = [value for value in values if value in best]
        subject = ": ".join(filter(None, [row[0].row.section, row[0].row.text])) or "The total"
        said = [f"{subject}{_link(value.column.text)} was {in_full(sheet, value)}." for value in row]
        if len(subject) > LONG_LABEL:
            said = [f"{subject}.", *(f"{value.column.text}: {in_full(sheet, value)}." for value in row)]
        changes = _changes(sheet, row, claim, claimed) if is_of_change else ()
        yield " ".join([*dict.fromkeys(said), *changes]), tuple(value.cell.bbox for value in row)


def latest_in_words(cells: Sequence[Cell], context: str, label: str) -> Iterator[tuple[str, tuple[Box, ...]]]:
    """The last two years of each row with this label."""
    sheet = Sheet(cells, context, read_request(label))
    for row, values in groupby(sheet.values, lambda value: value.row):
        dated = sorted((one for one in values if one.number and len(one.years) == 1), key=lambda one: min(one.years))
        if terms(row.text) == terms(label) and len(dated) > 1 and dated[-2].years != dated[-1].years:
            old, new = (f"{in_full(sheet, one)} in {min(one.years)}" for one in dated[-2:])
            moved = "up from" if dated[-1].amount > dated[-2].amount else "down from"
            moved = "as against" if dated[-1].amount == dated[-2].amount else moved
            yield f"{row.text.rstrip(' .')}: {new}, {moved} {old}.", (dated[-1].cell.bbox, dated[-2].cell.bbox)


def _link(column: str) -> str:
    return "" if not column else f" in {column}" if is_year(column) else f" for {column}"
