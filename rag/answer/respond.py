"""From a turn in a conversation to a checked answer: what it asks, and of which documents."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rag.answer.attempt import Asking, Work, attempt, view_of
from rag.answer.comparisons import (
    FOR_ONE,
    compared_subject,
    comparison_in,
    direction_of,
    question_for_one,
    without_years,
)
from rag.answer.each import ask_each, side_by_side
from rag.answer.followups import REWRITING, Understood
from rag.answer.halves import halves_of
from rag.answer.picking import (
    Mention,
    as_asked_of_them,
    current_edition,
    documents_meant,
    is_firms_own,
    masked,
    mentions_in,
    year_of,
)
from rag.answer.plan import is_greeting, understand
from rag.errors import RagError
from rag.language.numbers import years
from rag.models.generation import Message, Stop, Weighing
from rag.models.registry import Models
from rag.read.instructions import OPENING, SILENT
from rag.read.tables.request import read_request
from rag.records import Answer, Document, Step
from rag.retrieve.retriever import Retriever, View

POINTER = (
    "Ask about your documents: a fact, how to do something, a calculation over a table, or a summary. "
    "Each answer cites the place that it came from."
)


def warm_up(models: Models) -> None:
    """For the app's background: loads every model, and has the writer read what opens each of its prompts."""
    models.warm_all()
    with suppress(RagError):  # whoever asks first is told the same thing
        if isinstance(writer := models.writer(), Weighing):
            for opening in (OPENING, REWRITING, FOR_ONE):
                writer.chance([*opening, Message("user", "?")], SILENT, Stop())


def _ids(documents: Sequence[Document]) -> list[str]:
    return [document.id for document in documents]


def _names(documents: Sequence[Document], conjunction: str) -> str:
    return f" {conjunction} ".join(document.name for document in documents)


def _compared_again(asking: Asking, view: View) -> Answer | None:
    """ "Which is higher?", after an answer for each document, is about those same values."""
    findings = asking.history[-1].findings if asking.history else ()
    documents = {one.id: one for one in view.scope.documents}
    if not findings or compared_subject(asking.turn) or any(one.doc_id not in documents for one in findings):
        return None
    comparison = comparison_in(asking.turn, len(findings), asking.retriever.shelf.models)
    if comparison in ("none", "each"):
        return None
    step = Step(1, "understand", f"Took each document's answer to: {findings[0].question}")
    asked = Answer(asking.turn, asking.history[-1].understood, "", "unverified", trace=(step,))
    compared = [documents[one.doc_id] for one in findings]
    return side_by_side(asked, findings, compared, "change" if comparison == "differ" else comparison)


def _of_those_meant(asking: Asking, understood: Understood, mentions: Sequence[Mention], view: View) -> Work:
    """A guess at which document is meant is tried first, and if that one is silent, the others are asked."""
    question = understood.question
    named = documents_meant([one for one in mentions if one.is_name]) or view.scope.documents
    meant = [one for one in documents_meant(mentions) if one in named] or named
    meant += [one for one in named if one.trusted and one not in meant]  # a guess does not silence these
    notes = [
        f"“{question[one.start : one.end]}” was taken to mean {_names(one.documents, 'and')}."
        for one in mentions
        if not one.is_name and len(meant) < len(named)
    ]
    if edition := current_edition(question, meant):
        notes.append(f"This is from {edition.name}, for {edition.period}. Name a year to ask another.")
        meant = [edition]
    asked = understood._replace(question=as_asked_of_them(question, mentions))
    answer = yield from attempt(asking, asked, _ids(meant))
    if answer.status == "not_found" and len(meant) < len(named):
        asked = understood._replace(question=as_asked_of_them(question, [one for one in mentions if one.is_name]))
        second = yield from attempt(asking, asked, _ids([one for one in named if one not in meant]))
        if second.status != "not_found":
            notes = [f"Nothing was found in {_names(meant, 'or')}, so the others were asked."]
            answer = replace(second, trace=(*answer.trace, *second.trace))
    shown = answer.understood if asked.question == question else question
    return replace(answer, understood=shown, notes=(*answer.notes, *notes))


def _of_several(asking: Asking, understood: Understood, view: View) -> Work:
    models, question = asking.retriever.shelf.models, understood.question
    mentions = mentions_in(question, asking.retriever, view)
    meant = documents_meant(mentions) or view.scope.documents
    general = masked(question, mentions)
    comparison = "none" if understood.only_cited or len(meant) < 2 else comparison_in(general, len(meant), models)
    names_their_years = len(years(general)) > 1 and set(years(general)) == set(map(year_of, meant))
    is_series = names_their_years and len({one.source for one in meant}) == 1 and bool(meant[0].source)
    if comparison == "none" and is_series and not understood.only_cited and read_request(general).wants("change"):
        comparison = "change"
    if comparison == "differ":
        return (yield from attempt(asking, understood, _ids(meant), "overview"))
    is_splittable = comparison != "change" and len(view.scope.documents) > 1 and not understood.only_cited
    if is_splittable and (halves := halves_of(question, mentions, asking.retriever, view, asking.stop)):
        return (yield from ask_each(asking, question, halves, direction_of(general, models)))
    if comparison != "none":
        if not compared_subject(general) and asking.history:  # "how did it change between the two?"
            general = asking.history[-1].understood
        if names_their_years:  # each is asked about its own
            general = without_years(general)
        subject = "the company" if all(is_firms_own(one, view.scope) for one in meant) else "it"
        for_one = question_for_one(general, comparison, subject, models, asking.stop)
        return (yield from ask_each(asking, question, dict.fromkeys(meant, for_one), comparison))
    if not mentions and understood.leans:  # it stays with the documents that were named before
        earlier = mentions_in(asking.history[-1].understood, asking.retriever, view)
        view = view_of(asking.retriever, _ids(documents_meant(earlier) or meant), question, asking.stop)
    return (yield from _of_those_meant(asking, understood, mentions, view))


def respond(turn: str, history: Sequence[Answer], docs: Sequence[str] | None, retriever: Retriever, stop: Stop) -> Work:
    history = [answer for answer in history if answer.trace and answer.trace[0].name == "understand"]
    asking, models = Asking(turn, history, retriever, stop), retriever.shelf.models
    if is_greeting(turn, models):
        return Answer(turn, turn, POINTER, "clarify")
    view = view_of(retriever, docs, turn, stop)
    if compared := _compared_again(asking, view):
        yield from compared.trace
        return compared
    understood = understand(turn, history, view, models, stop)
    if len(view.scope.documents) == 1 and view.scope.documents[0].name not in turn:
        return (yield from attempt(asking, understood, docs))
    return (yield from _of_several(asking, understood, view))
