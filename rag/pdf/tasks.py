"""What a worker process can be asked to do. Only workers import this, and PyMuPDF with it."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import pymupdf
from PIL import Image

from rag.errors import BadFile, OverLimit, PasswordNeeded
from rag.language.words import tidy
from rag.pdf.compose import plant, typeset
from rag.pdf.glyphs import move
from rag.pdf.page import parse_page, read_picture, unrotate
from rag.records import Box, Element, Page

__all__ = ["admit", "bare_text", "highlight", "outline", "parse", "plant", "read_figure", "render", "typeset"]

pymupdf.TOOLS.mupdf_display_errors(False)

MAX_ZOOM = 6.0
WAS_LOCKED = "PagewitnessWasLocked"  # in the catalogue of the library's own copy


def _open(path: Path) -> pymupdf.Document:
    # Decoded images would otherwise pile up to 256 MB in each worker.
    pymupdf.TOOLS.store_shrink(100)
    pymupdf.TOOLS.reset_mupdf_warnings()
    return pymupdf.open(path, filetype="pdf")


def admit(path: Path, name: str, password: str | None) -> int:
    """Check that `path` is a whole PDF and return its page count. A locked one is unlocked in place."""
    data = path.read_bytes()
    if b"%PDF-" not in data[:4096]:
        raise BadFile(f"{name} is not a PDF.")
    cut_short = data.rfind(b"startxref") < max(0, data.rfind(b" obj"))
    damaged = BadFile(f"{name} is damaged{': it is truncated' if cut_short else ''}. Download or export it again.")
    try:
        document = pymupdf.open(stream=data, filetype="pdf")
    except pymupdf.FileDataError:
        raise damaged from None
    with document:
        if not document.is_pdf or (cut_short and document.is_repaired):
            raise damaged
        if document.needs_pass:
            if not password:
                raise PasswordNeeded(f"{name} needs a password.")
            if not document.authenticate(password):
                raise PasswordNeeded(f"{name} needs a password, and the one given is wrong.")
            document.xref_set_key(document.pdf_catalog(), WAS_LOCKED, "true")
            with path.open("wb") as unlocked:
                unlocked.write(document.tobytes(encryption=pymupdf.PDF_ENCRYPT_NONE))
                os.fsync(unlocked.fileno())
        if not document.page_count:
            raise BadFile(f"{name} has no pages.")
        return int(document.page_count)


def parse(path: Path, numbers: Sequence[int], with_ocr: bool) -> list[Page]:
    with _open(path) as document:
        return [_parsed(document[number - 1], with_ocr) for number in numbers]


def _parsed(page: pymupdf.Page, with_ocr: bool) -> Page:
    width, height = page.rect.width, page.rect.height
    try:
        return parse_page(page, with_ocr)
    except OverLimit as error:
        return Page(page.number + 1, width, height, problem=str(error))


def bare_text(path: Path, numbers: Sequence[int]) -> str:
    """As a plain extractor gives it, hidden text and all."""
    with _open(path) as document:
        return "\n".join(document[number - 1].get_text() for number in numbers or [1])


def outline(path: Path) -> list[tuple[int, str, int]]:
    """The bookmarks, each as (level, title, page)."""
    with _open(path) as document:
        return [(level, tidy(title), page) for level, title, page in document.get_toc()]


def read_figure(path: Path, figure: Element) -> Element:
    with _open(path) as document:
        return read_picture(document[figure.page - 1], figure)


def render(path: Path, places: Sequence[tuple[int, Box | None]], longest_side: int) -> list[bytes]:
    """A JPEG of each page, or of a box on it."""
    pictures = []
    with _open(path) as document:
        for number, box in places:
            page = document[number - 1]
            clip = page.rect & box if box else page.rect
            clip = page.rect if clip.is_empty else clip
            zoom = min(MAX_ZOOM, longest_side / max(clip.width, clip.height))
            pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), clip=clip)
            encoded = io.BytesIO()
            image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)
            image.save(encoded, "JPEG", quality=88, subsampling=0)
            pictures.append(encoded.getvalue())
    return pictures


def highlight(
    path: Path, marks: Sequence[tuple[int, Sequence[Box], str]], name: str = "", password: str | None = None
) -> bytes:
    """A copy of the PDF with a highlight annotation and its note at each (page, boxes, note)."""
    with _open(path) as document:
        if password is None and document.xref_get_key(document.pdf_catalog(), WAS_LOCKED)[1] == "true":
            raise PasswordNeeded(f"{name} came locked. Give a password for its highlighted copy.")
        for number, boxes, note in marks:
            page = document[number - 1]
            rotation, from_viewer = page.rotation, ~unrotate(page)
            annotation = page.add_highlight_annot([pymupdf.Rect(move(box, from_viewer)) for box in boxes])
            annotation.set_info(title="Pagewitness", content=note)
            annotation.update()
            page.set_rotation(rotation)
        lock = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": password, "owner_pw": password}
        return bytes(document.tobytes(deflate=True, **(lock if password else {})))
