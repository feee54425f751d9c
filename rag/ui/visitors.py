"""Decides whose library a request reaches. Anyone who is not on this machine, or logged in, is a stranger."""

import base64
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

from rag import Library, RagError, samples
from rag.errors import BadRequest, OverLimit
from rag.settings import Settings
from rag.ui.model_choice import with_kept_choice

COOKIE = "pagewitness"
KEY_HEADER = "x-pagewitness-key"
IDLE_SECONDS = 1800  # after which a visitor's library is closed, though not deleted
TOKEN = re.compile(r"[\w-]{32,200}", re.ASCII)
_FORWARDED = ("x-forwarded-for", "x-forwarded-host", "x-real-ip", "forwarded")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def offer_samples(library: Library, wait: bool) -> None:
    """Once only, so that a sample which was deleted stays deleted."""
    marker = library.path / "samples-offered"
    if not marker.exists():
        present = {document.name for document in library.documents() if not document.sample}
        for name in samples.QUESTIONS:
            if name not in present:
                library.add(samples.FOLDER / name, wait=wait, sample=True)
        marker.touch()


def _logins(settings: Settings) -> list[tuple[str, str]] | None:
    if settings.login is None:
        return None
    pairs = [entry.partition(":") for entry in settings.login.get_secret_value().split()]
    if not pairs or not all(user and password for user, _, password in pairs):
        raise BadRequest("PAGEWITNESS_LOGIN must be user:password, with spaces between several.")
    return [(user, password) for user, _, password in pairs]


class Libraries:
    def __init__(self, settings: Settings, on_loopback: bool) -> None:
        self.settings, self._on_loopback = settings, on_loopback
        self.logins = _logins(settings)
        self._folder = settings.library.with_name(f"{settings.library.name}-visitors")
        self._open: dict[Path, Library] = {}
        self._lock = threading.RLock()
        limits = {
            "max_file_mb": min(settings.visitor_file_mb, settings.max_file_mb),
            "max_pages": min(settings.visitor_pages, settings.max_pages),
            "chroma": None,  # a shared cache would outlive a visitor, and tell one what another had uploaded
        }
        self._for_visitors = settings.model_copy(update=limits)

    @property
    def has_owner(self) -> bool:
        return self._on_loopback or self.settings.login is not None

    def user_of(self, headers: Mapping[str, str]) -> str | None:
        """Who a Basic authorization header shows a program to be."""
        given = headers.get("authorization", "").encode()
        for user, password in self.logins or ():
            if secrets.compare_digest(given, b"Basic " + base64.b64encode(f"{user}:{password}".encode())):
                return user
        return None

    def is_local(self, headers: Mapping[str, str]) -> bool:
        # A proxy or a rebound DNS name reaches a loopback port too, but not under a loopback name.
        direct = not any(name in headers for name in _FORWARDED)
        return self._on_loopback and direct and is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")

    def of(self, request: gr.Request) -> Library:
        return self.reached_by(dict(request.headers), dict(request.cookies), request.username)

    def reached_by(self, headers: Mapping[str, str], cookies: Mapping[str, str], username: str | None) -> Library:
        if username is not None if self.logins else self.is_local(headers):
            return self.lasting()
        token = headers.get(KEY_HEADER, cookies.get(COOKIE, ""))
        if not TOKEN.fullmatch(token):
            raise BadRequest(
                "This site needs a cookie to keep your documents apart from other people's. Allow it, or open "
                f"the app in a tab of its own. A program sends the header {KEY_HEADER}: a secret of its own "
                "choosing, of 32 letters and digits or more."
            )
        folder = self._folder / hashlib.sha256(token.encode()).hexdigest()[:32]
        with self._lock:
            if not folder.exists():
                if len(self._visitor_folders()) >= self.settings.max_visitors:
                    raise OverLimit("The server has as many visitors as it can hold. Try again later.")
                if (self._folder / "template" / "samples-offered").exists():  # saves indexing the samples again
                    shutil.copytree(self._folder / "template", folder)
            library = self._opened(folder, self._for_visitors)
            (folder / "visited").touch()
            return library

    def lasting(self) -> Library:
        folder = self.settings.library
        return self._open.get(folder) or self._opened(folder, with_kept_choice(folder.expanduser(), self.settings))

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
                with Library(self._folder / "template", self._for_visitors) as template:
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
