"""Finds the words that a reader cannot see.

Geometry picks out the suspects, which most pages do not have. Pixels decide: a word is visible if
drawing it moves the page towards the word's own colour.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray

from rag.pdf.glyphs import Word
from rag.records import Box

SMALLEST_SIZE = 2.0  # points
NARROWEST_LETTER = 0.55  # points
FAINTEST_ALPHA = 16  # of 255
LEAST_CONTRAST = 18  # of 255, in the channel that differs most
PIXELS = 1.2e6


def hidden_words(page: pymupdf.Page, words: Sequence[Word], paths: Sequence[dict[str, Any]]) -> set[Word]:
    # Print is small in proportion to its page; a page smaller than a postcard is shown enlarged.
    scale = min(1.0, max(page.rect.width, page.rect.height) / 400)
    hidden = {
        word
        for word in words
        if word.alpha < FAINTEST_ALPHA
        or word.size < SMALLEST_SIZE * scale
        or (len(word.text) > 2 and _thinnest_side(word) < NARROWEST_LETTER * scale)
    }
    rest = [word for word in words if word not in hidden]
    if not rest:
        return hidden
    boxes = np.array([word.box for word in rest])
    log = page.get_bboxlog()
    on_dark, painted_over = _risky_paint(log, paths)
    covered = _under(boxes, painted_over)
    pale = np.array([word.colour & 0x808080 == 0x808080 or word.alpha < 128 for word in rest])
    suspects = [rest[index] for index in np.flatnonzero(pale | covered | _under(boxes, on_dark))]
    if suspects:
        hidden.update(_leave_no_mark(page, suspects))
    if covered.any():
        hidden.update(_overwritten(page, [rest[index] for index in np.flatnonzero(covered)], paths))
    return hidden


def stand_on_ink(page: pymupdf.Page, hidden: Sequence[Word], visible: Sequence[Word]) -> bool:
    """Whether unseen words lie over marks of their own, as a scan's text layer or outlined lettering does."""
    hidden = [word for word in hidden if word.size >= SMALLEST_SIZE and len(word.text) > 1]
    if not hidden:
        return False
    shared = _under(np.array([word.box for word in hidden]), [word.box for word in visible])
    zoom = (PIXELS / 2 / page.rect.get_area()) ** 0.5
    printed = _pixels(page, zoom)
    windows = (printed[_window(word, zoom)] for word, taken in zip(hidden, shared, strict=True) if not taken)
    return any(window.size and window.std(axis=(0, 1)).max() > LEAST_CONTRAST for window in windows)


def _window(word: Word, zoom: float) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(0, round(edge * zoom)) for edge in word.box)
    trim = (y1 - y0) // 4  # the lines above and below reach into the box
    return slice(y0 + trim, y1 - trim + 1), slice(x0, x1 + 1)


def _thinnest_side(word: Word) -> float:
    width, height = word.box[2] - word.box[0], word.box[3] - word.box[1]
    along, across = (height, width) if word.angle % 180 == 90 else (width, height)
    return min(along / len(word.text), across / 2)


def _under(boxes: NDArray[np.float64], paint: Sequence[Box]) -> NDArray[np.bool_]:
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2
    under = np.zeros(len(boxes), dtype=bool)
    for x0, y0, x1, y1 in paint:
        under |= (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
    return under


def _risky_paint(log: Sequence[tuple[str, Box]], paths: Sequence[dict[str, Any]]) -> tuple[list[Box], list[Box]]:
    """Paint that could swallow dark text drawn on it, and paint laid over earlier text."""
    light = {path["seqno"] for path in paths if min(path.get("fill") or (0,)) > 0.55}
    thick = {path["seqno"] + (path["type"] == "fs") for path in paths if (path.get("width") or 0) > 4}
    is_text = np.array([kind.endswith("text") for kind, _ in log])
    boxes = np.array([box for _, box in log]).reshape(-1, 4)
    texts, earlier = boxes[is_text], np.cumsum(is_text)
    dark, over = [], []
    for order, (kind, box) in enumerate(log):
        if is_text[order] or min(box[2] - box[0], box[3] - box[1]) < 3:
            continue
        if kind == "stroke-path" and order not in thick:
            continue
        if order not in light:
            dark.append(box)
        below = texts[: earlier[order]]
        across = np.minimum(below[:, 2], box[2]) - np.maximum(below[:, 0], box[0])
        down = np.minimum(below[:, 3], box[3]) - np.maximum(below[:, 1], box[1])
        if ((across > 2) & (down > 3)).any():
            over.append(box)
    return dark, over


def _pixels(page: pymupdf.Page, zoom: float) -> NDArray[np.uint8]:
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)


