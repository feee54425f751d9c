"""One question put to one set of documents: plan, run the loop, reply."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace

from rag.answer.followups import Understood
from rag.answer.inquiry import Inquiry
from rag.answer.loop import run
from rag.answer.plan import make_plan
from rag.answer.reply import reply
from rag.errors import BadRequest
from rag.language.words import is_english
from rag.models.generation import Stop
from rag.records import Answer, Form, Partial, Step
from rag.retrieve.retriever import Retriever, View

Work = Generator[Step | Partial, None, Answer]


def view_of(retriever: Retriever, docs: Sequence[str] | None, text: str, stop: Stop | None = None) -> View:
    view = retriever.view(docs, is_english(text), stop=stop)
    if not view.scope.documents:
        raise BadRequest("There is no document to ask. Add or choose a PDF first.")
    return view


@dataclass(frozen=True)
class Asking:
    """A turn as it was typed, and what it takes to work on it."""

    turn: str
    history: Sequence[Answer]
    retriever: Retriever
    stop: Stop
    started: float = field(default_factory=time.perf_counter)

    def anew(self, question: str) -> Asking:
        """For a question of our own making, which stands alone."""
        return Asking(question, (), self.retriever, self.stop)


def _answered(inquiry: Inquiry) -> Work:
    yield from run(inquiry)
    return (yield from reply(inquiry))


def attempt(asking: Asking, understood: Understood, docs: Sequence[str] | None, form: Form | None = None) -> Work:
    """What is indexed so far is tried first. If that is silent, the rest is waited for."""
    retriever, stop = asking.retriever, asking.stop
    view, delay = view_of(retriever, docs, asking.turn, stop), retriever.shelf.models.writer_delay
    plan = make_plan(asking.turn, understood, asking.history, retriever, view)
    plan = replace(plan, form=form or plan.form)
    inquiry = Inquiry(plan, retriever, view, stop, clock=asking.started)
    yield inquiry.step("understand", plan.understood)

    names = ", ".join(document.name for document in view.unfinished)
    answer = None if names and plan.form == "overview" else (yield from _answered(inquiry))
    if answer is None or (names and answer.status == "not_found"):
        yield inquiry.step("wait", f"Waiting for the rest of {names} to be indexed.")
        view = retriever.view(docs, plan.query.english, wait=True, stop=stop)
        names = ", ".join(document.name for document in view.unfinished)
        plan = replace(plan, cited=(), only_cited=False)  # a scan's passages are numbered anew
        answer = yield from _answered(Inquiry(plan, retriever, view, stop, inquiry.steps))
    notes = list(answer.notes)
    if names:
        notes.append(f"Answered from a partial index: {names} had not been indexed in full.")
    if delay and answer.status != "verified":
        notes.append(f"Answered by the quick readers alone. {delay}")
    return replace(answer, notes=tuple(notes))
