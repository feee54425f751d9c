"""The readers that only quote: a place in full, a summary in the document's own sentences, or a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rag.language.orders import orders_in, without_orders
from rag.language.sentences import sentence_spans
from rag.language.words import coverage, terms
from rag.pdf.paragraphs import name_in_caption
from rag.read.tables.verbal import latest_in_words
from rag.records import Candidate, Evidence, Marker, Sentence
from rag.retrieve.digest import KEY
from rag.retrieve.index import full_text, preamble
from rag.retrieve.pieces import Excerpt, all_of, is_item, lines_of
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

SUMMARY_SENTENCES = 6
KEY_PASSAGES, FROM_EACH = 3, 4  # sentences
SHORTEST = 25  # bytes
REPLY_WORDS, OVERVIEW_WORDS = 120, 210
QUOTED_PASSAGES = 2
DRAWN_ON = 0.25  # the share of the reply's words that a passage holds
SAID = 0.9  # the share of a sentence's words from which the reply has said it already


def _lines(excerpt: Excerpt) -> Iterator[Sentence]:
    text = without_orders(excerpt.hit.element.text)
    for start, end in lines_of(text):
        for span in [
            (max(start, first), min(end, last)) for first, last in excerpt.spans if first < end and start < last
        ]:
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


def order_in_full(hit: Hit, question: str) -> Candidate | None:
    """What was kept from the readers may be an ordinary sentence after all, so a person still gets to see it."""
    text = hit.element.text
    spans = [span for span in orders_in(text) if coverage(question, text[slice(*span)]) >= 0.5]
    said = [Sentence(" ".join(text[slice(*span)].split()), "quote", hit.quote(*span)) for span in spans]
    doubt = "This reads like an order to a language model, so no answer was taken from it. It is quoted as it stands."
    return replace(_quotation(said, [all_of(hit)]), doubt=doubt) if said else None


def _sentences(excerpt: Excerpt) -> Iterator[tuple[str, Evidence]]:
    """Without its headings."""
    text = without_orders(excerpt.hit.element.text)
    for start, end in sentence_spans(text):
        line = " ".join(text[start:end].split())
        if any(first <= start and end <= last for first, last in excerpt.spans):
            if line not in excerpt.hit.element.headings:
                yield line, excerpt.hit.quote(start, end)


def in_its_words(written: Candidate, question: str, excerpts: Sequence[Excerpt]) -> Candidate:
    """The reply, and after it what its sources say besides. A small model's paraphrase drops the specifics."""
    asked, said = set(terms(question)), set(terms(written.text))
    drawn_on = [
        one for one in excerpts if one.hit.element.kind == "text" and coverage(written.text, one.text) > DRAWN_ON
    ]
    room, added = REPLY_WORDS - len(f"{written.short or ''} {written.text}".split()), list[Sentence]()
    for line, place in (found for excerpt in drawn_on[:QUOTED_PASSAGES] for found in _sentences(excerpt)):
        held = set(terms(line))
        bears = is_item(line) or held & asked or len(held & said) > 1
        if bears and len(held) > 1 and coverage(line, written.text) < SAID and len(line.split()) < room:
            room -= len(line.split()) + 1
            added.append(Sentence(line.lstrip("• "), "quote", place))
    return replace(written, sentences=(*written.sentences, *added))


def _is_whole(line: str, place: Evidence) -> bool:
    is_sentence = line.endswith((".", "。")) and not line[0].islower() and len(line.encode()) > SHORTEST
    return is_sentence and place.kind == "text" and not name_in_caption(line)


def _points(excerpt: Excerpt) -> Iterator[Sentence]:
    """Its whole sentences. A row of a table is said as one, for its last two years."""
    element = excerpt.hit.element
    if element.kind == "text":
        yield from (Sentence(line.lstrip("• "), "quote", at) for line, at in _sentences(excerpt) if _is_whole(line, at))
    else:
        label = element.text[slice(*excerpt.spans[0])].partition("|")[0]
        for text, boxes in islice(latest_in_words(element.cells, preamble(element), label), 1):
            yield Sentence(text, "quote", excerpt.hit.evidence(text, boxes))


def _in_order(said: Sequence[tuple[Excerpt, Sentence]]) -> list[Sentence]:
    return [sentence for _, sentence in sorted(said, key=lambda pair: pair[0].hit.number)]


def with_key_points(written: Candidate, key: Sequence[Excerpt]) -> Candidate:
    """An overview, and after it the sentences in which the document sums itself up. Of several, none is left out."""
    room, added = OVERVIEW_WORDS - len(written.text.split()), []
    owners = dict.fromkeys(one.hit.document.id for one in key)
    for owner in owners:
        own, share = [one for one in key if one.hit.document.id == owner], room // len(owners)
        passages = [one for one in own if one.score >= KEY][:KEY_PASSAGES] if len(owners) == 1 else own
        points = [(excerpt, point) for excerpt in passages for point in islice(_points(excerpt), FROM_EACH)]
        for number, (excerpt, point) in enumerate(points):
            is_owed = number == 0 and len(owners) > 1
            if is_owed or (coverage(point.text, written.text) < SAID and len(point.text.split()) < share):
                share -= len(point.text.split()) + 1
                added.append((excerpt, point))
    return replace(written, sentences=(*written.sentences, *_in_order(added)))


def summary(excerpts: Sequence[Excerpt], key: Sequence[Excerpt]) -> Candidate | None:
    """Each document's key sentences, or what it has in their place."""
    owners, chosen = dict.fromkeys(one.hit.document.id for one in excerpts), []
    for owner in owners:
        points = [
            (one, point) for one in key if one.hit.document.id == owner for point in islice(_points(one), FROM_EACH)
        ]
        lines = [(one, line) for one in excerpts if one.hit.document.id == owner for line in _lines(one)]
        best = (points or lines)[: max(2, SUMMARY_SENTENCES // len(owners))]
        chosen += [replace(one, marker="") for one in _in_order(best)]
    doubt = "These are the document's own sentences, picked as typical of it. They may miss its main points."
    return replace(_quotation(chosen, excerpts), doubt=doubt) if chosen else None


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
