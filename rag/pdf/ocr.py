"""Reads text from pixels with RapidOCR, whichever way the page was scanned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import Any

import numpy as np
import pymupdf
from numpy.typing import NDArray

from rag.pdf.geometry import Run, area, intersect
from rag.pdf.glyphs import move
from rag.records import Box

PAGE_PIXELS = 1800  # along the longer side
FIGURE_ZOOM = 4.0  # at most; enlarging further adds nothing
LEAST_CONFIDENCE = 0.6
SURE = 0.92

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Scan:
    runs: list[Run]
    unread: list[Box]  # print that was seen but could not be made out
    angle: float  # the direction of its lines; runs and boxes are in the frame of Matrix(-angle)


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,  # each core has its own worker
            "Det.limit_type": "max",
            "Det.limit_side_len": 1120,
            "Rec.rec_img_shape": [3, 48, 48],  # the default pads every short label to 320 wide
        }
    )


def _render(page: pymupdf.Page, clip: Box, matrix: pymupdf.Matrix) -> tuple[Image, NDArray[np.int64]]:
    """The pixels, and where their corner lies after `matrix`."""
    pixmap = page.get_pixmap(matrix=matrix, clip=clip)
    pixels = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    return pixels[..., ::-1], np.array([pixmap.x, pixmap.y])


def _recognise(crop: Image) -> tuple[str, float]:
    if min(crop.shape[:2]) < 4:
        return "", 0.0
    result = _engine()(np.ascontiguousarray(crop), use_det=False, use_cls=False, use_rec=True)
    return (result.txts[0].strip(), float(result.scores[0])) if result.txts else ("", 0.0)


def _direction(quads: NDArray[np.float64]) -> float:
    """The angle, up to a half turn, along which most print runs."""
    across, down = quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0]
    width, height = np.hypot(*across.T), np.hypot(*down.T)
    sideways = height[height > 2 * width].sum() > width[width > 2 * height].sum()
    edges = down[height > 4 * width] if sideways else across[width > 4 * height]
    if not len(edges):
        return 90.0 * bool(sideways)
    angle = float(np.median(np.degrees(np.arctan2(edges[:, 1], edges[:, 0]))))
    return angle if abs(math.remainder(angle, 90)) > 0.25 else 90.0 * bool(sideways)


def scan(page: pymupdf.Page, clip: Box, known: Sequence[Box] = ()) -> Scan:
    """Read the print inside `clip`, except where the `known` boxes already give it."""
    zoom = min(FIGURE_ZOOM, PAGE_PIXELS / max(clip[2] - clip[0], clip[3] - clip[1]))
    pixels, corner = _render(page, clip, pymupdf.Matrix(zoom, zoom))
    detected = None
    if min(pixels.shape[:2]) >= 32:
        detected = _engine()(np.ascontiguousarray(pixels), use_det=True, use_cls=False, use_rec=False).boxes
    found = (np.asarray([] if detected is None else detected).reshape(-1, 4, 2) + corner) / zoom
    quads = [quad for quad in found if not _is_known((*quad.min(axis=0), *quad.max(axis=0)), known)]
    if not quads:
        return Scan([], [], 0.0)

    angle = _direction(np.array(quads))
    boxes, crops = _cut(page, clip, quads, angle, zoom)
    longest = sorted(crops, key=lambda crop: abs(crop.shape[1] / max(crop.shape[0], 1) - 8))[:3]
    as_is = sum(_recognise(crop)[1] for crop in longest)
    if as_is < SURE * len(longest) and sum(_recognise(crop[::-1, ::-1])[1] for crop in longest) > as_is:
        angle += 180
        boxes, crops = _cut(page, clip, quads, angle, zoom)

    usual = median(box[3] - box[1] for box in boxes)
    runs, unread = [], []
    for box, crop in zip(boxes, crops, strict=True):
        tall = crop.shape[0] > 2.2 * crop.shape[1]  # an axis title, which reads upwards
        text, confidence = _recognise(np.rot90(crop, -1) if tall else crop)
        if confidence < LEAST_CONFIDENCE or not text:
            unread.append(box)
            continue
        height = box[2] - box[0] if tall else box[3] - box[1]
        # Box heights vary with the letters in a line; near-equal ones are one size.
        size = 0.78 * (usual if 0.7 < height / usual < 1.35 else height)
        middle = (box[1] + box[3]) / 2
        top, bottom = (box[1], box[3]) if tall else (middle - 0.55 * size, middle + 0.55 * size)
        runs.append(Run(text, box[0], top, box[2], bottom, size))
    return Scan(runs, unread, angle)


def _is_known(box: Box, known: Sequence[Box]) -> bool:
    return sum(area(intersect(box, word)) for word in known) > 0.4 * area(box)


def _cut(
    page: pymupdf.Page, clip: Box, quads: Sequence[NDArray[np.float64]], angle: float, zoom: float
) -> tuple[list[Box], list[Image]]:
    """Each line's box and pixels, with the page turned upright."""
    upright = pymupdf.Matrix(-angle)
    pixels, corner = _render(page, clip, upright * pymupdf.Matrix(zoom, zoom))
    boxes, crops = [], []
    for quad in quads:
        points = np.array([move((x, y, x, y), upright)[:2] for x, y in quad])
        (x0, y0), (x1, y1) = points.min(axis=0), points.max(axis=0)
        left, top, right, bottom = (np.array([x0, y0, x1, y1]) * zoom - np.tile(corner, 2)).round().clip(0).astype(int)
        boxes.append((float(x0), float(y0), float(x1), float(y1)))
        crops.append(pixels[top:bottom, left:right])
    return boxes, crops
