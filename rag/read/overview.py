"""Answers that are a few cited sentences: summaries, comparisons, explanations, and facts about a file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.language.orders import without_orders
from rag.language.sentences import sentence_spans
from rag.language.words import is_english, terms
from rag.models.registry import Models
from rag.pdf.paragraphs import name_in_caption
from rag.records import Evidence
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

SUMMARY_SENTENCES = 6
EXPLANATION_SENTENCES = 3
OPENING = 4  # sentences
MOST_PASSAGES = 600  # a longer scope is sampled evenly
RELEVANT = -3.0  # the reranker's log-odds

_MARKER = re.compile(r"^(?:[•▪◦·*]\s*|(?:-|\(?[a-z]\)|\(?\d{1,3}[.)]) )")
_BACK_MATTER = re.compile(r"(?i)\b(?:references|bibliography|acknowledge?ments?|contents|index)\W*$|参考文献")
_KEY_SECTION = re.compile(r"(?i)\b(?:abstract|summary|conclusions?|overview|highlights|findings)\b|摘要|结论")
_LEANS_BACK = re.compile(r"(?i)(?:this|that|these|those|it|they|however|thus|such|also|but|and|he|she)\b")
_GIVES_CAUSE = re.compile(
    r"(?i)\b(?:because|due to|owing to|as a result|caused|driven by|so that|since|led to|reason|reflect)|因为|由于"
)
_PERSONAL_NAME = r"[A-ZÀ-Þ][a-zà-ÿ'’-]+(?: (?:[A-Z]\.|van|von|de))* [A-ZÀ-Þ][\w'’-]*[a-zà-ÿ]"
_INSTITUTION = re.compile(
    r"(?i)\b(?:universit|institut|department|school|cent(?:er|re)|laborator|labs?\b|college|research|inc\b|ltd|abstract)"
)


@dataclass(frozen=True)
class Sentence:
    hit: Hit
    start: int
    end: int

    @property
    def text(self) -> str:
        return _MARKER.sub("", " ".join(self.hit.element.text[self.start : self.end].split()))

    @property
    def citation(self) -> Evidence:
        return self.hit.quote(self.start, self.end)


def sentences_of(hits: Sequence[Hit], shortest: int = 40) -> list[Sentence]:
    found = [
        Sentence(hit, start, end)
        for hit in hits
        if hit.element.kind == "text"
        for start, end in sentence_spans(without_orders(hit.element.text))
    ]
    usable = [
        one for one in found if shortest <= len(one.text.encode()) <= 600 and one.text not in one.hit.element.headings
    ]
    return usable or found


def summarise(hits: Sequence[Hit], count: int = SUMMARY_SENTENCES) -> list[Sentence]:
    """The most central sentence of each of `count` equal stretches, so that the end is covered like the start."""
    body = [hit for hit in hits if not any(map(_BACK_MATTER.search, hit.element.headings[-1:]))] or hits
    sentences = sentences_of(body)
    whole = [one for one in sentences if one.text[-1] in ".。" and not name_in_caption(one.text)]
    sentences = whole if len(whole) >= count else sentences  # slides have few full stops
    bags = [set(terms(sentence.text)) for sentence in sentences]
    frequency = Counter(term for bag in bags for term in bag if not term[0].isdigit())
    worth = {term: float(np.log(uses)) for term, uses in frequency.items()}

    def centrality(index: int) -> float:
        sentence = sentences[index]
        score = sum(worth.get(term, 0) for term in sorted(bags[index])) / (len(bags[index]) + 8)
        in_key_section = any(map(_KEY_SECTION.search, sentence.hit.element.headings[-1:]))
        complete = sentence.text[-1] in ".。" and not _LEANS_BACK.match(sentence.text)
        score *= 1 + 0.5 * (index < OPENING)  # where a document says what it is
        return score * (1 + 0.4 * in_key_section) * (1 + 0.5 * complete) * (1 + 0.2 * (sentence.start < 80))

    chosen = []
    for stretch in np.array_split(np.arange(len(sentences)), min(count, len(sentences)) or 1):
        if len(stretch):
            chosen.append(best := max(stretch.tolist(), key=centrality))
            worth.update({term: worth.get(term, 0) / 2 for term in bags[best]})  # said once is enough
    return [sentences[index] for index in chosen]


def explain(query: Query, hits: Sequence[Hit], models: Models, core: str) -> list[Sentence]:
    """The sentences that bear most on the question, in the order they are printed. `core` is one to include."""
    count, sentences = EXPLANATION_SENTENCES, sentences_of(hits, shortest=25)
    rows = (
        Sentence(hit, *span) for hit in hits if hit.element.kind != "text" for span in sentence_spans(hit.element.text)
    )
    sentences += [row for row in rows if len(row.text) > 10 and row.text in core]
    sentences.sort(key=lambda one: (one.text not in core, -len(query.weights.keys() & set(terms(one.text)))))
    sentences = sentences[:8]
    if not sentences:
        return []
    english = query.english and all(is_english(one.text) for one in sentences)
    relevance = models.reranker(english).score(query.text, [one.text for one in sentences])
    why = bool(re.match(r"(?i)why|.*为[什何]", query.text))
    scores = [
        score + 2.0 * (why and bool(_GIVES_CAUSE.search(one.text)))
        for one, score in zip(sentences, relevance, strict=True)
    ]
    best = sorted(zip(scores, sentences, strict=True), key=lambda pair: (pair[1].text not in core, -pair[0]))[:count]
    kept = [one for score, one in best if score > max(RELEVANT, max(scores) - 5) or one.text in core]
    # What follows the best sentence often completes it, without repeating the question's words.
    if kept and len(kept) < count:
        following = [one for one in sentences_of([kept[0].hit], 25) if one.start >= kept[0].end][:1]
        kept += [
            one
            for one in following
            if one not in kept and (_LEANS_BACK.match(one.text) or _GIVES_CAUSE.search(one.text))
        ]
    return sorted(
        kept, key=lambda one: (one.hit.document.name, one.hit.element.page, one.hit.element.bbox[1], one.start)
    )


def title_of(first_page: Sequence[Hit]) -> Sentence | None:
    """The paragraph in the tallest print."""
    paragraphs = [
        Sentence(hit, *match.span())
        for hit in first_page
        if hit.element.kind == "text"
        for match in re.finditer(r"[^\n]*[^\W\d]{2}[^\n]*", hit.element.text)
    ]

    def height(paragraph: Sentence) -> float:
        return round(min((min(box[3] - box[1], box[2] - box[0]) for box in paragraph.citation.boxes), default=0))

    return max(
        (one for one in paragraphs if len(one.text) < 250 and not one.text.startswith("arXiv:")),
        key=height,
        default=None,
    )


def authors_of(first_page: Sequence[Hit]) -> tuple[list[str], list[Evidence]]:
    """Personal names in a byline, or in the short lines under the title."""
    title = title_of(first_page)
    names, places = list[str](), list[Evidence]()
    for hit in first_page:
        for line in re.finditer(r"[^\n]+", hit.element.text):
            if re.match(r"(?i)abstract|summary|(?:1\.? )?introduction", line[0]):
                return list(dict.fromkeys(names)), places
            byline = (
                re.search(r"(?i)\b(?:by|authors?:?|presenters?:?) (.{5,200})", line[0]) if len(line[0]) < 220 else None
            )
            text = byline[1] if byline else line[0]
            parts = [part.strip(" .") for part in re.split(r"[,;|·&*∗†‡⁰¹²³⁴-⁹\d]|\band\b|\b(?:Dr|Prof)\.?", text)]
            found = [
                part
                for part in parts
                if re.fullmatch(f"{_PERSONAL_NAME}(?: {_PERSONAL_NAME})*", part) and not _INSTITUTION.search(part)
            ]
            if found and not (title and line[0] in title.text) and (byline or len("".join(found)) > 0.45 * len(text)):
                names += found
                places.append(hit.quote(*line.span()))
    return list(dict.fromkeys(names)), places
