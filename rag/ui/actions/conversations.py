"""The actions on conversations and their answers: opening, tracing and exporting."""

from rag import PasswordNeeded, to_markdown
from rag.errors import UnknownId
from rag.exports import cited_places, highlighted_name
from rag.spreadsheets import as_csv
from rag.ui.actions.asking import follow
from rag.ui.drawing import all_places, draw
from rag.ui.panels import Click, Visit, Work, download, marked


def cite(visit: Visit, click: Click) -> Work:
    answer, number = visit.library.answer(click.id), max(click.number, 0)
    if not (places := all_places(answer)[number:]):
        yield visit.thread() | visit.turn_to(None) | visit.evidence(None)
        raise UnknownId("That place was in a document that has been removed.")
    cited = cited_places(answer)
    yield marked(cited, number, reveal=True) if number < len(cited) else marked(places[:1], reveal=True)
    yield visit.evidence(answer)


def trace(visit: Visit, click: Click) -> Work:
    """With no id, of the latest answer."""
    latest = [answer for answer in visit.desk.chat(visit.library).answers if answer.trace][-1:]
    answer = visit.desk.answer(visit.library, click.id) if click.id else next(iter(latest), None)
    yield visit.trace(answer) | ({"screen": "trace"} if click.id else {})


def open_conversation(visit: Visit, click: Click) -> Work:
    """With no id, a new one."""
    docs = visit.library.chat(conversation=click.id).docs if click.id else None
    visit.desk.choices.conversation, visit.desk.following, visit.desk.introduced = click.id or None, None, ""
    if docs:
        visit.desk.tick_only(docs, visit.library.documents())
    yield visit.thread() | {"live": "", "screen": "chat"}
    yield from follow(visit)


def delete_conversation(visit: Visit, click: Click) -> Work:
    visit.library.delete_conversation(click.id)
    visit.turns.drop(visit.library, click.id)
    yield {"trace": ""}
    yield from follow(visit)


def edit_conversation(visit: Visit, click: Click) -> Work:
    asked = {"heading": "Rename the conversation", "label": "Title", "action": "rename_conversation"}
    yield {"dialog": draw("dialogs/text", id=click.id, value=click.text, **asked)}


def rename_conversation(visit: Visit, click: Click) -> Work:
    visit.library.rename_conversation(click.id, click.text)
    yield visit.thread() | {"dialog": ""}


def export_answer(visit: Visit, click: Click) -> Work:
    traced = visit.desk.traced  # a later bout has an answer with the same id
    answer = traced if traced and traced.id == click.id else visit.library.answer(click.id)
    yield download("answer.json", answer.to_json().encode(), "application/json")


def export_conversation(visit: Visit, _: Click) -> Work:
    yield download("conversation.md", to_markdown(visit.desk.chat(visit.library).answers).encode(), "text/markdown")


def export_table(visit: Visit, click: Click) -> Work:
    yield download("table.csv", as_csv(visit.library.answer(click.id).table), "text/csv")


def export_pdf(visit: Visit, click: Click) -> Work:
    document, answers = visit.library.document(click.id), visit.desk.chat(visit.library).answers
    try:
        pdf = visit.library.highlighted_pdf(click.id, answers, click.password or None)
    except PasswordNeeded as error:
        yield {"dialog": draw("dialogs/lock", document=document, message=str(error))}
    else:
        yield download(highlighted_name(document), pdf, "application/pdf") | {"dialog": ""}
