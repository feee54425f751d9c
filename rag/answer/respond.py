"""From a turn in a conversation to a checked answer: plan, run the loop, reply."""

import time
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace

from rag.answer.followups import REWRITING
from rag.answer.inquiry import Inquiry
from rag.answer.loop import run
from rag.answer.plan import is_greeting, make_plan
from rag.answer.reply import reply
from rag.errors import BadRequest, RagError
from rag.language.words import is_english
from rag.models.generation import Message, Stop, Weighing
from rag.models.registry import Models
from rag.read.instructions import OPENING, SILENT
from rag.records import Answer, Partial, Step
from rag.retrieve.retriever import Retriever, View

POINTER = (
    "Ask about your documents: a fact, how to do something, a calculation over a table, or a summary. "
    "Each answer cites the place that it came from."
)

Work = Generator[Step | Partial, None, Answer]


def view_of(retriever: Retriever, docs: Sequence[str] | None, text: str, stop: Stop | None = None) -> View:
    view = retriever.view(docs, is_english(text), stop=stop)
    if not view.scope.documents:
        raise BadRequest("There is no document to ask. Add or choose a PDF first.")
    return view


def warm_up(models: Models) -> None:
    """For the app's background: loads every model, and has the writer read what opens each of its prompts."""
    models.warm_all()
    with suppress(RagError):  # whoever asks first is told the same thing
        if isinstance(writer := models.writer(), Weighing):
            for opening in (OPENING, REWRITING):
                writer.chance([*opening, Message("user", "?")], SILENT, Stop())


def _attempt(inquiry: Inquiry) -> Work:
    yield from run(inquiry)
    return (yield from reply(inquiry))


def respond(turn: str, history: Sequence[Answer], docs: Sequence[str] | None, retriever: Retriever, stop: Stop) -> Work:
    started, models = time.perf_counter(), retriever.shelf.models
    if is_greeting(turn, models):
        return Answer(turn, turn, POINTER, "clarify")
    view, delay = view_of(retriever, docs, turn, stop), models.writer_delay
    history = [answer for answer in history if answer.trace and answer.trace[0].name == "understand"]
    plan = make_plan(turn, history, retriever, view, stop)
    inquiry = Inquiry(plan, retriever, view, stop, clock=started)
    yield inquiry.step("understand", plan.understood)

    names = ", ".join(document.name for document in view.unfinished)
    answer = None if names and plan.form == "overview" else (yield from _attempt(inquiry))
    if answer is None or (names and answer.status == "not_found"):
        yield inquiry.step("wait", f"Waiting for the rest of {names} to be indexed.")
        view = retriever.view(docs, plan.query.english, wait=True, stop=stop)
        names = ", ".join(document.name for document in view.unfinished)
        plan = replace(plan, cited=(), only_cited=False)  # a scan's passages are numbered anew
        answer = yield from _attempt(Inquiry(plan, retriever, view, stop, inquiry.steps))
    notes = [f"Answered from a partial index: {names} had not been indexed in full."] * bool(names)
    notes += [f"Answered by the quick readers alone. {delay}"] * bool(delay and answer.status != "verified")
    return replace(answer, notes=(*answer.notes, *notes))
