"""The actions that add, tick, describe and remove documents."""

from rag import PasswordNeeded, RagError
from rag.errors import BadRequest, OverLimit
from rag.language.words import tidy
from rag.library import NAME_CHARS
from rag.ui.actions.asking import follow, rejoin
from rag.ui.drawing import draw
from rag.ui.panels import Click, Visit, Work
from rag.ui.visitors import offer_samples

NOTICES = 10


def load(visit: Visit, click: Click) -> Work:
    yield visit.dropzone() | visit.thread()
    offer_samples(visit.library, wait=False)
    yield from rejoin(visit, click)


def add(visit: Visit, click: Click) -> Work:
    desk, library, name = visit.desk, visit.library, tidy(click.text)[:NAME_CHARS]
    desk.locked.pop(name, None)
    known = {one.id for one in library.documents() if not one.sample}
    try:
        if click.number > library.settings.max_file_mb * 2**20:
            raise OverLimit(f"{name} is too large. The limit is {library.settings.max_file_mb:,} MB.")
        if not click.upload:
            raise BadRequest(f"{name} did not reach the server. Check the connection, and add it again.")
        with visit.uploads.claim(click.upload, name) as path, visit.uploads.room_in(library, visit.lasting, path, name):
            document = library.add(path, click.password or None, wait=False, name=name)
    except PasswordNeeded as error:
        desk.locked[name] = click.upload, str(error)
    except RagError as error:
        desk.errors = [*desk.errors, str(error)][-NOTICES:]
    else:
        if document.id in known:
            desk.errors = [*desk.errors, f"{name} is already here, as {document.name}."][-NOTICES:]
        desk.choices.ticks = (desk.choices.ticks if known else {}) | {document.id: True}
        desk.introduced = document.id
        yield visit.thread() | {"show": {"open": document.id}}
    yield visit.notices() | {"added": True}


def unlock(visit: Visit, click: Click) -> Work:
    upload, _ = visit.desk.locked.get(click.text, ("expired", ""))
    return add(visit, Click(text=click.text, upload=upload, password=click.password))


def dismiss(visit: Visit, click: Click) -> Work:
    visit.desk.locked.pop(click.text, None)
    visit.desk.errors = [error for error in visit.desk.errors if error != click.text]
    yield visit.notices()


def tick(visit: Visit, click: Click) -> Work:
    visit.desk.choices.ticks[visit.library.document(click.id).id] = bool(click.number)
    yield visit.thread()


def tick_only(visit: Visit, click: Click) -> Work:
    visit.desk.tick_only(set(click.docs.split()), visit.library.documents())
    yield visit.thread()


def trust(visit: Visit, click: Click) -> Work:
    visit.library.trust(click.id, bool(click.number))
    yield {}


def retry(visit: Visit, _: Click) -> Work:
    visit.library.resume()
    yield {}


def remove(visit: Visit, click: Click) -> Work:
    visit.library.remove(click.id)
    visit.desk.choices.ticks.pop(click.id, None)
    visit.desk.report, visit.desk.traced, visit.desk.found = None, None, []
    yield {"results": "", "found": "", "trace": "", "dialog": "", "removed": click.id}
    yield from follow(visit)


def edit_document(visit: Visit, click: Click) -> Work:
    yield {"dialog": draw("dialogs/document", document=visit.library.document(click.id))}


def describe(visit: Visit, click: Click) -> Work:
    fields = {"title": click.title, "source": click.source, "kind": click.kind, "period": click.period}
    document = visit.library.describe(click.id, name=click.text, **fields)
    yield visit.thread() | {"dialog": "", "renamed": {"doc": document.id, "name": document.name}}
