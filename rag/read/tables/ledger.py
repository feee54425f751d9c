"""Bank and account statements: entries with a running balance, which may go on for several pages."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rag.language.numbers import format_number
from rag.read.tables.reader import cite_cells
from rag.read.tables.request import Request, label_terms
from rag.read.tables.sheet import Label, Sheet, Value
from rag.read.tables.working import listing, shown
from rag.records import Candidate
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit, Scope

Entry = tuple[Hit, Sheet, Value]

CONFIDENCE = 0.95
_AT_THE_END = re.compile(r"(?i)\b(?:clos|end|final|last|latest|current|now|left|remain)")


def _running_balance(sheet: Sheet) -> Label | None:
    """The column that changes from row to row by an amount printed beside it."""
    amounts: dict[Label, dict[Label, float]] = {}
    for value in sheet.values:
        if value.number:
            amounts.setdefault(value.row, {})[value.column] = value.amount
    for column in sheet.columns:
        rows = [row for row in amounts.values() if column in row]
        follows = [
            any(other is not column and amount and abs(abs(row[column] - before[column]) - abs(amount)) < 0.006
                for other, amount in row.items())
            for before, row in pairwise(rows)
        ]  # fmt: skip
        if len(follows) >= 2 and sum(follows) > 0.7 * len(follows):
            return column
    return None


def _entries(first: Hit, request: Request, scope: Scope) -> list[Entry]:
    """From every table of its document that has the same columns."""
    headers = {cell.column_header for cell in first.element.cells}
    tables = np.flatnonzero(scope.of_kind("table") & (scope.owner == scope.owner[first.number])).tolist()
    entries = []
    for hit in (first if number == first.number else scope.hit(number) for number in tables):
        if {cell.column_header for cell in hit.element.cells} <= headers:
            sheet = Sheet(hit.element.cells, preamble(hit.element), request)
            entries += [(hit, sheet, value) for value in sheet.values if value.number]
    return entries


def read_ledger(request: Request, hits: Sequence[Hit], scope: Scope) -> Candidate | None:
    """The closing balance, or the total for one payee."""
    for hit in hits:
        sheet = Sheet(hit.element.cells, preamble(hit.element), request) if hit.element.kind == "table" else None
        if sheet and (balance := _running_balance(sheet)):
            entries = _entries(hit, request, scope)
            balances = [entry for entry in entries if entry[2].column.text == balance.text]
            chosen = _of_payee([entry for entry in entries if entry not in balances], request)
            is_dated = any(character.isdigit() for character in request.text)
            if balance.matched and _AT_THE_END.search(request.text) and not is_dated:
                chosen = balances[-1:]
            return _candidate(chosen) if chosen else None
    return None


def _of_payee(entries: Sequence[Entry], request: Request) -> list[Entry]:
    """The entries that the question names, if there are several and it does not ask for something else of them."""
    if request.wants("average", "most", "least", "which", "count", "each", "difference", "yes no"):
        return []
    best = max((value.row.matched for _, _, value in entries), key=len, default=frozenset())
    named = [entry for entry in entries if entry[2].row.matched == best and not entry[2].row.is_total]
    nearest = max((value.column.strength for _, _, value in named), default=0)
    named = [entry for entry in named if entry[2].column.strength == nearest]
    is_one_kind = len({value.column.text for _, _, value in named}) == 1
    return named if best and len(named) > 1 and is_one_kind else []


def _candidate(entries: Sequence[Entry]) -> Candidate:
    values = [value for _, _, value in entries]
    places = {hit.number: hit for hit, _, _ in entries}.values()
    listed = "\n".join(listing(sheet, [value]) for _, sheet, value in entries)
    decimals = max(value.number.decimals for value in values if value.number)
    total = f"{sum(value.amount for value in values):,.{decimals}f}"
    working = f"{' + '.join(format_number(value.amount) for value in values)} = {total}" * (len(values) > 1)
    # "Spend" and "closing" name the operation. Only a word that the statement uses elsewhere goes unexplained.
    missed = entries[0][1].subject & entries[0][1].vocabulary - set(label_terms(listed))
    explained = 1 / (1 + len(missed))
    return Candidate(
        total if working else shown(values[0]),
        f"{working}\n{listed}".strip(),
        tuple(cite_cells(hit, tuple(value for own, _, value in entries if own is hit)) for hit in places),
        "sum" if working else "running balance",
        extraction=math.log(CONFIDENCE * explained),
        signals={"calculated": 1.0, "explained": explained, "explained with caption": explained, "row precision": 1.0},
        context=listed,
        method="cells",
        working=working,
    )
