"""MMCoQA's reader: an extractor for each kind of source, and a ranking by retrieval + modality + extraction."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rag.models.generation import Stop
from rag.read.figures import CROP_PIXELS, look
from rag.read.modality import modality_of
from rag.read.tables.ledger import read_ledger
from rag.read.tables.ratios import read_ratio
from rag.read.tables.reader import read_cells
from rag.read.tables.request import read_request
from rag.read.text import read_text
from rag.records import Candidate, Form, Kind
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope
from rag.retrieve.shelf import Shelf

TEMPERATURE = 4.0  # turns the sampler's scores into log-odds
FAR_BEHIND = 6.0  # a passage this far behind the best, in the sampler's score, is not worth the text reader's time
CALCULATIONS = ("change", "difference", "average", "sum")


class Extractors:
    def __init__(self, query: Query, scope: Scope, shelf: Shelf, stop: Stop) -> None:
        self._query, self._scope, self._shelf, self._stop = query, scope, shelf, stop
        self._request = read_request(query.text)
        self.modality = modality_of(query, shelf.models)

    def _scored(self, candidate: Candidate, hit: Hit, best: float, kind: Kind | None = None) -> Candidate:
        retrieval = min(0.0, hit.score - best) / TEMPERATURE
        return replace(candidate, retrieval=retrieval, modality=self.modality[kind or hit.element.kind])

    def read(self, hits: Sequence[Hit], best: float, form: Form) -> list[Candidate]:
        """Every source's answers, best first. `best` is the top retrieval score so far."""
        candidates, ranker = [], self._shelf.models.scorer("programs")
        for hit in hits:
            # Calculating is the table extractor's work, wherever the operands are printed.
            kind: Kind | None = "table" if hit.element.kind == "text" and self._request.wants(*CALCULATIONS) else None
            candidates += [self._scored(found, hit, best, kind) for found in read_cells(self._request, hit, ranker)]
        if hits and (ratio := read_ratio(self._request, hits, self._query.asked)):
            candidates.append(self._scored(ratio, hits[0], best, "table"))
        if entries := read_ledger(self._request, hits, self._scope):  # one table alone would give a part of it
            return [self._scored(entries, hits[0], best, "table")]
        if form == "yes or no":
            return ranked([candidate for candidate in candidates if candidate.short in ("Yes", "No")])

        settled = any(candidate.extraction > math.log(0.8) and candidate.retrieval > -0.5 for candidate in candidates)
        leading = max((hit.score for hit in hits), default=0.0)
        worth_reading = [
            hit
            for hit in hits
            if (
                hit.score > leading - FAR_BEHIND
                or hit.signals.get("reranker", 0) > 0
                or hit.document.id != hits[0].document.id
            )
            and hit.element.text
            and (hit.element.kind == "text" or (not settled and _is_wordy(hit)))
        ]
        spans = read_text(self._query, worth_reading, self._shelf.models)
        candidates += [self._scored(found, hit, best) for hit, found in spans]
        return ranked(candidates)

    def look_at(self, hit: Hit, best: float) -> list[Candidate]:
        crop = self._shelf.picture(hit.document.id, hit.element.page, hit.element.bbox, CROP_PIXELS)
        seen = look(self._query, hit, crop, self._shelf.models, self._stop)
        return [self._scored(seen, hit, best, "figure")] if seen else []


def _is_wordy(hit: Hit) -> bool:
    """A grid of numbers is nothing to the text reader, which would pick one at random."""
    cells = hit.element.cells
    return sum(cell.text[-1:].isdigit() or cell.text[-1:] in "%)" for cell in cells) < max(6, 0.3 * len(cells))


def ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Ties go by content, so that the order of the documents counts for nothing."""
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.text))
