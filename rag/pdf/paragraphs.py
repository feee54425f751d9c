"""Joins printed lines into paragraphs, remembering where each line stands."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from rag.language.words import is_unspaced
from rag.pdf.geometry import Run
from rag.pdf.tables import BULLET
from rag.records import Element, Line, enclose

CAPTION = re.compile(
    r"(?i:(fig(?:ure|\.)?|chart|exhibit|table|tab\.|图|表))\s*([A-Z]?\.?\d+(?:[.-]\d+)?|[IVX]+\b|[A-Z]\b)"
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii".split()

# A line-end hyphen after one of these, or before one, is part of the word.
_COMPOUND_START = frozenset(
    "well self non cross high low long short full half third first second two three one state open large small "
    "real best year few zero fine world end".split()
)
_COMPOUND_END = frozenset(
    "based known term level scale time wide specific related free like driven year shot of the and to quality".split()
)


def caption_name(match: re.Match[str]) -> str:
    """ "table 2", for "TABLE II" as for "表2"."""
    kind = "table" if match[1].lower().startswith(("tab", "表")) else "figure"
    number = match[2].lower()
    return f"{kind} {_ROMAN.index(number) + 1 if number in _ROMAN else number}"


def name_in_caption(text: str) -> str:
    """The name that a caption gives; nothing for a sentence such as "Table 2 shows"."""
    match = CAPTION.match(text)
    return caption_name(match) if match and not re.match(r" [a-z]", text[match.end() :]) else ""


def join_lines(lines: Sequence[Run], vocabulary: frozenset[str] = frozenset()) -> tuple[str, tuple[Line, ...]]:
    """The text, with words broken at line ends mended. `vocabulary` holds the page's hyphenated words."""
    text, placed = "", []
    for line in lines:
        if text.endswith("\u00ad"):
            text = text[:-1]
        elif broken := re.search(r"([^\W\d_]*)[-‐]$", text[-30:]) if text[-2:-1].isalnum() else None:
            start, rest = broken[1].lower(), re.match(r"[^\W\d_]*", line.text)
            end = rest[0] if rest else ""
            compound = start in _COMPOUND_START or end in _COMPOUND_END or f"{start}-{end}" in vocabulary
            compound = compound or (start.endswith("ly") and len(start) > 5)  # "wholly-owned"
            if start and end[:1].islower() and not compound and not broken[1].isupper():
                text = text[:-1]
        elif text and not (is_unspaced(line.text[0]) and not text[-1].isascii()):
            text += " "
        placed.append(Line(len(text), len(text) + len(line.text), line.box))
        text += line.text
    return text, tuple(placed)


def paragraphs(lines: Sequence[Run], page: int) -> Iterator[Element]:
    vocabulary = frozenset(re.findall(r"\w+-\w+", " ".join(line.text for line in lines).lower()))
    pitches = [(lower.y1 - upper.y1) / upper.size for upper, lower in pairwise(lines) if upper.is_prose]
    spacing = min(median(pitches), 2.6) if len(pitches) > 2 else 1.3  # double-spaced pages are common in law
    margin = max((line.x1 for line in lines), default=0)
    groups: list[list[Run]] = []
    for line in lines:
        if groups and _continues(groups[-1], line, spacing, margin):
            groups[-1].append(line)
        else:
            groups.append([line])
    for group in groups:
        text, placed = join_lines(group, vocabulary)
        size, bold = median(line.size for line in group), all(line.bold for line in group)
        yield Element("text", page, enclose(line.box for line in group), text, placed, font_size=size, bold=bold)


def _continues(paragraph: Sequence[Run], line: Run, spacing: float, margin: float) -> bool:
    last = paragraph[-1]
    pitch = (line.y1 - last.y1) / last.size
    reads_on = line.text[0].islower() or bool(re.search(r"[A-Za-z]-$", last.text))
    if pitch > max(1.45, 1.18 * spacing) or line.x0 > last.x1 or line.x1 < last.x0:
        return False
    if not reads_on and (abs(line.size - last.size) > 0.1 * last.size or line.bold != last.bold):
        return False
    ended = last.text.rstrip("\"”’')").endswith((".", "!", "?", ":", ";", "。", "！", "？"))
    marker = line.text.split()[0]
    if BULLET.fullmatch(marker) and (
        ended or (not marker[-1].isalnum() and marker[-1] not in ".)-") or not last.is_prose
    ):
        return False
    if reads_on:
        return True
    # The next word would have fitted on the last line, so the break was meant.
    room = max(margin if last.is_prose else 0, line.x1, *(earlier.x1 for earlier in paragraph)) - last.x1
    needed = (line.x1 - line.x0) * (len(marker) + 1) / len(line.text) if " " in line.text else 3 * line.size
    centred = abs(line.middle - last.middle) < line.size and abs(line.x0 - last.x0) > 1
    if room > needed + 2 * line.size and not centred and (ended or (room > 8 * line.size and not last.is_prose)):
        return False
    return not (ended and ((line.x0 > last.x0 + 0.8 * line.size and len(paragraph) > 1) or CAPTION.match(line.text)))