def _leave_no_mark(page: pymupdf.Page, suspects: Sequence[Word]) -> list[Word]:
    zoom = (PIXELS / page.rect.get_area()) ** 0.5
    printed = _pixels(page, zoom)
    with pymupdf.open() as copy:
        copy.insert_pdf(page.parent, from_page=page.number, to_page=page.number, links=False, widgets=False)
        bare = copy[0]
        for xref in [note.xref for note in bare.annots([pymupdf.PDF_ANNOT_FREE_TEXT])]:
            bare.delete_annot(bare.load_annot(xref))
        bare.add_redact_annot(bare.rect, fill=False, cross_out=False)
        bare.apply_redactions(images=pymupdf.PDF_REDACT_IMAGE_NONE, graphics=pymupdf.PDF_REDACT_LINE_ART_NONE)
        blank = _pixels(bare, zoom)

    def unmarked(word: Word) -> bool:
        window = _window(word, zoom)
        ink = np.array(pymupdf.sRGB_to_rgb(word.colour), dtype=np.int16)
        closer = np.abs(blank[window] - ink) - np.abs(printed[window] - ink)
        return bool(closer.max(initial=0) < LEAST_CONTRAST)

    # Punctuation leaves too little ink to judge, so it shares the fate of its line.
    judged = {word: unmarked(word) for word in suspects if any(map(str.isalnum, word.text))}
    lost_lines = {word.line for word, lost in judged.items() if lost}
    return [word for word in suspects if judged.get(word, word.line in lost_lines)]


def _overwritten(page: pymupdf.Page, covered: Sequence[Word], paths: Sequence[dict[str, Any]]) -> list[Word]:
    """Words under an opaque patch that has new text on it, whose ink would pass for theirs."""
    patches = [
        (path["seqno"], pymupdf.Rect(path["rect"]))
        for path in paths
        if path.get("fill_opacity") == 1 and len(path["items"]) <= 4
        if path["rect"][3] - path["rect"][1] > 4 and path["rect"][2] - path["rect"][0] > 4
    ]
    if not patches:
        return []
    painted = {
        (chr(char[0]), round(char[2][0]), round(char[2][1])): span["seqno"]
        for span in page.get_texttrace()
        for char in span["chars"]
    }
    order = {word: painted.get((word.text[0], round(word.origin[0]), round(word.origin[1])), 1e9) for word in covered}
    boxes = np.array([word.box for word in covered])
    orders = np.array([order[word] for word in covered])
    lost = np.zeros(len(covered), dtype=bool)
    for seqno, patch in patches:
        inside = _under(boxes, [tuple(patch)])
        old, new = inside & (orders < seqno), inside & (orders > seqno) & (orders < 1e9)
        # A patch may be clipped to nothing; two texts in one place show that it really covers.
        clashing = old & _under(boxes, [tuple(box) for box in boxes[new]])
        lines = {covered[index].line for index in np.flatnonzero(clashing).tolist()}
        lost |= old & np.array([word.line in lines for word in covered]) if lines else False
    return [covered[index] for index in np.flatnonzero(lost).tolist()]
