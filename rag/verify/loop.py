"""CoV-RAG's loop for a question with a short answer: retrieve, read, verify, revise, and again."""

from collections.abc import Iterator
from dataclasses import replace

from rag.language.finance import named_ratio
from rag.language.words import terms
from rag.read.extractors import Extractors, ranked
from rag.records import Candidate, Step
from rag.retrieve.query import parse_query
from rag.verify.chain import with_revision
from rag.verify.checks import GUESS, VERIFIED, Judged, Verifier, quoted
from rag.verify.conflicts import Side, bias_check, weigh
from rag.verify.inquiry import Inquiry, Reply, failure_notes
from rag.verify.revise import aimed_query, first_hop

TOP_K = 5
TOP_K_OF_MANY = 8  # when several documents may each have their say
RETRY_K = 3
JUDGED = 3  # candidates for each document, in each round
CROWD = 4  # sources that agree; so many may have pushed a dissenting one out of the top k
WORTH_A_LOOK = 0.35  # below this confidence, a figure goes to the vision model


class Loop:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry = inquiry
        self._extractors = Extractors(inquiry.query, inquiry.retriever.shelf, inquiry.stop)
        self._verifier = Verifier(inquiry.query, inquiry.view.scope, inquiry.models)
        self._candidates: list[Candidate] = []
        self.readings: list[Judged] = []

    @property
    def leader(self) -> Side | None:
        scope = self.inquiry.view.scope
        return weigh(self.readings, lambda doc_id: scope.document(doc_id).trusted) if self.readings else None

    def first_round(self) -> Iterator[Step]:
        inquiry = self.inquiry
        wide = len(inquiry.view.scope.documents) > 1 or named_ratio(inquiry.query.text)
        hits = inquiry.retrieve(inquiry.query, TOP_K_OF_MANY if wide else TOP_K)
        yield inquiry.retrieved(hits)
        yield from self._judge(self._extractors.read(hits, self._best_score))
        yield from self._seek_dissent()

    def run(self, rounds: int) -> Reply:
        yield from self.first_round()
        # Each remedy is tried at most once, so no query is ever repeated.
        for remedy in (self._look, self._hop, self._retrieve_again, self._read_again):
            leader = self.leader
            if self.inquiry.round >= rounds or (
                leader and (leader.best.verified or leader.rivals or self._options(leader))
            ):
                break
            yield from remedy(leader.best if leader else None)
        return (yield from self.conclude())

    @property
    def _best_score(self) -> float:
        return self.inquiry.hits[0].score if self.inquiry.hits else 0.0

    def _judge(self, candidates: list[Candidate]) -> Iterator[Step]:
        inquiry = self.inquiry
        summary = f"Best reading: {candidates[0].short}" if candidates else "No source gave an answer."
        yield inquiry.step("read", summary, candidates=tuple(candidates))
        self._candidates = ranked([*self._candidates, *candidates])
        by_document: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            by_document.setdefault(candidate.citations[0].doc_id, []).append(candidate)
        chosen = [one for group in by_document.values() for one in group[:JUDGED] if one.score > group[0].score - 2.5]
        self.readings += [self._verifier.judge(candidate, self._candidates) for candidate in chosen]
        if leader := self.leader:
            checks = (*leader.best.checks, bias_check(leader))
            failed = ", ".join(check.name for check in checks if not check.passed)
            yield inquiry.step(
                "verify",
                f"“{leader.value}” " + (f"failed: {failed}." if failed else "passed every check."),
                checks=checks,
            )

    def _seek_dissent(self) -> Iterator[Step]:
        """A flood of copies can fill the top k. Look past it, at the best sources that do not give the same value."""
        leader = self.leader
        if leader and len(leader.readings) >= CROWD and not leader.rivals:
            if hits := self.inquiry.retrieve(self.inquiry.query, RETRY_K, lacking=terms(leader.value)):
                yield self.inquiry.retrieved(hits, f"Many sources give “{leader.value}”. Looked for any that do not.")
                yield from self._judge(self._extractors.read(hits, hits[0].score))

    def _look(self, best: Judged | None) -> Iterator[Step]:
        inquiry = self.inquiry
        leading = inquiry.hits[: TOP_K if inquiry.query.visual else 1]
        figure = next((hit for hit in leading if hit.element.kind == "figure"), None)
        unsure = best is None or best.confidence < (VERIFIED if inquiry.query.visual else WORTH_A_LOOK)
        if figure and unsure and inquiry.query.english:
            yield self.inquiry.revise(
                f"The answer may be in the figure on page {figure.element.page}, so a vision model looks at it."
            )
            [figure] = inquiry.retriever.sampler.with_labels([figure], 1)
            yield from self._judge(self._extractors.look_at(figure, self._best_score))

    def _hop(self, _: Judged | None) -> Iterator[Step]:
        inquiry = self.inquiry
        if not (hop := first_hop(inquiry.query.text)):
            return
        question, phrase = hop
        inner = Loop(replace(inquiry, query=parse_query(question), hits=[], steps=[]))
        steps = list(inner.first_round())
        if not inner.leader or inner.leader.best.confidence < WORTH_A_LOOK or inner.leader.rivals:
            return
        bridge = inner.leader.best
        onward = inquiry.query.text.replace(phrase, inner.leader.value)
        yield self.inquiry.revise(
            f"This takes two steps. First: {question} The answer is “{inner.leader.value}”, so next: {onward}"
        )
        outer = Loop(replace(inquiry, query=parse_query(onward), hits=[], steps=[]))
        for step in [*steps, *outer.first_round()]:
            inquiry.steps.append(replace(step, round=inquiry.round))
            yield inquiry.steps[-1]
        inquiry.clock = outer.inquiry.clock
        self.readings += [_chained(reading, bridge) for reading in outer.readings]

    def _retrieve_again(self, best: Judged | None) -> Iterator[Step]:
        """Wrong evidence: the best source lacks part of what was asked."""
        inquiry = self.inquiry
        query = aimed_query(inquiry.query, inquiry.hits, inquiry.view.scope)
        if query and best and (verifier := inquiry.models.optional("verifier")) and query.english:
            query = with_revision(query, verifier, best.candidate)
        if query and (best is None or best.unmet or best.features["covered by source"] < 0.8):
            if hits := inquiry.retrieve(query, RETRY_K):
                yield self.inquiry.revise(
                    f"The evidence lacks part of the question. Searching again for: {query.stressed}"
                )
                yield inquiry.retrieved(hits)
                yield from self._judge(self._extractors.read(hits, self._best_score))

    def _read_again(self, best: Judged | None) -> Iterator[Step]:
        """A wrong reading: the source fits, so read just its closest sentences, without the distraction of the rest."""
        hits = [hit for hit in self.inquiry.hits[:2] if len(hit.element.text) > 400]
        if hits and best and "span" in best.candidate.reader and not best.unmet and best.confidence > GUESS / 2:
            yield self.inquiry.revise(
                "The evidence fits, but the reading is in doubt. Reading its closest sentences again."
            )
            yield from self._judge(self._extractors.read(hits, self._best_score, narrow=True))

    def _options(self, leader: Side) -> tuple[str, ...]:
        best = leader.best
        return best.candidate.options if not best.unmet and best.features.get("explained with caption", 0) > 0.6 else ()

    def conclude(self) -> Reply:
        inquiry, leader = self.inquiry, self.leader
        if leader is None:
            return inquiry.not_found()
        best, bias = leader.best, bias_check(leader)
        if options := self._options(leader):
            asked = "Which period" if options[0][-1].isdigit() else "Which of these"
            return inquiry.answer(f"{asked} do you mean?", "clarify", options=options, nearest=leader.citations[:1])
        if not best.offered and leader.sources < 2 and not leader.rivals:
            return inquiry.not_found(f"The closest passage does not mention {quoted(best.unmet)}." * bool(best.unmet))
        found = {"short": leader.value, "citations": leader.citations[:4], "confidence": round(best.confidence, 3)}
        sides = [leader, *leader.rivals]
        listed = "; ".join(
            f"{side.value} ({side.citations[0].doc_name}, page {side.citations[0].page})" for side in sides
        )
        if leader.rivals:
            yield inquiry.step("compare", f"Sources disagree: {listed}.", checks=(bias,))
        if not bias.passed:
            return inquiry.answer(
                f"The sources disagree: {listed}.", "conflict", conflicts=tuple(s.position for s in sides), **found
            )
        notes = failure_notes(best.checks) + (f"A trusted document settles a disagreement: {listed}.",) * bool(
            leader.rivals
        )
        return inquiry.answer(best.candidate.text, "verified" if best.verified else "unverified", notes=notes, **found)


def _chained(reading: Judged, bridge: Judged) -> Judged:
    """A second hop is only as sure as both hops together, and cites both."""
    confidence = reading.confidence * bridge.confidence
    checks = tuple(
        replace(check, score=confidence, detail=f"The chance that both steps are right is {confidence:.0%}.")
        if check.name == "correctness"
        else check
        for check in reading.checks
    )
    candidate = replace(reading.candidate, citations=reading.candidate.citations + bridge.candidate.citations[:1])
    return replace(reading, candidate=candidate, checks=checks, confidence=confidence)
