"""A page's lines of characters as they are printed: once each, in their own words, and marked if struck out."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

import pymupdf

from rag.errors import OverLimit
from rag.language.words import fold
from rag.records import Box, enclose

RawLine = dict[str, Any]  # as in PyMuPDF's "rawdict"

FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_CLIP
MOST_CHARS = 200_000  # on one page; a dense newspaper page has 30,000
OVERPRINT = 0.15  # of the type's size: how far apart two strikes of one character may be
# What /ActualText may rightly change: the letters of ligatures, and scripts whose glyphs are not their letters.
_SPELLED_OUT = re.compile(r"[fijlt\u0590-\u0eff\u1000-\u17ff](?<!\d)|[\W_]")


def printed_lines(page: pymupdf.Page) -> tuple[list[RawLine], list[str]]:
    """The lines, and any replacement text (/ActualText) that says something other than the print."""
    (printed, shown), (replaced, said) = (_text_page(page, flag) for flag in (pymupdf.TEXT_IGNORE_ACTUALTEXT, 0))
    lines, unseen = _lines(printed), list[str]()
    if shown != said:
        lines, unseen = _respelled(lines, _lines(replaced))
    _drop_overprint(lines)
    return [line for line in lines if line["spans"]], unseen


def _text_page(page: pymupdf.Page, flag: int) -> tuple[pymupdf.TextPage, str]:
    text = page.get_textpage(flags=FLAGS | flag)
    if len(characters := text.extractText()) > MOST_CHARS:
        raise OverLimit(f"was not read: it has {len(characters):,} characters, and the limit is {MOST_CHARS:,}")
    return text, characters


def _lines(text: pymupdf.TextPage) -> list[RawLine]:
    return [line for block in text.extractRAWDICT()["blocks"] for line in block["lines"] if line["spans"]]


def _chars(lines: Sequence[RawLine]) -> Iterator[dict[str, Any]]:
    return (char for line in lines for span in line["spans"] for char in span["chars"])


def _by_baseline(lines: Sequence[RawLine]) -> dict[int, list[RawLine]]:
    rows = defaultdict(list)
    for line in lines:
        rows[round(line["spans"][0]["origin"][1])].append(line)
    return rows


def _respelled(printed: list[RawLine], replaced: list[RawLine]) -> tuple[list[RawLine], list[str]]:
    before, unseen = _by_baseline(printed), []
    taken: dict[int, RawLine] = {}
    for baseline, row in _by_baseline(replaced).items():
        shown, said = ("".join(char["c"] for char in _chars(lines)) for lines in (before[baseline], row))
        bare_shown, bare_said = (_SPELLED_OUT.sub("", fold(text)) for text in (shown, said))
        if bare_shown == bare_said and shown != said and len(row) == len(before[baseline]):
            taken |= {id(old): _spaced_like(old, new) for old, new in zip(before[baseline], row, strict=True)}
        elif bare_said not in bare_shown:
            unseen.append(" ".join(said.split()))
    return [taken.get(id(line), line) for line in printed], unseen


def _spaced_like(printed: RawLine, line: RawLine) -> RawLine:
    """MuPDF guesses at a space after letters that have no glyph of their own."""
    gaps = [char["bbox"][2] for char in _chars([printed]) if char["c"] == " "]
    for before, char in pairwise(_chars([line])):
        if char["c"] == " " and not any(abs(char["bbox"][2] - gap) < 2 for gap in gaps):
            before["bbox"], char["c"] = enclose([before["bbox"], char["bbox"]]), ""
    for span in line["spans"]:
        span["chars"] = [char for char in span["chars"] if char["c"]]
    return line | {"spans": [span for span in line["spans"] if span["chars"]]}


def _drop_overprint(lines: Sequence[RawLine]) -> None:
    """Type without a bold face is made bold by printing it again, a hair's breadth away."""
    level = sorted((line for line in lines if line["dir"][0] > 0.99), key=lambda line: line["bbox"][3])
    rows: list[list[RawLine]] = []
    for line in level:
        if not rows or line["bbox"][3] - rows[-1][-1]["bbox"][3] > 1.5:
            rows.append([])
        rows[-1].append(line)
    for row in rows:
        spans = [span for line in row for span in line["spans"]]
        across = sorted(span["bbox"] for span in spans)
        overlap = any(right[0] < left[2] - 1 for left, right in pairwise(across))
        if not overlap and not any(map(_is_crowded, spans)):
            continue
        seen: dict[tuple[str, int, int], list[float]] = defaultdict(list)
        for span in spans:
            kept = []
            for char in span["chars"]:
                # A shadow or an unseen copy has another colour, and is for visibility.py to judge.
                earlier, x = seen[char["c"], span["color"], span["alpha"]], char["origin"][0]
                reach = min(OVERPRINT * span["size"], (char["bbox"][2] - char["bbox"][0]) / 2)
                if not any(abs(x - other) < reach for other in earlier):
                    earlier.append(x)
                    kept.append(char)
            span["chars"] = kept
        for line in row:
            line["spans"] = [span for span in line["spans"] if span["chars"]]


def _is_crowded(span: dict[str, Any]) -> bool:
    """Whether a character follows its own twin without moving on."""
    return any(
        one["c"] == after["c"] and abs(after["origin"][0] - one["origin"][0]) < OVERPRINT * span["size"]
        for one, after in pairwise(span["chars"])
    )


def mark_struck(lines: Sequence[RawLine], rules: Sequence[Box]) -> None:
    """Sets "struck" on spans, splitting them as needed. A rule that goes on past the words is part of a drawing."""
    level = [span for line in lines if line["dir"][0] > 0.99 for span in line["spans"]]
    level.sort(key=lambda span: span["origin"][1])
    baselines = [span["origin"][1] for span in level]
    for x0, top, x1, bottom in rules:
        y = (top + bottom) / 2
        near = level[bisect_left(baselines, y) : bisect_left(baselines, y + 30)]
        crossed = [
            (char, span["size"])
            for span in near
            if 0.17 < (span["origin"][1] - y) / span["size"] < 0.5 and bottom - top < 0.2 * span["size"]
            for char in span["chars"]
            if x0 < (char["bbox"][0] + char["bbox"][2]) / 2 < x1
        ]
        inked = sum(char["bbox"][2] - char["bbox"][0] for char, _ in crossed)
        if inked > 0.75 * (x1 - x0) and any(char["c"].isalnum() for char, _ in crossed):
            left, right = min(char["bbox"][0] for char, _ in crossed), max(char["bbox"][2] for char, _ in crossed)
            if max(left - x0, x1 - right) < 0.5 * crossed[0][1]:
                for char, _ in crossed:
                    char["struck"] = True
                for span in near:
                    span["touched"] = True
    for line in lines:
        line["spans"] = [part for span in line["spans"] for part in (_split(span) if "touched" in span else [span])]


def _split(span: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for struck, chars in groupby(span["chars"], lambda char: "struck" in char):
        yield span | {"chars": list(chars), "struck": struck}
