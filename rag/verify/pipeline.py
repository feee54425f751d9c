"""From a turn in a conversation to a checked answer, in every tier."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rag.errors import BadRequest
from rag.language.numbers import spell_digits
from rag.language.words import is_english, tidy, typed_text
from rag.models.generation import Stop
from rag.read.abbreviations import spelled_out
from rag.read.intent import Intent, intent_of
from rag.read.inventory import finder_for
from rag.read.rewriter import finish
from rag.read.turns import understand
from rag.read.writer import rewrite
from rag.records import Answer, Cell, Check, Claim, Step
from rag.retrieve.query import parse_query
from rag.retrieve.retriever import Retriever, View
from rag.verify import quotations, showing
from rag.verify.claims import claims_in, judge_claim, mark_claims, units_of
from rag.verify.inquiry import Inquiry
from rag.verify.loop import TOP_K, Loop
from rag.verify.written import Work, written_answer, written_summary
from rag.verify.yes_no import yes_or_no

POINTER = (
    "Ask about your documents: a fact, a figure, a calculation over a table, or a summary. "
    "Each answer cites the place that it came from."
)


def respond(turn: str, history: Sequence[Answer], docs: Sequence[str] | None, retriever: Retriever, stop: Stop) -> Work:
    started = time.perf_counter()
    if intent_of(turn, parse_query(turn)) == "greeting":
        return Answer(turn, turn, POINTER, "clarify")
    view = _view(retriever, docs, turn, stop)
    history = [answer for answer in history if answer.trace and answer.trace[0].name == "understand"]
    understood = turn
    if intent_of(turn, parse_query(turn)) not in ("summary", "comparison", "fact of file"):
        understood = understand(turn, history, _last_table(history, view))
        if history and (writer := retriever.shelf.models.generator):
            understood = rewrite(turn, understood, history, writer, stop)
        elif history and (rewriter := retriever.shelf.models.optional("rewriter")):
            understood = finish(turn, understood, history, rewriter)
        understood = spelled_out(understood, view.scope)
    inquiry = Inquiry(turn, understood, parse_query(understood), retriever, view, stop, clock=started)
    intent = intent_of(understood, inquiry.query)
    yield inquiry.step("understand", understood)

    answer = yield from _reply(inquiry, intent)
    names = ", ".join(document.name for document in view.unfinished)
    if names and answer.status == "not_found":
        yield inquiry.step("wait", f"Nothing so far. Waiting for the rest of {names} to be indexed.")
        view = retriever.view(docs, inquiry.query.english, wait=True, stop=stop)
        answer = yield from _reply(replace(inquiry, view=view, hits=[], round=1), intent)
    elif names:
        answer = replace(
            answer, notes=(*answer.notes, f"Answered from a partial index: {names} was still being indexed.")
        )
    if answer.short and re.search(r"(?i)\b(?:integer|int format|in digits|as a number)\b", inquiry.query.form):
        answer = replace(answer, short=spell_digits(answer.short))
    return answer


def _view(retriever: Retriever, docs: Sequence[str] | None, text: str, stop: Stop | None = None) -> View:
    view = retriever.view(docs, is_english(text), stop=stop)
    if not view.scope.documents:
        raise BadRequest("There is no document to ask. Add or choose a PDF first.")
    return view


def _last_table(history: Sequence[Answer], view: View) -> tuple[Cell, ...]:
    for place in [*history[-1].citations, *history[-1].nearest][:1] if history else []:
        for hit in view.scope.on_page(place.doc_id, place.page):
            if hit.holds(place):
                return hit.element.cells
    return ()


def _reply(inquiry: Inquiry, intent: Intent) -> Work:
    writer = inquiry.models.generator
    if intent == "picture":
        return (yield from showing.picture(inquiry))
    if find := finder_for(inquiry.query.text):
        return (yield from showing.fact_of_file(inquiry, find))
    if intent in ("summary", "comparison"):
        if writer is None:
            return (yield from quotations.summary(inquiry))
        hits = {one.hit.number: one.hit for one in quotations.summary_sentences(inquiry)}
        return (yield from written_summary(inquiry, writer, list(hits.values())))
    if writer:
        return (yield from written_answer(inquiry, writer))

    loop = Loop(inquiry)
    if intent == "value":
        return (yield from loop.run(inquiry.models.settings.max_rounds))
    yield from loop.first_round()
    best = loop.leader.best if loop.leader else None
    if intent == "yes or no":
        loop.readings = [one for one in loop.readings if one.candidate.short in ("Yes", "No") and one.offered]
        return (yield from loop.conclude() if loop.readings else yes_or_no(inquiry))
    # "How did sales change?" has a value after all; so has any question on which the sources disagree.
    if loop.leader and best and (loop.leader.rivals or (best.verified and best.candidate.signals.get("calculated"))):
        return (yield from loop.conclude())
    return (yield from quotations.explanation(inquiry, best))


def check_claims(text: str, docs: Sequence[str] | None, retriever: Retriever) -> list[Claim]:
    """Each sentence of `text`, judged against the passages that come closest to it."""
    typed_text(text, "text to check", retriever.shelf.models.settings.max_claim_chars)
    text = "\n".join(map(tidy, text.splitlines()))
    _view(retriever, docs, text)
    view = retriever.view(docs, is_english(text), wait=True)
    models = retriever.shelf.models
    return [
        judge_claim(claim, units_of(retriever.search(view, parse_query(claim), TOP_K)), models)
        for claim in claims_in(text)
    ]


def claims_answer(text: str, claims: Sequence[Claim], seconds: float) -> Answer:
    """A claim check in the form of an answer, so that it is stored, shown and exported like one."""
    marked, citations = mark_claims(claims)
    verdicts = Counter(claim.verdict for claim in claims)
    tally = ", ".join(f"{count} {verdict.replace('_', ' ')}" for verdict, count in verdicts.items()) + "."
    check = Check("truthfulness", verdicts["supported"] / (len(claims) or 1), 1.0, tally)
    trace = (Step(1, "verify", f"Checked each claim: {tally}", round(seconds, 3), citations, checks=(check,)),)
    return Answer(
        text,
        text,
        marked,
        "verified" if check.passed else "unverified",
        citations=citations,
        claims=tuple(claims),
        trace=trace,
    )
