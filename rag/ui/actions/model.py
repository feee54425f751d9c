"""The owner's choice of language model. A visitor can neither see nor set it, and a key is never sent back."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from rag import Library, Settings, Stop
from rag.answer.respond import warm_up
from rag.errors import BadRequest
from rag.models.endpoint import Endpoint
from rag.models.generation import CutOff, Message, reply_to
from rag.settings import DEFAULT_WRITER, load_settings
from rag.ui.drawing import draw
from rag.ui.model_choice import PRESETS, ModelChoice, keep_choice
from rag.ui.panels import Click, Visit, Work

TRIAL_TOKENS = 20


def _owned(visit: Visit) -> Library:
    if not visit.lasting:
        raise BadRequest("Only the owner of this app can choose its model.")
    return visit.library


def _local_model() -> str | None:
    """The one that the environment names, if it is not a server's."""
    given = load_settings()
    return None if given.endpoint else given.chat_model


def _chosen(library: Library, click: Click, needs_model: bool = True) -> Settings:
    """A key that is left blank stays, but only for the server that it was given for."""
    now, address, model = library.settings, click.address.strip().rstrip("/"), click.text.strip()
    if click.kind != "endpoint":
        return ModelChoice(click.kind == "light", None, _local_model()).applied(now, "")
    if not address.startswith(("http://", "https://")) or "@" in address or not _host(address):
        raise BadRequest("Give the server's address, such as http://localhost:11434/v1.")
    if needs_model and not model:
        raise BadRequest("Name one of the server's models.")
    kept = now.api_key.get_secret_value() if address == (now.endpoint or "").rstrip("/") else ""
    return ModelChoice(False, address, model or "list").applied(now, click.password.strip() or kept)


def _host(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def edit_model(visit: Visit, _: Click) -> Work:
    settings = _owned(visit).settings
    choice = ModelChoice.of(settings)
    if "@" in (choice.endpoint or ""):  # it holds a password
        choice = replace(choice, endpoint=f"https://{choice.host}")
    shown = {"has_key": bool(settings.api_key.get_secret_value()), "writer": _local_model() or DEFAULT_WRITER}
    yield {"dialog": draw("dialogs/model", choice=choice, presets=PRESETS, **shown)}


def list_models(visit: Visit, click: Click) -> Work:
    names = Endpoint(_chosen(_owned(visit), click, needs_model=False)).offered()
    yield {"offered": names, "remark": f"The server offers {len(names)}. Choose one in the Model box."}


def try_model(visit: Visit, click: Click) -> Work:
    """It sends no document's text."""
    endpoint, started = Endpoint(_chosen(_owned(visit), click)), time.perf_counter()
    yield {"remark": "Asking…"}
    with suppress(CutOff):  # it did reply
        reply_to(endpoint, [Message("user", "Reply with the one word: ready")], TRIAL_TOKENS, Stop())
    yield {"remark": f"It works. The model replied in {time.perf_counter() - started:.1f} s."}


def choose_model(visit: Visit, click: Click) -> Work:
    library = _owned(visit)
    chosen = _chosen(library, click)
    keep_choice(library.path, chosen, load_settings())
    library.models.choose(chosen)
    threading.Thread(target=warm_up, args=(library.models,), daemon=True).start()
    yield {"dialog": ""}
