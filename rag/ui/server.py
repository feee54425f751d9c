"""Starts and stops the web app."""

import os
import signal
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from rag.answer.respond import warm_up
from rag.models.registry import Models
from rag.settings import Settings

SWEEP_SECONDS = 10
THREADS = 120  # each page that is waiting for something holds one
FONTS = ("Inter", "system-ui", "sans-serif")  # whichever is installed; none is fetched


def serve(settings: Settings, host: str, port: int | None, mcp: bool = False) -> None:
    with tempfile.TemporaryDirectory(prefix="pagewitness-uploads-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder  # read as gradio is imported
        import gradio as gr
        from starlette.middleware import Middleware

        from rag.ui.drawing import FOLDER
        from rag.ui.exchange import Exchange
        from rag.ui.gate import Gate
        from rag.ui.screens import build
        from rag.ui.uploads import Uploads
        from rag.ui.visitors import Libraries, is_loopback

        uploads = Uploads(Path(folder))
        with closing(Libraries(settings, is_loopback(host) and "SPACE_ID" not in os.environ)) as libraries:
            most_mb = settings.max_file_mb if libraries.has_owner else settings.visitor_file_mb
            # A folder that cannot be used is reported now, not in the browser.
            models = libraries.lasting().models if libraries.has_owner else Models(settings)
            exchange = Exchange(libraries, uploads)
            blocks = build(exchange)
            most_bytes = (most_mb + 1) * 2**20 * 4 // 3  # a file may come as base64
            options: dict[str, Any] = {"middleware": [Middleware(Gate, most_bytes=most_bytes)]}
            if mcp:
                from rag.ui.mcp_tools import Tools

                tools = Tools(libraries, uploads, most_bytes)
                options = {"middleware": [*options["middleware"], Middleware(tools.before)], "lifespan": tools.lifespan}
            _, url, _ = blocks.launch(
                server_name=host,
                server_port=port,
                auth=libraries.logins,
                auth_message="<strong>Pagewitness</strong><br>Chat with PDFs. Every answer is cited and checked.",
                max_threads=THREADS,
                theme=gr.themes.Base(primary_hue="teal", neutral_hue="slate", font=FONTS),
                css_paths=sorted(FOLDER.glob("styles/*.css")),
                # Gradio would confine its media queries to what is inside the body.
                head=f"<style>{(FOLDER / 'layout.css').read_text('utf-8')}</style>",
                favicon_path=FOLDER / "icon.svg",
                app_kwargs=options,
                max_file_size=most_mb * 2**20,
                state_session_capacity=2000,
                footer_links=[],
                run_history=False,
                enable_monitoring=False,
                mcp_server=False,
                ssr_mode=False,
                prevent_thread_lock=True,
                quiet=True,
            )
            print(f"Pagewitness is at {url}" + f", and its MCP tools at {url}gradio_api/mcp/" * mcp, flush=True)
            threading.Thread(target=libraries.prepare, daemon=True).start()
            threading.Thread(target=warm_up, args=(models,), daemon=True).start()
            ending = threading.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: ending.set())
            while not ending.wait(SWEEP_SECONDS):
                libraries.sweep()
                uploads.sweep()
                exchange.sweep()
            blocks.close(verbose=False)
