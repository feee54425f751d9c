"""What an overview is made from: how a document opens, and the passages in which it sums itself up."""

from collections.abc import Sequence

import numpy as np

from rag.retrieve.evidence import packed
from rag.retrieve.pieces import Excerpt, all_of, pieces_of
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.sampler import standardise

ROOM = 3000  # bytes, for all the documents together
OPENING = 520  # bytes
MOST_DOCUMENTS = 8
CONSIDERED = 40
SECTIONS = 14

# Passages are compared with these by meaning, so the wording and the language need not match.
SUMS_UP = (
    "Abstract",
    "Executive summary",
    "Highlights of the year",
    "Key findings",
    "Conclusion",
    "Overview",
    "Introduction",
)
RESULTS = (
    "Summary of the year's results: total revenue and net income increased compared with the year before.",
    "We propose a new method, and our results show that it does better than earlier work.",
    "The survey's main finding is that most people now say so.",
    "This document describes the product and what it is intended for.",
    "For these reasons, we conclude and recommend as follows.",
)
BOILERPLATE = (
    "Copyright, trademarks, legal notice and disclaimer of liability. All rights reserved.",
    "Forward-looking statements involve risks and uncertainties, and actual results may differ.",
    "References. In Proceedings of the Conference, pages 1-10. Journal, arXiv preprint.",
    "Indicate by check mark whether the registrant has filed all reports required.",
    "Acknowledgements. We thank our colleagues. For media inquiries, contact us.",
    "Appendix",
)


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


def _summing_up(retriever: Retriever, view: View, owner: int) -> list[Excerpt]:
    """Passages that are typical, report results, come early or are under "Abstract", and are unlike each other."""
    scope, index = view.scope, view.scope.indexes[owner]
    held = retriever.shelf.vectors(scope.documents[owner].id, index, retriever.indexer.text_space(index.english))
    if not len(held.passages):
        return []
    embed, numbers = retriever.shelf.models.embedder(index.english).embed, scope.starts[owner] + held.passages
    typical = standardise(held.matrix @ held.matrix.mean(axis=0))
    boilerplate = standardise((held.matrix @ embed(BOILERPLATE).T).max(axis=1))
    titled = np.zeros(len(index.passages), np.float32)
    if headings := list(index.sections)[:400]:
        likeness = (
            embed([heading.lstrip("0123456789. ").capitalize() for heading in headings]) @ embed(SUMS_UP).T
        ).max(1)
        for heading, fit in zip(headings, likeness, strict=True):
            for place, passage in enumerate(index.sections[heading][:4]):
                titled[passage] = max(titled[passage], min(1, (fit - 0.8) / 0.1) * (1 - 0.15 * place))
    reporting = standardise((held.matrix @ embed(RESULTS).T).max(axis=1))
    early = np.exp(-held.passages / max(8, len(index.passages) / 12))
    scores = 0.6 * typical + 0.8 * reporting - 1.5 * (boilerplate - 1).clip(0) + 2.5 * titled[held.passages] + 2 * early
    scores -= 20 * scope.aside[numbers] + 1.5 * ~scope.of_kind("text")[numbers]

    chosen: list[int] = []
    best = np.argsort(-scores)[:CONSIDERED].tolist()
    while best and len(chosen) < 8:
        repeats = (held.matrix[best] @ held.matrix[chosen].T).max(axis=1, initial=0)
        chosen.append(best.pop(int((scores[best] - 20 * (repeats - 0.88).clip(0)).argmax())))
    return [all_of(scope.hit(int(numbers[row]))) for row in chosen if not scope.aside[numbers[row]]]


def digest(retriever: Retriever, view: View, owners: Sequence[int]) -> list[Excerpt]:
    """In reading order."""
    excerpts = []
    for owner in owners:
        room = ROOM // len(owners)
        opening = opening_of(view, owner, min(OPENING, room // 3))
        pieces = ([piece] for one in _summing_up(retriever, view, owner) for piece in pieces_of(one.hit)[:3])
        chosen = {one.body: one for one in packed([opening, *pieces], room)}  # a picture may repeat its page's print
        excerpts += sorted(chosen.values(), key=lambda one: one.hit.number)
    return excerpts
