"""One document's passages, in the compact form that is stored and searched."""

import hashlib
import re
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec

from rag.language.words import is_english, terms
from rag.pdf.paragraphs import name_in_caption
from rag.records import Element, Kind
from rag.retrieve.navigation import Entry, entries_of, points_at_pages

KINDS: tuple[Kind, ...] = ("text", "table", "figure")
FOREIGN_SHARE = 0.15  # of a document's text; beyond it, the multilingual models take over

_decoder = msgspec.msgpack.Decoder(Element)


@dataclass(frozen=True)
class PassageIndex:
    """Passages stay encoded until one is wanted. The bytes fields are arrays of uint32."""

    passages: list[bytes]
    pages: bytes
    kinds: bytes
    term_ids: bytes  # each passage's distinct terms, one passage after another
    term_counts: bytes
    term_ends: bytes
    english: bool
    names: dict[str, list[int]]  # "table 2" -> its passages
    sections: dict[str, list[int]]  # heading -> its passages
    labels: list[str]  # each page's printed number
    asides: list[int]  # contents, indexes and running heads
    sizes: list[tuple[float, float]] = field(default_factory=list)

    def passage(self, number: int) -> Element:
        return _decoder.decode(self.passages[number])

    def __iter__(self) -> Iterator[Element]:
        return map(_decoder.decode, self.passages)


def term_id(term: str) -> int:
    return zlib.crc32(term.encode())


def content_key(content: object) -> str:
    return hashlib.sha256(str(content).encode()).hexdigest()[:24]


def preamble(element: Element) -> str:
    """What a passage is about, where its own words do not say: its headings and caption."""
    parts = [part for part in (*element.headings[-2:], element.caption) if part and part not in element.text]
    return ". ".join(part.rstrip(".:") for part in parts if part == element.caption or part not in element.caption)


def full_text(element: Element) -> str:
    carried = {cell.column_header: None for cell in element.cells if cell.column_header not in element.text}
    return "\n".join(filter(None, [preamble(element), " | ".join(carried), element.text]))


def embedding_text(element: Element) -> str:
    """The values in a table or chart say nothing about its subject, and would use up the model's window."""
    if element.kind == "text":
        return "\n".join(filter(None, [preamble(element)[-120:], element.text]))
    labels = (label.strip() for label in re.split(r"[|\n]", full_text(element)))
    return "; ".join(dict.fromkeys(label for label in labels if re.search(r"[^\W\d]{2}|\b(?:19|20)\d\d\b", label)))


def build_index(elements: Iterable[Element], page_labels: Callable[[], list[str]]) -> PassageIndex:
    """`page_labels` is called once all the elements have been read."""
    heads: list[int] = []
    listings: dict[int, list[Entry]] = {}
    passages: list[bytes] = []
    pages, kinds, ids, counts, ends = (array("I") for _ in range(5))
    names: dict[str, list[int]] = {}
    sections: dict[str, list[int]] = {}
    characters: Counter[bool] = Counter()
    for number, element in enumerate(elements):
        passages.append(msgspec.msgpack.encode(element))
        pages.append(element.page)
        kinds.append(KINDS.index(element.kind))
        bag = Counter(terms(full_text(element)))
        ids.extend(map(term_id, bag))
        counts.extend(bag.values())
        ends.append(len(ids))
        characters[is_english(element.text[:300])] += len(element.text.encode())
        for paragraph in element.text.split("\n") if element.kind == "text" else [element.caption]:
            if name := name_in_caption(paragraph):
                names.setdefault(name, []).append(number)
        if element.running_head:
            heads.append(number)
        elif entries := entries_of(element):
            listings[number] = entries
        for heading in element.headings:
            sections.setdefault(heading, []).append(number)
    english = characters[False] <= FOREIGN_SHARE * characters.total()
    labels, bounds = page_labels(), [0, *ends]
    position_of = {label: position for position, label in enumerate(labels, 1)}

    def is_on_page(own: int, words: list[str], label: str) -> bool:
        page = position_of.get(label, int(label))
        printed = ids[bounds[bisect_left(pages, page)] : bounds[bisect_right(pages, page)]]
        return page != own and set(map(term_id, words)) <= set(printed)

    contents = [n for n, entries in listings.items() if points_at_pages(entries, partial(is_on_page, pages[n]))]
    arrays = bytes(pages), bytes(kinds), bytes(ids), bytes(counts), bytes(ends)
    return PassageIndex(passages, *arrays, english, names, sections, labels, heads + contents)
