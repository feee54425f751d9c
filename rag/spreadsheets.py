"""Reviews and tables as CSV and XLSX. Text from a PDF stays text, and is never a formula."""

import csv
import io
from collections.abc import Iterable, Sequence

import xlsxwriter

from rag.exports import STATUS_NAMES
from rag.records import Document, Finding

COLUMNS = ("File", "Question", "Value", "Status", "Page", "Source text")
QUOTED_CHARS = 400
TINTS = {"verified": "#DCF3E3", "unverified": "#FDF0D0", "conflict": "#FDE5E4"}


def _inert(cell: str | int) -> str | int:
    """A spreadsheet would run text that opens like a formula. A negative number is left to be one."""
    if isinstance(cell, int) or not cell.lstrip().startswith(("=", "+", "-", "@")):
        return cell
    is_number = cell[0] == "-" and cell[1:].strip("$€£%").replace(",", "").replace(".", "", 1).isdigit()
    return cell if is_number else f"'{cell}"


def as_csv(rows: Iterable[Sequence[str | int]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def as_tsv(rows: Iterable[Sequence[str]]) -> str:
    """For pasting into a spreadsheet."""
    return "\n".join("\t".join(str(_inert(" ".join(cell.split()).replace('"', "″"))) for cell in row) for row in rows)


def _line(finding: Finding) -> list[str | int]:
    place = finding.place
    source: list[str | int] = [place.page, " ".join(place.text.split())[:QUOTED_CHARS]] if place else ["", ""]
    return [finding.doc_name, finding.question, finding.value, STATUS_NAMES[finding.status], *source]


def review_as_csv(findings: Sequence[Finding]) -> bytes:
    return as_csv([COLUMNS, *map(_line, findings)])


def review_as_xlsx(questions: Sequence[str], grid: Sequence[tuple[Document, Sequence[Finding | None]]]) -> bytes:
    """One sheet with a row for each file, and one with a row for each cell and its source."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        plain = {"text_wrap": True, "valign": "top"}
        heading, body = book.add_format(plain | {"bold": True}), book.add_format(plain)
        tinted = {STATUS_NAMES[status]: book.add_format(plain | {"bg_color": tint}) for status, tint in TINTS.items()}

        def add_sheet(name: str, rows: Sequence[Sequence[str | int]], widths: Sequence[int]) -> None:
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 1)
            for column, width in enumerate(widths):
                sheet.set_column(column, column, width)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    write = sheet.write_number if isinstance(cell, int) else sheet.write_string
                    write(number, column, cell, tinted.get(str(cell), body) if number else heading)

        header = ["File", *(label for question in questions for label in (question, "Status", "Page"))]
        rows = [
            [document.name, *(part for cell in cells for part in (_line(cell)[2:5] if cell else ["", "", ""]))]
            for document, cells in grid
        ]
        add_sheet("Review", [header, *rows], [34, *[28, 12, 6] * len(questions)])
        lines = [_line(cell) for _, cells in grid for cell in cells if cell]
        add_sheet("Sources", [COLUMNS, *lines], [34, 34, 28, 12, 6, 80])
    return file.getvalue()
