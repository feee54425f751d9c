"""Makes one record of a turn: the question as it stands alone, and the form of reply that it calls for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.answer.followups import Understood, filled_in, is_fragment, stand_alone
from rag.answer.forms import likely_forms, subject_of
from rag.language.words import is_english, stem
from rag.models.generation import Stop
from rag.models.registry import Models
from rag.records import Answer, Form
from rag.retrieve.query import Query, parse_query
from rag.retrieve.retriever import Retriever, View
from rag.retrieve.scope import Hit, Scope
from rag.retrieve.vocabulary import in_their_words

EARLIER_WEIGHT = 0.4  # of the last question's words, in the search for a turn that could not be made to stand alone
TABLE_WORDS = 10
NEARBY = 100  # passages in which initials are looked for


@dataclass(frozen=True)
class Plan:
    turn: str
    understood: str
    query: Query
    form: Form = "value"
    subject: tuple[str, ...] = ()  # its words, without those that only ask for the form
    cited: tuple[Hit, ...] = ()  # by the answers that a follow-up leans on
    only_cited: bool = False  # it asks for a calculation on those, and for nothing new
    earlier: str = ""  # the last turn, where the question may still lean on it


def is_greeting(turn: str, models: Models) -> bool:
    return not subject_of(turn, "greeting") and likely_forms(turn, is_english(turn), models)[0] == "greeting"


def _form_of(query: Query, view: View, models: Models, among: Sequence[Form] = ()) -> Form:
    scope = view.scope

    def fits(form: Form) -> bool:
        subject = subject_of(query.text, form)
        if among:
            return form in among
        if form == "overview":  # of the whole, so it names nothing that is in only a part
            subject = [word for word in subject if not all(scope.is_topic(one.id, word) for one in scope.documents)]
            named = [word for word in subject if scope.keywords.uses(stem(word))]
            return len(subject) < 3 and len(named) < 2 and not (query.points_somewhere or query.visual or query.tabular)
        if form == "table":  # it is asked for by a phrase; a long question wants something out of one
            return len(query.text.split()) <= TABLE_WORDS
        if form == "picture":
            return query.visual or query.tabular
        return form != "greeting" and (form != "mentions" or 0 < len(subject) < 4)

    likely = likely_forms(query.text, query.english, models)
    names_nothing = "overview" in likely[:3] and not subject_of(query.text, "overview")
    is_of_whole = names_nothing and likely[0] == "list"  # there is nothing else to list
    return next(filter(fits, ["overview", *likely] if is_of_whole else likely))


def _cited(history: Sequence[Answer], scope: Scope) -> list[Hit]:
    """What the last two answers came from, the later one's first."""
    answered = [answer for answer in reversed(history) if answer.status != "not_found"][:2]
    hits = (scope.holding(place) for answer in answered for place in (answer.citations or answer.nearest)[:2])
    return list({hit.number: hit for hit in hits if hit}.values())


def _is_of_whole(turn: str, view: View, models: Models) -> bool:
    return _form_of(parse_query(turn), view, models) in ("overview", "length", "exhibits")


def understand(turn: str, history: Sequence[Answer], view: View, models: Models, stop: Stop) -> Understood:
    if not history or (_is_of_whole(turn, view, models) and not (history[-1].short and filled_in(turn, history))):
        return Understood(turn)
    understood = stand_alone(turn, history, _cited(history, view.scope), view.scope, models, stop)
    return understood._replace(is_rewritten=understood.question != turn)


def make_plan(turn: str, alone: Understood, history: Sequence[Answer], retriever: Retriever, view: View) -> Plan:
    models, scope = retriever.shelf.models, view.scope
    understood, only_cited, in_doubt, _ = alone
    query = parse_query(understood)
    if query.english:
        understood, spelled = in_their_words(
            understood, scope, lambda: retriever.rank(view, query).best(NEARBY), models
        )
        query = parse_query(understood).also(" ".join(spelled), 0.8)
    if in_doubt:
        query = query.also(history[-1].understood, EARLIER_WEIGHT)
    # A fragment asks for the same form of reply as the question that it carries on.
    formed = parse_query(history[-1].understood) if in_doubt and is_fragment(turn) else query
    form = _form_of(formed, view, models, ("value", "calculation", "yes or no") if only_cited else ())
    if form == "overview" and alone.leans and not _is_of_whole(turn, view, models):
        form = "explanation"  # it is about the last answer
    earlier = f"Earlier question: {history[-1].understood}\nIts answer: {history[-1].text[:300]}" if in_doubt else ""
    subject = tuple(subject_of(query.text, form))
    plan = Plan(turn, understood, query, form, subject, earlier=earlier)
    cited = _cited(history, scope) if alone.leans else []
    return replace(plan, cited=tuple(cited), only_cited=only_cited and bool(cited))
