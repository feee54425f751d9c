"""One page, from PDF objects to elements with boxes as a viewer shows them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pymupdf
from rapidfuzz import fuzz, process

from rag.language.words import is_unspaced, words
from rag.pdf import ocr
from rag.pdf.artwork import Artwork, read_artwork
from rag.pdf.comments import read_comments
from rag.pdf.forms import read_widgets
from rag.pdf.geometry import Run, area, grow, intersect, share_inside
from rag.pdf.glyphs import Word, garbled_fonts, move, read_words
from rag.pdf.layout import figure_of, lay_out
from rag.pdf.line_numbers import line_numbers
from rag.pdf.runs import to_runs
from rag.pdf.text_layer import mark_struck, printed_lines
from rag.pdf.visibility import hidden_words, stand_on_ink
from rag.records import Box, Element, Page

# Scripts that the OCR model cannot read. For these, a scan's own text layer is all there is.
_BEYOND_OCR = re.compile("[\u0400-\u1cff\uac00-\ud7af\ufb50-\ufdff\ufe70-\ufefc]")
AGREEMENT = 80  # of 100, between a scan's text layer and our reading of its pixels
DENSE_SCAN_CHARS = 1500  # beyond this a scanned page is a page of text, not a picture


def parse_page(page: pymupdf.Page, with_ocr: bool) -> Page:
    """Without `with_ocr`, a page that needs it gives what its text layer has, and says so."""
    shown = page.rect
    to_viewer = unrotate(page)
    paths = page.get_cdrawings()
    artwork = read_artwork(page, paths, 0)
    lines, replacements = printed_lines(page)
    mark_struck(lines, artwork.rules)
    layer = read_words(lines)
    unseen = hidden_words(page, layer, paths)
    hidden, visible = [word for word in layer if word in unseen], [word for word in layer if word not in unseen]
    garbled = garbled_fonts(visible)
    visible = [word for word in visible if not (with_ocr and word.font in garbled)]
    comments, apart = read_comments(page, visible)
    apart |= line_numbers(visible)
    body, fields = read_widgets(page, [word for word in visible if word not in apart])
    directions: dict[int, list[Word]] = defaultdict(list)
    for word in body:
        directions[word.angle].append(word)
    # A watermark has many words, but few different ones.
    angle: float = max(directions, key=lambda key: len({word.text for word in directions[key]}), default=0)
    artwork = read_artwork(page, paths, angle) if angle else artwork
    pictured = _is_picture(artwork, len(visible))
    needs_ocr = pictured or bool(garbled) or stand_on_ink(page, hidden, visible)

    runs = to_runs(directions.pop(int(angle), []), int(angle), artwork.uprights)
    groups = [(turn, to_runs(group, turn)) for turn, group in directions.items()]
    groups = [(turn, list({run.text: run for run in group}.values()) if turn % 90 else group) for turn, group in groups]
    set_aside = [run.text for turn in {word.angle for word in hidden} for run in _runs_at(hidden, turn)]
    problem = ""
    if needs_ocr and with_ocr:
        scan = ocr.scan(page, tuple(page.rect), [word.box for word in visible])
        read, set_aside = _reconcile(scan, hidden)
        if len(scan.unread) > max(4, len(read)):
            problem = "has print that OCR could not read"
        if len(read) > len(runs) and scan.angle != angle:
            groups.append((int(angle), runs))
            angle, runs = scan.angle, read
            artwork = read_artwork(page, paths, angle)
        else:
            runs += [_moved(run, pymupdf.Matrix(scan.angle - angle)) for run in read]
    elif needs_ocr:
        set_aside, runs = [], [] if garbled else runs

    shown_text = " ".join(run.text for run in runs)
    fields = [move(field, pymupdf.Matrix(-angle)) for field in fields]
    arrange = _lay_out_scan if pictured and with_ocr else partial(lay_out, fields=fields)
    elements = _placed(arrange(runs, artwork, page.number + 1), angle, to_viewer, shown)
    for turn, group in groups:
        elements += _placed(lay_out(group, Artwork(artwork.page), page.number + 1), turn, to_viewer, shown)
    return Page(
        page.number + 1,
        shown.width,
        shown.height,
        _label(page),
        (*elements, *_placed(comments, 0, to_viewer, shown)),
        tuple(text for text in [*set_aside, *replacements] if _could_matter(text, shown_text)),
        needs_ocr and not with_ocr,
        problem,
        struck=tuple(run.text for run in _runs_at([replace(word, struck=False) for word in visible if word.struck], 0)),
    )


def _label(page: pymupdf.Page) -> str:
    try:
        return str(page.get_label())
    except TypeError, ValueError, IndexError:  # its rules are malformed, and the printed numbers will do
        return ""


def _could_matter(unseen: str, shown: str) -> bool:
    """Whether it says something that the page does not, as a scrap, a printer's mark or a misreading does not."""
    said, on_page = unseen.split(), set(words(shown))
    new = [word for word in words(unseen) if word not in on_page]
    worded = [word for word in said if re.fullmatch(r"\W*[^\W\d_]{2,}\W*", word)]
    is_language = len(worded) >= max(2, len(said) / 2) or sum(map(is_unspaced, unseen)) > 3
    return is_language and any(
        word[0].isdigit() or not process.extractOne(word, on_page, scorer=fuzz.ratio, score_cutoff=70) for word in new
    )


