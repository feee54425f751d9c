"""What each click does. An action takes the visit and the click's data, and yields the panels that changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rag import PasswordNeeded, RagError, Stop, to_markdown
from rag.attack import stream_attack
from rag.errors import BadRequest, OverLimit, UnknownId
from rag.exports import highlighted_name
from rag.language.words import tidy
from rag.samples import QUESTIONS
from rag.ui.asking import ask, follow, settle, stop
from rag.ui.drawing import all_places, data_uri, draw
from rag.ui.panels import Click, Updates, Visit, Work
from rag.ui.visitors import offer_samples


@contextmanager
def _working(visit: Visit, kind: str) -> Iterator[Stop]:
    stop = Stop()
    if visit.desk.work.setdefault(kind, stop) is not stop:
        raise BadRequest("One thing at a time: the last one is still under way.")
    try:
        yield stop
    finally:
        stop.set()
        visit.desk.work.pop(kind, None)


def load(visit: Visit, click: Click) -> Work:
    yield visit.dropzone() | visit.documents() | visit.thread()
    offer_samples(visit.library, wait=False)
    yield _playground_form(visit)
    yield from rejoin(visit, click)


def rejoin(visit: Visit, _: Click) -> Work:
    """After a dropped connection, in which any panel may have been missed."""
    visit.desk.drawn.clear()
    yield visit.documents() | visit.thread()
    yield from follow(visit)


def poll(visit: Visit, _: Click) -> Work:
    yield visit.documents()


def add(visit: Visit, click: Click) -> Work:
    desk, library, name = visit.desk, visit.library, tidy(click.text)[:200]
    desk.locked.pop(name, None)
    try:
        if click.number > library.settings.max_file_mb * 2**20:
            raise OverLimit(f"{name} is too large. The limit is {library.settings.max_file_mb:,} MB.")
        if not click.upload:
            raise BadRequest(f"{name} did not reach the server. Check the connection, and add it again.")
        with (
            _working(visit, f"add {click.upload}"),
            visit.uploads.claim(click.upload, name) as path,
            visit.uploads.room_in(library, visit.lasting, path, name),
        ):
            yield visit.notices() | {"polling": True}
            document = library.add(path, click.password or None, wait=False, name=name)
    except PasswordNeeded as error:
        desk.locked[name] = click.upload, str(error)
    except RagError as error:
        desk.errors = [*desk.errors[-9:], str(error)]
    else:
        is_first = sum(not one.sample for one in library.documents()) == 1
        desk.choices.ticks = ({} if is_first else desk.choices.ticks) | {document.id: True}
        desk.page, desk.place = (document.id, 1), None
        yield visit.documents() | visit.thread() | visit.viewer() | _playground_form(visit)
    yield visit.notices() | visit.documents()


def unlock(visit: Visit, click: Click) -> Work:
    upload, _ = visit.desk.locked.get(click.text, ("expired", ""))
    return add(visit, Click("add", text=click.text, upload=upload, password=click.password))


def dismiss(visit: Visit, click: Click) -> Work:
    visit.desk.locked.pop(click.text, None)
    visit.desk.errors = [error for error in visit.desk.errors if error != click.text]
    yield visit.notices() | {"alert": ""}


def tick(visit: Visit, click: Click) -> Work:
    visit.desk.choices.ticks[visit.library.document(click.id).id] = bool(click.number)
    yield visit.documents() | visit.thread()


def trust(visit: Visit, click: Click) -> Work:
    visit.library.trust(click.id, bool(click.number))
    yield visit.documents()


def retry(visit: Visit, _: Click) -> Work:
    visit.library.resume()
    yield visit.documents()


def remove(visit: Visit, click: Click) -> Work:
    visit.library.remove(click.id)
    visit.desk.choices.ticks.pop(click.id, None)
    visit.desk.page = visit.desk.place = visit.desk.report = None
    yield visit.documents() | {"results": "", "download": ""}
    yield from follow(visit)


def turn(visit: Visit, click: Click) -> Work:
    document = visit.library.document(click.id)
    visit.desk.page = document.id, min(max(click.number, 1), document.pages)
    yield visit.viewer()


def cite(visit: Visit, click: Click) -> Work:
    answer = visit.library.answer(click.id)
    if not (places := all_places(answer)[max(click.number, 0) :]):
        yield visit.documents() | visit.thread() | visit.focus(None)
        raise UnknownId("That place was in a document that has been removed.")
    yield visit.glimpse(places[0]) | {"tab": "chat"}
    yield visit.evidence(answer)


def trace(visit: Visit, click: Click) -> Work:
    yield visit.trace(visit.desk.answer(visit.library, click.id)) | {"tab": "trace"}


def open_conversation(visit: Visit, click: Click) -> Work:
    """With no id, a new one."""
    docs = visit.library.chat(conversation=click.id).docs if click.id else None
    visit.desk.choices.conversation, visit.desk.following = click.id or None, None
    if docs:
        visit.desk.tick_only(docs, visit.library.documents())
    yield visit.documents() | visit.thread() | {"live": ""}
    yield from follow(visit)


def delete_conversation(visit: Visit, click: Click) -> Work:
    visit.library.delete_conversation(click.id)
    visit.turns.drop(visit.library, click.id)
    yield from follow(visit)


def _download(name: str, content: bytes, kind: str) -> Updates:
    return {"download": draw("download", name=name, uri=data_uri(content, kind))}


def export_answer(visit: Visit, click: Click) -> Work:
    traced = visit.desk.traced  # a later bout has an answer with the same id
    answer = traced if traced and traced.id == click.id else visit.library.answer(click.id)
    yield _download("answer.json", answer.to_json().encode(), "application/json")


def export_conversation(visit: Visit, _: Click) -> Work:
    yield _download("conversation.md", to_markdown(visit.desk.chat(visit.library).answers).encode(), "text/markdown")


def export_pdf(visit: Visit, click: Click) -> Work:
    document, answers = visit.library.document(click.id), visit.desk.chat(visit.library).answers
    try:
        pdf = visit.library.highlighted_pdf(click.id, answers, click.password or None)
    except PasswordNeeded as error:
        yield {"alert": draw("lock", document=document, message=str(error))}
    else:
        yield _download(highlighted_name(document), pdf, "application/pdf") | {"alert": ""}


def _playground_form(visit: Visit) -> Updates:
    has_example = any(
        document.sample and document.name == next(iter(QUESTIONS)) for document in visit.library.documents()
    )
    return {"playground": draw("playground", has_example=has_example)}


def attack(visit: Visit, click: Click) -> Work:
    """With the id "example", on the sample report; otherwise on the ticked documents."""
    library, desk = visit.library, visit.desk
    docs, question = click.docs.split(), click.text
    if click.id == "example":
        name, (question, *_) = next(iter(QUESTIONS.items()))
        docs = [document.id for document in library.documents() if document.sample and document.name == name]
    supplied = (
        visit.uploads.claim(click.upload, "the PDF") if click.upload and click.kind == "custom" else nullcontext()
    )
    with _working(visit, "attack") as stop:
        desk.report = None
        yield {"results": draw("results", report=None, running=True, error=""), "polling": True}
        try:
            with supplied as pdf:
                passage = click.passage if click.kind == "custom" else None
                options = click.number, click.seed, passage, pdf, stop, bool(click.tuned), click.truth
                for desk.report in stream_attack(library, question, click.kind, docs, *options):
                    yield {"results": draw("results", report=desk.report, running=True, error="")}
            yield {"results": draw("results", report=desk.report, running=False, error="")}
        except RagError as error:
            yield {"results": draw("results", report=None, running=False, error=str(error))}


def export_planted(visit: Visit, _: Click) -> Work:
    if visit.desk.report and visit.desk.report.pdf:
        yield _download("page-with-hidden-text.pdf", visit.desk.report.pdf, "application/pdf")


_ALL = (
    load,
    rejoin,
    poll,
    add,
    unlock,
    dismiss,
    tick,
    trust,
    retry,
    remove,
    turn,
    cite,
    trace,
    open_conversation,
    delete_conversation,
    ask,
    settle,
    stop,
    export_answer,
    export_conversation,
    export_pdf,
    attack,
    export_planted,
)
ACTIONS: dict[str, Callable[[Visit, Click], Work]] = {action.__name__: action for action in _ALL} | {"check": ask}
