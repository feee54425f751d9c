"""Boxes, and the run of words that layout analysis works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from rag.pdf.direction import RIGHT_TO_LEFT
from rag.records import Box, enclose


@dataclass(slots=True, eq=False)
class Run:
    """Words printed close together on one baseline, in a frame where they read left to right."""

    text: str
    x0: float
    y0: float
    x1: float
    y1: float
    size: float
    bold: bool = False
    flowing: bool = False  # a line of a paragraph, or a list item
    continues: bool = False  # the paragraph of the run that is stored before it
    order: int = 0  # in the file, from 1; 0 if it was read from pixels

    @property
    def box(self) -> Box:
        return (self.x0, self.y0, self.x1, self.y1)

    @property
    def middle(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def is_prose(self) -> bool:
        long = self.x1 - self.x0 > 13 * self.size and (self.text.count(" ") >= 4 or not self.text.isascii())
        return long or self.flowing


Row = list[Run]


def area(box: Box) -> float:
    return max(0.0, box[2] - box[0]) * max(0.0, box[3] - box[1])


def intersect(first: Box, second: Box) -> Box:
    return (max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3]))


def share_inside(inner: Box, outer: Box) -> float:
    return area(intersect(inner, outer)) / (area(inner) or 1.0)


def x_overlap(first: Box, second: Box) -> float:
    return min(first[2], second[2]) - max(first[0], second[0])


def y_overlap(first: Box, second: Box) -> float:
    return min(first[3], second[3]) - max(first[1], second[1])


def grow(box: Box, margin: float) -> Box:
    return (box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin)


def fuse(runs: Sequence[Run]) -> Run:
    """One run from several on a line, in the style of the longest."""
    if len(runs) == 1:
        return runs[0]
    longest = max(runs, key=lambda run: len(run.text))
    ordered = sorted(runs, key=lambda run: run.x0, reverse=bool(RIGHT_TO_LEFT.search(longest.text)))
    text = " ".join(run.text for run in ordered)
    x0, y0, x1, y1 = enclose(run.box for run in runs)
    return replace(longest, text=text, x0=x0, y0=y0, x1=x1, y1=y1)


def rows_of(runs: Iterable[Run]) -> list[Row]:
    """Runs that share a baseline, top to bottom and left to right."""
    rows: list[Row] = []
    for run in sorted(runs, key=lambda run: run.y1):
        if rows and run.y1 - rows[-1][0].y1 <= 0.42 * min(run.size, rows[-1][0].size):
            rows[-1].append(run)
        else:
            rows.append([run])
    return [sorted(row, key=lambda run: run.x0) for row in rows]
