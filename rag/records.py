"""The plain data that flows through the package: PDF, elements, evidence, candidates, checked answer."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

Box = tuple[float, float, float, float]
"""(x0, y0, x1, y1) in points from the top left of the page as a viewer shows it."""

Kind = Literal["text", "table", "figure"]
Status = Literal["verified", "unverified", "conflict", "not_found", "clarify"]
Form = Literal[
    "value", "calculation", "yes or no", "list", "explanation", "steps", "overview", "picture", "table",
    "length", "exhibits", "mentions", "title", "authors", "greeting",
]  # fmt: skip
"""The form of reply that a question calls for."""
PROSE: tuple[Form, ...] = ("list", "table", "explanation", "steps")  # a few words cannot answer these
Method = Literal["span", "cells", "vision", "written", "quoted", "file"]
QUICK: tuple[Method, ...] = ("span", "cells", "vision")  # these give one value
Marker = Literal["", "bullet", "number", "quote"]
Stage = Literal["reading", "scanning", "embedding", "ready", "failed"]

COMMENT = "Comment"  # the section that a comment is cited under
STAGE_NAMES = {
    "reading": "Reading pages",
    "scanning": "Reading scans",
    "embedding": "Indexing meaning",
    "ready": "Ready",
    "failed": "Indexing failed",
}


def enclose(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return (min(lefts), min(tops), max(rights), max(bottoms))


@dataclass(frozen=True, slots=True)
class Line:
    """A printed line: where it stands in its element's text, and on the page."""

    start: int
    end: int
    bbox: Box


@dataclass(frozen=True, slots=True)
class Cell:
    """A value in a table or chart, with the labels that say what it is."""

    text: str
    bbox: Box
    row: int
    column: int
    row_header: str = ""
    column_header: str = ""
    section: str = ""


@dataclass(frozen=True, slots=True)
class Element:
    """A passage, table or figure of one page."""

    kind: Kind
    page: int
    bbox: Box
    text: str
    lines: tuple[Line, ...] = ()
    cells: tuple[Cell, ...] = ()
    caption: str = ""
    headings: tuple[str, ...] = ()
    font_size: float = 0.0
    bold: bool = False
    unread_picture: bool = False  # pixels whose labels wait for OCR
    running_head: bool = False
    is_comment: bool = False  # a reader's note on the page, not the document's own words

    def boxes(self, start: int, end: int) -> tuple[Box, ...]:
        """The printed lines that hold text[start:end]."""
        return tuple(line.bbox for line in self.lines if line.start < end and start < line.end)


@dataclass(frozen=True, slots=True)
class Page:
    """A parsed page: its elements in reading order, and what was set aside."""

    number: int
    width: float = 0.0
    height: float = 0.0
    label: str = ""
    elements: tuple[Element, ...] = ()
    hidden: tuple[str, ...] = ()
    needs_ocr: bool = False
    problem: str = ""
    may_pass: bool = False  # its problem may have been the machine's
    struck: tuple[str, ...] = ()  # deleted text, as in a draft that shows its changes


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    name: str
    pages: int
    warnings: tuple[str, ...] = ()
    stage: Stage = "ready"
    progress: float = 1.0  # of the current stage
    trusted: bool = False
    sample: bool = False
    title: str = ""
    source: str = ""  # who it is from
    kind: str = ""  # such as "annual report" or "manual"
    period: str = ""  # that it covers, such as "2023" or "Q2 2023"

    @property
    def description(self) -> str:
        return " · ".join(filter(None, [self.source, self.kind, self.period]))


@dataclass(frozen=True, slots=True)
class Evidence:
    """A place in a document. It carries all that is needed to show it again later."""

    doc_id: str
    page: int
    bbox: Box
    kind: Kind
    text: str
    score: float
    doc_name: str = ""
    page_label: str = ""
    section: str = ""
    boxes: tuple[Box, ...] = ()  # the lines or cells inside bbox, to highlight one by one
    signals: dict[str, float] = field(default_factory=dict)  # why it ranked
    frame: Box | None = None  # the whole passage, table or figure that it is part of


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence of a reply, or an item of its list. A quoted one knows its place."""

    text: str
    marker: Marker = ""
    place: Evidence | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """One reader's answer. MMCoQA ranks these by the sum of the three scores, each a log-probability."""

    short: str | None
    text: str
    citations: tuple[Evidence, ...]
    reader: str  # its name, for people
    retrieval: float = 0.0
    modality: float = 0.0
    extraction: float = 0.0
    signals: dict[str, float] = field(default_factory=dict)  # what its reader saw, for the verifier
    context: str = ""  # the source as read, with its headings or table headers
    options: tuple[str, ...] = ()  # set when the question fits several things equally
    method: Method = "span"
    sentences: tuple[Sentence, ...] = ()  # of a written or quoted reply
    working: str = ""  # the arithmetic that Python did
    operands: tuple[str, ...] = ()  # the printed numbers that it started from
    scale: float = 1.0  # of `short`, where a heading gives it
    doubt: str = ""  # the reader's own reason why it may be wrong

    @property
    def score(self) -> float:
        return self.retrieval + self.modality + self.extraction


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    score: float
    threshold: float
    detail: str = ""

    @property
    def passed(self) -> bool:
        return self.score >= self.threshold


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence of prose, judged against the documents."""

    text: str
    verdict: Literal["supported", "contradicted", "not_found"]
    confidence: float  # that the evidence supports it
    evidence: Evidence | None = None
    marker: Marker = ""  # if it is an item of a list, or is quoted after a written reply
    backing: Evidence | None = None  # of a contradicted claim: where another document supports it


@dataclass(frozen=True, slots=True)
class Position:
    """One side of a conflict: a value and the sources that give it."""

    value: str
    citations: tuple[Evidence, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """One thing done on the way to an answer."""

    round: int
    name: Literal["understand", "wait", "retrieve", "read", "write", "verify", "revise", "compare"]
    summary: str
    seconds: float = 0.0
    evidence: tuple[Evidence, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True, slots=True)
class Partial:
    """As much of an answer as the language model has written so far. It has not been checked."""

    text: str


@dataclass(frozen=True, slots=True)
class Finding:
    """What one document says to one question: a row of an answer about each, or a cell of a review."""

    doc_id: str
    doc_name: str
    question: str
    value: str
    status: Status
    place: Evidence | None = None
    answer_id: str = ""  # of a review's cell, for its whole answer and trace


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    understood: str  # the question as it stands alone
    text: str
    status: Status
    short: str | None = None
    citations: tuple[Evidence, ...] = ()
    conflicts: tuple[Position, ...] = ()
    trace: tuple[Step, ...] = ()
    confidence: float | None = None  # fitted probability that it is right
    claims: tuple[Claim, ...] = ()
    options: tuple[str, ...] = ()
    nearest: tuple[Evidence, ...] = ()
    notes: tuple[str, ...] = ()
    id: str = ""
    working: str = ""  # the arithmetic, which also opens `text`
    headline: str = ""  # `short` for people: with the currency and scale that its table gives elsewhere
    findings: tuple[Finding, ...] = ()  # if each document was asked apart
    table: tuple[tuple[str, ...], ...] = ()  # if a whole one was asked for; its header comes first
    models: dict[str, str] = field(default_factory=dict)  # those that made it, by their part

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()


@dataclass(frozen=True, slots=True)
class Question:
    """A turn as it was typed, kept until it has an answer."""

    text: str
    is_claim: bool = False


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    title: str
    docs: tuple[str, ...] | None
