"""The text extractor: a span from each passage, read apart from every other."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from rag.language.numbers import without_raised_marks
from rag.language.orders import without_orders
from rag.language.sentences import sentence_around, sentence_spans
from rag.language.words import coverage, is_english
from rag.models.encoders import Span
from rag.models.fitted import sigmoid
from rag.models.registry import Models
from rag.read.spans import bare, whole_words
from rag.records import Candidate
from rag.retrieve.index import preamble
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

WINDOW_CHARS = 1000
PREAMBLE_CHARS = 120
BARE_WORDS = 4
CLEAR_VALUE = 0.8  # the probability of a span
MARGIN_SCALE = 3.0  # the reader is overconfident by about this factor

ASKS = re.compile(
    r"(?i)\b(?:what|which|who|whom|whose|where|when|why|how)\b|^(?:is|are|was|were|did|does|do|can|has|have|name|list)\b"
)


def as_question(text: str) -> str:
    """The reader learnt from whole, cased questions; people also type keywords, or shout."""
    text = text.capitalize() if text.isupper() else text
    if not is_english(text):
        return text
    text = re.sub(r"(?i)^(?:please )?(?:tell me|give me|write|mention|state|find)\s+", "", text).rstrip(" .?!")
    return f"{text[:1].upper()}{text[1:]}?" if ASKS.search(text) else f"What is the {text.removeprefix('the ')}?"


def _window(hit: Hit, question: str) -> tuple[int, int]:
    """All of a passage; or the lines round its best match, if it is long."""
    text, room = hit.element.text, WINDOW_CHARS
    if len(text) <= room:
        return 0, len(text)
    spans = sentence_spans(text)
    first = last = max(range(len(spans)), key=lambda index: coverage(question, text[slice(*spans[index])]))
    for step in range(2 * len(spans)):
        wider = (max(0, first - 1), last) if step % 2 == 0 else (first, min(len(spans) - 1, last + 1))
        if spans[wider[1]][1] - spans[wider[0]][0] <= room:
            first, last = wider
    return spans[first][0], spans[last][1]


def read_text(query: Query, hits: Sequence[Hit], models: Models) -> list[tuple[Hit, Candidate]]:
    question = as_question(query.text)
    candidates = []
    for english in (True, False):
        # A few stray characters from OCR do not make a passage foreign.
        group = [hit for hit in hits if english == (query.english and is_english(hit.element.text + " a" * 20))]
        passages = [_passage(hit, question) for hit in group]
        spans = models.reader(english).read(question, [passage[:2] for passage in passages]) if group else []
        for hit, span, (_, _, shift) in zip(group, spans, passages, strict=True):
            if span and (candidate := _candidate(hit, span, shift, query)):
                candidates.append((hit, candidate if english else replace(candidate, reader="multilingual span")))
    return candidates


def value_in(sentence: str, question: str, models: Models) -> str | None:
    """The few words of a written reply that answer the question."""
    if len(sentence.split()) <= BARE_WORDS and is_english(sentence):
        return sentence.rstrip(".")
    [span] = models.reader(is_english(f"{question} {sentence}")).read(as_question(question), [(sentence, 0)])
    if span is None or span.probability < CLEAR_VALUE:
        return None
    return bare(sentence[slice(*whole_words(sentence, span.start, span.end))], question) or None


def _passage(hit: Hit, question: str) -> tuple[str, int, int]:
    """What the reader is shown, the length of its preamble, and the shift from its offsets to the element's."""
    start, end = _window(hit, question)
    lead = f"{about}. " if (about := preamble(hit.element)[-PREAMBLE_CHARS:]) else ""
    # Each replacement keeps the length, so that offsets still point into the element.
    body = without_orders(hit.element.text)[start:end].replace(" | ", " , ")
    body = re.sub(r"(?<=[.!?:])\n", " ", body).replace("\n", ";")
    return lead + body, len(lead), start - len(lead)


def _candidate(hit: Hit, span: Span, shift: int, query: Query) -> Candidate | None:
    text = without_orders(hit.element.text)
    start, end = whole_words(text, span.start + shift, span.end + shift)
    short = bare(" ".join(text[start:end].replace(" | ", " ").split()), query.text)
    short = without_raised_marks(short)
    is_jumble = hit.element.kind == "figure" and len(re.findall(r"\d\W*[|\n]", text[start:end])) > 2
    if is_jumble or not any(map(str.isalnum, short)):
        return None
    first, last = sentence_around(text, start, end)
    citation = hit.quote(first, last)
    chance = span.probability * sigmoid(span.margin / MARGIN_SCALE)
    return Candidate(
        short,
        " ".join(citation.text.lstrip("•").split()),
        (citation,),
        "span",
        extraction=math.log(max(chance, 1e-6)),
        signals={"margin": span.margin, "span": span.probability},
        context=f"{preamble(hit.element)}\n{text}".strip(),
    )
