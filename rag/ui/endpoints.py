"""What programs may call. Each endpoint is written once, and served both to gradio_client and as an MCP tool."""

import base64
import binascii
import inspect
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from pydantic import ValidationError, validate_call

from rag import Library
from rag.errors import BadFile, BadRequest
from rag.language.words import tidy
from rag.records import Kind
from rag.ui.uploads import Uploads

Json = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    """The endpoints, for one caller. Their docstrings are what that caller, or its model, is told."""

    library: Library
    uploads: Uploads
    lasting: bool
    folder: Path | None = None  # whose PDFs may be added by their path

    def add(self, file: str | dict[str, Any], name: str = "", password: str = "") -> Json:
        """Index a PDF, and return its id, name, page count and warnings.

        `file` is an upload, a data:application/pdf;base64 URI, or, over MCP on the server's own machine, a path
        inside the folder where the server was started.
        """
        given = file.get("orig_name") if isinstance(file, dict) else not file.startswith("data:") and Path(file).name
        name = tidy(name or str(given or "document.pdf"))[:200]
        with self._received(file, name) as path, self.uploads.room_in(self.library, self.lasting, path, name):
            return _plain(self.library.add(path, password or None, name=name))

    @contextmanager
    def _received(self, file: str | dict[str, Any], name: str) -> Iterator[Path]:
        if isinstance(file, str) and not file.startswith("data:"):
            yield self._local(file, name)
            return
        claimed = str(file.get("path")) if isinstance(file, dict) else self._decoded(file, name)
        if "://" in claimed:
            raise BadFile(f"{name} was given as an address. Upload the file: the server fetches nothing.")
        with self.uploads.claim(claimed, name) as path:
            yield path

    def _local(self, file: str, name: str) -> Path:
        if not self.folder:
            raise BadFile(f"{name} must be uploaded, with handle_file() or as a data: URI.")
        if not (path := (self.folder / file.replace("\0", "")).resolve()).is_relative_to(self.folder):
            raise BadFile(f"{name} is outside the folder where the server was started.")
        return path

    def _decoded(self, uri: str, name: str) -> str:
        try:
            content = base64.b64decode(uri.partition(",")[2])
        except binascii.Error, ValueError:
            raise BadFile(f"{name} is not valid base64.") from None
        path = self.uploads.folder / secrets.token_hex(16) / "upload.pdf"
        path.parent.mkdir()
        path.write_bytes(content)
        return str(path)

    def documents(self) -> list[Json]:
        """List the documents in your library. Samples are asked only if you give their ids."""
        return list(map(_plain, self.library.documents()))

    def remove(self, doc_id: str) -> Json:
        """Delete a document, and all that was quoted from it."""
        document = self.library.document(doc_id)
        self.library.remove(doc_id)
        return _plain(document)

    def describe(self, doc_id: str, changes: dict[str, str]) -> Json:
        """Rename a document, or correct what it is. `changes` may hold name, title, source, kind and period."""
        return _plain(self.library.describe(doc_id, **changes))

    def review(
        self, questions: list[str] | None = None, docs: list[str] | None = None, name: str = "Review"
    ) -> list[Json]:
        """Ask each document each question. Returns a checked cell for each pair, with its value, status and place.

        The review is kept under its name. What is not given stays as it was, and only new cells are answered.
        """
        return list(map(_plain, self.library.review(questions, docs, name).fill()))

    def search(self, query: str, docs: list[str] | None = None, k: int = 5, kind: Kind | None = None) -> list[Json]:
        """Find the k passages, tables and figures that best match, each with its page and box.

        `docs` are document ids; without them, the whole library is searched. `kind` keeps to one of the three.
        """
        return list(map(_plain, self.library.search(query, docs, k, kind)))

    def ask(self, question: str, docs: list[str] | None = None, conversation: str = "", trace: bool = False) -> Json:
        """Answer a question from the documents, with citations.

        Trust the answer only if its status is "verified". The others are "unverified", "conflict", "not_found"
        and "clarify". To ask a follow-up, pass the `conversation` of the answer before.
        """
        chat = self.library.chat(docs, conversation=conversation or None)
        answer = chat.ask(question).to_dict() | {"conversation": chat.id}
        return answer if trace else answer | {"trace": []}

    def check(self, text: str, docs: list[str] | None = None) -> list[Json]:
        """Mark each sentence of a text as "supported", "contradicted" or "not_found", with its evidence."""
        return list(map(_plain, self.library.check(text, docs)))


ENDPOINTS = ("add", "search", "ask", "check", "review", "documents", "describe", "remove")


def _plain(record: object) -> Json:
    return msgspec.json.decode(msgspec.json.encode(record), type=Json)


def call(caller: Caller, name: str, /, *arguments: object, **named: object) -> Any:
    endpoint = getattr(caller, name)
    try:
        return validate_call(endpoint)(**inspect.signature(endpoint).bind(*arguments, **named).arguments)
    except ValidationError as error:
        fault = error.errors()[0]
        raise BadRequest(f"The argument {fault['loc'][0]} is wrong: {fault['msg']}.") from None


def dressed_as(name: str, handler: Callable[..., Any], first: type) -> Callable[..., Any]:
    """`handler`, with the endpoint's name, words and parameters, from which both servers make their schemas.

    Its first parameter is `request`, of the type `first`, by which a server knows to supply it.
    """
    endpoint = getattr(Caller, name)
    signature = inspect.signature(endpoint)
    own, *others = signature.parameters.values()
    parameters = [own.replace(name="request", annotation=first), *others]
    handler.__name__, handler.__doc__ = name, inspect.getdoc(endpoint)
    handler.__annotations__ = {"request": first} | endpoint.__annotations__
    handler.__dict__["__signature__"] = signature.replace(parameters=parameters)
    return handler
