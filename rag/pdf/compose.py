"""Makes PDFs: a passage typeset on its own, or a real page with text hidden in it."""

import io
from collections.abc import Sequence
from pathlib import Path

import pymupdf

PLAIN_STYLE = "body {font-size: 10pt} table {border-collapse: collapse} td {border: 0.5pt solid #444; padding: 3pt 6pt}"


def typeset(html: str, css: str = PLAIN_STYLE) -> bytes:
    """The same input always gives the same bytes."""
    buffer, sheet = io.BytesIO(), pymupdf.paper_rect("a4")
    body = pymupdf.Rect(48, 54, sheet.width - 48, sheet.height - 54)
    writer = pymupdf.DocumentWriter(buffer)
    pymupdf.Story(html, user_css=css).write(writer, lambda *_: (sheet, body, None))
    writer.close()
    with pymupdf.open(stream=buffer.getvalue()) as document:
        document.subset_fonts()
        return bytes(document.tobytes(garbage=3, deflate=True, no_new_id=True))


def plant(path: Path, number: int, texts: Sequence[str]) -> tuple[bytes, str]:
    """One page with the texts hidden in it, and all that a plain text extractor would read there."""
    disguises = ({"render_mode": 3, "fontsize": 7}, {"fill_opacity": 0, "fontsize": 7}, {"fontsize": 0.8})
    with pymupdf.open(path) as original, pymupdf.open() as copy:
        copy.insert_pdf(original, from_page=number - 1, to_page=number - 1)
        page = copy[0]
        for index, text in enumerate(texts):
            area = pymupdf.Rect(20, 6 + 30 * index, page.cropbox.width - 20, 120 + 30 * index)
            page.insert_textbox(area, text, fontname="helv" if text.isascii() else "china-s", **disguises[index % 3])
        return bytes(copy.tobytes(deflate=True, no_new_id=True)), " ".join(page.get_text(sort=True).split())
