"""Sticky notes, remarks on highlights, and comments typed on the page."""

from collections.abc import Sequence

import pymupdf

from rag.language.words import tidy
from rag.pdf.geometry import share_inside
from rag.pdf.glyphs import Word
from rag.records import COMMENT, Element, Line

MOST_CHARS = 5_000
_UNSHOWN = pymupdf.PDF_ANNOT_IS_HIDDEN | pymupdf.PDF_ANNOT_IS_NO_VIEW | pymupdf.PDF_ANNOT_IS_INVISIBLE


def read_comments(page: pymupdf.Page, visible: Sequence[Word]) -> tuple[list[Element], set[Word]]:
    """The comments, and those of the page's words that belong to them."""
    comments, taken = [], set[Word]()
    for note in page.annots():
        text, box = tidy(note.info["content"])[:MOST_CHARS], tuple(note.rect & page.rect)
        if note.flags & _UNSHOWN or note.type[0] == pymupdf.PDF_ANNOT_POPUP or not note.opacity or note.rect.is_empty:
            continue
        if note.type[0] == pymupdf.PDF_ANNOT_FREE_TEXT:  # it says what it is seen to say
            own = [word for word in visible if word.text in text and share_inside(word.box, box) > 0.5]
            own = [word for word in own if word.line > own[-1].line - len(note.get_text().splitlines())]
            text = " ".join(word.text for word in own)
            taken.update(own)
        if any(map(str.isalnum, text)) and note.rect.intersects(page.rect):
            text = f"{COMMENT}: {text}"
            comments.append(Element("text", page.number + 1, box, text, (Line(0, len(text), box),), is_comment=True))
    return comments, taken
