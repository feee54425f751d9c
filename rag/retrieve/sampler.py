"""PDF-WuKong's sparse sampler: one top-k of text, tables and figures, from cached vectors and keywords."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rag.language.finance import LineItem, named_ratio, needed_items
from rag.language.words import is_english, terms
from rag.models.encoders import Embedder
from rag.models.network import Floats
from rag.records import Element
from rag.retrieve.index import KINDS, full_text, preamble
from rag.retrieve.indexer import Indexer
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope
from rag.retrieve.shelf import Shelf

WEIGHTS = {
    "keywords": 0.4,
    "page keywords": 0.4,
    "meaning": 1.3,
    "picture": 0.4,
    "pointed at": 12.0,
    "section": 1.0,
    "kind": 1.0,
    "statement": 3.0,
    "front": 1.0,
    "aside": -20.0,
    "bibliography": -4.0,
    "reranker": 0.5,
}
RERANKED = 10
STATEMENTS_TRIED = 60  # tables
PER_PAGE = 3  # of those, so that one page cannot crowd out the rest
PICTURES_READ = 2
NEW_GROUND = 4.0  # the bonus for covering what better passages left out
EXCERPT_CHARS = 520
BIBLIOGRAPHIES = frozenset({"References", "REFERENCES", "Bibliography", "BIBLIOGRAPHY"})
CITING = frozenset(terms("references cite citation bibliography"))


def standardise(scores: Floats) -> Floats:
    """Z-scores, capped in effect: among thousands of zeros, one match would otherwise outweigh all else."""
    spread = max(float(scores.std()), float(scores.max() - scores.mean()) / 5, 1e-6)
    return np.asarray((scores - scores.mean()) / spread)


def excerpt(element: Element, query: Query) -> str:
    """What the reranker reads. Of a long table or figure, that is the header and the rows that match best."""
    if element.kind == "text" or len(full_text(element)) <= EXCERPT_CHARS:
        return full_text(element)
    rows = element.text.split("\n")
    matches = [sum(query.weights.get(term, 0) for term in set(terms(row))) for row in rows]
    chosen, room = {0}, EXCERPT_CHARS - len(rows[0][:200]) - len(preamble(element)[:200])
    for index in sorted(range(1, len(rows)), key=lambda index: -matches[index]):
        if room > 0:
            chosen.add(index)
            room -= len(rows[index])
    return "\n".join([preamble(element)[:200], rows[0][:200], *(rows[index] for index in sorted(chosen)[1:])])


@dataclass(frozen=True)
class Ranking:
    scope: Scope
    signals: dict[str, Floats]
    scores: Floats
    order: NDArray[np.int64]

    def hit(self, number: int) -> Hit:
        named = {name: round(float(values[number]), 3) for name, values in self.signals.items() if values[number]}
        return replace(self.scope.hit(number), score=float(self.scores[number]), signals=named)

    def best(self, count: int) -> list[Hit]:
        return [self.hit(number) for number in self.order[:count].tolist()]


class Sampler:
    def __init__(self, shelf: Shelf, indexer: Indexer, weights: dict[str, float] = WEIGHTS) -> None:
        self.shelf, self.indexer, self.weights = shelf, indexer, weights

    def rank(self, scope: Scope, query: Query, embedded: Sequence[bool], allowed: NDArray[np.bool_]) -> Ranking:
        """The allowed passages, before any is reranked. `embedded` says which documents have their vectors yet."""
        signals = self.signals(scope, query, embedded)
        scores = np.asarray(sum(self.weights[name] * values for name, values in signals.items()))
        numbers = np.flatnonzero(allowed)
        return Ranking(scope, signals, scores, numbers[np.argsort(-scores[numbers], kind="stable")])

    def sample(
        self, scope: Scope, query: Query, k: int, embedded: Sequence[bool], allowed: NDArray[np.bool_]
    ) -> list[Hit]:
        """The best `k` of the allowed passages."""
        if not allowed.any():
            return []
        ranking = self.rank(scope, query, embedded, allowed)
        hit, rough, order = ranking.hit, ranking.scores, ranking.order[: max(k, 20 * RERANKED)].tolist()
        pool = _shortlist(scope, query, order, RERANKED if allowed.all() or k > RERANKED // 2 else RERANKED // 2)
        ranked = self.rerank(query, [hit(number) for number in pool], scope.keywords.rarity)
        # What was not reranked follows in its own order, with scores that keep falling.
        rest = [number for number in order if number not in pool][: max(0, k - len(ranked))]
        drop = max(0.0, float(rough[rest[0]]) - ranked[-1].score + 0.01) if rest else 0.0
        return ranked[:k] + [replace(found, score=found.score - drop) for found in map(hit, rest)]

    def signals(self, scope: Scope, query: Query, embedded: Sequence[bool]) -> dict[str, Floats]:
        by_passage, by_page = scope.keywords.score(query.weights)
        section = np.zeros(scope.size, np.float32)
        for _, passages in scope.sections(query):
            section[passages] = 3.0 if query.sections else 1.0
        wanted = [KINDS.index("figure")] * query.visual + [KINDS.index("table")] * query.tabular
        pointed_at = scope.pointed_at(query)
        return {
            "keywords": standardise(by_passage),
            "page keywords": standardise(by_page),
            "meaning": self._meaning(scope, query, embedded),
            "picture": self._picture(scope, query, embedded),
            "pointed at": pointed_at,
            "aside": (scope.aside & (pointed_at == 0)).astype(np.float32),
            "bibliography": _bibliography(scope, query),
            "section": section,
            "kind": np.isin(scope.kinds, wanted).astype(np.float32),
            # A ratio is printed nowhere, so its statements are all there is to go by.
            "statement": statement_fit(scope, needed_items(query.text)) * (3.0 if named_ratio(query.text) else 1.0),
            "front": (scope.pages == 1).astype(np.float32),
        }

    def _similarity(self, scope: Scope, owners: Sequence[int], space: str, embed: Callable[[], Floats]) -> Floats:
        """Z-scores within one vector space, and zero for passages outside it."""
        scores = np.zeros(scope.size, np.float32)
        held = [(owner, self.shelf.vectors(scope.documents[owner].id, scope.indexes[owner], space)) for owner in owners]
        held = [(owner, vectors) for owner, vectors in held if len(vectors.passages)]
        if held:
            vector = embed()
            # einsum, because BLAS threads would keep spinning on the cores that the reranker needs next.
            cosines = np.concatenate([np.einsum("ij,j->i", vectors.matrix, vector) for _, vectors in held])
            places = np.concatenate([scope.starts[owner] + vectors.passages for owner, vectors in held])
            scores[places] = standardise(cosines)
        return scores

    def _meaning(self, scope: Scope, query: Query, embedded: Sequence[bool]) -> Floats:
        scores = np.zeros(scope.size, np.float32)
        for english in (True, False):
            owners = [
                i
                for i, index in enumerate(scope.indexes)
                if embedded[i] and (index.english and query.english) == english
            ]
            embed = partial(_embed, self.shelf.models.embedder, english, query.searched)
            scores += self._similarity(scope, owners, self.indexer.text_space(english), embed)
        return scores

    def _picture(self, scope: Scope, query: Query, embedded: Sequence[bool]) -> Floats:
        # CLIP reads English only.
        owners = [owner for owner, ready in enumerate(embedded) if ready and query.english and self.weights["picture"]]
        scores = self._similarity(
            scope, owners, self.indexer.image_space, lambda: self.shelf.models.clip_text().embed([query.text])[0]
        )
        return np.asarray(scores.clip(0) * (3.0 if query.visual else 1.0))

    def with_labels(self, hits: Sequence[Hit], most: int) -> list[Hit]:
        """The same hits, with the first few unread pictures read."""
        unread = [hit for hit in hits if hit.element.unread_picture][:most]
        if not unread:
            return list(hits)
        with ThreadPoolExecutor(PICTURES_READ) as threads:
            read = threads.map(lambda hit: self.shelf.with_labels(hit.document.id, hit.element), unread)
            elements = dict(zip(map(id, unread), read, strict=True))
        return [replace(hit, element=elements.get(id(hit), hit.element)) for hit in hits]

    def rerank(self, query: Query, hits: Sequence[Hit], rarity: Callable[[str], float]) -> list[Hit]:
        hits = [*self.with_labels(hits[:3], PICTURES_READ), *hits[3:]]
        texts = [excerpt(hit.element, query) for hit in hits]
        english = query.english and sum(map(is_english, texts)) > 0.7 * len(texts)
        relevance = self.shelf.models.reranker(english).score(query.searched, texts)
        scored = [
            replace(
                hit,
                score=hit.score + self.weights["reranker"] * logit,
                signals=hit.signals | {"reranker": round(logit, 3)},
            )
            for hit, logit in zip(hits, relevance, strict=True)
        ]
        return _diversify(scored, {term: weight * rarity(term) for term, weight in query.weights.items()})


def _embed(embedder: Callable[[bool], Embedder], english: bool, text: str) -> Floats:
    return np.asarray(embedder(english).embed([text])[0])


def _bibliography(scope: Scope, query: Query) -> Floats:
    """Its authors, venues and years are other works', so it counts against a passage unless it is asked about."""
    listed = np.zeros(scope.size, np.float32)
    if CITING.isdisjoint(query.weights):
        for start, index in zip(scope.starts, scope.indexes, strict=False):
            for heading in BIBLIOGRAPHIES & index.sections.keys():
                own = [number for number in index.sections[heading] if index.passage(number).headings[-1] == heading]
                listed[start + np.array(own, np.int64)] = 1.0
    return listed


