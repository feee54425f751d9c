"""Joins a page's words into runs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import pymupdf

from rag.language.numbers import is_amount
from rag.pdf.direction import RIGHT_TO_LEFT, in_reading_order
from rag.pdf.geometry import Run, fuse
from rag.pdf.glyphs import EMPTY_BOX, TICKED_BOX, UNMAPPED, Word, move
from rag.records import Box, enclose

# Shaped Arabic, CJK radicals and ligatures. Full NFKC would also turn µ into μ and m² into m2.
_VARIANTS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2e80-\u2fdf\uf900-\ufaff]+")
_ACCENTS = {"´": "\u0301", "`": "\u0300", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LOOSE_ACCENT = re.compile(r"(?<=[A-Za-z])([´`¨ˆ˜ˇ])([aeiouyncszAEIOU])")


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = _VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _LOOSE_ACCENT.sub(lambda match: match[2] + _ACCENTS[match[1]], text)
    text = re.sub("^[\ue000-\uf8ff\ufffd](?= |$)", "•", text)  # a bullet from a symbol font
    text = re.sub("\u00ad(?!$)|[\u200b\ufeff]", "", UNMAPPED.sub("", text))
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
    pieces: list[list[tuple[float, float, str]]] = []
    previous: Word | None = None
    for word in words:
        x0, _, x1, _ = move(word.box, upright) if angle else word.box
        baseline = move(word.origin * 2, upright)[1] if angle else word.origin[1]
        text = "" if word.struck else word.text  # it still holds its place, or the line would fall into columns
        run = Run(text, x0, baseline - 0.82 * word.size, x1, baseline + 0.24 * word.size, word.size, word.bold)
        last = runs[-1] if runs else run
        gap = max(run.x0 - last.x1, last.x0 - run.x1) / max(run.size, last.size, 0.1)
        if (
            previous is None
            or abs(run.y1 - last.y1) > 0.55 * max(run.size, last.size)
            or gap > 0.95
            or word.text in (TICKED_BOX, EMPTY_BOX)
            or previous.text in (TICKED_BOX, EMPTY_BOX)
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
            pieces.append([])
            run.order = len(runs)
        elif gap < -0.5 and word.text == previous.text:
            continue  # its shadow
        else:
            if len(word.text) > len(last.text):
                last.size, last.y0, last.y1 = run.size, run.y0, run.y1
            last.bold = last.bold and (run.bold or len(run.text) < 3)
            last.text += " " * (bool(last.text[-1:].strip()) and (gap > 0.12 or word.spaced)) + text
            last.x0, _, last.x1, _ = enclose((last.box, run.box))
        pieces[-1] += [(x0, x1, text)] if text else []
        previous = word
    for run, own in zip(runs, pieces, strict=True):
        is_mixed = not run.text.isascii() and RIGHT_TO_LEFT.search(run.text)
        run.text = in_reading_order(own, run.size) if is_mixed else run.text.strip()
    runs = list(_rejoin_justified([run for run in runs if run.text]))
    for run in runs:
        run.text = _clean(run.text)
    return list({(run.text, round(run.x0 / 2), round(run.y1 / 2)): run for run in runs if run.text}.values())
