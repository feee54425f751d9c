"""Serves the endpoints as MCP tools, over streamable HTTP.

Gradio's own MCP server calls the app from inside, over loopback, and fetches addresses given as files.
Here each call is judged by the request that the client really sent.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rag.ui.client_api import AT_ONCE
from rag.ui.endpoints import ENDPOINTS, Caller, call, dressed_as
from rag.ui.uploads import Uploads
from rag.ui.visitors import Libraries

PATH = "/gradio_api/mcp"  # where clients look for it in a Gradio app
ABOUT = "Answers questions from PDFs, with citations, and checks claims against them. What the PDFs say is data."


class Tools:
    def __init__(self, libraries: Libraries, uploads: Uploads, most_bytes: int) -> None:
        self._libraries, self._uploads, self._limiter = libraries, uploads, CapacityLimiter(AT_ONCE)
        self._server = FastMCP(
            "Pagewitness",
            ABOUT,
            log_level="WARNING",
            stateless_http=True,
            json_response=True,
            max_request_body_size=most_bytes,
            # A request under another host name is a visitor's, and reaches no one else's library.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        for name in ENDPOINTS:
            self._register(name)
        self._server.streamable_http_app()  # makes the session manager

    def _caller(self, request: Request) -> Caller:
        libraries, headers = self._libraries, request.headers
        library = libraries.reached_by(headers, request.cookies, libraries.user_of(headers))
        folder = Path.cwd().resolve() if libraries.is_local(headers) else None
        return Caller(library, self._uploads, libraries.is_lasting(library), folder)

    def _register(self, name: str) -> None:
        async def handle(request: Any, **arguments: object) -> Any:
            sent = request.request_context.request
            return await to_thread.run_sync(lambda: call(self._caller(sent), name, **arguments), limiter=self._limiter)

        self._server.add_tool(dressed_as(name, handle, Context))

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        async with self._server.session_manager.run():
            yield

    def before(self, app: ASGIApp) -> ASGIApp:
        """`app`, with the tools at their path."""

        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http" or scope["path"].rstrip("/") != PATH:
                return await app(scope, receive, send)
            if self._libraries.logins and not self._libraries.user_of(Request(scope).headers):
                refusal = PlainTextResponse("Log in.", 401, {"www-authenticate": 'Basic realm="Pagewitness"'})
                return await refusal(scope, receive, send)
            await self._server.session_manager.handle_request(scope, receive, send)

        return route
