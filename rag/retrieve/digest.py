"""What an overview is made from: how a document opens, and the passages in which it sums itself up."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rag.language.finance import ITEMS, LineItem
from rag.language.words import terms
from rag.models.network import Floats
from rag.models.registry import Models
from rag.retrieve.evidence import packed
from rag.retrieve.pieces import Excerpt, all_of, lines_of, pieces_of
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.sampler import standardise, statement_fit
from rag.retrieve.scope import Scope

ROOM = 2600  # bytes, for all the documents together
OPENING = 520  # bytes
MOST_DOCUMENTS = 8
SECTIONS = 14
CONSIDERED, CHOSEN = 40, 6  # passages
NEIGHBOURS = 2  # examples of each kind that a passage is compared with
FULL_PASSAGE = 350  # bytes
REPEATS = 0.9  # the likeness from which a passage says the same as another
WEIGHTS = {"typical": 0.6, "reads as a summary": 0.8, "early": 3.0, "titled": 2.5, "prose": 3.0}
HEADLINES = ("revenue", "net income")  # a filing is summed up by these lines of its income statement
HEADLINE_SCORE = 9.0
IS_STATEMENT = 0.3
KEY = 5.5  # the score from which a passage does sum its document up

# Headings are compared with these by meaning, so the wording and the language need not match.
SUMS_UP = ("Abstract", "Executive summary", "Highlights of the year", "Key findings", "Conclusion", "Overview")

_EXAMPLES = [
    (line, name == "sums_up")
    for name, lines in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
    for line in lines.strip().split("\n")
]


def opening_of(view: View, owner: int, room: int = OPENING) -> list[Excerpt]:
    scope = view.scope
    first = [scope.hit(number) for number in scope.passages_of(owner)[:8] if not scope.aside[number]]
    return packed(([piece] for hit in first for piece in pieces_of(hit) if piece.body), room)


def sections_of(view: View, owner: int) -> list[str]:
    """Its longest sections, in their order."""
    sections = view.scope.indexes[owner].sections
    whole = len(view.scope.passages_of(owner))
    parts = [heading for heading, passages in sections.items() if len(passages) < 0.8 * whole and len(heading) < 60]
    longest = set(sorted(parts, key=lambda heading: -len(sections[heading]))[:SECTIONS])
    return [heading for heading in parts if heading in longest]


def _titled(retriever: Retriever, view: View, owner: int) -> Floats:
    """For each passage, how far it opens a section like "Abstract"."""
    index = view.scope.indexes[owner]
    embed, titled = retriever.shelf.models.embedder(index.english).embed, np.zeros(len(index.passages), np.float32)
    if headings := list(index.sections)[:400]:
        likeness = embed([heading.lstrip("0123456789. ").capitalize() for heading in headings]) @ embed(SUMS_UP).T
        for heading, fit in zip(headings, likeness.max(axis=1), strict=True):
            for place, passage in enumerate(index.sections[heading][:4]):
                titled[passage] = max(titled[passage], min(1, (fit - 0.8) / 0.1) * (1 - 0.15 * place))
    return titled


def _reads_as_summary(vectors: Floats, models: Models, english: bool) -> Floats:
    """How much closer each is to the examples that sum a document up than to those that do not."""
    likeness = vectors @ np.load(models.stored_vectors([line for line, _ in _EXAMPLES], english)).T
    sums_up = np.array([mark for _, mark in _EXAMPLES])
    near, far = (np.sort(likeness[:, kind])[:, -NEIGHBOURS:].mean(axis=1) for kind in (sums_up, ~sums_up))
    return standardise(near - far)


def _summing_up(retriever: Retriever, view: View, owner: int) -> list[Excerpt]:
    """Best first, and unlike each other."""
    scope, index = view.scope, view.scope.indexes[owner]
    held = retriever.shelf.vectors(scope.documents[owner].id, index, retriever.indexer.text_space(index.english))
    numbers = scope.starts[owner] + held.passages
    if not len(numbers):
        return []
    sizes = np.array([len(scope.hit(number).element.text.encode()) for number in numbers.tolist()])
    signals = {
        "typical": standardise(held.matrix @ held.matrix.mean(axis=0)),
        "reads as a summary": _reads_as_summary(held.matrix, retriever.shelf.models, index.english),
        "early": np.exp(-held.passages / max(8, len(index.passages) / 12)),
        "titled": _titled(retriever, view, owner)[held.passages],
        "prose": (sizes / FULL_PASSAGE).clip(max=1) * scope.of_kind("text")[numbers],
    }
    scores = np.asarray(sum(WEIGHTS[name] * values for name, values in signals.items()))
    chosen: list[int] = []
    for row in [row for row in np.argsort(-scores).tolist() if not scope.aside[numbers[row]]][:CONSIDERED]:
        if (held.matrix[chosen] @ held.matrix[row]).max(initial=0) < REPEATS or scores[row] > scores.max() - 1:
            chosen.append(row)
    return [all_of(replace(scope.hit(int(numbers[row])), score=float(scores[row]))) for row in chosen[:CHOSEN]]


def _headline(item: LineItem, scope: Scope, owner: int) -> Excerpt | None:
    """Its row in the statement, which may be cut into several tables."""
    fit = statement_fit(scope, [item]) * (scope.owner == owner)
    for number in [number for number in np.argsort(-fit)[:3].tolist() if fit[number] > IS_STATEMENT]:
        text = (hit := scope.hit(number)).element.text
        rows = {tuple(terms(text[slice(*span)].partition("|")[0])): span for span in reversed(lines_of(text))}
        for label in item.printed:
            if (span := rows.get(tuple(terms(label)))) and "|" in text[slice(*span)]:
                return Excerpt(hit, (span,), HEADLINE_SCORE)
    return None


def digest(retriever: Retriever, view: View, owners: Sequence[int]) -> tuple[list[Excerpt], list[Excerpt]]:
    """What there is room for, in reading order; and the passages that sum up, whole and best first."""
    excerpts, key, room = [], [], ROOM // len(owners)
    for owner in owners:
        opening = opening_of(view, owner, min(OPENING, room // 3))
        headlines = [row for name in HEADLINES if (row := _headline(ITEMS[name], view.scope, owner))]
        best = _summing_up(retriever, view, owner)
        pieces = ([piece] for one in best for piece in pieces_of(one.hit)[:3])
        # A manual is told by its outline. Given many stray details, the writer takes one for the subject.
        is_outlined = len(owners) == 1 and len(sections_of(view, owner)) == SECTIONS
        needed = room // 2 if is_outlined and all(one.score < KEY for one in best) else room
        chosen = {one.body: one for one in packed([opening, *([row] for row in headlines), *pieces], needed)}
        excerpts += sorted(chosen.values(), key=lambda one: one.hit.number)  # a picture may repeat its page's print
        key += headlines + best
    return excerpts, key
