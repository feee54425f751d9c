"""Runs and artwork to a page's elements, in reading order."""

from collections.abc import Sequence
from dataclasses import replace

from rag.language.numbers import is_amount
from rag.language.sentences import sentences
from rag.pdf.artwork import Artwork, Shape, find_figures
from rag.pdf.charts import chart_cells
from rag.pdf.columns import regions
from rag.pdf.flows import mark_flows
from rag.pdf.forms import read_form
from rag.pdf.geometry import (
    Row,
    Run,
    area,
    fuse,
    grow,
    rows_of,
    share_inside,
    x_overlap,
    y_overlap,
)
from rag.pdf.grid import build_table
from rag.pdf.paragraphs import CAPTION, name_in_caption, paragraphs
from rag.pdf.tables import BULLET_SIGNS, find_tables, tidy_row
from rag.records import Box, Element, Line, enclose

LABEL_REACH = 1.6  # how far outside a drawing its labels stand, in their own heights
TEXT_BOX_WORDS = 50
CAPTION_REACH = 45.0  # points


def lay_out(runs: list[Run], artwork: Artwork, page: int, fields: Sequence[Box] = ()) -> list[Element]:
    """`fields` are those of a form."""
    runs, entries = read_form(runs, fields, page)
    runs = [run for row in rows_of(runs) for run in _with_bullets(row)]
    mark_flows(runs)
    figures = []
    for box, has_pixels in find_figures(artwork):
        shapes = [shape for shape in artwork.shapes if share_inside(grow(shape.box, 0.5), grow(box, 40)) > 0.5]
        backdrop = has_pixels and area(box) > 0.4 * area(artwork.page)
        inside = set() if backdrop else _labels(box, runs, shapes, has_pixels)
        labels = [run for run in runs if run in inside]
        # Much text and few values make a decorated text box, which should still be read as text.
        words = sum(len(label.text.split()) for label in labels)
        if words < TEXT_BOX_WORDS or sum(is_amount(label.text) for label in labels) > 0.15 * len(labels):
            runs = [run for run in runs if run not in inside]
        figures.append(replace(figure_of(box, labels, page, shapes), unread_picture=has_pixels))

    elements: list[Element] = []
    for region in regions(runs, [*artwork.rules, *(figure.bbox for figure in figures)], artwork.uprights):
        rows = [tidy_row(row) for row in rows_of(region)]
        done = 0
        for start, end in find_tables(rows):
            elements += paragraphs([fuse(row) for row in rows[done:start]], page)
            elements.append(build_table(rows[start:end], artwork, page))
            done = end
        elements += paragraphs([fuse(row) for row in rows[done:]], page)
    for one in [*entries, *figures]:
        after = (i for i, e in enumerate(elements) if e.bbox[1] > one.bbox[1] + 3 and x_overlap(e.bbox, one.bbox) > 0)
        elements.insert(next(after, len(elements)), one)
    return _with_captions(elements)


def _with_bullets(row: Row) -> Row:
    """A list item is a line of a column, however short; two lists side by side are not a table."""
    joined: Row = []
    for run in row:
        after_bullet = bool(joined) and joined[-1].text in BULLET_SIGNS and run.x0 - joined[-1].x1 < 4 * run.size
        joined.append(replace(fuse([joined.pop(), run]), y0=run.y0, y1=run.y1) if after_bullet else run)
        joined[-1].flowing |= joined[-1].text[0] in BULLET_SIGNS and len(joined[-1].text) > 4
    return joined


