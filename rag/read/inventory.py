"""Questions about a file itself: its length, title and authors, what it holds, and where a word appears."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from rag.read import overview
from rag.records import Evidence
from rag.retrieve.scope import Scope

MOST_CITED = 12

FILE = (
    r"(?:the|this|these|that) (?:whole |entire )?"
    r"(?:document|report|paper|article|pdf|file|slides?|deck|presentation|book|guidebook|manual|brochure|study)s?"
)
_IT = rf"(?:{FILE}|this|it)"
_FILLER = (
    rf"(?: (?:are|there|is|does|do|in|total|all|have|has|long|contain\w*|included?|present|shown|used|of|{_IT}))*\W*$"
)
_PHRASE = r"(?:the (?:word|term|phrase|name) )?[\"']?(?P<phrase>[^\"'?]{2,60}?)[\"']?"


@dataclass(frozen=True)
class Fact:
    value: str
    citations: Sequence[Evidence] = ()
    unit: str = ""
    doubt: str = ""  # why it cannot be stated as verified


def _length(_: re.Match[str], scope: Scope, owner: int) -> Fact:
    return Fact(str(scope.documents[owner].pages), unit="page(s)")


_BY_LAYOUT = "Judged from the layout of the first page, which no check can confirm."


def _title(_: re.Match[str], scope: Scope, owner: int) -> Fact:
    title = overview.title_of(scope.on_page(scope.documents[owner].id, 1))
    return Fact(title.text, [title.citation], doubt=_BY_LAYOUT) if title else Fact("")


def _authors(_: re.Match[str], scope: Scope, owner: int) -> Fact:
    names, places = overview.authors_of(scope.on_page(scope.documents[owner].id, 1))
    return Fact(", ".join(names), places, doubt=_BY_LAYOUT)


def _exhibits(asked: re.Match[str], scope: Scope, owner: int) -> Fact:
    """Numbered captions, where the document has them; otherwise what the parser found."""
    kind = "table" if asked["thing"].lower() == "table" else "figure"
    start, names = scope.passages_of(owner).start, scope.indexes[owner].names
    if captioned := [start + numbers[0] for name, numbers in names.items() if name.startswith(kind)]:
        places = [scope.hit(number).evidence() for number in captioned]
        unbroken = all(f"{kind} {number}" in names for number in range(1, len(captioned) + 1))
        doubt = "" if unbroken and asked["thing"].lower() == kind else "Counted by their numbered captions."
    else:
        hits = [hit for hit in map(scope.hit, scope.passages_of(owner)) if hit.element.kind == kind]
        places = [
            hit.evidence() for hit in hits if hit.element.cells or asked["thing"].lower() not in ("chart", "graph")
        ]
        doubt = "Counted from the layout, since they have no numbered captions."
    return Fact(str(len(places)), places[:MOST_CITED], f"{asked['thing'].lower()}(s)", doubt)


def _mentions(asked: re.Match[str], scope: Scope, owner: int) -> list[Evidence]:
    phrase = re.compile(
        r"(?<![^\W_])" + r"\s+".join(map(re.escape, asked["phrase"].split())) + r"(?![^\W_])", re.IGNORECASE
    )
    hits = map(scope.hit, scope.passages_of(owner))
    # A scanned picture's print is stored twice: as text, and as the picture's labels.
    found = [hit.quote(*match.span()) for hit in hits for match in phrase.finditer(hit.element.text)]
    in_text = {(place.page, place.bbox[1]) for place in found if place.kind != "figure"}
    return [place for place in found if place.kind != "figure" or (place.page, place.bbox[1]) not in in_text]


_TEXT_ONLY = "Running headers count once, and print inside pictures may be missed."


def _times(asked: re.Match[str], scope: Scope, owner: int) -> Fact:
    places = _mentions(asked, scope, owner)
    return Fact(str(len(places)) if places else "", places[:MOST_CITED], "time(s)", _TEXT_ONLY)


def _where(asked: re.Match[str], scope: Scope, owner: int) -> Fact:
    first_on_page = {place.page: place for place in reversed(_mentions(asked, scope, owner))}
    pages = sorted(first_on_page)
    return Fact(", ".join(map(str, pages)), [first_on_page[page] for page in pages[:MOST_CITED]], doubt=_TEXT_ONLY)


_FACTS: dict[str, Callable[[re.Match[str], Scope, int], Fact]] = {
    rf"how many (?:pages|slides){_FILLER}|how long is (?:{FILE}|this)\W*$|.{{0,6}}多少页": _length,
    rf"what(?:'s| is) (?:the|its) (?:full )?(?:title|name(?= of))(?: of {_IT})?\W*$|.{{0,6}}标题是什么": _title,
    rf"what is {FILE} (?:called|titled)": _title,
    rf"who (?:is|are) (?:the|its) (?:author|writer|presenter)s?(?: of {_IT})?\W*$|.{{0,6}}作者是谁": _authors,
    rf"who (?:wrote|authored|prepared|presented) {_IT}\W*$": _authors,
    rf"how many (?P<thing>table|figure|chart|graph|image|picture)s{_FILLER}": _exhibits,
    rf"how (?:many times|often) (?:does|do|is) {_PHRASE} (?:appear|occur|mentioned|used){_FILLER}": _times,
    rf"(?:on )?(?:which|what) (?:pages|slides) (?:mention|contain) {_PHRASE}\W*$": _where,
    rf"on (?:which|what) (?:pages?|slides?) (?:does|is) {_PHRASE} (?:appear|mentioned){_FILLER}": _where,
}


def finder_for(question: str) -> Callable[[Scope, int], Fact] | None:
    """If the question is about the file itself, what answers it for one of a scope's documents."""
    for pattern, find in _FACTS.items():
        if asked := re.match(pattern, question, re.IGNORECASE):
            return partial(find, asked)
    return None
