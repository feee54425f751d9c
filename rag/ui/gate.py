"""Gives each browser and program a secret cookie, and turns away requests that the app never makes."""

import json
import re
import secrets
from contextlib import suppress
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag.ui.visitors import COOKIE, TOKEN

# Gradio would serve any upload to anyone with its address, and fetch other sites on request. We use neither.
_UNUSED_ROUTES = re.compile(r"/(?:gradio_api/)?(?:file[=/]|proxy=|deep_link|stream/)")
_NO_ARGUMENTS = ("/gradio_api/upload", "/gradio_api/component_server", "/gradio_api/mcp")


def _unmarked(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != "meta"}


async def _without_file_marks(request: Request) -> Receive:
    """Gradio downloads any argument that is marked as a file and has an address. Unmarked, it is only data."""
    body = await request.body()
    with suppress(ValueError):
        body = json.dumps(json.loads(body, object_hook=_unmarked)).encode()
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


class Gate:
    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app, self._most_bytes = app, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        if _UNUSED_ROUTES.search(scope["path"]) or (
            request.method == "POST" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            return await PlainTextResponse("Forbidden", 403)(scope, receive, send)
        if int(request.headers.get("content-length", 0)) > self._most_bytes:
            return await PlainTextResponse("The upload is over the size limit.", 413)(scope, receive, send)

        if request.method == "POST" and scope["path"].rstrip("/") not in _NO_ARGUMENTS:
            receive = await _without_file_marks(request)

        async def with_cookie(message: Message) -> None:
            headers = MutableHeaders(scope=message) if message["type"] == "http.response.start" else MutableHeaders()
            # A browser starts with the page, and gradio_client with the config.
            if "text/html" in headers.get("content-type", "") or (headers and scope["path"].endswith("/config")):
                token = known if TOKEN.fullmatch(known := request.cookies.get(COOKIE, "")) else secrets.token_hex(24)
                # A Space is shown in a frame on another site, where only a partitioned cookie is kept.
                secure = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
                reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
                headers.append("set-cookie", f"{COOKIE}={token}; Path=/; Max-Age=31536000; HttpOnly; {reach}")
                headers["content-security-policy"] = "img-src 'self' data: blob:; object-src 'none'"
                headers["cache-control"] = "no-store"
            await send(message)

        await self._app(scope, receive, with_cookie)
