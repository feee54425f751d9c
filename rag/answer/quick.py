"""The turns of the quick readers, which pick out a span, a cell, a calculation or what a figure shows."""

from collections.abc import Sequence

from rag.answer.inquiry import BEARS, Events, Inquiry
from rag.language.finance import named_ratio
from rag.language.words import terms
from rag.read.extractors import Extractors, ranked
from rag.read.issuer import without_issuer
from rag.read.tables.statements import read_statement_lines
from rag.records import Candidate
from rag.retrieve.scope import Hit
from rag.verify.verdict import verdict
from rag.verify.verifier import Verifier

TOP_K = 5
TOP_K_OF_MANY = 8  # when several documents may each have their say
RETRY_K = 3
JUDGED = 3  # candidates for each document, in each round
CROWD = 4  # sources that agree; so many may have pushed a dissenting one out of the top k


def _extractors(inquiry: Inquiry) -> Extractors:
    return Extractors(inquiry.plan.query, inquiry.view.scope, inquiry.retriever.shelf, inquiry.stop)


def extract(inquiry: Inquiry, hits: Sequence[Hit], best: Sequence[Hit]) -> list[Candidate]:
    """Their retrieval is scored against the first of `best`."""
    return _extractors(inquiry).read(hits, best[0].score, inquiry.plan.form) if hits else []


def judge_values(inquiry: Inquiry, candidates: list[Candidate]) -> Events:
    if not candidates:
        return
    yield inquiry.step("read", f"Best reading: {candidates[0].short}", candidates=tuple(candidates))
    inquiry.candidates = ranked([*inquiry.candidates, *candidates])
    by_document: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        by_document.setdefault(candidate.citations[0].doc_id, []).append(candidate)
    chosen = [one for group in by_document.values() for one in group[:JUDGED] if one.score > group[0].score - 2.5]
    verifier = Verifier(inquiry.plan.query, inquiry.view.scope, inquiry.models, inquiry.plan.form)
    inquiry.readings += [verifier.judge(one, inquiry.candidates) for one in chosen]
    if leader := inquiry.quick_leader:
        yield inquiry.checked(leader, candidates[0].short)


def read_quickly(inquiry: Inquiry) -> Events:
    """Each source is read apart, which is also what finds a conflict."""
    query = inquiry.plan.query
    wide = len(inquiry.view.scope.documents) > 1 or named_ratio(query.text)
    hits = inquiry.retrieve(query, TOP_K_OF_MANY if wide else TOP_K)
    scope = inquiry.view.scope
    lines = [] if inquiry.plan.only_cited else read_statement_lines(without_issuer(query, scope).text, scope)
    settled = {hit.document.id for hit, _ in lines}
    unsettled = [hit for hit in hits if hit.document.id not in settled]
    yield inquiry.retrieved([*(hit for hit, _ in lines), *unsettled])
    yield from judge_values(inquiry, [*(line for _, line in lines), *extract(inquiry, unsettled, hits)])
    # A flood of copies can fill the top k. Look past it, at the best sources that do not give the same value.
    leader = inquiry.quick_leader
    if leader and len(leader.readings) >= CROWD and not leader.rivals:
        if hits := inquiry.retrieve(query, RETRY_K, lacking=terms(leader.value)):
            yield inquiry.retrieved(hits, f"Many sources give “{leader.value}”. Looked for any that do not.")
            yield from judge_values(inquiry, extract(inquiry, hits, hits))


def look(inquiry: Inquiry) -> Events:
    """Only for a question that speaks of a figure, or whose best evidence is a figure that bears on it."""
    query = inquiry.plan.query
    figure = next((hit for hit in inquiry.hits[: TOP_K if query.visual else 1] if hit.element.kind == "figure"), None)
    if figure is None or not query.english or inquiry.plan.form not in ("value", "list"):
        return
    if query.visual or (figure.signals.get("reranker", -9) > BEARS and verdict(inquiry.leader) == "not_found"):
        yield inquiry.revise(f"The answer may be in the figure on page {figure.element.page}. A vision model looks.")
        [figure] = inquiry.retriever.sampler.with_labels([figure], 1)
        yield from judge_values(inquiry, _extractors(inquiry).look_at(figure, inquiry.hits[0].score))
