"""Sets text and tables as PDFs, so that sets which come as text test the parser too."""

import html
import random
from collections.abc import Sequence
from pathlib import Path

from rag.pdf import compose


def paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = (
        "".join(f"<td class='c{min(i, 1)}'>{html.escape(cell)}</td>" for i, cell in enumerate(row)) for row in rows
    )
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def typeset(body: str, path: Path) -> str:
    """The look is drawn from the file's name: ruled or not, and the font, padding and alignment."""
    if not path.exists():
        pick = random.Random(path.name).choice
        css = (
            f"body {{font-family: {pick(['serif', 'sans-serif'])}; font-size: {pick([9, 10, 11])}pt}}"
            f"table {{border-collapse: collapse; font-size: {pick([8, 9])}pt}}"
            f"td {{border: {pick(['none', '0.5pt solid #444'])}; padding: {pick(['1pt 4pt', '2pt 6pt', '3pt'])}}}"
            f".c1 {{text-align: {pick(['left', 'right'])}}}"
        )
        path.write_bytes(compose.typeset(body, css))
    return path.name
