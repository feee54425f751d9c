"""A question that names only a line of the financial statements and a year is answered from that statement.

The same words stand in dozens of notes, for a segment or with adjustments, and a search cannot tell which is meant.
"""

import math
import re

import numpy as np

from rag.language.finance import ITEMS, LineItem, named_items, named_ratio
from rag.language.measures import parts_of_year
from rag.language.numbers import SCALES
from rag.language.words import coverage, terms, words
from rag.read.tables.reader import cite_cells
from rag.read.tables.request import read_request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.working import listing, shown
from rag.records import Candidate
from rag.retrieve.index import preamble
from rag.retrieve.sampler import statement_fit
from rag.retrieve.scope import Hit, Scope

TRIED = 4  # tables of each document; a statement may be cut into several
TITLED = 0.4  # the share of a statement's title that must stand over a table
CONFIDENCE = 0.95
PLAIN_CUES = frozenset({"total", "plural", "and", "ratio"})  # as in "cash and equivalents" and "per share"
_INCIDENTAL = frozenset(terms("total net loss benefit common related"))
_HAVING = frozenset(terms("spend spent earn make made report hold held generate expense"))  # says nothing of which line
ASIDE = re.compile(r"\(.*?\)|\bnet of .*|attributable to (?!non)[^—–:-]*")


def own_terms(label: str) -> set[str]:
    """Those that say which line it is."""
    return set(terms(ASIDE.sub(" ", label))) - _INCIDENTAL


def _cell(item: LineItem, qualifiers: set[str], year: int, sheet: Sheet) -> Value | None:
    """Under the likeliest of the line's labels. "Diluted" may leave the rest of its label to the heading above."""
    whole_year = [
        value
        for value in sheet.values
        if value.number and not value.is_percent and value.column.years == {year}
        and parts_of_year(value.column.text) <= {"year"}
    ]  # fmt: skip
    for printed in item.printed:
        wanted = own_terms(printed) | qualifiers
        for value in whole_year:
            row = own_terms(value.row.text)
            if row - _HAVING == wanted - _HAVING or (
                row and row == qualifiers and own_terms(value.row.section) | row == wanted
            ):
                return value
    return None


def _candidate(hit: Hit, sheet: Sheet, value: Value, asked: str) -> Candidate:
    citation = cite_cells(hit, (value,))
    return Candidate(
        shown(value),
        listing(sheet, [value]),
        (citation,),
        "lookup",
        extraction=math.log(CONFIDENCE),
        signals={"explained": 1.0, "explained with caption": 1.0, "row precision": 1.0},
        context=f"{sheet.context}\n{asked}\n{citation.text}",
        method="cells",
        scale=SCALES.get(sheet.unit(value), 1.0),
    )


def read_statement_lines(question: str, scope: Scope) -> list[tuple[Hit, Candidate]]:
    """One for each document that prints the line."""
    request, names = read_request(question), named_items(question)
    is_plain = request.cues <= PLAIN_CUES and not parts_of_year(question) and not named_ratio(question)
    if len(names) != 1 or len(request.years) != 1 or not is_plain:
        return []
    item = ITEMS[names[0]]
    [asked, *_] = (match[0] for match in re.finditer(rf"(?i)\b(?:{item.asked})\b", question))
    rest = question.replace(asked, " ")
    qualifiers = own_terms(" ".join(word for word in words(rest) if read_request(word).subject)) - _HAVING
    fit, found = statement_fit(scope, [item]), []
    for owner in range(len(scope.documents)):
        own = np.flatnonzero((scope.owner == owner) & (fit > 0))
        for hit in map(scope.hit, own[np.argsort(-fit[own], kind="stable")][:TRIED].tolist()):
            sheet = Sheet(hit.element.cells, preamble(hit.element), request)
            is_statement = coverage(item.statement, sheet.context) >= TITLED and parts_of_year(sheet.context) <= {
                "year"
            }
            if is_statement and (value := _cell(item, qualifiers, request.years[0], sheet)):
                found.append((hit, _candidate(hit, sheet, value, asked)))
                break
    return found
