"""Decides whose library a request reaches. Anyone who is not on this machine, or logged in, is a stranger."""

import hashlib
import ipaddress
import re
import secrets
import shutil
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import gradio as gr
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag import Library, RagError, samples
from rag.errors import BadRequest, OverLimit
from rag.settings import Settings

COOKIE = "pagewitness"
IDLE_SECONDS = 1800  # after which a visitor's library is closed, though not deleted
_TOKEN = re.compile("[0-9a-f]{48}")
_FORWARDED = ("x-forwarded-for", "x-forwarded-host", "x-real-ip", "forwarded")
# Gradio would serve any upload to anyone with its address, and fetch other sites on request. We use neither.
_UNUSED_ROUTES = re.compile(r"/(?:gradio_api/)?(?:file[=/]|proxy=|deep_link|stream/)")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


class Gate:
    """Gives each browser a secret cookie, and turns away requests that the app never makes."""

    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app, self._most_bytes = app, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        if _UNUSED_ROUTES.search(scope["path"]) or (
            request.method == "POST" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            return await PlainTextResponse("Forbidden", 403)(scope, receive, send)
        if int(request.headers.get("content-length", 0)) > self._most_bytes:
            return await PlainTextResponse("The upload is over the size limit.", 413)(scope, receive, send)

        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start" and "text/html" in (
                headers := MutableHeaders(scope=message)
            ).get("content-type", ""):
                token = known if _TOKEN.fullmatch(known := request.cookies.get(COOKIE, "")) else secrets.token_hex(24)
                # A Space is shown in a frame on another site, where only a partitioned cookie is kept.
                secure = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
                reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
                headers.append("set-cookie", f"{COOKIE}={token}; Path=/; Max-Age=31536000; HttpOnly; {reach}")
                headers["content-security-policy"] = "img-src 'self' data: blob:; object-src 'none'"
                headers["cache-control"] = "no-store"
            await send(message)

        await self._app(scope, receive, with_cookie)


def offer_samples(library: Library, wait: bool) -> None:
    """Once only, so that a sample which was deleted stays deleted."""
    marker = library.path / "samples-offered"
    if not marker.exists():
        present = {document.name for document in library.documents() if not document.sample}
        for name in samples.QUESTIONS:
            if name not in present:
                library.add(samples.FOLDER / name, wait=wait, sample=True)
        marker.touch()


class Libraries:
    def __init__(self, settings: Settings, on_loopback: bool) -> None:
        self.settings, self._on_loopback = settings, on_loopback
        self._folder = settings.library.with_name(f"{settings.library.name}-visitors")
        self._open: dict[Path, Library] = {}
        self._lock = threading.RLock()
        self._limits = {
            "max_file_mb": min(settings.visitor_file_mb, settings.max_file_mb),
            "max_pages": min(settings.visitor_pages, settings.max_pages),
        }

    @property
    def has_owner(self) -> bool:
        return self._on_loopback or self.settings.login is not None

    def _is_owner(self, headers: Mapping[str, str], username: str | None) -> bool:
        if self.settings.login is not None:
            return username is not None
        # A proxy or a rebound DNS name reaches a loopback port too, but not under a loopback name.
        direct = not any(name in headers for name in _FORWARDED)
        return self._on_loopback and direct and is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")

    def of(self, request: gr.Request) -> Library:
        if self._is_owner(dict(request.headers), request.username):
            return self.lasting()
        token = dict(request.cookies).get(COOKIE, "")
        if not _TOKEN.fullmatch(token):
            raise BadRequest(
                "This site needs a cookie to keep your documents apart from other people's. Allow it, or open "
                "the app in a tab of its own."
            )
        folder = self._folder / hashlib.sha256(token.encode()).hexdigest()[:32]
        with self._lock:
            if not folder.exists():
                if len(self._visitor_folders()) >= self.settings.max_visitors:
                    raise OverLimit("The server has as many visitors as it can hold. Try again later.")
                if (self._folder / "template" / "samples-offered").exists():  # saves indexing the samples again
                    shutil.copytree(self._folder / "template", folder)
            library = self._opened(folder, self.settings.model_copy(update=self._limits))
            (folder / "visited").touch()
            return library

    def lasting(self) -> Library:
        return self._opened(self.settings.library, self.settings)

    def is_lasting(self, library: Library) -> bool:
        return self._open.get(self.settings.library) is library

    def _opened(self, folder: Path, settings: Settings) -> Library:
        with self._lock:
            if folder not in self._open:
                self._open[folder] = Library(folder, settings)
                self._open[folder].resume()
            return self._open[folder]

    def prepare(self) -> None:
        """Have the samples indexed before anyone asks."""
        with suppress(RagError):  # whoever asks first is told the same thing
            if self.has_owner:
                offer_samples(self.lasting(), wait=False)
            else:
                with Library(self._folder / "template", self.settings) as template:
                    offer_samples(template, wait=True)

    def _visitor_folders(self) -> list[Path]:
        return [folder for folder in self._folder.glob("*") if re.fullmatch("[0-9a-f]{32}", folder.name)]

    def sweep(self) -> None:
        for folder in self._visitor_folders():
            with self._lock:
                stamp = folder / "visited"
                idle = time.time() - (stamp if stamp.exists() else folder).stat().st_mtime
                expired = idle > 3600 * self.settings.visitor_hours
                if (expired or idle > IDLE_SECONDS) and folder in self._open:
                    self._open.pop(folder).close()
                if expired:
                    shutil.rmtree(folder)

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()
