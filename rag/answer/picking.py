"""Which of several documents a question means: by a name, by a description, or as the latest of a series."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rag.answer.comparisons import ANY_DOCUMENT, DOCUMENT, PAPERS
from rag.language.numbers import YEAR, years
from rag.language.words import STOP_WORDS, coverage, fold, is_english, stem, terms
from rag.read.issuer import issuer_of
from rag.records import Document
from rag.retrieve.profile import FINANCIAL
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.scope import Scope
from rag.verify.equivalence import overlap

OPENING = 40  # passages that a description is compared with
CLOSEST = 3  # of those
LEAD = 0.03  # in likeness, that the document which fits a description needs over the next
SAME_TITLE = 0.8
COVER_CHARS = 400  # of each passage that opens the first page
LOOKED_IN = 30  # passages
NAME_SHARE = 0.8  # of a word's uses that have a capital

_WORD = re.compile(r"[^\W_]+(?:&[^\W_]+)?(?:'s)?")
_MODIFIER = rf"(?!(?:{'|'.join(sorted(STOP_WORDS - {'us'}))}) )[\w&-]+ "
_DESCRIPTION = re.compile(rf"(?i)\b(?:the|that) ((?:{_MODIFIER}){{0,4}})({DOCUMENT}|slides|authors)(?:'s)?\b")
_THING = re.compile(rf"(?i)\b(?:the|my) (?=((?:{_MODIFIER})?[\w-]+))")
_FIRST, _LAST = {"older", "oldest", "earlier", "earliest", "old"}, {"newer", "newest", "later", "latest", "new"}


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    documents: tuple[Document, ...]
    is_name: bool = False  # as opposed to a description, which may have been misread
    plain: str = ""  # what stands for it when its document is asked alone; nothing if it stays

    def overlaps(self, other: Mention) -> bool:
        return self.start < other.end and other.start < self.end


def year_of(document: Document) -> int:
    return max(years(document.period), default=0)


def in_order(documents: Sequence[Document]) -> list[Document]:
    """Earliest first."""
    return sorted(documents, key=lambda one: (year_of(one), one.period, one.name))


def _is_name(word: str, scope: Scope) -> bool:
    """Whether the documents, where they use this word, nearly always give it a capital."""
    holding = scope.keywords.postings(stem(word.lower()))[0]
    sample = holding[:: max(1, len(holding) // LOOKED_IN)].tolist()
    text = "\n".join(scope.hit(number).element.text for number in sample)
    uses = re.findall(rf"(?i)(?<![\w./@]){re.escape(word)}(?![./]\w)", text)
    return sum(not use.islower() for use in uses) >= NAME_SHARE * len(uses)


def is_firms_own(document: Document, scope: Scope) -> bool:
    return document.kind in FINANCIAL or bool(issuer_of(document.id, scope))


def _spelling(word: str) -> str:
    return fold(word).removesuffix("'s").replace("&", "")


def _names_of(document: Document, scope: Scope) -> set[tuple[str, ...]]:
    """Who it is from: in full, by initials, or by a first word that is no ordinary one."""
    said = [word for word in _WORD.findall(document.source.removesuffix(" et al.")) if word.lower() != "the"]
    if not said:
        return set()
    names = {tuple(map(_spelling, said))} if len(said) > 1 else set()
    own_word = said[-1] if document.source.endswith("et al.") else said[0]
    if fold(own_word) not in STOP_WORDS and _is_name(own_word, scope):
        names.add((_spelling(own_word),))
    initials = "".join(word[0] for word in said if word[0].isupper()).lower()
    if "&" in document.source or (len(initials) > 2 and _is_name(initials, scope)):
        names.add((initials,))
    return names


def _uses(name: str, document: Document, scope: Scope) -> bool:
    passages = scope.passages_of(scope.documents.index(document))
    return bool(scope.keywords.holding_all(terms(name))[passages.start : passages.stop].any())


def _by_file_name(question: str, scope: Scope) -> Iterator[Mention]:
    for document in sorted(scope.documents, key=lambda one: -len(one.name)):
        if "." in document.name and (found := re.search(rf"(?i)(?<!\S){re.escape(document.name)}(?!\w)", question)):
            yield Mention(*found.span(), (document,), True, "the document")


def _by_source(question: str, scope: Scope) -> Iterator[Mention]:
    """A document that speaks of the named firm is kept too, unless it is another firm's own."""
    tokens = list(_WORD.finditer(question))
    spelled = [_spelling(token[0]) for token in tokens]
    known: dict[tuple[str, ...], list[Document]] = {}
    for document in scope.documents:
        for name in _names_of(document, scope):
            known.setdefault(name, []).append(document)
    for name, owners in sorted(known.items(), key=lambda pair: -len(pair[0])):
        for first in range(len(tokens) - len(name) + 1):
            *head, last = spelled[first : first + len(name)]
            if (*head, last) != name and (*head, last.removesuffix("s")) != name:
                continue
            start, end = tokens[first].start(), tokens[first + len(name) - 1].end()
            others = [one for one in scope.documents if one not in owners and not issuer_of(one.id, scope)]
            others = [one for one in others if _uses(" ".join(name), one, scope)]
            is_part = re.match(r" (?!FY)[A-Z]", question[end:])  # of a product's name, or a subsidiary's
            plain = "the company" + ("'s" if last != name[-1] or question[start:end].endswith("'s") else "")
            is_firm = issuer_of(owners[0].id, scope) and not is_part and not others
            yield Mention(start, end, (*owners, *others), True, plain if is_firm else "")


