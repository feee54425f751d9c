"""The Search screen: passages, tables and figures for a query, with no answer."""

from rag import Evidence
from rag.errors import BadRequest, UnknownId
from rag.records import Kind
from rag.retrieve.scope import Hit
from rag.ui.drawing import draw
from rag.ui.panels import Click, Visit, Work, marked

LISTED: dict[Kind, int] = {"text": 8, "table": 4, "figure": 9}


def _ticked(click: Click) -> list[str]:
    if not click.docs:
        raise BadRequest("There is no document to search. Add or tick a PDF first.")
    return click.docs.split()


def search(visit: Visit, click: Click) -> Work:
    """Each kind is shown as soon as it is found."""
    docs, found = _ticked(click), list[Evidence]()
    visit.desk.found = found
    for kind, k in LISTED.items():
        found += visit.library.search(click.text, docs, k, kind)
        if visit.desk.found is not found:  # a later search has taken its place
            return
        shown = {"places": found, "query": click.text, "like": None, "is_whole": kind == "figure"}
        yield {"found": draw("found", library=visit.library, **shown)}


def _found(visit: Visit, click: Click) -> Evidence:
    if not 0 <= click.number < len(visit.desk.found):
        raise UnknownId("Those results have expired. Search again.")
    return visit.desk.found[click.number]


def open_found(visit: Visit, click: Click) -> Work:
    yield marked([_found(visit, click)], reveal=True) | visit.evidence(None)


def _similar(visit: Visit, figure: Evidence, click: Click) -> Work:
    visit.desk.found = visit.library.similar(figure, [*click.docs.split(), figure.doc_id], LISTED["figure"])
    shown = {"places": visit.desk.found, "query": "", "like": figure, "is_whole": True}
    yield {"found": draw("found", library=visit.library, **shown), "screen": "search"}


def similar_to_found(visit: Visit, click: Click) -> Work:
    return _similar(visit, _found(visit, click), click)


def similar_to_figure(visit: Visit, click: Click) -> Work:
    """The figure is named by its document, and its number among that one's passages."""
    index = visit.library.retriever.index_of(click.id)
    if index is None or not 0 <= click.number < len(index.passages):
        raise UnknownId("There is no such figure.")
    return _similar(visit, Hit(visit.library.document(click.id), index.passage(click.number)).evidence(), click)
