"""Any OpenAI-compatible server. The only code that sends document text anywhere."""

import base64
import re
from collections.abc import Iterator, Sequence
from typing import Any

import openai

from rag.errors import ModelError
from rag.models.generation import SAMPLING_TEMPERATURE, ContextOverflow, Message, Stop, in_thread
from rag.settings import Settings

_OVERFLOW = re.compile(r"(?i)context.{0,20}(?:length|size|window)|too (?:long|large|many tokens)|maximum.{0,20}tokens")
_NO_IMAGES = re.compile(r"(?i)image|multi-?modal|vision|mmproj")


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        if not settings.chat_model:
            raise ModelError("PAGEWITNESS_ENDPOINT is set, so PAGEWITNESS_CHAT_MODEL must name one of its models.")
        self._model, self._timeout = settings.chat_model, settings.endpoint_timeout
        self.sees_images = settings.endpoint_images
        # Without a key of our own, the client would send OPENAI_API_KEY to whatever server this is.
        key = settings.api_key.get_secret_value() or "none"
        self._client = openai.OpenAI(base_url=settings.endpoint, api_key=key, timeout=self._timeout, max_retries=1)

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        def fetch(_: Stop) -> Iterator[str]:
            try:
                with self._request(messages, max_tokens, seed) as chunks:  # closing it is what stops the server
                    for chunk in chunks:
                        yield (chunk.choices and chunk.choices[0].delta.content) or ""
            except Exception as error:  # from the client, its transport or its JSON parser
                raise self._explained(error) from None

        return in_thread(fetch, stop)

    def _request(self, messages: Sequence[Message], max_tokens: int, seed: int | None) -> Any:
        def content(message: Message) -> Any:
            urls = [f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in message.images]
            images = [{"type": "image_url", "image_url": {"url": url}} for url in urls if self.sees_images]
            return [{"type": "text", "text": message.text}, *images] if images else message.text

        chat: Any = [{"role": message.role, "content": content(message)} for message in messages]
        options: Any = {"temperature": 0} if seed is None else {"temperature": SAMPLING_TEMPERATURE, "seed": seed}
        try:
            return self._client.chat.completions.create(
                model=self._model, messages=chat, max_tokens=max_tokens, stream=True, **options
            )
        except openai.APIStatusError as error:
            if self.sees_images and any(message.images for message in messages) and _NO_IMAGES.search(error.message):
                self.sees_images = False
                return self._request(messages, max_tokens, seed)
            raise

    def _explained(self, error: Exception) -> ModelError:
        """In our own words: a server's may echo the key."""
        status = getattr(error, "status_code", None)
        if "Timeout" in type(error).__name__:
            return ModelError(f"The answering model did not reply within {self._timeout:g} seconds.")
        if isinstance(error, openai.APIConnectionError):
            return ModelError("The answering model's server cannot be reached. Check PAGEWITNESS_ENDPOINT.")
        if status in (401, 403):
            return ModelError(f"The answering model's server refused the key ({status}). Check PAGEWITNESS_API_KEY.")
        if status == 429:
            return ModelError("The answering model's server is over its rate limit or quota (429). Try again shortly.")
        if status == 404:
            return ModelError(
                f"The server has no model {self._model} (404). Check that PAGEWITNESS_ENDPOINT ends in /v1."
            )
        if _OVERFLOW.search(str(error)):
            return ContextOverflow(
                "The evidence does not fit in the answering model's context. Lower PAGEWITNESS_CONTEXT_TOKENS."
            )
        if status:
            return ModelError(f"The answering model's server failed ({status}). Its log should say why.")
        return ModelError("The answering model's server sent a reply that could not be read.")
