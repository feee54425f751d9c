"""Starts and stops the web app."""

import os
import signal
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

from rag import RagError
from rag.errors import BadRequest
from rag.models.registry import Models
from rag.settings import Settings

SWEEP_SECONDS = 10
FONTS = ("Inter", "system-ui", "sans-serif")  # whichever is installed; none is fetched


def _logins(settings: Settings) -> list[tuple[str, str]] | None:
    if settings.login is None:
        return None
    pairs = [entry.partition(":") for entry in settings.login.get_secret_value().split()]
    if not pairs or not all(user and password for user, _, password in pairs):
        raise BadRequest("PAGEWITNESS_LOGIN must be user:password, with spaces between several.")
    return [(user, password) for user, _, password in pairs]


def _warm(settings: Settings) -> None:
    with suppress(RagError):  # whoever asks first is told the same thing
        Models(settings).warm()


def serve(settings: Settings, host: str, port: int | None) -> None:
    logins = _logins(settings)
    with tempfile.TemporaryDirectory(prefix="pagewitness-uploads-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = folder  # read as gradio is imported
        import gradio as gr
        from starlette.middleware import Middleware

        from rag.ui.drawing import FOLDER
        from rag.ui.screens import build
        from rag.ui.uploads import Uploads
        from rag.ui.visitors import Gate, Libraries, is_loopback

        uploads = Uploads(Path(folder))
        with closing(Libraries(settings, is_loopback(host) and "SPACE_ID" not in os.environ)) as libraries:
            most_mb = settings.max_file_mb if libraries.has_owner else settings.visitor_file_mb
            if libraries.has_owner:
                libraries.lasting()  # a folder that cannot be used is reported now, not in the browser
            blocks = build(libraries, uploads)
            _, url, _ = blocks.launch(
                server_name=host,
                server_port=port,
                auth=logins,
                theme=gr.themes.Base(primary_hue="teal", neutral_hue="slate", font=FONTS),
                css_paths=sorted(FOLDER.glob("styles/*.css")),
                favicon_path=FOLDER / "icon.svg",
                app_kwargs={"middleware": [Middleware(Gate, most_bytes=(most_mb + 1) * 2**20)]},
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
            print(f"Pagewitness is at {url}", flush=True)
            threading.Thread(target=libraries.prepare, daemon=True).start()
            threading.Thread(target=_warm, args=(settings,), daemon=True).start()
            ending = threading.Event()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: ending.set())
            while not ending.wait(SWEEP_SECONDS):
                libraries.sweep()
                uploads.sweep()
            blocks.close(verbose=False)
