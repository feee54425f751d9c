"""Questions about a file itself: its length, title and authors, what it holds, and where a word appears."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag.language.words import words
from rag.records import Candidate, Evidence, Form
from rag.retrieve import front
from rag.retrieve.digest import MOST_DOCUMENTS
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope

MOST_CITED = 12


@dataclass(frozen=True)
class Asked:
    query: Query
    subject: Sequence[str]


@dataclass(frozen=True)
class Fact:
    value: str
    citations: Sequence[Evidence] = ()
    unit: str = ""
    doubt: str = ""  # why it cannot be stated as verified


def _length(_: Asked, scope: Scope, owner: int) -> Fact:
    return Fact(str(scope.documents[owner].pages), unit="page(s)")


_BY_LAYOUT = "Judged from the layout of the first page, which no check can confirm."


def _title(_: Asked, scope: Scope, owner: int) -> Fact:
    title = front.title_of(scope.on_page(scope.documents[owner].id, 1))
    return Fact(title.text, [title], doubt=_BY_LAYOUT) if title else Fact("")


def _authors(_: Asked, scope: Scope, owner: int) -> Fact:
    names, places = front.authors_of(scope.on_page(scope.documents[owner].id, 1))
    return Fact(", ".join(names), places, doubt=_BY_LAYOUT)


def _exhibits(asked: Asked, scope: Scope, owner: int) -> Fact:
    """Numbered captions, where the document has them; otherwise what the parser found."""
    kind = "table" if asked.query.tabular else "figure"
    start, names = scope.passages_of(owner).start, scope.indexes[owner].names
    if captioned := [start + numbers[0] for name, numbers in names.items() if name.startswith(kind)]:
        places = [scope.hit(number).evidence() for number in captioned]
        unbroken = all(f"{kind} {number}" in names for number in range(1, len(captioned) + 1))
        doubt = "" if unbroken and kind in asked.query.text.lower() else "Counted by their numbered captions."
    else:
        hits = [hit for hit in map(scope.hit, scope.passages_of(owner)) if hit.element.kind == kind]
        places = [hit.evidence() for hit in hits]
        doubt = "Counted from the layout, since they have no numbered captions."
    return Fact(str(len(places)), places[:MOST_CITED], f"{kind}(s)", doubt)


def _mentions(asked: Asked, scope: Scope, owner: int) -> Fact:
    """How often a phrase appears, or on which pages."""
    phrase = re.compile(r"(?i)(?<![^\W_])" + r"\W+(?:\w{1,3} )?".join(map(re.escape, asked.subject)) + r"(?![^\W_])")
    hits = map(scope.hit, scope.passages_of(owner))
    found = [hit.quote(*match.span()) for hit in hits for match in phrase.finditer(hit.element.text)]
    # A scanned picture's print is stored twice: as text, and as the picture's labels.
    in_text = {(place.page, place.bbox[1]) for place in found if place.kind != "figure"}
    places = [place for place in found if place.kind != "figure" or (place.page, place.bbox[1]) not in in_text]
    doubt = "Running headers count once, and print inside pictures may be missed."
    if {"times", "often"}.intersection(words(asked.query.text)):
        return Fact(str(len(places)) if places else "", places[:MOST_CITED], "time(s)", doubt)
    first_on_page = {place.page: place for place in reversed(places)}
    pages = sorted(first_on_page)
    return Fact(", ".join(map(str, pages)), [first_on_page[page] for page in pages[:MOST_CITED]], doubt=doubt)


FACTS: dict[Form, Callable[[Asked, Scope, int], Fact]] = {
    "length": _length,
    "title": _title,
    "authors": _authors,
    "exhibits": _exhibits,
    "mentions": _mentions,
}


def fact_of_file(form: Form, query: Query, subject: Sequence[str], scope: Scope) -> Candidate | None:
    """A line for each document."""
    documents = scope.documents[:MOST_DOCUMENTS]
    facts = [(one.name, FACTS[form](Asked(query, subject), scope, owner)) for owner, one in enumerate(documents)]
    if not (facts := [(name, fact) for name, fact in facts if fact.value]):
        return None
    lines = [
        f"{name}: {fact.value} {fact.unit.replace('(s)', 's' * (fact.value != '1'))}".strip() for name, fact in facts
    ]
    return Candidate(
        facts[0][1].value if len(facts) == 1 else None,
        "\n".join(lines),
        tuple(place for _, fact in facts for place in fact.citations),
        "the file itself",
        context="\n".join(lines),
        method="file",
        doubt=" ".join(dict.fromkeys(fact.doubt for _, fact in facts if fact.doubt)),
    )
