"""Carries clicks from pages to actions, and what the actions draw back to the pages.

A page makes only short requests. A stream of Gradio events would hold one of a browser's six connections for each tab,
and loses the reply to a click that is made just as the last one ends.
"""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gradio as gr
import msgspec

from rag import RagError
from rag.errors import BadRequest, OverLimit
from rag.ui.actions import ACTIONS
from rag.ui.desk import Desk
from rag.ui.drawing import draw
from rag.ui.fillings import Fillings
from rag.ui.outbox import Updates
from rag.ui.panels import Click, Visit
from rag.ui.reader import READINGS
from rag.ui.turns import Turns, message_for
from rag.ui.uploads import Uploads
from rag.ui.visitors import Libraries

AT_ONCE = 200  # actions, of all pages together
FOR_ONE_PAGE = 16
MOST_PAGES = 2000
IDLE_SECONDS = 3600  # after which a page is forgotten; it is given a new desk when it next speaks
WAIT_SECONDS = 0.7


@dataclass
class Exchange:
    libraries: Libraries
    uploads: Uploads
    turns: Turns = field(default_factory=Turns)
    fillings: Fillings = field(default_factory=Fillings)
    _desks: dict[str, Desk] = field(default_factory=dict)  # by the page's secret, oldest first
    _room: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(AT_ONCE))

    def open_page(self, request: gr.Request) -> str:
        """The masthead, which carries the page's secret. Only here does Gradio tell us who is logged in."""
        try:
            library = self.libraries.of(request)
        except RagError as error:
            return draw("masthead", page="", user="", is_owner=False, problem=str(error))
        page, user = secrets.token_hex(16), request.username or ""
        self._desks[page] = Desk.at(library, user)
        for oldest in list(self._desks)[:-MOST_PAGES]:
            self._desks.pop(oldest, None)
        return draw("masthead", page=page, user=user, is_owner=self.libraries.is_lasting(library), problem="")

    def _answer(self, data: Any, request: gr.Request, work: Callable[[Visit, Click], Updates]) -> Updates:
        try:
            click = msgspec.convert(data, Click, strict=False)
            desk = self._desks.get(click.page)
            if desk is None:
                return {"forgotten": True}
            library = self.libraries.reached_by(dict(request.headers), dict(request.cookies), desk.user or None)
            if library.path != desk.owner:
                return {"forgotten": True}
            desk.seen = time.monotonic()
            lasting = self.libraries.is_lasting(library)
            return work(Visit(library, desk, self.uploads, self.turns, self.fillings, lasting), click)
        except msgspec.ValidationError:
            return {"error": "That request could not be understood."}
        except Exception as error:
            return {"error": message_for(error, "A request")}

    def act(self, data: Any, request: gr.Request) -> Updates:
        """Starts an action. What it draws is fetched with `updates`."""
        return self._answer(data, request, self._start)

    def _start(self, visit: Visit, click: Click) -> Updates:
        if click.action not in ACTIONS:
            raise BadRequest("That request could not be understood.")
        if visit.desk.outbox.running >= FOR_ONE_PAGE or not self._room.acquire(blocking=False):
            raise OverLimit("The server is busy. Try again in a moment.")
        visit.desk.outbox.count(+1)
        threading.Thread(target=self._perform, args=(visit, click), daemon=True).start()
        return {}

    def _perform(self, visit: Visit, click: Click) -> None:
        desk = visit.desk
        try:
            for updates in ACTIONS[click.action](visit, click):
                desk.save()
                desk.outbox.post(updates)
        except Exception as error:
            desk.outbox.post({"error": message_for(error, f"The action {click.action}")})
        finally:
            desk.outbox.count(-1)
            self._room.release()

    def updates(self, data: Any, request: gr.Request) -> Updates:
        """All that has changed, and whether the page should ask again."""

        def gather(visit: Visit, _: Click) -> Updates:
            updates, is_running = visit.desk.outbox.take(WAIT_SECONDS, visit.is_busy())
            if updates.keys() == {"live"}:  # the writer needs the cores more than the other panels do
                return updates | {"more": True}
            is_busy = visit.is_busy()  # before the panels are drawn, so that their last state is not missed
            return updates | visit.watched() | {"more": is_running or is_busy}

        return self._answer(data, request, gather)

    def read(self, data: Any, request: gr.Request) -> Updates:
        """What the reader asks for as it is scrolled and searched."""

        def look_up(visit: Visit, click: Click) -> Updates:
            if click.action not in READINGS:
                raise BadRequest("That request could not be understood.")
            return READINGS[click.action](visit.library, click)

        return self._answer(data, request, look_up)

    def sweep(self) -> None:
        self.turns.sweep()
        self.fillings.sweep()
        for page, desk in list(self._desks.items()):
            if not desk.owner.exists() or time.monotonic() - desk.seen > IDLE_SECONDS:
                self._desks.pop(page, None)
