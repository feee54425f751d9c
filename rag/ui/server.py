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
FONTS = ("Inter", "system-ui", "sans-serif")  # whichever is installed; none is fetched


def serve(settings: Settings, host: str, port: int | None, mcp: bool = False) -> None:
    with tempfile.TemporaryDirectory(prefix="pagewitness-uploads-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder  # read as gradio is imported
        import gradio as gr
        from starlette.middleware import Middleware

        from rag.ui.drawing import FOLDER
        from rag.ui.gate import Gate
        from rag.ui.screens import build, forget_pages
        from rag.ui.turns import Turns
        from rag.ui.uploads import Uploads
        from rag.ui.visitors import Libraries, is_loopback

        uploads, turns = Uploads(Path(folder)), Turns()
        with closing(Libraries(settings, is_loopback(host) and "SPACE_ID" not in os.environ)) as libraries:
            most_mb = settings.max_file_mb if libraries.has_owner else settings.visitor_file_mb
            if libraries.has_owner:
                libraries.lasting()  # a folder that cannot be used is reported now, not in the browser
            blocks = build(libraries, uploads, turns)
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
                theme=gr.themes.Base(primary_hue="teal", neutral_hue="slate", font=FONTS),
                css_paths=sorted(FOLDER.glob("styles/*.css")),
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
            threading.Thread(target=warm_up, args=(Models(settings),), daemon=True).start()
            ending = threading.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: ending.set())
            while not ending.wait(SWEEP_SECONDS):
                libraries.sweep()
                uploads.sweep()
                turns.sweep()
                forget_pages(blocks)
            blocks.close(verbose=False)
