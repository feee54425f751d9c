"""BM25 over passages and over whole pages, with term rarity taken from the documents being asked."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag.language.words import terms
from rag.models.network import Floats
from rag.retrieve.index import PassageIndex, term_id

K1 = 1.2
B = 0.6


def column(indexes: Sequence[PassageIndex], name: str) -> NDArray[np.uint32]:
    return np.frombuffer(b"".join(getattr(index, name) for index in indexes), np.uint32)


class Keywords:
    def __init__(self, indexes: Sequence[PassageIndex], page_of: NDArray[np.int64]) -> None:
        """`page_of` gives each passage's page, numbered through all the documents."""
        sizes = [np.diff(np.frombuffer(index.term_ends, np.uint32), prepend=np.uint32(0)) for index in indexes]
        passages = np.repeat(np.arange(len(page_of), dtype=np.int32), np.concatenate([np.zeros(0, np.uint32), *sizes]))
        ids, counts = column(indexes, "term_ids"), column(indexes, "term_counts").astype(np.float32)
        order = np.argsort(ids, kind="stable")
        self._ids, self._passages, self._counts = ids[order], passages[order], counts[order]
        self._page_of = page_of
        lengths = np.bincount(passages, counts, minlength=len(page_of))
        self._passage_damping = _damping(lengths)
        self._page_damping = _damping(np.bincount(page_of, lengths))

    def postings(self, term: str) -> tuple[NDArray[np.int32], Floats]:
        key = np.uint32(term_id(term))
        found = slice(self._ids.searchsorted(key), self._ids.searchsorted(key, side="right"))
        return self._passages[found], self._counts[found]

    def lacks(self, text: str) -> bool:
        """Whether some word of it is in none of the documents."""
        return not all(map(self.uses, terms(text)))

    def uses(self, term: str) -> int:
        """The number of passages that hold it."""
        return len(self.postings(term)[0])

    def holding_all(self, terms: Sequence[str]) -> NDArray[np.bool_]:
        held = np.zeros(len(self._page_of), np.int8)
        for term in terms:
            held[self.postings(term)[0]] += 1
        return np.asarray(held == len(terms))

    def rarity(self, term: str) -> float:
        return _rarity(self.uses(term), len(self._page_of))

    def score(self, weights: Mapping[str, float]) -> tuple[Floats, Floats]:
        """Each passage's own score, and that of its page."""
        by_passage = np.zeros(len(self._passage_damping), np.float32)
        by_page = np.zeros(len(self._page_damping), np.float32)
        for term, weight in weights.items():
            passages, counts = self.postings(term)
            if not len(passages):
                continue
            rarity = _rarity(len(passages), len(by_passage))
            by_passage[passages] += weight * rarity * counts / (counts + self._passage_damping[passages])
            owners = self._page_of[passages]  # in order, since the postings are
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            pages, totals = owners[firsts], np.add.reduceat(counts, firsts)
            by_page[pages] += weight * _rarity(len(pages), len(by_page)) * totals / (totals + self._page_damping[pages])
        return by_passage, by_page[self._page_of]


def _rarity(holding: int, total: int) -> float:
    return float(np.log1p((total - holding + 0.5) / (holding + 0.5)))


def _damping(lengths: NDArray[Any]) -> Floats:
    return np.asarray(K1 * (1 - B + B * lengths / max(lengths.sum() / max(len(lengths), 1), 1)), np.float32)
