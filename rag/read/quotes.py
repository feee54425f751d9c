"""The readers that only quote: a place in full, a summary in the document's own sentences, or a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rag.language.orders import without_orders
from rag.language.sentences import sentence_spans
from rag.language.words import terms
from rag.pdf.paragraphs import name_in_caption
from rag.records import Candidate, Marker, Sentence
from rag.retrieve.index import full_text
from rag.retrieve.pieces import Excerpt, is_item, lines_of
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

SUMMARY_SENTENCES = 6


def _lines(excerpt: Excerpt) -> Iterator[Sentence]:
    text = without_orders(excerpt.hit.element.text)
    for start, end in lines_of(text):
        for span in [(max(start, first), min(end, last)) for first, last in excerpt.spans if first < end and start < last]:
            line = " ".join(text[slice(*span)].split())
            marker: Marker = "" if not is_item(line) else "number" if line[0].isdigit() else "bullet"
            if terms(line):
                said = line.lstrip("•") if line[0] == "•" else line.partition(" ")[2] if marker else line
                yield Sentence(said.strip(), marker, excerpt.hit.quote(*span))


def _quotation(said: Sequence[Sentence], excerpts: Sequence[Excerpt]) -> Candidate:
    return Candidate(
        None,
        " ".join(one.text for one in said),
        tuple(one.evidence() for one in excerpts),
        "quotation",
        context="\n".join(one.text for one in excerpts),
        method="quoted",
        sentences=tuple(said),
    )


def place_in_full(whole: Sequence[Excerpt]) -> Candidate | None:
    said = [line for excerpt in whole for line in _lines(excerpt)]
    doubt = "This place seems to bear on the question, but no answer could be picked out. It is quoted whole."
    return replace(_quotation(said, whole), doubt=doubt) if said else None


def summary(excerpts: Sequence[Excerpt]) -> Candidate | None:
    """The first whole sentence of each excerpt, and then the second, for as many as there is room."""
    found: list[tuple[int, int, Sentence]] = []
    for order, excerpt in enumerate(excerpts):
        element = excerpt.hit.element
        text = without_orders(element.text)
        inside = [span for span in sentence_spans(text) if any(a <= span[0] and span[1] <= b for a, b in excerpt.spans)]
        for place, span in enumerate(span for span in inside if text[slice(*span)] not in element.headings):
            line = " ".join(text[slice(*span)].lstrip("•").split())
            is_whole = line.endswith((".", "。")) and element.kind == "text" and not name_in_caption(line)
            if len(line.encode()) > 25:
                found.append((place + 100 * (not is_whole), order, Sentence(line, place=excerpt.hit.quote(*span))))
    count = max(SUMMARY_SENTENCES, 2 * len({one.hit.document.id for one in excerpts}))
    chosen = sorted(sorted(found, key=lambda entry: entry[:2])[:count], key=lambda entry: entry[1])
    return _quotation([sentence for _, _, sentence in chosen], excerpts) if chosen else None


def exhibit(query: Query, hits: Sequence[Hit]) -> Candidate | None:
    """A numbered one is shown whatever it was parsed as, if only its caption."""
    kind = "table" if query.tabular else "figure"
    if query.names:
        shown = [hit for hit in hits if hit.signals.get("pointed at") == 1]
        shown.sort(key=lambda hit: hit.element.kind == "text")
    else:
        shown = [hit for hit in hits if hit.element.kind == kind]
    if not shown:
        return None
    element = shown[0].element
    text = element.caption or f"The {kind} on page {element.page}."
    return Candidate(None, text, (shown[0].evidence(),), kind, context=full_text(element), method="quoted")
