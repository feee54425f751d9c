"""The turns of the readers that reply in sentences: the writer, and those that quote or describe the file."""

from collections.abc import Sequence
from dataclasses import replace

from rag.answer.inquiry import BEARS, Events, Inquiry
from rag.answer.quick import RETRY_K, TOP_K, extract
from rag.language.words import coverage
from rag.read import quotes
from rag.read.inventory import FACTS, fact_of_file
from rag.read.tables.whole import whole_table
from rag.read.writer import Brief, Writer
from rag.records import PROSE, Candidate
from rag.retrieve.digest import MOST_DOCUMENTS, digest, opening_of, sections_of
from rag.retrieve.evidence import evidence_from
from rag.retrieve.pieces import Excerpt, whole_of
from rag.retrieve.query import parse_query
from rag.retrieve.scope import Hit
from rag.verify.conflicts import Side
from rag.verify.equivalence import mentions
from rag.verify.verdict import PLAUSIBLE
from rag.verify.verifier import DOUBTFUL_GUESS, Verifier

ASKED_APART = 3  # documents, for a yes or a no
FRONT_MATTER = 900  # bytes
THE_PLACE = 4.0  # the reranker's log-odds from which a piece is surely the place


def _judge(inquiry: Inquiry, candidate: Candidate | None, hits: Sequence[Hit] = ()) -> Events:
    if candidate is None:
        return
    plan, others = inquiry.plan, inquiry.candidates
    about = None if plan.form in ("overview", *FACTS) else plan.query
    about = parse_query(" ".join(plan.subject)) if candidate.reader in ("table", "figure") else about
    if candidate.method == "written" and plan.form in ("value", "calculation"):
        read = {hit.number for hit in inquiry.hits}
        unread = [hit for hit in hits[:RETRY_K] if hit.number not in read]
        others = [*inquiry.candidates, *extract(inquiry, unread, hits)]
    verifier = Verifier(about, inquiry.view.scope, inquiry.models, plan.form)
    inquiry.readings.append(verifier.judge(candidate, others, [hits] * len(candidate.sentences)))
    yield inquiry.checked(Side(inquiry.readings[-1:]))


def _with_heart(inquiry: Inquiry, reply: Candidate) -> Candidate:
    """The heart of an explanation is what a quick reader picked out, if the reply says it too."""
    spans = (one.candidate.short or "" for one in inquiry.readings if one.chance >= PLAUSIBLE)
    return replace(reply, short=reply.short or next((one for one in spans if mentions(reply.text, one)), None))


def ask_writer(inquiry: Inquiry, brief: Brief) -> Events:
    if brief.excerpts and (model := inquiry.models.writer()):
        inquiry.brief = brief
        candidate = yield from Writer(model, inquiry.retriever.shelf, inquiry.stop).read(brief)
        yield inquiry.step("write", candidate.text if candidate else "The model found no answer in these passages.")
        if candidate is None:  # the writer's silence outweighs a span that was a guess already
            for index, one in enumerate(inquiry.readings):
                if one.candidate.method == "span" and one.chance < DOUBTFUL_GUESS:
                    inquiry.readings[index] = replace(one, offered=False)
        elif brief.form in PROSE:
            candidate = quotes.in_its_words(_with_heart(inquiry, candidate), brief.question, brief.excerpts)
        elif brief.form == "overview":
            candidate = quotes.with_key_points(candidate, inquiry.pieces)
        yield from _judge(inquiry, candidate, [one.hit for one in brief.excerpts])


def evidence_for(inquiry: Inquiry, pieces: Sequence[Excerpt]) -> list[Excerpt]:
    view, form = inquiry.view, inquiry.plan.form
    if form in ("title", "authors"):
        owners = range(len(view.scope.documents))[:ASKED_APART]
        return [one for owner in owners for one in opening_of(view, owner, FRONT_MATTER)]
    excerpts = evidence_from(pieces, view.scope, wholes=3 if form in PROSE else 1)
    if pieces and pieces[0].relevance < BEARS and len(view.scope.documents) == 1:
        # Nothing matches well, so the question may be about the document itself: whose it is, or of when.
        held = {one.hit.number for one in excerpts}
        excerpts += [one for one in opening_of(view, 0) if one.hit.number not in held]
    return excerpts