def _likeness(description: str, documents: Sequence[Document], retriever: Retriever, scope: Scope) -> list[float]:
    """Of a description to what each document says of itself, and to the closest of its opening passages."""
    english = is_english(description) and all(index.english for index in scope.indexes)
    selves = [f"{one.title}. {one.description}" for one in documents]
    wanted, *described = retriever.shelf.models.embedder(english).embed([description, *selves])
    scores = []
    for document, own in zip(documents, described, strict=True):
        index = scope.indexes[scope.documents.index(document)]
        held = retriever.shelf.vectors(document.id, index, retriever.indexer.text_space(english)).matrix[:OPENING]
        cosines = np.append(held @ wanted if len(held) else [], own @ wanted)
        scores.append(float(np.sort(cosines)[-CLOSEST:].mean() + own @ wanted) / 2)
    return scores


def _described(modifiers: str, noun: str, retriever: Retriever, scope: Scope) -> list[Document]:
    """Narrowed by period, and then by what else is said. All of them, if it tells none apart."""
    fitting = list(scope.documents)
    if named := years(modifiers):
        fitting = [one for one in fitting if year_of(one) in named or set(named) & set(years(one.name))] or fitting
    said = [word for word in YEAR.sub("", modifiers).lower().split() if word not in STOP_WORDS]
    if len({one.period for one in fitting}) > 1 and all(map(year_of, fitting)) and (_FIRST | _LAST) & set(said):
        return [in_order(fitting)[0 if _FIRST & set(said) else -1]]
    if not said:
        return [one for one in fitting if noun.lower() in one.kind.split() and noun != "report"] or fitting
    description = " ".join(said)
    titled = [one for one in fitting if coverage(description, f"{one.name} {one.title} {one.description}") == 1]
    covers = {one: " ".join(hit.element.text[:COVER_CHARS] for hit in scope.on_page(one.id, 1)[:6]) for one in fitting}
    on_cover = [one for one in fitting if coverage(description, covers[one]) == 1]
    if titled or on_cover or len(fitting) == 1:
        return titled or on_cover or fitting
    scores = _likeness(f"{description} {noun}", fitting, retriever, scope)
    close = [one for one, score in zip(fitting, scores, strict=True) if score > max(scores) - LEAD]
    return close if len(close) == 1 else fitting


def _by_description(question: str, retriever: Retriever, scope: Scope) -> Iterator[Mention]:
    for found in _DESCRIPTION.finditer(question):
        documents, noun = tuple(_described(found[1], found[2], retriever, scope)), found[2].lower()
        plain = ""
        if noun in ("company", "firm", "maker") and all(is_firms_own(one, scope) for one in documents):
            plain = "the company"
        elif re.fullmatch(f"{PAPERS}|authors|one", noun):
            plain = "the document" if noun == "one" else f"the {noun}"
        yield Mention(*found.span(), documents, plain=f"{plain}'s" if plain and found[0].endswith("'s") else plain)


