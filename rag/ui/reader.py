"""What the reader is sent: a document's outline, a page with its text, and where some words stand."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from rag import Library
from rag.errors import UnknownId
from rag.language.words import tidy
from rag.pdf.geometry import share_inside
from rag.pdf.paragraphs import name_in_caption
from rag.records import Box, Element
from rag.retrieve.index import PassageIndex
from rag.ui.drawing import PAGE_PIXELS, data_uri
from rag.ui.outbox import Updates
from rag.ui.panels import Click

MOST_HEADINGS = 600
MOST_MATCHES = 500


def _index(library: Library, doc_id: str) -> PassageIndex:
    if (index := library.retriever.index_of(doc_id)) is None:
        raise UnknownId(f"{library.document(doc_id).name} has not been read yet.")
    return index


def _contents(library: Library, click: Click) -> Updates:
    index, headings = _index(library, click.id), []
    for heading, passages in islice(index.sections.items(), MOST_HEADINGS):
        first = index.passage(passages[0])
        headings.append(
            {"text": heading, "depth": first.headings.index(heading), "page": first.page, "top": first.bbox[1]}
        )
    return {"name": library.document(click.id).name, "sizes": index.sizes, "labels": index.labels, "headings": headings}


def _print_of(element: Element) -> Iterator[tuple[str, Box]]:
    """Each line or cell, with the space or break that follows it. Hidden text is not among them, and a scan's is."""
    cells = element.cells if element.kind == "table" else ()
    for line in element.lines:
        if inside := [cell for cell in cells if share_inside(cell.bbox, line.bbox) > 0.5]:
            yield from ((cell.text + ("\n" if cell is inside[-1] else "\t"), cell.bbox) for cell in inside)
        else:
            yield (
                element.text[line.start : line.end].replace(" | ", "\t")
                + (element.text[line.end : line.end + 1] or "\n"),
                line.bbox,
            )


def _sheet(library: Library, click: Click) -> Updates:
    index = _index(library, click.id)
    image = data_uri(library.page_image(click.id, click.number, size=PAGE_PIXELS), "image/jpeg")
    numbers = np.flatnonzero(np.frombuffer(index.pages, np.uint32) == click.number).tolist()
    elements = {number: index.passage(number) for number in numbers}
    figures = [
        {"number": number, "box": one.bbox, "name": name_in_caption(one.caption) or "the figure"}
        for number, one in elements.items()
        if one.kind == "figure"
    ]
    lines = [line for one in elements.values() if one.kind != "figure" for line in _print_of(one)]
    # A scanned picture's print is stored twice: as text, and as the picture's labels.
    labels = [line for one in elements.values() if one.kind == "figure" for line in _print_of(one)]
    lines += [(text, box) for text, box in labels if not any(share_inside(other, box) > 0.5 for _, other in lines)]
    return {"image": image, "lines": lines, "figures": figures}


def _boxes(element: Element, start: int, end: int) -> Iterator[Box]:
    """Within a line, a character's place is estimated from its position."""
    for line in element.lines:
        if line.start < end and start < line.end:
            left, top, right, bottom = line.bbox
            step = (right - left) / (line.end - line.start)
            first, last = (0, line.end - line.start) if element.cells else (start - line.start, end - line.start)
            yield max(left, left + step * first), top, min(right, left + step * last), bottom


def _find(library: Library, click: Click) -> Updates:
    wanted = tidy(click.text)[: library.settings.max_question_chars]
    pattern = re.compile(r"[\s|]+".join(map(re.escape, wanted.split())).replace("'", "['’]"), re.IGNORECASE)
    matches = (
        {"doc": click.id, "page": element.page, "boxes": list(_boxes(element, *match.span())) or [element.bbox]}
        for element in (_index(library, click.id) if wanted else ())
        for match in pattern.finditer(element.text)
    )
    return {"places": list(islice(matches, MOST_MATCHES))}


READINGS: dict[str, Callable[[Library, Click], Updates]] = {"contents": _contents, "sheet": _sheet, "find": _find}
