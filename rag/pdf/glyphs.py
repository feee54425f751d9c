"""A page's text layer, as words and then as runs."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import pymupdf

from rag.language.numbers import is_amount
from rag.pdf.geometry import Run, fuse
from rag.records import Box, enclose

_RAISED = str.maketrans("0123456789()+-−,", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁺⁻⁻ ")
# Shaped Arabic, CJK radicals and ligatures. Full NFKC would also turn µ into μ and m² into m2.
_VARIANTS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2e80-\u2fdf\uf900-\ufaff]+")
_ACCENTS = {"´": "\u0301", "`": "\u0300", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile(r"(?<=[A-Za-z])([´`¨ˆ˜ˇ])([aeiouyncszAEIOU])")
_UNMAPPED = re.compile("[\ufffd\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ud800-\udfff]")
_BOLD_FONT = re.compile("bold|black|heavy|demi|medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_COMMON_LETTERS = frozenset("eaiontrsl")


@dataclass(slots=True, eq=False)
class Word:
    text: str
    box: Box  # on the unrotated page
    origin: tuple[float, float]
    size: float
    bold: bool
    colour: int
    alpha: int
    font: str
    angle: int
    line: int
    spaced: bool  # the PDF holds a space character before it, not only a gap


def read_words(page: pymupdf.Page) -> list[Word]:
    blocks = page.get_text("rawdict", flags=pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_CLIP)["blocks"]
    lines = (line for block in blocks for line in block["lines"])
    return [word for number, line in enumerate(lines) for word in _line_words(line, number)]


def _line_words(line: dict[str, Any], number: int) -> Iterator[Word]:
    angle = round(math.degrees(math.atan2(line["dir"][1], line["dir"][0]))) % 360
    body = max(line["spans"], key=lambda span: len(span["chars"]) * span["size"])
    spaced = False
    for span in line["spans"]:
        raised = span["size"] < 0.86 * body["size"] and span["origin"][1] < body["origin"][1] - 0.15 * body["size"]
        bold = bool(span["flags"] & pymupdf.TEXT_FONT_BOLD or _BOLD_FONT.search(span["font"]))
        chars = span["chars"]
        # One character each, so that offsets into the text index `chars`.
        for match in re.finditer(r"\S+|\s+", "".join([char["c"][:1] or " " for char in chars])):
            first, last = chars[match.start()], chars[match.end() - 1]
            if match[0].isspace():
                spaced = not first["synthetic"]
                continue
            a, b = first["bbox"], last["bbox"]
            box = (min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3]))
            text, size, origin = match[0], span["size"], first["origin"]
            if raised and angle == 0:
                text, size, origin = text.translate(_RAISED), body["size"], (origin[0], body["origin"][1])
            advance = (box[2] - box[0] if angle % 180 == 0 else box[3] - box[1]) / len(text)
            if size < advance / 2:  # Type 3 fonts state a size that means nothing
                size = 2 * advance
            yield Word(text, box, origin, size, bold, span["color"], span["alpha"], span["font"], angle, number, spaced)
            spaced = False


def garbled_fonts(words: Sequence[Word]) -> set[str]:
    """Fonts whose character map gives no language: unmapped codes, or letters in impossible proportions."""
    by_font = defaultdict(list)
    for word in words:
        if len(word.text) >= 3:
            by_font[word.font].append(word.text)
    garbled = set()
    for font, texts in by_font.items():
        text = "".join(texts).lower()
        letters = re.findall("[a-z\u00a1-\u024f]", text)
        unmapped = len(_UNMAPPED.findall(text))
        # Latin-script languages are 60-75% these letters; a shifted alphabet is about 30%.
        scrambled = len(letters) > max(40, 0.4 * len(text)) and len(set(texts)) > 6
        scrambled = scrambled and sum(letter in _COMMON_LETTERS for letter in letters) < 0.44 * len(letters)
        if scrambled or unmapped > max(12, 0.25 * len(text)):
            garbled.add(font)
    return garbled


def move(box: Box, matrix: pymupdf.Matrix) -> Box:
    """The upright box round `box` once transformed."""
    a, b, c, d, e, f = matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f
    xs = [a * x + c * y + e for x in box[::2] for y in box[1::2]]
    ys = [b * x + d * y + f for x in box[::2] for y in box[1::2]]
    return (min(xs), min(ys), max(xs), max(ys))


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = _VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LOOSE_ACCENT.sub(lambda match: match[2] + _ACCENTS[match[1]], text)
    text = re.sub("^[\ue000-\uf8ff\ufffd](?= |$)", "•", text)  # a bullet from a symbol font
    text = re.sub("\u00ad(?!$)|[\u200b\ufeff]", "", _UNMAPPED.sub("", text))
    return unicodedata.normalize("NFC", text).strip()


def _rejoin_justified(runs: Sequence[Run]) -> Iterator[Run]:
    """A stretched line of prose falls apart into single words, with the same gap between each two."""
    for _, group in groupby(runs, key=lambda run: round(run.y1)):
        line = list(group)
        gaps = [right.x0 - left.x1 for left, right in pairwise(line)]
        even = len(gaps) > 1 and max(gaps) - min(gaps) < 0.1 * line[0].size and 0 < max(gaps) < 3 * line[0].size
        yield from [fuse(line)] if even and sum(run.text[0].islower() for run in line) > len(line) / 2 else line


def to_runs(words: Sequence[Word], angle: int, uprights: Sequence[Box] = ()) -> list[Run]:
    """Join words of one direction into runs, breaking at wide gaps and at vertical rules."""
    upright = pymupdf.Matrix(-angle)
    # Where spaces are stored, a gap without one is a cell boundary even when it is narrow.
    stores_spaces = sum(word.spaced for word in words) > 0.3 * len(words)
    runs: list[Run] = []
    previous: Word | None = None
    for word in words:
        x0, _, x1, _ = move(word.box, upright) if angle else word.box
        baseline = move(word.origin * 2, upright)[1] if angle else word.origin[1]
        run = Run(word.text, x0, baseline - 0.82 * word.size, x1, baseline + 0.24 * word.size, word.size, word.bold)
        last = runs[-1] if runs else run
        gap = max(run.x0 - last.x1, last.x0 - run.x1) / max(run.size, last.size, 0.1)
        if (
            previous is None
            or abs(run.y1 - last.y1) > 0.55 * max(run.size, last.size)
            or gap > 0.95
            or (
                gap > 0.35
                and (
                    (stores_spaces and not word.spaced)
                    or (gap > 0.7 and word.line != previous.line)
                    or (is_amount(previous.text) and is_amount(word.text) and previous.text[-1] not in ".,")
                    or any(last.x1 - 1 < rule[0] < run.x0 + 1 and rule[1] < baseline < rule[3] + 1 for rule in uprights)
                )
            )
        ):
            runs.append(run)
        elif gap < -0.5 and word.text == previous.text:
            continue  # printed twice to look bold
        else:
            if len(word.text) > len(last.text):
                last.size, last.y0, last.y1 = run.size, run.y0, run.y1
            last.bold = last.bold and (run.bold or len(run.text) < 3)
            last.text += (" " if gap > 0.12 or word.spaced else "") + word.text
            last.x0, _, last.x1, _ = enclose((last.box, run.box))
        previous = word
    runs = list(_rejoin_justified(runs))
    for run in runs:
        run.text = _clean(run.text)
    return list({(run.text, round(run.x0 / 2), round(run.y1 / 2)): run for run in runs if run.text}.values())