def _by_product(question: str, scope: Scope) -> Iterator[Mention]:
    """ "The watch", of a manual whose cover says that it is a watch's. Whatever else speaks of it is still heard."""
    manuals = [one for one in scope.documents if one.kind in ("manual", "brochure")]
    for found in _THING.finditer(question) if manuals else ():
        for thing in (found[1], found[1].split()[0]):
            fitting = [
                one for one in manuals if coverage(thing, f"{one.title} {scope.front_matter(one.id)[:200]}") == 1
            ]
            if len(fitting) == 1 and STOP_WORDS.isdisjoint(thing.lower().split()):
                rivals = [
                    one for one in scope.documents if not (one in manuals and one.title) and _uses(thing, one, scope)
                ]
                yield Mention(found.start(), found.end() + len(thing), tuple(dict.fromkeys([*fitting, *rivals])))
                break


def _by_title(question: str, scope: Scope) -> Iterator[Mention]:
    """A name in one document's title, such as a product's or a method's, that no other document uses."""
    for token in _WORD.finditer(question):
        word = token[0].removesuffix("'s")
        titled = [one for one in scope.documents if set(terms(word)) & set(terms(one.title))]
        if len(titled) == 1 and word.isalpha() and _is_name(word, scope):
            if [one for one in scope.documents if _uses(word, one, scope)] == titled:
                yield Mention(*token.span(), (titled[0],))


def mentions_in(question: str, retriever: Retriever, view: View) -> list[Mention]:
    """In the question's order. Of two that overlap, the first found stands, narrowed by the other."""
    scope, kept = view.scope, list[Mention]()
    found = [
        *_by_file_name(question, scope),
        *_by_source(question, scope),
        *_by_description(question, retriever, scope),
    ]
    found += _by_product(question, scope)
    found += [one for one in _by_title(question, scope) if not any(one.overlaps(other) for other in found)]
    for mention in found:
        if not mention.documents or (len(mention.documents) == len(scope.documents) and not mention.is_name):
            continue
        same = next((one for one in kept if one.overlaps(mention)), None)
        if same is None:
            kept.append(mention)
        elif not mention.is_name and (both := tuple(one for one in same.documents if one in mention.documents)):
            kept[kept.index(same)] = Mention(mention.start, mention.end, both, True, mention.plain)
    return sorted(kept, key=lambda mention: mention.start)


def documents_meant(mentions: Sequence[Mention]) -> list[Document]:
    return list(dict.fromkeys(document for mention in mentions for document in mention.documents))


def masked(question: str, mentions: Sequence[Mention]) -> str:
    """Only where it names more than one, since the name of a single document may be the question's subject."""
    for mention in reversed(mentions) if len({one.documents for one in mentions}) > 1 else ():
        question = question[: mention.start] + ANY_DOCUMENT + question[mention.end :]
    return question


def as_asked_of_them(question: str, mentions: Sequence[Mention]) -> str:
    """The words that picked a document would only mislead the search inside it."""
    if len({mention.documents for mention in mentions}) > 1:
        return question
    for mention in reversed(mentions):
        if mention.plain:
            question = question[: mention.start] + mention.plain + question[mention.end :]
    return question


def current_edition(question: str, documents: Sequence[Document]) -> Document | None:
    """If they are one series: the issue for the year asked about, or else the latest. Trust is left to settle it."""
    first, periods = documents[0], {one.period for one in documents}
    titles = [YEAR.sub("", one.title) for one in documents]
    is_series = all(one.source == first.source for one in documents) and all(
        overlap(title, titles[0]) >= SAME_TITLE for title in titles
    )
    if not is_series or "" in periods or len(periods) < max(2, len(documents)) or any(one.trusted for one in documents):
        return None
    asked, ordered = years(question), in_order(documents)
    if sum(year_of(one) in asked for one in documents) > 1:  # it asks about several, or a year does not tell them apart
        return None
    return next((one for one in ordered if asked and year_of(one) >= max(asked)), ordered[-1])
