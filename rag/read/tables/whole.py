"""A table as a whole, for a question that asks for all of it."""

from collections.abc import Sequence
from itertools import groupby

from rag.language.words import coverage
from rag.records import Candidate, Cell
from rag.retrieve.index import full_text, preamble
from rag.retrieve.scope import Hit

FITS = 0.0  # the reranker's log-odds from which a table may be the one that is wanted
LABELLED = 2.0  # the bonus for holding all of the subject in its caption or header, not just in some row

Grid = tuple[tuple[str, ...], ...]


def grid_of(cells: Sequence[Cell]) -> Grid:
    """Its header first. The heading of a group of rows has a row to itself."""
    columns = sorted({cell.column for cell in cells})
    headers = {cell.column: cell.column_header for cell in cells}
    rows, section = [tuple(headers[column] for column in columns)], ""
    for _, group in groupby(sorted(cells, key=lambda cell: cell.row), lambda cell: cell.row):
        row = {cell.column: cell for cell in group}
        if (own := next(iter(row.values())).section) and own != section:
            rows.append((own, *[""] * (len(columns) - 1)))
        section = own
        rows.append(tuple(row[column].text if column in row else "" for column in columns))
    return tuple(rows) if cells else ()


def _labels(hit: Hit) -> str:
    labels = {label for cell in hit.element.cells for label in (cell.column_header, cell.section)}
    return " ".join([preamble(hit.element), *labels])


def whole_table(subject: str, hits: Sequence[Hit]) -> Candidate | None:
    """The table that fits best, if any does. Its text has a line for each row."""
    tables = [hit for hit in hits if hit.element.kind == "table" and hit.element.cells]
    tables = [hit for hit in tables if hit.signals.get("reranker", -9) > FITS or coverage(subject, _labels(hit)) == 1]
    if not tables:
        return None
    hit = max(tables, key=lambda hit: hit.score + LABELLED * coverage(subject, _labels(hit)))
    lines = ["; ".join(filter(None, row)) for row in grid_of(hit.element.cells)]
    context = full_text(hit.element)
    is_named = coverage(subject, context) == 1
    doubt = "" if is_named else "This table fits best, but it does not use all of the question's words."
    text = "\n".join(filter(None, [hit.element.caption, *lines]))
    return Candidate(None, text, (hit.evidence(),), "table", context=context, method="quoted", doubt=doubt)
