"""The Review screen. A change to its rows or columns starts whichever cells are new."""

from collections.abc import Sequence

from rag import Review
from rag.errors import OverLimit
from rag.exports import file_stem
from rag.ui.drawing import draw
from rag.ui.panels import Click, Visit, Work, download

MOST_REVIEWS = 100
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def _review(visit: Visit) -> Review:
    return visit.library.review(name=visit.desk.choices.review)


def _lay_out(visit: Visit, questions: Sequence[str], docs: Sequence[str], then_fill: bool = True) -> Work:
    library, name = visit.library, visit.desk.choices.review
    if name not in library.reviews() and len(library.reviews()) >= MOST_REVIEWS:
        raise OverLimit(f"A library may keep {MOST_REVIEWS} reviews. Delete one first.")
    review = library.review(questions, docs, name)
    yield {"dialog": ""}
    if then_fill:
        visit.fillings.start(library, review)


def _rows(review: Review) -> list[str]:
    return [document.id for document in review.documents]


def open_review(visit: Visit, click: Click) -> Work:
    """By name. One that does not exist yet is stored with its first question."""
    visit.desk.choices.review = visit.library.review(name=click.text or click.id).name
    yield {"dialog": ""}


def name_review(visit: Visit, _: Click) -> Work:
    yield {"dialog": draw("dialogs/text", heading="New review", label="Name", action="open_review", id="", value="")}


def delete_review(visit: Visit, click: Click) -> Work:
    yield from stop_filling(visit, click)
    if visit.desk.choices.review in visit.library.reviews():
        visit.library.delete_review(visit.desk.choices.review)
    visit.desk.choices.review = next(iter(visit.library.reviews()), "Review")
    yield {}


def add_column(visit: Visit, click: Click) -> Work:
    review = _review(visit)
    return _lay_out(visit, [*review.questions, click.text], _rows(review) or click.docs.split())


def edit_column(visit: Visit, click: Click) -> Work:
    asked = {"heading": "Change the question", "label": "Question for each document", "action": "change_column"}
    yield {"dialog": draw("dialogs/text", id=click.id, value=click.id, **asked)}


def change_column(visit: Visit, click: Click) -> Work:
    """A column's id is its question."""
    review = _review(visit)
    return _lay_out(visit, [click.text if one == click.id else one for one in review.questions], _rows(review))


def remove_column(visit: Visit, click: Click) -> Work:
    review = _review(visit)
    return _lay_out(visit, [one for one in review.questions if one != click.id], _rows(review), then_fill=False)


def add_rows(visit: Visit, click: Click) -> Work:
    review = _review(visit)
    return _lay_out(visit, review.questions, [*_rows(review), *click.docs.split()])


def remove_row(visit: Visit, click: Click) -> Work:
    review = _review(visit)
    return _lay_out(visit, review.questions, [one for one in _rows(review) if one != click.id], then_fill=False)


def redo_row(visit: Visit, click: Click) -> Work:
    _review(visit).clear(click.id)
    return fill(visit, click)


def fill(visit: Visit, _: Click) -> Work:
    visit.fillings.start(visit.library, _review(visit))
    yield {}


def stop_filling(visit: Visit, _: Click) -> Work:
    if filling := visit.fillings.of(visit.library, visit.desk.choices.review):
        filling.stop.set()
    yield {}


def export_review(visit: Visit, click: Click) -> Work:
    review = _review(visit)
    content, kind = (review.to_csv(), "text/csv") if click.kind == "csv" else (review.to_xlsx(), XLSX)
    yield download(f"{file_stem(review.name)}.{'csv' if click.kind == 'csv' else 'xlsx'}", content, kind)