def read_picture(page: pymupdf.Page, figure: Element) -> Element:
    """The figure again, with the labels that OCR finds in its pixels."""
    shown = page.rect
    to_viewer = unrotate(page)
    scan = ocr.scan(page, move(figure.bbox, ~to_viewer))
    box = move(figure.bbox, ~to_viewer * pymupdf.Matrix(-scan.angle))
    [read] = _placed([figure_of(box, scan.runs, figure.page)], scan.angle, to_viewer, shown)
    return replace(figure, text=read.text, lines=read.lines, cells=read.cells, unread_picture=False)


def unrotate(page: pymupdf.Page) -> pymupdf.Matrix:
    """Turns the page upright, and gives the way back. PyMuPDF has some boxes before rotation and some after."""
    turn = pymupdf.Matrix(page.rotation)
    if page.rotation:
        page.set_rotation(0)
    # Its own rotation_matrix goes by the CropBox, which may be oversized or in other units.
    x, y, _, _ = move(tuple(page.rect), turn)
    return turn * pymupdf.Matrix(1, 0, 0, 1, -x, -y)


def _is_picture(artwork: Artwork, visible_words: int) -> bool:
    covered = sum(map(area, artwork.pictures)) / area(artwork.page)
    outlined = sum(shape.bends > 0 for shape in artwork.shapes) > 25 or len(artwork.shapes) > 300
    return (visible_words < 12 and (covered > 0.04 or outlined)) or (visible_words < 60 and covered > 0.5)


def _runs_at(words: Sequence[Word], angle: int) -> list[Run]:
    return to_runs([word for word in words if word.angle == angle], angle)


def _moved(run: Run, matrix: pymupdf.Matrix) -> Run:
    return Run(run.text, *move(run.box, matrix), run.size, run.bold)


def _reconcile(scan: ocr.Scan, layer: Sequence[Word]) -> tuple[list[Run], list[str]]:
    """What the pixels say is the evidence. Returns it, and the lines of an unseen layer that say otherwise."""
    read, disagreeing = list(scan.runs), []
    for angle in {word.angle for word in layer}:
        for run in _runs_at(layer, angle):
            placed = _moved(run, pymupdf.Matrix(angle - scan.angle))
            reach = grow(placed.box, 0.5 * run.size)
            there = [line for line in scan.runs if area(intersect(line.box, reach))]
            inked = any(share_inside(placed.box, box) > 0.3 for box in [*scan.unread, *(line.box for line in there)])
            if _BEYOND_OCR.search(run.text) and inked:
                read = [line for line in read if line not in there] + [placed]
            elif (len(run.text) > 8 or not inked) and not _agrees(run.text, "".join(line.text for line in there)):
                disagreeing.append(run.text)
    return read, disagreeing


def _agrees(layer: str, pixels: str) -> bool:
    layer, pixels = (re.sub(r"[\W_]", "", text.lower()) for text in (layer, pixels))
    same_numbers = all(number in pixels for number in re.findall(r"\d{2,}", layer))
    return same_numbers and len(pixels) > 0.6 * len(layer) and fuzz.partial_ratio(layer, pixels) >= AGREEMENT


def _lay_out_scan(runs: list[Run], artwork: Artwork, number: int) -> list[Element]:
    """A scanned picture's print is laid out as text, and also stays with the picture as its labels."""
    elements = lay_out(runs, Artwork(artwork.page, rules=artwork.rules), number)
    pictures = [box for box in artwork.pictures if area(box) > 0.04 * area(artwork.page)]
    for box in pictures or [artwork.page][: bool(artwork.shapes)]:
        labels = [run for run in runs if share_inside(run.box, box) > 0.5]
        if sum(len(label.text) for label in labels) < DENSE_SCAN_CHARS:
            title = max(runs, key=lambda run: run.size - run.y0 / 50).text if runs else ""
            figure = replace(figure_of(box, labels, number), caption=title)
            # A chart's value means nothing as a paragraph, apart from its labels.
            values = {cell.text for cell in figure.cells}
            elements = [element for element in elements if not values.issuperset(element.text.split())] + [figure]
    return elements


def _placed(elements: list[Element], angle: float, to_viewer: pymupdf.Matrix, shown: pymupdf.Rect) -> list[Element]:
    """From the frame in which the text is upright to the viewer's."""
    matrix, sheet = pymupdf.Matrix(angle) * to_viewer, tuple(shown)
    still = matrix == pymupdf.Identity

    def place(box: Box) -> Box:
        x0, y0, x1, y1 = intersect(box if still else move(box, matrix), sheet)
        return (round(x0, 1), round(y0, 1), round(max(x0, x1), 1), round(max(y0, y1), 1))

    return [
        replace(
            element,
            bbox=place(element.bbox),
            lines=tuple(replace(line, bbox=place(line.bbox)) for line in element.lines),
            cells=tuple(replace(cell, bbox=place(cell.bbox)) for cell in element.cells),
        )
        for element in elements
    ]
