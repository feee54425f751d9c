"""A page's text layer, as words."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pymupdf

from rag.pdf.direction import PIECE, RIGHT_TO_LEFT
from rag.pdf.text_layer import RawLine
from rag.records import Box

_RAISED = str.maketrans("0123456789()+-−,", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁺⁻⁻ ")
UNMAPPED = re.compile("[\ufffd\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ud800-\udfff]")
_BOLD_FONT = re.compile("bold|black|heavy|demi|medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_COMMON_LETTERS = frozenset("eaiontrsl")

TICKED_BOX, EMPTY_BOX = "☑", "☐"
_WORD = re.compile(r"[☐☑]|[^\s☐☑]+|\s+")
# These fonts store their signs under the codes of letters and digits.
_SIGNS = {
    "dingbats": dict(zip("345678opqr", "✓✓✗✗✗✗☐☐☐☐", strict=True)),
    "wingdings2": dict(zip("OPQRST£*", "✗✓☒☑☒☒☐☐", strict=True)),
    "wingdings": dict(zip("ûüýþx¨opqr", "✗✓☒☑☒☐☐☐☐☐", strict=True)),
}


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
    struck: bool = False


def read_words(lines: Sequence[RawLine]) -> list[Word]:
    return [word for number, line in enumerate(lines) for word in _line_words(line, number)]


@cache
def _signs_of(font: str) -> dict[str, str] | None:
    name = font.lower().replace(" ", "").replace("-", "")
    return next((signs for family, signs in _SIGNS.items() if family in name), None)


def _text_of(span: dict[str, Any]) -> str:
    """One character for each, so that offsets into the text index its `chars`."""
    text = "".join([char["c"][:1] or " " for char in span["chars"]])
    if signs := _signs_of(span["font"]):
        codes = [chr(ord(char) - 0xF000) if "\uf020" <= char <= "\uf0ff" else char for char in text]
        text = "".join(signs.get(code, "•" if " " < code <= "ÿ" else code) for code in codes)
    return text.replace("☒", TICKED_BOX)


def _line_words(line: RawLine, number: int) -> list[Word]:
    angle = round(math.degrees(math.atan2(line["dir"][1], line["dir"][0]))) % 360
    body = max(line["spans"], key=lambda span: len(span["chars"]) * span["size"])
    texts = [_text_of(span) for span in line["spans"]]
    is_mixed = not all(map(str.isascii, texts)) and any(map(RIGHT_TO_LEFT.search, texts))
    found, spaced = [], False
    for span, printed in zip(line["spans"], texts, strict=True):
        raised = span["size"] < 0.86 * body["size"] and span["origin"][1] < body["origin"][1] - 0.15 * body["size"]
        bold = bool(span["flags"] & pymupdf.TEXT_FONT_BOLD or _BOLD_FONT.search(span["font"]))
        chars = span["chars"]
        for match in (PIECE if is_mixed else _WORD).finditer(printed):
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
            style = bold, span["color"], span["alpha"], span["font"]
            found.append(Word(text, box, origin, size, *style, angle, number, spaced, span.get("struck", False)))
            spaced = False
    return sorted(found, key=lambda word: word.box) if is_mixed and angle == 0 else found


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
        unmapped = len(UNMAPPED.findall(text))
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