def statement_fit(scope: Scope, items: Sequence[LineItem]) -> Floats:
    """How well each table fits the financial statement that holds one of these lines."""
    best = np.zeros(scope.size, np.float32)
    tables = scope.of_kind("table")
    for item in items if tables.any() else []:
        title = np.zeros(scope.size, np.float32)
        wanted = set(terms(item.statement))
        for term in wanted:
            title[scope.keywords.postings(term)[0]] += 1 / len(wanted)
        lines = [scope.keywords.holding_all(terms(label)) for label in item.printed]
        title *= np.any(lines, axis=0) * tables
        # A long note holds those words by chance. What stands over a table counts for more.
        likeliest = np.argsort(-title)[: min(np.count_nonzero(title), STATEMENTS_TRIED)].tolist()
        over = [set(terms(preamble(scope.hit(number).element))) for number in likeliest]
        title *= 0.1
        title[likeliest] += [0.9 * len(wanted & said) / (len(wanted) + 0.15 * len(said - wanted)) for said in over]
        fit = (title / title.max(initial=0.45)) ** 3
        # Each line needs one table, so the best for a rarer line is not outranked by the runners-up for a common one.
        best = np.maximum(best, fit * np.where(fit == fit.max(), 1.0, 0.5))
    return best


def _shortlist(scope: Scope, query: Query, order: Sequence[int], size: int) -> list[int]:
    """What is worth the reranker's time: the leaders, and the best for whatever the first of them leaves out."""
    pool: list[int] = []
    for number in order:
        if len(pool) < size - 1 and sum(scope.page_of[number] == scope.page_of[pool]) < PER_PAGE + RERANKED * (
            scope.page_of[-1] < 4
        ):
            pool.append(number)
    covered = set(terms(full_text(scope.hit(order[0]).element)))
    remainder = scope.keywords.score({term: weight for term, weight in query.weights.items() if term not in covered})[0]
    remainder[pool] = 0
    second: NDArray[np.float32] = remainder[order]
    return [*pool, order[int(second.argmax())]] if second.any() else pool


def _diversify(hits: Sequence[Hit], worth: dict[str, float]) -> list[Hit]:
    """A question that needs two places has terms which the best passage lacks; whoever has them moves up."""
    total = sum(worth.values()) or 1.0
    first, *others = sorted(hits, key=lambda hit: (-hit.score, hit.element.text))
    uncovered = worth.keys() - set(terms(full_text(first.element)))
    raised = []
    for hit in others:
        share = sum(worth[term] for term in sorted(uncovered.intersection(terms(full_text(hit.element))))) / total
        raised.append(replace(hit, score=min(first.score, hit.score + NEW_GROUND * share)))
    return [first, *sorted(raised, key=lambda hit: -hit.score)]
