"""What each click does. An action takes the visit and the click's data, and yields the panels that changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from rag import Answer, Partial, PasswordNeeded, RagError, Step, Stop, to_markdown
from rag.attack import stream_attack
from rag.errors import BadRequest, OverLimit
from rag.language.words import tidy
from rag.samples import QUESTIONS
from rag.ui.drawing import all_places, data_uri, draw
from rag.ui.panels import Updates, Visit
from rag.ui.visitors import offer_samples

Work = Iterator[Updates]


@dataclass(frozen=True)
class Click:
    """All that the browser may say. Ids in it are looked up in the visitor's own library and nowhere else."""

    action: str
    id: str = ""
    number: int = 0
    text: str = ""
    upload: str = ""
    password: str = ""
    kind: str = "swap"
    passage: str = ""
    truth: str = ""
    seed: int = 0
    tuned: str = ""  # a tick box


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


def load(visit: Visit, _: Click) -> Work:
    yield visit.dropzone() | visit.documents() | visit.thread()
    offer_samples(visit.library, wait=False)
    yield visit.documents() | visit.conversation() | _playground_form(visit)


def poll(visit: Visit, _: Click) -> Work:
    yield visit.documents()


def add(visit: Visit, click: Click) -> Work:
    desk, library, name = visit.desk, visit.library, tidy(click.text)[:200]
    desk.locked.pop(name, None)
    try:
        if not click.upload:
            raise OverLimit(f"{name} could not be uploaded. The limit is {library.settings.max_file_mb:,} MB.")
        with (
            _working(visit, f"add {click.upload}"),
            visit.uploads.room_in(library, visit.lasting, name),
            visit.uploads.claim(click.upload, name) as path,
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
    visit.desk.page = visit.desk.report = None
    yield visit.documents() | visit.conversation() | {"results": ""}


def turn(visit: Visit, click: Click) -> Work:
    document = visit.library.document(click.id)
    visit.desk.page = document.id, min(max(click.number, 1), document.pages)
    yield visit.viewer()


def cite(visit: Visit, click: Click) -> Work:
    answer = visit.library.answer(click.id)
    for place in all_places(answer)[max(click.number, 0) :][:1]:
        visit.desk.place, visit.desk.page = place, (place.doc_id, place.page)
        yield visit.viewer() | {"tab": "chat"}
        yield visit.evidence(answer)


def trace(visit: Visit, click: Click) -> Work:
    yield visit.trace(visit.desk.answer(visit.library, click.id)) | {"tab": "trace"}


def open_conversation(visit: Visit, click: Click) -> Work:
    """With no id, a new one."""
    choices = visit.desk.choices
    docs = visit.library.chat(conversation=click.id).docs if click.id else None
    choices.conversation = click.id or None
    if docs:
        choices.ticks = {document.id: document.id in docs for document in visit.library.documents()}
    yield visit.documents() | visit.conversation()


def delete_conversation(visit: Visit, click: Click) -> Work:
    visit.library.delete_conversation(click.id)
    yield visit.conversation()


def ask(visit: Visit, click: Click) -> Work:
    """Also checks claims, which the chat shows in the same way."""
    steps, written, best = list[Step](), "", None

    def live(error: str = "") -> Updates:
        shown = {"steps": steps, "written": written, "best": best, "error": error}
        return {"live": draw("live", question=click.text, action=click.action, **shown)}

    with _working(visit, "ask") as stop:
        yield live() | {"polling": True}
        try:
            chat = visit.desk.chat(visit.library)
            if click.action == "ask" and visit.desk.choices.conversation:
                # Making a follow-up stand alone takes a moment, in which the person's own words find a place.
                for best in visit.library.search(click.text, chat.docs, 1):
                    yield live() | visit.glimpse(best)
            for event in [chat.check(click.text)] if click.action == "check" else chat.stream(click.text, stop):
                if isinstance(event, Partial):
                    written = event.text
                    yield live()
                elif isinstance(event, Step):
                    steps.append(event)
                    written = written if event.name in ("write", "verify") else ""
                    found = event.evidence[0] if event.name == "retrieve" and event.evidence else None
                    best = found or best
                    yield live()
                    if found:
                        yield visit.glimpse(found)
        except RagError as error:
            yield live(str(error))
            return
    # The next question may be asked while the page is still being drawn.
    visit.desk.choices.conversation = chat.id
    yield visit.thread() | {"live": ""}
    yield visit.focus(event if isinstance(event, Answer) else None)


def settle(visit: Visit, click: Click) -> Work:
    """Trusts one side of a conflict, and no other, and asks again."""
    answer = visit.library.answer(click.id)
    for number, side in enumerate(answer.conflicts):
        for place in side.citations[:1] if number == click.number else side.citations:
            visit.library.trust(place.doc_id, number == click.number)
    yield visit.documents()
    yield from ask(visit, Click("ask" if answer.trace[0].name == "understand" else "check", text=answer.understood))


def stop(visit: Visit, click: Click) -> Work:
    if work := visit.desk.work.get(click.kind):
        work.set()
    yield {}


def _download(name: str, content: bytes, kind: str) -> Updates:
    return {"download": draw("download", name=name, uri=data_uri(content, kind))}


def export_answer(visit: Visit, click: Click) -> Work:
    yield _download("answer.json", visit.desk.answer(visit.library, click.id).to_json().encode(), "application/json")


def export_conversation(visit: Visit, _: Click) -> Work:
    yield _download("conversation.md", to_markdown(visit.desk.chat(visit.library).answers).encode(), "text/markdown")


def export_pdf(visit: Visit, click: Click) -> Work:
    pdf = visit.library.highlighted_pdf(click.id, visit.desk.chat(visit.library).answers)
    yield _download(f"{Path(visit.library.document(click.id).name).stem}-highlighted.pdf", pdf, "application/pdf")


def _playground_form(visit: Visit) -> Updates:
    has_example = any(
        document.sample and document.name == next(iter(QUESTIONS)) for document in visit.library.documents()
    )
    return {"playground": draw("playground", has_example=has_example)}


def attack(visit: Visit, click: Click) -> Work:
    """With the id "example", on the sample report; otherwise on the ticked documents."""
    library, desk = visit.library, visit.desk
    docs, question = desk.ticked(library.documents()), click.text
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
