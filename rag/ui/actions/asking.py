"""The actions that start a turn, follow it and stop it."""

from rag.errors import BadRequest
from rag.records import Question
from rag.ui.drawing import draw
from rag.ui.outbox import Updates
from rag.ui.panels import Click, Visit, Work, marked
from rag.ui.turns import Turn

LOOK_SECONDS = 0.1
INTERRUPTED = "This was interrupted before it was answered."


def _live(turn: Turn) -> Updates:
    return {"live": draw("live", turn=turn)}


def follow(visit: Visit) -> Work:
    """Shows the open conversation's turn until it ends, or until this page turns to something else."""
    desk, conversation = visit.desk, visit.desk.choices.conversation
    desk.following = ours = object()
    turn = visit.turns.of(visit.library, conversation)
    shown, glimpsed = None, None
    while turn and not turn.done.is_set() and desk.following is ours:
        best = turn.best
        state = len(turn.steps), turn.written, best, turn.stop.ahead
        if state != shown:
            yield _live(turn)
        if best and best is not glimpsed:
            yield marked([best])
        shown, glimpsed = state, best
        turn.done.wait(LOOK_SECONDS)
    chat = desk.chat(visit.library)
    question = chat.unanswered
    failed = question and Turn(question, error=(turn and turn.error) or INTERRUPTED)
    latest = next(reversed(chat.answers), None)
    ending = visit.thread() | (_live(failed) if failed else {"live": ""}) | visit.turn_to(latest)
    if desk.following is ours:  # the page may turn to something else while each is drawn
        yield ending
        cards = visit.evidence(latest)
        yield cards if desk.following is ours else {}


def rejoin(visit: Visit, _: Click) -> Work:
    """After a dropped connection, in which any panel may have been missed."""
    visit.desk.drawn.clear()
    yield visit.thread() | visit.notices()
    yield from follow(visit)


def ask(visit: Visit, click: Click) -> Work:
    """Also checks claims, which the chat shows in the same way."""
    visit.desk.tick_only(click.docs.split(), visit.library.documents())
    chat = visit.desk.chat(visit.library)
    if not chat.docs:
        raise BadRequest("There is no document to ask. Add or tick a PDF first.")
    turn = Turn(Question(click.text, click.action == "check"), visit.desk.user)
    visit.turns.start(visit.library, chat, turn)
    visit.desk.choices.conversation, visit.desk.following, visit.desk.introduced = chat.id, None, ""
    yield {"received": click.text} | visit.thread() | _live(turn)
    if visit.desk.choices.conversation == chat.id:
        yield from follow(visit)


def settle(visit: Visit, click: Click) -> Work:
    """Trusts one side of a conflict, and no other, and asks again."""
    answer = visit.library.answer(click.id)
    if not answer.conflicts:
        raise BadRequest("A document in that disagreement has been removed.")
    for number, side in enumerate(answer.conflicts):
        for place in side.citations[:1] if number == click.number else side.citations:
            visit.library.trust(place.doc_id, number == click.number)
    action = "ask" if answer.trace[0].name == "understand" else "check"
    yield from ask(visit, Click(action, text=answer.understood, docs=click.docs))


def stop(visit: Visit, _: Click) -> Work:
    if turn := visit.turns.of(visit.library, visit.desk.choices.conversation):
        turn.stop.set()
    yield {}
