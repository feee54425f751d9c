"""What a model that writes text must offer. There are two: a local one, and an endpoint."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from rag.errors import ModelError, Stopped


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user"]
    text: str
    images: tuple[bytes, ...] = ()  # JPEG


class Stop(threading.Event):
    """Set from any thread to stop an answer."""

    def check(self) -> None:
        if self.is_set():
            raise Stopped("Stopped.")


class ContextOverflow(ModelError):
    """The prompt is longer than the model can take."""


class Generator(Protocol):
    @property
    def sees_images(self) -> bool: ...

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        """The reply, piece by piece. Greedy, unless a seed asks for sampling."""
        ...


SAMPLING_TEMPERATURE = 0.8
