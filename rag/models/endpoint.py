"""Any OpenAI-compatible server. The only code that sends document text anywhere."""

import base64
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import openai

from rag.errors import ModelError
from rag.logs import log
from rag.models.generation import (
    SAMPLING_TEMPERATURE,
    ContextOverflow,
    CutOff,
    Message,
    Stop,
    in_thread,
    without_thoughts,
)
from rag.settings import Settings

WORDIER = 2  # than the default writer, for which the limits on a reply were set
THINKING_TOKENS = 4096
REASON_CHARS = 300

_OVERFLOW = re.compile(
    r"(?i)context.{0,20}(?:length|size|window)|too (?:long|large|many tokens)|maximum.{0,20}(?:tokens|length)"
)
_NO_IMAGES = re.compile(r"(?i)image|multi-?modal|vision|mmproj")


class Endpoint:
    """It learns what its server refuses, and that its model thinks, from the first request that shows it."""

    def __init__(self, settings: Settings) -> None:
        if not settings.chat_model:
            raise ModelError("PAGEWITNESS_ENDPOINT is set, so PAGEWITNESS_CHAT_MODEL must name one of its models.")
        self._model, self._timeout = settings.chat_model, settings.endpoint_timeout
        self.sees_images, self._thinks = settings.endpoint_images, False
        self._refused: set[str] = set()  # parameters
        self._key = settings.api_key.get_secret_value()
        # Without a key of our own, the client would send OPENAI_API_KEY to whatever server this is.
        self._client = openai.OpenAI(
            base_url=settings.endpoint, api_key=self._key or "none", timeout=self._timeout, max_retries=0
        )

    def offered(self) -> list[str]:
        """The names of its server's models."""
        try:
            return sorted(model.id for model in self._client.models.list())
        except Exception as error:  # from the client, its transport or its JSON parser
            raise self._explained(error) from None

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        def attempt() -> Generator[str, None, tuple[bool, bool]]:
            """Returns whether the reply came whole, and whether it was nothing but thoughts."""
            written, thought, ending = "", False, None
            for chunk in connections.enter_context(self._request(messages, max_tokens, seed)):
                for choice in (chunk.choices or [])[:1]:
                    piece, ending = getattr(choice.delta, "content", None), choice.finish_reason or ending
                    thinking = any(getattr(choice.delta, name, None) for name in ("reasoning", "reasoning_content"))
                    if piece or thinking:
                        written, thought = written + (piece or ""), thought or thinking
                        yield piece or ""
            is_spent = ending == "length" and (thought or "think>" in written or not without_thoughts(written))
            return ending not in (None, "length", "content_filter"), is_spent

        def fetch(abandoned: Stop) -> Iterator[str]:
            try:
                had_room = self._thinks
                is_whole, is_spent = yield from attempt()
                if is_spent and not had_room:
                    self._thinks = True
                    yield "</think>"  # which voids all before it
                    is_whole, is_spent = yield from attempt()
            except Exception as error:  # from the client, its transport or its JSON parser
                abandoned.check()
                log.warning("The endpoint failed: %s %s", type(error).__name__, getattr(error, "status_code", ""))
                raise self._explained(error) from None
            if not is_whole:
                raise CutOff("The answering model's reply was cut off.")

        try:
            with ExitStack() as connections:  # closing one is what stops the server
                yield from in_thread(fetch, stop, self._timeout)
        except TimeoutError as error:
            raise self._explained(error) from None

    def _request(self, messages: Sequence[Message], max_tokens: int, seed: int | None) -> Any:
        def content(message: Message) -> Any:
            urls = [f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in message.images]
            images = [{"type": "image_url", "image_url": {"url": url}} for url in urls if self.sees_images]
            return [{"type": "text", "text": message.text}, *images] if images else message.text

        chat: Any = [{"role": message.role, "content": content(message)} for message in messages]
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options: Any = {"temperature": 0} if seed is None else {"temperature": SAMPLING_TEMPERATURE, "seed": seed}
        options[limit] = WORDIER * max_tokens + THINKING_TOKENS * self._thinks
        options = {name: value for name, value in options.items() if name not in self._refused}
        try:
            return self._client.chat.completions.create(model=self._model, messages=chat, stream=True, **options)
        except openai.APIStatusError as error:
            if error.status_code not in (400, 415, 422, 500) or _OVERFLOW.search(error.message):
                raise
            if named := [name for name in options if name in error.message]:
                self._refused.update(named)
            elif any(isinstance(one["content"], list) for one in chat) and _NO_IMAGES.search(error.message):
                self.sees_images = False
            else:
                raise
        return self._request(messages, max_tokens, seed)

    def _reason(self, error: Exception) -> str:
        """The server's own words. It may echo the key, whole or with its middle starred out."""
        body = getattr(error, "body", None)
        reason = str((body.get("message") or body.get("detail") or "") if isinstance(body, dict) else body or "")
        ends = [end for end in (self._key[:6], self._key[-4:]) if end]
        said = ["[key]" if any(end in word for end in ends) else word for word in reason.split()]
        return f" It said: “{' '.join(said)[:REASON_CHARS]}”" if said else ""

    def _explained(self, error: Exception) -> ModelError:
        status, reason = getattr(error, "status_code", None), self._reason(error)
        server = "The answering model's server"
        if "Timeout" in type(error).__name__:
            return ModelError(f"The answering model did not reply within {self._timeout:g} seconds.")
        if isinstance(error, openai.APIConnectionError):
            return ModelError(f"{server} cannot be reached. Check its address (PAGEWITNESS_ENDPOINT).")
        if status in (401, 403):
            return ModelError(f"{server} refused the key ({status}). Check it (PAGEWITNESS_API_KEY).{reason}")
        if status == 429:
            return ModelError(f"{server} is over its rate limit or quota (429). Try again shortly.{reason}")
        if status == 404:
            return ModelError(
                f"The server has no model {self._model} (404). "
                f"Check that its address (PAGEWITNESS_ENDPOINT) ends in /v1.{reason}"
            )
        if _OVERFLOW.search(str(error)):
            return ContextOverflow(
                f"The evidence does not fit in the answering model's context. Lower PAGEWITNESS_CONTEXT_TOKENS.{reason}"
            )
        if status or reason:
            return ModelError(f"{server} failed{f' ({status})' if status else ''}.{reason}")
        return ModelError(f"{server} sent a reply that could not be read.")
