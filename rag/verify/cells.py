"""A figure from a table is checked, and shown, with what it is a figure of."""

from dataclasses import dataclass

from rag.language.numbers import cell_number, find_numbers
from rag.read.tables.request import label_terms, read_request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.statements import ASIDE
from rag.read.tables.working import in_full, shown
from rag.records import Candidate, Evidence
from rag.retrieve.index import preamble
from rag.retrieve.scope import Scope
from rag.verify.conditions import missing_period
from rag.verify.equivalence import equivalent

IN_THEIR_UNIT = ("difference", "sum", "average")  # calculations whose result has its operands' unit


@dataclass(frozen=True)
class Cells:
    """Those that an answer rests on."""

    sheet: Sheet
    values: list[Value]

    def headline(self, candidate: Candidate) -> str:
        short, first = candidate.short or "", self.values[0]
        is_bare = (number := cell_number(short)) and number.scale == 1 and short[-1].isdigit()
        if candidate.working:
            has_unit = candidate.reader in IN_THEIR_UNIT and not first.is_percent
            return in_full(self.sheet, first, short) if is_bare and has_unit else short
        return in_full(self.sheet, first) if is_bare and equivalent(short, shown(first)) else short

    def blank(self) -> list[str]:
        """The column that the question names, if the table leaves it empty in this row."""
        value, sheet = self.values[0], self.sheet
        filled = {one.column for one in sheet.values if one.row is value.row}
        named = [one for one in sheet.columns if one.fit["exact"] and one.matched - value.row.matched]
        is_blank = len(self.values) == 1 and value.row.matched and filled.isdisjoint(named)
        return [one.text for one in named if is_blank and one is not sheet.columns[0]]

    def doubt(self) -> str:
        """Why they may be figures of something other than what was asked."""
        sheet, question = self.sheet, self.sheet.request.text
        for value in self.values:
            labels = f"{value.column.text} {value.row.section} {value.row.text}"
            if period := missing_period(question, labels, sheet.context):
                return f"The figure is for another period than {period[0]}."
            beside = [one for one in sheet.values if one.row is value.row and one.cell.column and one is not value]
            if (
                not value.column.text
                and len(self.values) == 1
                and any(one.cell.text != value.cell.text for one in beside)
            ):
                return "Its column has no header, and the row holds other values."
            row = set(label_terms(ASIDE.sub(" ", value.row.text))) - {"total", "net"}
            if sheet.subject and sheet.subject < row and row - set(sheet.request.terms) and len(self.values) == 1:
                return f"The row is “{value.row.text}”, which may be narrower than what was asked."
        return ""


def cells_behind(candidate: Candidate, place: Evidence, question: str, scope: Scope) -> Cells | None:
    """The cells that were cited; or, of a value that was read as text, the cited cell that holds it, or should."""
    hit = scope.holding(place) if place.kind == "table" and candidate.short else None
    if hit is None:
        return None
    sheet = Sheet(hit.element.cells, preamble(hit.element), read_request(question))
    values = [value for value in sheet.values if value.cell.column and find_numbers(value.cell.text)]
    cited = [value for value in values if value.cell.bbox in place.boxes]
    if candidate.method != "cells":
        holding = [value for value in cited or values if equivalent(shown(value), candidate.short or "")]
        is_made_up = not holding and not candidate.working and find_numbers(candidate.short or "")
        cited = sorted(cited if is_made_up else holding, key=lambda value: -value.row.strength - value.column.strength)[
            :1
        ]
    return Cells(sheet, cited) if cited else None