def figure_of(box: Box, labels: Sequence[Run], page: int, shapes: Sequence[Shape] = ()) -> Element:
    """A figure's text is a small table of its values, after its other labels, a row of them to a line."""
    cells, spent = chart_cells(labels, shapes)
    rows = [[(label.text, label.box) for label in row] for row in rows_of(one for one in labels if one not in spent)]
    categories: dict[str, list[tuple[str, Box]]] = {}
    tabled = {run.box for run in spent}
    for cell in (cell for cell in cells if cell.bbox in tabled):
        row = categories.setdefault(cell.row_header, [(cell.row_header, cell.bbox)] * bool(cell.row_header))
        row.append((": ".join(filter(None, [cell.column_header, cell.text])), cell.bbox))
    text, lines = "", []
    for row in [*rows, *categories.values()]:
        for place, (said, where) in enumerate(row):
            text += (" | " if place else "\n") if text else ""
            lines.append(Line(len(text), len(text) + len(said), where))
            text += said
    return Element("figure", page, enclose([box, *(label.box for label in labels)]), text, tuple(lines), cells)


def _labels(box: Box, runs: Sequence[Run], shapes: Sequence[Shape], has_pixels: bool) -> set[Run]:
    """The short runs in and round a drawing. Prose stays prose, even on top of one."""
    flowing = [run for run in runs if run.is_prose]
    free = [
        run
        for run in runs
        if not CAPTION.match(run.text)
        and not run.flowing
        and not any(
            abs(line.x0 - run.x0) < 2 * run.size
            and 0 < abs(run.y1 - line.y1) < 1.6 * run.size
            and line.size == run.size
            for line in flowing
        )
    ]
    labels = {run for run in free if share_inside(run.box, box) > 0.5}
    if has_pixels:
        return labels
    # Category names stand well to the left of short bars that lie on their side.
    lying = sum(shape.box[2] - shape.box[0] > shape.box[3] - shape.box[1] > 3 for shape in shapes if shape.fill)
    for row in rows_of(run for run in free if run.x1 < box[0] and y_overlap(run.box, box) > 0) if lying >= 3 else []:
        if box[0] - row[-1].x1 < 9 * row[-1].size and not is_amount(row[-1].text):
            labels.add(row[-1])
    short = [run for run in free if not run.is_prose and not (run.bold and run.y1 < box[1] and run.text.count(" ") > 2)]
    sides = enclose([box, *(label.box for label in labels)])
    for _ in range(3):  # labels stack several deep above and below, but beside it they are soon another column's
        _, top, _, bottom = enclose([box, *(label.box for label in labels)])
        reach = (sides[0], top, sides[2], bottom)
        labels.update(run for run in short if share_inside(run.box, grow(reach, LABEL_REACH * run.size)) > 0)
    return labels


def _gap(caption: Element, subject: Element) -> float:
    if x_overlap(caption.bbox, subject.bbox) <= 0:
        return float("inf")
    return max(0.0, -y_overlap(caption.bbox, subject.bbox))


def _with_captions(elements: list[Element]) -> list[Element]:
    """Give each table and figure its numbered caption, or else the lines that introduce it."""
    pairings = sorted(
        (subject.kind != kind, _gap(caption, subject), index, caption.text)
        for caption in elements
        if caption.kind == "text" and (kind := name_in_caption(caption.text).partition(" ")[0])
        for index, subject in enumerate(elements)
        if subject.kind != "text" and _gap(caption, subject) < CAPTION_REACH
    )
    captions: dict[int, str] = {}
    for _, _, index, text in pairings:
        # The panels of one figure stand side by side, and share its caption.
        claimed = [elements[other].bbox for other, taken in captions.items() if taken == text]
        if index not in captions and all(y_overlap(box, elements[index].bbox) > 0 for box in claimed):
            captions[index] = text
    for index, subject in enumerate(elements):
        if subject.kind != "text" and index not in captions:
            lead: list[str] = []
            below = subject
            for above in reversed(elements[max(0, index - 3) : index]):
                if above.kind != "text" or _gap(above, below) > CAPTION_REACH or len(" ".join(lead)) > 110:
                    break
                if lead and len(sentences(above.text)[-1]) > 200:
                    break
                lead.insert(0, sentences(above.text)[-1][-300:])
                below = above
            captions[index] = " ".join(lead)
    return [replace(element, caption=captions.get(index, "")) for index, element in enumerate(elements)]
