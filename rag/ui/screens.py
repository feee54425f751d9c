"""Lays out the screens as panels of HTML, which the server draws and one script keeps up to date."""

from typing import Any, cast

import gradio as gr

from rag.ui.client_api import add_endpoints
from rag.ui.drawing import FOLDER, draw
from rag.ui.exchange import Exchange

SCRIPTS = ("link", "reader", "page")  # in order; they share one scope
_REGISTER = "(window.panels ??= {})[props.panel] = props; window.dispatchEvent(new Event('panel'));"


def _panel(name: str, html: str = "") -> None:
    gr.HTML(html, elem_id=name, js_on_load=_REGISTER, apply_default_css=False, panel=name)


def _masthead(exchange: Exchange) -> None:
    def act(data: Any, request: gr.Request) -> object:
        return exchange.act(data, request)

    def updates(data: Any, request: gr.Request) -> object:
        return exchange.updates(data, request)

    def read(data: Any, request: gr.Request) -> object:
        return exchange.read(data, request)

    masthead = gr.HTML(
        draw("masthead", page="", user="", is_owner=False, problem=""),
        elem_id="masthead",
        js_on_load="\n".join((FOLDER / "scripts" / f"{name}.js").read_text("utf-8") for name in SCRIPTS),
        server_functions=[act, updates, read],
        apply_default_css=False,
    )
    masthead.open_page(
        exchange.open_page, outputs=masthead, queue=False, show_progress="hidden", api_visibility="private"
    )


def build(exchange: Exchange) -> gr.Blocks:
    with gr.Blocks(title="Pagewitness", analytics_enabled=False, fill_width=True) as blocks:
        _masthead(exchange)
        with gr.Row(elem_id="columns"):
            with gr.Column(elem_id="shelf"):
                with gr.Column(elem_id="files"):
                    for name in ("dropzone", "notices", "documents"):
                        _panel(name)
                _panel("conversations")
            with gr.Column(elem_id="screens"):
                with gr.Column(elem_id="chat-screen"):
                    with gr.Column(elem_id="scroller"):
                        _panel("thread", draw("loading"))
                        _panel("intro")
                        _panel("live")
                    _panel("composer", draw("composer", host=""))
                with gr.Column(elem_id="search-screen"):
                    _panel("search", draw("search"))
                    _panel("found")
                with gr.Column(elem_id="review-screen"):
                    _panel("review")
                with gr.Column(elem_id="trace-screen"):
                    _panel("trace")
                with gr.Column(elem_id="playground-screen"):
                    _panel("playground")
                    _panel("results")
            with gr.Column(elem_id="reading"):
                _panel("viewer", draw("viewer"))
                _panel("evidence")
        _panel("activity")
        _panel("alert")
        _panel("overlays", draw("overlays"))
        add_endpoints(exchange.libraries, exchange.uploads)
    blocks.queue(max_size=256, api_open=False)
    return cast(gr.Blocks, blocks)
