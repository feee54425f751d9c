"""Lays out the three screens, and connects their clicks to actions."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, cast

import gradio as gr
import msgspec

from rag import RagError
from rag.logs import log, where
from rag.ui.actions import ACTIONS
from rag.ui.client_api import add_endpoints
from rag.ui.desk import Desk
from rag.ui.drawing import FOLDER, draw
from rag.ui.panels import Click, Visit
from rag.ui.turns import UNEXPECTED, Turns
from rag.ui.uploads import Uploads
from rag.ui.visitors import Libraries

AT_ONCE = 32  # of Gradio's 40 threads
POLL_SECONDS = 0.7


def build(libraries: Libraries, uploads: Uploads, turns: Turns) -> gr.Blocks:
    panels: dict[str, gr.HTML] = {}

    def panel(name: str, html: str = "", script: str | None = None) -> None:
        panels[name] = gr.HTML(html, elem_id=name, js_on_load=script, apply_default_css=False)

    with gr.Blocks(title="Pagewitness", analytics_enabled=False, fill_width=True) as blocks:
        desk = gr.State(Desk())
        # One script serves every panel: it turns any element with a data-action into a click on this one.
        panel("masthead", draw("masthead"), (FOLDER / "clicks.js").read_text(encoding="utf-8"))
        with gr.Tabs(elem_id="screens") as tabs:
            with gr.Tab("Chat", id="chat"), gr.Row(elem_id="chat-screen"):
                with gr.Column(elem_id="shelf"):
                    for name in ("dropzone", "notices", "documents", "conversations"):
                        panel(name)
                with gr.Column(elem_id="talk"):
                    with gr.Column(elem_id="scroller"):
                        panel("thread", draw("loading"))
                        panel("live")
                    panel("composer", draw("composer"))
                with gr.Column(elem_id="reading"):
                    panel("viewer")
                    panel("evidence")
            with gr.Tab("Trace", id="trace", render_children=True):
                panel("trace")
            with gr.Tab("Playground", id="playground", render_children=True), gr.Column(elem_id="playground-screen"):
                panel("playground")
                panel("results")
        panel("activity")
        panel("alert")
        panel("download")
        panel("receipt")
        timer = gr.Timer(POLL_SECONDS, active=False)

        def perform(click: Click, state: Desk, request: gr.Request) -> Iterator[dict[Any, Any]]:
            try:
                library = libraries.of(request)
                state.sit_at(library, request.username or "")
                before = msgspec.json.encode(state.choices)
                visit = Visit(library, state, uploads, turns, libraries.is_lasting(library))
                # Gradio blanks every panel if it is sent nothing at all.
                for updates in chain(ACTIONS[click.action](visit, click), [{}]):
                    if before != (before := msgspec.json.encode(state.choices)):
                        state.save(library)
                    changes: dict[Any, Any] = {panels[name]: html for name, html in updates.items() if name in panels}
                    changes |= {timer: gr.Timer(active=bool(updates["polling"]))} if "polling" in updates else {}
                    changes |= {tabs: gr.Tabs(selected=str(updates["tab"]))} if "tab" in updates else {}
                    yield changes or {timer: gr.skip()}
            except Exception as error:
                if not isinstance(error, RagError):
                    log.error("The action %s failed: %s", click.action, where(error))
                message = str(error) if isinstance(error, RagError) else UNEXPECTED
                stopped = {timer: gr.Timer(active=False)} if click.action == "poll" else {}
                yield {panels["alert"]: draw("alert", message=message), **stopped}

        def clicked(state: Desk, event: gr.EventData, request: gr.Request) -> Iterator[dict[Any, Any]]:
            try:
                click = msgspec.convert(event._data, Click, strict=False)
                ACTIONS[click.action]
            except msgspec.ValidationError, KeyError:
                raise gr.Error("That request could not be understood.", print_exception=False) from None
            yield from perform(click, state, request)

        def loaded(state: Desk, request: gr.Request) -> Iterator[dict[Any, Any]]:
            yield from perform(Click("load"), state, request)

        def ticked(state: Desk, request: gr.Request) -> Iterator[dict[Any, Any]]:
            yield from perform(Click("poll"), state, request)

        wiring: dict[str, Any] = {"inputs": desk, "outputs": [*panels.values(), timer, tabs], "show_progress": "hidden"}
        wiring |= {"api_visibility": "private", "concurrency_limit": AT_ONCE, "concurrency_id": "visits"}
        panels["masthead"].click(clicked, trigger_mode="multiple", **wiring)
        blocks.load(loaded, **wiring)
        timer.tick(ticked, **wiring)
        add_endpoints(blocks, libraries, uploads)
    blocks.queue(max_size=256, api_open=False)
    return cast(gr.Blocks, blocks)


def forget_pages(blocks: gr.Blocks) -> None:
    """Gradio keeps each panel's last value, exports included, and a page's state for an hour after it closes."""
    sessions = blocks.state_holder.session_data
    for key, session in list(sessions.items()):
        for config in list(session.config_values.values()):
            if config and config.get("type") == "html":
                config["props"]["value"] = ""
        desks = [state for state in list(session.state_data.values()) if isinstance(state, Desk)]
        if any(desk.owner and not desk.owner.exists() for desk in desks):
            sessions.pop(key, None)
