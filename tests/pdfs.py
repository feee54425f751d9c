"""Small PDFs made on the spot, and ways to look at what was read from them."""

import io

import numpy as np
import pymupdf
from PIL import Image

from rag.pdf import assemble
from rag.pdf.page import parse_page

FILLER = [
    "The harbour board met on the first Monday of each month to review the works.",
    "Its members heard reports on dredging, lighting and the state of the quays.",
    "Minutes of every meeting were posted in the customs house for all to read.",
]


def page_with(lines, document=None, size=11, x=72, y=100, step=16, **style):
    """Returns the document, with one more page that holds these lines."""
    document = pymupdf.open() if document is None else document
    page = document.new_page()
    for index, line in enumerate(lines):
        page.insert_text((x, y + index * step), line, fontsize=size, **style)
    return document


def put_rows(page, rows, xs, y=120, step=18):
    for index, row in enumerate(rows):
        for x, cell in zip(xs, row, strict=True):
            page.insert_text((x, y + index * step), cell, fontsize=10)


def html_table(rows):
    return (
        "<table>" + "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows) + "</table>"
    )


def picture_of(document, degrees=0, dpi=130, clip=None):
    image = document[0].get_pixmap(dpi=dpi, clip=clip).pil_image()
    encoded = io.BytesIO()
    image.rotate(degrees, Image.Resampling.BICUBIC, expand=degrees % 90 == 0, fillcolor="white").save(encoded, "PNG")
    return encoded.getvalue()


def scan_of(original, degrees=0, into=None):
    document = pymupdf.open() if into is None else into
    width, height = (842, 595) if degrees % 180 == 90 else (595, 842)
    page = document.new_page(width=width, height=height)
    page.insert_image(page.rect, stream=picture_of(original, degrees))
    return document


def saved(document, path, **options):
    document.save(path, **options)
    return path


def parsed(document):
    """The pages as a worker would parse them."""
    with pymupdf.open(stream=document.tobytes()) as reopened:
        return [parse_page(page, with_ocr=True) for page in reopened]


def passages(document):
    pages = parsed(document)
    return [
        element for page in assemble.passages(pages, assemble.survey(pages), document.get_toc()) for element in page
    ]


def text_of(document):
    return "\n".join(element.text for element in passages(document))


def cells_of(document):
    cells = (cell for element in passages(document) for cell in element.cells if cell.column)
    return {(cell.row_header, cell.column_header): cell.text for cell in cells}


def red_box(document, page=0):
    """Where the red ink is on the page as a viewer draws it: an oracle that shares no code with the parser."""
    pixels = np.asarray(document[page].get_pixmap().pil_image()).astype(int)
    ys, xs = np.nonzero(pixels[..., 0] - pixels[..., 2] > 80)
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
