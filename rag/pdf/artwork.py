"""Sorts a page's paint into rules, pictures and drawn figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymupdf

from rag.pdf.geometry import area, grow, intersect, share_inside
from rag.pdf.glyphs import move
from rag.records import Box, enclose

MAX_PATHS = 6_000
GRID = 200  # cells along the page's longer side, when grouping paint that touches
SMALLEST_FIGURE = 0.008  # of the page's area


@dataclass(frozen=True, slots=True)
class Shape:
    box: Box
    fill: tuple[float, ...] | None
    bends: int  # curves and slanted strokes


@dataclass(frozen=True)
class Artwork:
    page: Box
    shapes: Sequence[Shape] = ()
    rules: Sequence[Box] = ()  # horizontal
    uprights: Sequence[Box] = ()
    pictures: Sequence[Box] = ()


def read_artwork(page: pymupdf.Page, paths: Sequence[dict[str, Any]], angle: float) -> Artwork:
    upright = pymupdf.Matrix(-angle)
    sheet = move(tuple(page.rect), upright)
    shapes, strokes = [], []
    for path in paths[:MAX_PATHS]:
        fill, items = path.get("fill"), path["items"]
        if path["type"] == "f" and min(fill or (1,)) > 0.97:
            continue  # white on white
        bends = sum(
            item[0] == "c" or (item[0] == "l" and min(abs(item[1][0] - item[2][0]), abs(item[1][1] - item[2][1])) > 1.5)
            for item in items[:60]
        )
        boxes = [path["rect"]]
        if not bends and (path["type"] == "s" or items[0][0] == "re"):  # one path may hold a whole grid, or all bars
            boxes = [item[1] if item[0] == "re" else (*item[1], *item[2]) for item in items if item[0] in ("re", "l")]
        for raw in boxes:
            box = intersect(move(raw, upright), sheet)
            if box[2] < box[0] or box[3] < box[1] or area(box) > 0.55 * area(sheet):
                continue
            shapes.append(Shape(box, fill, bends))
            x0, y0, x1, y1 = box
            if (path.get("width") or 0) > 4:
                continue  # a band of colour behind text, drawn as one thick stroke
            if min(x1 - x0, y1 - y0) <= 2.5:
                strokes.append(box)
            elif not bends and "s" in path["type"]:
                strokes += [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
    pictures = [intersect(move(image["bbox"], upright), sheet) for image in page.get_image_info()]
    return Artwork(
        sheet,
        shapes,
        rules=_join_rules([box for box in strokes if box[2] - box[0] > 4]),
        uprights=[box for box in strokes if box[3] - box[1] > 4],
        pictures=[enclose(pictures[index] for index in group) for group in _touching(pictures, sheet, 0)],
    )


def _join_rules(pieces: list[Box]) -> list[Box]:
    """Tables draw a rule cell by cell."""
    rules: list[Box] = []
    for piece in sorted(pieces, key=lambda box: (round(box[1]), box[0])):
        if rules and abs(piece[1] - rules[-1][1]) < 1 and rules[-1][0] <= piece[0] <= rules[-1][2] + 2.5:
            rules[-1] = enclose((rules[-1], piece))
        else:
            rules.append(piece)
    return rules


def _touching(boxes: Sequence[Box], sheet: Box, margin: float) -> list[list[int]]:
    """Groups of boxes that lie within `margin` of each other. Painting them on a grid keeps this linear."""
    if len(boxes) < 2:
        return [[index] for index, box in enumerate(boxes) if area(box)]
    import cv2

    cell = max(sheet[2] - sheet[0], sheet[3] - sheet[1]) / GRID
    places = ((np.array([grow(box, margin) for box in boxes]) - sheet[:2] * 2) / cell).clip(0, GRID).astype(int)
    grid = np.zeros((GRID + 1, GRID + 1), dtype=np.uint8)
    for x0, y0, x1, y1 in places.tolist():
        grid[y0 : y1 + 1, x0 : x1 + 1] = 1
    labels = cv2.connectedComponents(grid)[1]
    groups: dict[int, list[int]] = {}
    for index, label in enumerate(labels[places[:, 1], places[:, 0]].tolist()):
        groups.setdefault(label, []).append(index)
    return [group for label, group in groups.items() if label]


def _are_bars(shapes: Sequence[Shape]) -> bool:
    """Equally thick blocks of many lengths. Shaded table cells repeat their lengths row after row."""
    blocks = [shape.box for shape in shapes if shape.fill and min(*np.subtract(shape.box[2:], shape.box[:2])) > 3]
    for along, across in ((0, 1), (1, 0)):
        thickness = Counter(round(box[across + 2] - box[across]) for box in blocks)
        for size, _ in thickness.most_common(2):
            bars = [box for box in blocks if round(box[across + 2] - box[across]) == size]
            lengths = {round(box[along + 2] - box[along]) for box in bars}
            lanes = {round(box[across]) for box in bars}
            # A bar ends where no other does; the cells of a table end together.
            edges = {(round(box[across]), round(box[along + side])) for box in bars for side in (0, 2)}
            ends = Counter(end for _, end in edges)
            lone_ends = sum(count == 1 for count in ends.values())
            stacked_rows = along == 1 and len({round(box[1]) for box in bars} & {round(box[3]) for box in bars}) > 1
            if len(lanes) >= 2 and len(lengths) >= max(3, 0.5 * len(bars)) and (lone_ends >= 3 or stacked_rows):
                return lone_ends >= 2
    return False


def find_figures(artwork: Artwork) -> list[tuple[Box, bool]]:
    """Each figure's box, and whether it holds pixels."""
    smallest = SMALLEST_FIGURE * area(artwork.page)
    figures = [(box, True) for box in artwork.pictures if area(box) > smallest and box[3] - box[1] > 24]
    if not any(shape.fill or shape.bends for shape in artwork.shapes):
        return figures
    for group in _touching([shape.box for shape in artwork.shapes], artwork.page, 7):
        shapes = [artwork.shapes[index] for index in group]
        box = enclose(shape.box for shape in shapes)
        if area(box) < smallest or box[3] - box[1] < 24:
            continue
        bent = [shape for shape in shapes if shape.bends]
        # One rounded frame round some text is decoration.
        drawn = len(bent) >= 3 or any(shape.bends > 8 or (shape.bends != 4 and len(shapes) > 3) for shape in bent)
        if drawn or _are_bars(shapes):
            inner = [figure for figure in figures if share_inside(figure[0], box) > 0.6]
            figures = [figure for figure in figures if figure not in inner]
            figures.append((enclose([box, *(figure[0] for figure in inner)]), bool(inner)))
    return figures
