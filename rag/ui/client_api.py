"""Serves the endpoints to gradio_client."""

from typing import Any

import gradio as gr
from gradio.events import api

from rag import RagError
from rag.ui.endpoints import ENDPOINTS, Caller, call, dressed_as
from rag.ui.uploads import Uploads
from rag.ui.visitors import Libraries

AT_ONCE = 6  # so that programs cannot crowd out people


def add_endpoints(libraries: Libraries, uploads: Uploads) -> None:
    def register(name: str) -> None:
        def handle(request: gr.Request, *arguments: object) -> Any:
            try:
                library = libraries.of(request)
                return call(Caller(library, uploads, libraries.is_lasting(library)), name, *arguments)
            except RagError as error:
                raise gr.Error(str(error), print_exception=False) from None

        api(dressed_as(name, handle, gr.Request), api_name=name, concurrency_limit=AT_ONCE, concurrency_id="programs")

    for name in ENDPOINTS:
        register(name)
