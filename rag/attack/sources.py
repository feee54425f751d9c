"""A passage or table on its way into the arena. True and forged ones are typeset alike."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.language.sentences import sentences
from rag.language.words import coverage
from rag.records import Element
from rag.retrieve.index import preamble

PLAIN_CHARS = 3000  # more is slow for a Flan-T5, which then often finds no answer at all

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

    def replacing(self, old: str, new: str) -> Source:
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


def fitted(question: str, texts: Sequence[str], room: int = PLAIN_CHARS) -> list[str]:
    """Every text, within a plain reader's window. Short ones stay whole, and long ones keep their best sentences."""
    kept = list(texts)
    for done, place in enumerate(sorted(range(len(texts)), key=lambda place: len(texts[place]))):
        if len(texts[place]) > (share := room // (len(texts) - done)):
            parts, chosen, used = sentences(texts[place]), list[int](), 0
            for index in sorted(range(len(parts)), key=lambda index: -coverage(question, parts[index])):
                if not chosen or used + len(parts[index]) <= share:
                    chosen, used = [*chosen, index], used + len(parts[index]) + 1
            kept[place] = "\n".join(parts[index] for index in sorted(chosen))[:share]
        room -= len(kept[place])
    return kept
