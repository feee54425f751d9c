"""Cuts a passage into small pieces to compare with a question, and finds the whole that a piece is part of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rag.language.orders import without_orders
from rag.language.sentences import Span, sentence_spans
from rag.language.words import LEADERS
from rag.pdf.tables import BULLET
from rag.records import Evidence
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit, Scope

PIECE_CHARS = 260
LONGEST_WHOLE = 1500  # characters
UNRATED = -99.0
LOOK_AHEAD = 4  # passages; a figure or a footnote may stand between the two halves of a paragraph

_STEP = re.compile(r"•|Step \d|\d{1,2} [A-Z][a-z]+ [a-z]")


@dataclass(frozen=True)
class Excerpt:
    """Some stretches of one passage, table or figure."""

    hit: Hit
    spans: tuple[Span, ...]
    score: float = 0.0
    relevance: float = UNRATED  # the reranker's log-odds alone

    @property
    def size(self) -> int:
        return len(self.body.encode())

    @cached_property
    def body(self) -> str:
        """The rows of a table come under its header. Orders are blanked first, since one may reach past a piece."""
        element, harmless = self.hit.element, without_orders(self.hit.element.text)
        text = "\n".join(harmless[start:end] for start, end in self.spans)
        headers = {cell.column: cell.column_header for cell in element.cells}
        if any(header not in text for header in headers.values()):
            text = " | ".join(header for _, header in sorted(headers.items())) + "\n" + text
        return LEADERS.sub(" ", text)

    @property
    def heading(self) -> str:
        return preamble(replace(self.hit.element, headings=self.hit.element.headings[-1:], text=self.body))[-200:]

    @property
    def text(self) -> str:
        return f"{self.heading}\n{self.body}".strip()

    def evidence(self) -> Evidence:
        element = self.hit.element
        boxes = [box for span in self.spans for box in element.boxes(*span)]
        place = self.hit.evidence("\n".join(element.text[start:end] for start, end in self.spans) or None, boxes)
        rated = {} if self.relevance == UNRATED else {"reranker": round(self.relevance, 3)}
        return replace(place, score=self.score, signals=place.signals | rated)

    def joined(self, spans: Sequence[Span]) -> Excerpt:
        merged: list[Span] = []
        for start, end in sorted([*self.spans, *spans]):
            if merged and not self.hit.element.text[merged[-1][1] : start].strip():
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return replace(self, spans=tuple(merged))


def all_of(hit: Hit) -> Excerpt:
    return Excerpt(hit, ((0, len(hit.element.text)),), hit.score)


def lines_of(text: str) -> list[Span]:
    return [match.span() for match in re.finditer(r"[^\n]+", text)]


def pieces_of(hit: Hit) -> list[Excerpt]:
    """A few sentences or rows each."""
    text, spans = hit.element.text, list[Span]()
    for start, end in sentence_spans(text) if hit.element.kind == "text" else lines_of(text):
        held = len(LEADERS.sub("", text[slice(*spans[-1])]).encode()) if spans else PIECE_CHARS
        if held < PIECE_CHARS / 3 or held + len(LEADERS.sub("", text[start:end]).encode()) < PIECE_CHARS:
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return [Excerpt(hit, (span,)) for span in spans or [(0, 0)]]


def is_item(line: str) -> bool:
    return bool(BULLET.fullmatch(line.partition(" ")[0])) or bool(_STEP.match(line))


def _goes_on(before: str, after: str, listing: bool) -> bool:
    """Whether a paragraph belongs with the one before: as an item of its list, or the end of its sentence."""
    if before.endswith((":", "：")) or (is_item(after) and (listing or is_item(before) or len(before) < PIECE_CHARS)):
        return True
    unmarked_item = listing and not is_item(before) and len(after) < PIECE_CHARS / 2 and not after.endswith(".")
    return unmarked_item or (before[-1] not in ".!?。" and after[0].islower())


def _paragraphs(hit: Hit, scope: Scope) -> Iterator[tuple[Hit, Span]]:
    """Those of this passage and of the text on either side of it."""
    passages = scope.passages_of(int(scope.owner[hit.number]))
    for number in range(max(passages.start, hit.number - LOOK_AHEAD), min(passages.stop, hit.number + LOOK_AHEAD + 1)):
        other = hit if number == hit.number else scope.hit(number)
        if other.element.kind == "text" and (other is hit or not scope.aside[number]):
            yield from ((other, span) for span in lines_of(other.element.text))


def whole_of(piece: Excerpt, scope: Scope) -> list[Excerpt]:
    """Its table, its paragraph, or its list with the lead-in, wherever those end. Too long a whole gives the piece."""
    hit, (start, end) = piece.hit, piece.spans[0]
    if hit.element.kind != "text":
        whole = piece.joined(all_of(hit).spans)
        return [whole if whole.size <= LONGEST_WHOLE else piece]
    runs: list[list[tuple[Hit, Span]]] = []
    before, listing = "", False
    for other, span in _paragraphs(hit, scope):
        text = other.element.text[slice(*span)]
        is_heading = text in other.element.headings
        if runs and not is_heading and _goes_on(before, text, listing):
            listing = listing or before.endswith(":") or is_item(text)
            runs[-1].append((other, span))
        else:
            listing = False
            runs.append([(other, span)])
        before = f"{text}:" if is_heading else text  # a heading leads in what follows it
    touched = [run for run in runs if any(one is hit and span[0] < end and start < span[1] for one, span in run)]
    parts = {hit.number: piece}
    places = [place for run in touched for place in run]
    for other, span in sorted(places, key=lambda place: (abs(place[0].number - hit.number), place[1])):
        if sum(part.size for part in parts.values()) + span[1] - span[0] > LONGEST_WHOLE:
            break
        parts[other.number] = parts.get(other.number, replace(piece, hit=other, spans=())).joined([span])
    return [parts[number] for number in sorted(parts)]
