"""The documents that a question is asked of, with their passages numbered straight through."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rag.language.words import coverage, terms
from rag.models.network import Floats
from rag.pdf.geometry import share_inside
from rag.pdf.paragraphs import CAPTION, caption_name
from rag.records import Box, Document, Element, Evidence, Kind, enclose
from rag.retrieve.index import KINDS, PassageIndex
from rag.retrieve.keywords import Keywords, column
from rag.retrieve.query import Query

DISCUSSED = 0.6  # how strongly "Figure 1" points at the text that refers to it
TOPIC_SHARE = 0.08  # of a document's passages


@dataclass(frozen=True)
class Hit:
    """A retrieved passage, table or figure."""

    document: Document
    element: Element
    number: int = 0  # in its scope
    label: str = ""
    score: float = 0.0
    signals: dict[str, float] = field(default_factory=dict)

    def evidence(self, text: str | None = None, boxes: Sequence[Box] = ()) -> Evidence:
        """The whole element, or the given part of it."""
        element = self.element
        if text is None:
            text = element.text if element.caption in element.text else f"{element.caption}\n{element.text}".strip()
        return Evidence(
            self.document.id,
            element.page,
            enclose(boxes) if boxes else element.bbox,
            element.kind,
            text,
            self.score,
            self.document.name,
            self.label,
            element.headings[-1] if element.headings else "",
            tuple(boxes),
            self.signals,
            element.bbox,
        )

    def holds(self, place: Evidence) -> bool:
        same_page = (self.document.id, self.element.page, self.element.kind) == (place.doc_id, place.page, place.kind)
        return same_page and share_inside(place.bbox, self.element.bbox) > 0.5

    def quote(self, start: int, end: int) -> Evidence:
        return self.evidence(self.element.text[start:end], self.element.boxes(start, end))


class Scope:
    def __init__(self, documents: Sequence[Document], indexes: Sequence[PassageIndex]) -> None:
        self.documents, self.indexes = list(documents), list(indexes)
        sizes = [len(index.passages) for index in indexes]
        self.starts = np.cumsum([0, *sizes])
        self.size = int(self.starts[-1])
        self.owner = np.repeat(np.arange(len(indexes)), np.array(sizes, np.int64))
        self.pages = column(indexes, "pages").astype(np.int64)
        self.kinds = column(indexes, "kinds")
        self.page_of = self.pages - 1 + np.cumsum([0, *(document.pages for document in documents)])[self.owner]
        self.aside = np.zeros(self.size, bool)  # never an answer, unless its page is asked for
        for start, index in zip(self.starts, indexes, strict=False):
            self.aside[start + np.array(index.asides, np.int64)] = True
        self.keywords = Keywords(indexes, self.page_of)

    def hit(self, number: int) -> Hit:
        owner = int(self.owner[number])
        index = self.indexes[owner]
        element = index.passage(number - int(self.starts[owner]))
        return Hit(self.documents[owner], element, number, index.labels[element.page - 1])

    def of_kind(self, kind: Kind) -> NDArray[np.bool_]:
        return np.asarray(self.kinds == KINDS.index(kind))

    def passages_of(self, owner: int) -> range:
        return range(self.starts[owner], self.starts[owner + 1])

    @cached_property
    def _owner_of(self) -> dict[str, int]:
        return {document.id: owner for owner, document in enumerate(self.documents)}

    def document(self, doc_id: str) -> Document:
        return self.documents[self._owner_of[doc_id]]

    def is_trusted(self, doc_id: str) -> bool:
        return self.document(doc_id).trusted

    def on_page(self, doc_id: str, page: int) -> list[Hit]:
        passages = self.passages_of(self._owner_of[doc_id]) if doc_id in self._owner_of else range(0)
        return [
            self.hit(passages.start + int(i))
            for i in np.flatnonzero(self.pages[passages.start : passages.stop] == page)
        ]

    def holding(self, place: Evidence) -> Hit | None:
        return next((hit for hit in self.on_page(place.doc_id, place.page) if hit.holds(place)), None)

    def front_matter(self, doc_id: str) -> str:
        """How a document opens, which says whose it is and of what year."""
        return " ".join(self.hit(number).element.text for number in self.passages_of(self._owner_of[doc_id])[:4])[:600]

    def headings_of(self, doc_id: str) -> list[str]:
        return list(self.indexes[self._owner_of[doc_id]].sections)

    def is_topic(self, doc_id: str, name: str) -> bool:
        """Whether a name opens this document or runs through it."""
        passages = self.passages_of(self._owner_of[doc_id])
        uses = self.keywords.holding_all(terms(name))[passages.start : passages.stop].sum()
        return bool(uses >= max(3, TOPIC_SHARE * len(passages))) or coverage(name, self.front_matter(doc_id)[:200]) == 1

    @cached_property
    def _headings(self) -> dict[str, list[tuple[str, frozenset[str], NDArray[np.int64]]]]:
        """Every heading with its terms and passages, filed under its rarest term."""
        filed: dict[str, list[tuple[str, frozenset[str], NDArray[np.int64]]]] = {}
        for start, index in zip(self.starts, self.indexes, strict=False):
            for heading, passages in index.sections.items():
                title = frozenset(terms(re.sub(r"^(?:[\dIVX.]+|[A-Z][\d.]*)\s+", "", heading)))
                filed.setdefault(max(title, key=len, default=""), []).append(
                    (heading, title, start + np.array(passages))
                )
        return filed

    def sections(self, query: Query) -> list[tuple[str, NDArray[np.int64]]]:
        """The sections that the query names, by number or else by title."""
        found = []
        for reference in query.sections:
            kind, number = reference.split()[0].lower(), re.split(r"[\s§]", reference)[-1]
            word = rf"(?:{kind}\s*)?" if kind in ("section", "subsection", "chapter", "appendix") else rf"{kind}\s*"
            pattern = re.compile(rf"(?i){word}{re.escape(number)}(?:\.\d+)*(?:[.:]?\s|$)")
            found += [
                (text, places) for group in self._headings.values() for text, _, places in group if pattern.match(text)
            ]
        if found:
            return found
        announced = bool(re.search(r"(?i)section|chapter|appendix|\bpart\b|heading|titled|\"", query.text))
        titles = [entry for term in query.weights for entry in self._headings.get(term, [])]
        named = [entry for entry in titles if entry[1] <= query.weights.keys()]
        named = [entry for entry in named if announced or len(entry[1]) > 1 or len(query.weights) <= 2]
        return [(text, places) for text, title, places in named if not any(title < other[1] for other in named)]

    def pointed_at(self, query: Query) -> Floats:
        """1 for the passages that the query points at, and less for its second readings."""
        strength = np.zeros(self.size, np.float32)
        if not (query.pages or query.positions or query.names):
            return strength
        for owner, (document, index) in enumerate(zip(self.documents, self.indexes, strict=True)):
            part = slice(self.starts[owner], self.starts[owner + 1])
            by_page = np.zeros(document.pages + 1, np.float32)
            for asked in query.pages:
                printed = asked in index.labels
                if asked.isdigit() and int(asked) <= document.pages:
                    by_page[int(asked)] = max(float(by_page[int(asked)]), 0.8 if printed else 1.0)
                if printed:
                    by_page[index.labels.index(asked) + 1] = 1.0
            by_page[[position for position in query.positions if position <= document.pages]] = 1.0
            strength[part] = by_page[self.pages[part]]
            for name in query.names:
                named = self.starts[owner] + np.array(index.names.get(name, []), np.int64)
                strength[named] = 1.0
        for name in query.names:
            discussing = self._discussing(name)
            strength[discussing] = strength[discussing].clip(DISCUSSED)
        return strength

    def _discussing(self, name: str) -> list[int]:
        """The passages that refer to a numbered figure or table."""
        kind, number = name.split(" ", 1)
        likely = self.keywords.holding_all(terms(name)) | self.keywords.holding_all(terms(f"{kind[:3]} {number}"))
        hits = map(self.hit, np.flatnonzero(likely & ~self.aside)[:50].tolist())
        return [hit.number for hit in hits if name in map(caption_name, CAPTION.finditer(hit.element.text))]

    def lacks_place(self, query: Query) -> bool:
        """Whether the question is about a page or numbered section that these documents neither have nor mention."""
        if query.sections:
            mentioned = any(self.keywords.holding_all(terms(section)).any() for section in query.sections)
            return not mentioned and not self.sections(query)
        return bool(query.pages) and not self.pointed_at(query).any()
