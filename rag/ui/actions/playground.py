"""The Playground screen's attacks."""

from contextlib import nullcontext

from rag import RagError, Stop
from rag.attack import AttackReport, stream_attack
from rag.samples import QUESTIONS
from rag.ui.drawing import draw
from rag.ui.outbox import Updates
from rag.ui.panels import Click, Visit, Work, download


def _results(report: AttackReport | None, running: bool = False, error: str = "") -> Updates:
    return {"results": draw("results", report=report, running=running, error=error)}


def attack(visit: Visit, click: Click) -> Work:
    """With the id "example", on the sample report; otherwise on the ticked documents."""
    library, desk, stop = visit.library, visit.desk, Stop()
    if desk.attack.setdefault("running", stop) is not stop:  # a double click
        return
    try:
        docs, question, is_custom = click.docs.split(), click.text, click.kind == "custom"
        if click.id == "example":
            name, (question, *_) = next(iter(QUESTIONS.items()))
            docs = [document.id for document in library.documents() if document.sample and document.name == name]
        desk.report = None
        yield _results(None, running=True)
        with visit.uploads.claim(click.upload, "the PDF") if click.upload and is_custom else nullcontext() as pdf:
            options = click.number, click.seed, click.passage if is_custom else None, pdf, stop, bool(click.tuned)
            for desk.report in stream_attack(library, question, click.kind, docs, *options, click.truth):
                yield _results(desk.report, running=True)
        yield _results(desk.report)
    except RagError as error:
        yield _results(None, error=str(error))
    finally:
        desk.attack.clear()


def stop_attack(visit: Visit, _: Click) -> Work:
    for stop in list(visit.desk.attack.values()):
        stop.set()
    yield {}


def export_planted(visit: Visit, _: Click) -> Work:
    if visit.desk.report and visit.desk.report.pdf:
        yield download("page-with-hidden-text.pdf", visit.desk.report.pdf, "application/pdf")
