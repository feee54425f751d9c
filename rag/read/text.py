"""The text extractor: a span from each passage, read apart from every other."""

import math
import re
from collections.abc import Sequence

from rag.language.orders import without_orders
from rag.language.sentences import sentence_around, sentence_spans
from rag.language.words import coverage, is_english, is_unspaced
from rag.models.encoders import Span
from rag.models.fitted import sigmoid
from rag.models.registry import Models
from rag.records import Candidate
from rag.retrieve.index import preamble
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

WINDOW_CHARS = 1000
PREAMBLE_CHARS = 120
MARGIN_SCALE = 3.0  # the reader is overconfident by about this factor

_ASKS = re.compile(
    r"(?i)\b(?:what|which|who|whom|whose|where|when|why|how)\b|^(?:is|are|was|were|did|does|do|can|has|have|name|list)\b"
)
_ITEM = re.compile(r"\n(?:[•·▪■◦●○‣➢►✓*o§-]|\(?\w{1,2}[.)])\s+([^\n]+)")


def as_question(text: str) -> str:
    """The reader learnt from whole, cased questions; people also type keywords, or shout."""
    text = text.capitalize() if text.isupper() else text
    if not is_english(text):
        return text
    text = re.sub(r"(?i)^(?:please )?(?:tell me|give me|write|mention|state|find)\s+", "", text).rstrip(" .?!")
    return f"{text[:1].upper()}{text[1:]}?" if _ASKS.search(text) else f"What is the {text.removeprefix('the ')}?"


def _window(hit: Hit, question: str, narrow: bool) -> tuple[int, int]:
    """All of a passage; or the lines round its best match, if it is long or is being read again."""
    text = hit.element.text
    room = WINDOW_CHARS // (3 if narrow else 1)
    if len(text) <= room:
        return 0, len(text)
    spans = sentence_spans(text)
    first = last = max(range(len(spans)), key=lambda index: coverage(question, text[slice(*spans[index])]))
    for step in range(2 * len(spans)):
        wider = (max(0, first - 1), last) if step % 2 == 0 else (first, min(len(spans) - 1, last + 1))
        if spans[wider[1]][1] - spans[wider[0]][0] <= room:
            first, last = wider
    return spans[first][0], spans[last][1]


def read_text(query: Query, hits: Sequence[Hit], models: Models, narrow: bool = False) -> list[Candidate | None]:
    question = as_question(query.text)
    windows = [_window(hit, question, narrow) for hit in hits]
    leads = [f"{lead}. " if (lead := preamble(hit.element)[-PREAMBLE_CHARS:]) else "" for hit in hits]
    # Each replacement keeps the length, so that offsets still point into the passage.
    bodies = [
        without_orders(hit.element.text)[start:end].replace(" | ", " , ")
        for hit, (start, end) in zip(hits, windows, strict=True)
    ]
    bodies = [re.sub(r"(?<=[.!?:])\n", " ", body).replace("\n", ";") for body in bodies]
    english = query.english and all(map(is_english, bodies))
    spans = models.reader(english).read(
        question, [(lead + body, len(lead)) for lead, body in zip(leads, bodies, strict=True)]
    )
    return [
        _candidate(hit, span, start - len(lead), english, query) if span else None
        for hit, span, lead, (start, _) in zip(hits, spans, leads, windows, strict=True)
    ]


def _candidate(hit: Hit, span: Span, shift: int, english: bool, query: Query) -> Candidate | None:
    text = without_orders(hit.element.text)
    start, end = _whole_words(text, span.start + shift, span.end + shift)
    short = " ".join(text[start:end].replace(" | ", " ").split())
    if not any(map(str.isalnum, short)):
        return None
    first, last = sentence_around(text, start, end)
    if (
        listed := _bullets(text, first, last)
        if re.match(r"(?i)(?:what|which) (?:\w+ ){0,3}(?:are|were)\b|list\b", query.text)
        else None
    ):
        short, (first, last) = listed
    citation = hit.quote(first, last)
    chance = span.probability * sigmoid(span.margin / MARGIN_SCALE)
    return Candidate(
        short,
        " ".join(citation.text.split()),
        (citation,),
        "span" if english else "multilingual span",
        extraction=math.log(max(chance, 1e-6)),
        signals={"margin": span.margin, "span": span.probability},
        context=f"{preamble(hit.element)}\n{text}".strip(),
    )


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """A model's tokens may stop inside a word or number, or leave out a sign that changes its meaning."""

    def glued(left: int) -> bool:
        pair = text[max(left, 0) : left + 2]
        inside_number = re.fullmatch(r"\d[.,]\d", text[left : left + 3]) or re.fullmatch(
            r"\d[.,]\d", text[max(left - 1, 0) : left + 2]
        )
        return (
            left >= 0 and len(pair) == 2 and bool(inside_number or (pair.isalnum() and not any(map(is_unspaced, pair))))
        )

    start += len(text[start:end]) - len(text[start:end].lstrip(" \n,;:，。、"))
    while glued(start - 1):
        start -= 1
    while glued(end - 1):
        end += 1
    if (
        sign := re.search(r"(?:[≥≤<>±~$€£] ?|(?<![\w%])[-−])+$", text[max(0, start - 4) : start])
        if text[start : start + 1].isdigit()
        else None
    ):
        start -= len(sign[0])
    end += text[end : end + 1] == "%" or (
        text[start:end].count("(") > text[start:end].count(")") and text[end : end + 1] == ")"
    )
    return start, start + len(text[start:end].rstrip(" \n,;:.，。、"))


def _bullets(text: str, first: int, last: int) -> tuple[str, tuple[int, int]] | None:
    """When a span lies in a bulleted list, the whole list is the answer to a plural question."""
    runs = (
        run
        for run in re.finditer(f"(?:{_ITEM.pattern}){{2,}}", "\n" + text)
        if run.start() <= last + 1 and first < run.end()
    )
    run = next(runs, None)
    return run and ("; ".join(item.rstrip(".;,") for item in _ITEM.findall(run[0])), (run.start(), run.end() - 1))