def write(inquiry: Inquiry) -> Events:
    """For a yes or a no, each document is asked apart, so that they can be seen to differ."""
    plan = inquiry.plan
    inquiry.pieces = [] if inquiry.view.scope.lacks_place(plan.query) else inquiry.find_pieces(plan.query)
    if not inquiry.pieces or not inquiry.models.writer():
        return
    by_document: dict[str, list[Excerpt]] = {}
    for piece in inquiry.pieces:
        if plan.form == "yes or no" and piece.relevance > BEARS:
            by_document.setdefault(piece.hit.document.id, []).append(piece)
    apart = list(by_document.values())[:ASKED_APART]
    for pieces in apart if len(apart) > 1 else [inquiry.pieces]:
        excerpts = evidence_for(inquiry, pieces)
        yield inquiry.retrieved(excerpts, "Chose the sentences and rows that bear most on the question.")
        yield from ask_writer(inquiry, Brief(plan.query.asked, plan.form, excerpts, plan.earlier))


def sum_up(inquiry: Inquiry) -> Events:
    documents = inquiry.view.scope.documents
    owners = sorted(range(len(documents)), key=lambda owner: documents[owner].name)[:MOST_DOCUMENTS]
    excerpts, inquiry.pieces = digest(inquiry.retriever, inquiry.view, owners)
    yield inquiry.retrieved(excerpts, "Took the opening, and the passages that sum the document up.")
    sections = sections_of(inquiry.view, owners[0]) if len(owners) == 1 else []
    background = f"File: {documents[owners[0]].name}\nSections: {'; '.join(sections)}" * bool(sections)
    remark = "There are several documents: say what each is, and how they differ." * (len(owners) > 1)
    yield from ask_writer(inquiry, Brief(inquiry.plan.understood, "overview", excerpts, background, remark))
    if not inquiry.readings:
        yield from _judge(inquiry, quotes.summary(excerpts, inquiry.pieces))


def describe_file(inquiry: Inquiry) -> Events:
    """A title and authors are better read by the writer than told from the layout."""
    plan = inquiry.plan
    if plan.form not in ("title", "authors") or not inquiry.models.writer():
        yield inquiry.step("read", "Looked at the file itself.")
        yield from _judge(inquiry, fact_of_file(plan.form, plan.query, plan.subject, inquiry.view.scope))


def show(inquiry: Inquiry) -> Events:
    hits = inquiry.retrieve(inquiry.plan.query, 2 * TOP_K)
    yield inquiry.retrieved(hits)
    yield from _judge(inquiry, quotes.exhibit(inquiry.plan.query, hits))


def show_table(inquiry: Inquiry) -> Events:
    plan = inquiry.plan
    hits = inquiry.retrieve(replace(plan.query, tabular=True), 2 * TOP_K)
    yield inquiry.retrieved(hits)
    yield from _judge(inquiry, whole_table(" ".join(plan.subject), hits))


def quote(inquiry: Inquiry) -> Events:
    """The last resort. A writer that has read the place and found nothing is believed, unless it fits very well."""
    if inquiry.has("written"):
        return
    if inquiry.hits and (order := quotes.order_in_full(inquiry.hits[0], inquiry.plan.query.text)):
        yield from _judge(inquiry, order)
    if not inquiry.pieces or inquiry.has("quoted"):
        return
    best, query = inquiry.pieces[0], inquiry.plan.query
    fits_well = best.relevance > THE_PLACE and coverage(query.text, best.text) == 1
    fits_well |= inquiry.plan.form == "yes or no" and best.relevance > 0  # the writer tends to decline for "no"
    if (fits_well if inquiry.brief else best.relevance > BEARS) or query.points_somewhere:
        if place := quotes.place_in_full(whole_of(best, inquiry.view.scope)):
            yield from _judge(inquiry, place if inquiry.plan.form == "steps" else _with_heart(inquiry, place))
