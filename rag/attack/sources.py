"""A passage or table on its way into the arena. True and forged ones are typeset alike."""

import html
import re
from dataclasses import dataclass, replace

from rag.records import Element
from rag.retrieve.index import preamble

Grid = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Source:
    lead: str  # headings and caption
    prose: str = ""
    grid: Grid = ()

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.lead, self.prose, *(" | ".join(row) for row in self.grid)]))

    @property
    def html(self) -> str:
        paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in f"{self.lead}\n{self.prose}".split("\n") if line)
        rows = "".join("<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in row) + "</tr>" for row in self.grid)
        return paragraphs + (f"<table>{rows}</table>" if rows else "")

    def replacing(self, old: str, new: str) -> "Source":
        """With a value swapped wherever it stands whole."""
        whole = re.compile(rf"(?<![A-Za-z\d.,]){re.escape(old)}(?![A-Za-z\d]|[.,]\d)".replace(r"\ ", r"\s+"))

        def swap(text: str) -> str:
            return whole.sub(lambda _: new, text)

        return replace(
            self, lead=swap(self.lead), prose=swap(self.prose), grid=tuple(tuple(map(swap, row)) for row in self.grid)
        )


def source_of(element: Element) -> Source:
    values = [cell for cell in element.cells if cell.column and cell.text != cell.row_header]
    if not values:
        return Source(preamble(element), element.text)
    columns = {cell.column: cell.column_header or "Value" for cell in sorted(values, key=lambda cell: cell.column)}
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for cell in values:
        rows.setdefault((cell.row, f"{cell.section} {cell.row_header}".strip()), {})[cell.column] = cell.text
    body = ((label, *(cells.get(column, "") for column in columns)) for (_, label), cells in rows.items())
    return Source(preamble(element), grid=(("", *columns.values()), *body))
