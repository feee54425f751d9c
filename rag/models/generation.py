"""What a model that writes text must offer: the int8 decoder, a model run by transformers, or an endpoint."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from rag.errors import ModelError, Stopped

SAMPLING_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[bytes, ...] = ()  # JPEG
    fixed: bool = False  # rules and examples, which open many prompts and are worth remembering


class Stop(threading.Event):
    """Set from any thread to stop an answer."""

    ahead = 0  # the answers that it waits behind, while the writer is busy

    def check(self) -> None:
        if self.is_set():
            raise Stopped("Stopped.")


class ContextOverflow(ModelError):
    """The prompt is longer than the model can take."""


class CutOff(ModelError):
    """Raised after the last piece of a reply that stopped before its end."""


class Generator(Protocol):
    @property
    def sees_images(self) -> bool: ...

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        """The reply, piece by piece. Greedy, unless a seed asks for sampling."""
        ...


@runtime_checkable
class Weighing(Protocol):
    def chance(self, messages: Sequence[Message], opening: str, stop: Stop) -> float:
        """That the reply would start with the first token of `opening`. Streaming it afterwards reads nothing twice."""
        ...


def without_thoughts(reply: str) -> str:
    """Some servers put the opening tag in the prompt, so that only the closing one is seen."""
    return reply.rpartition("</think>")[2].partition("<think>")[0].strip()


def reply_to(
    model: Generator, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
) -> str:
    """As much as the model wrote."""
    pieces = []
    with suppress(CutOff):
        for piece in model.stream(messages, max_tokens, stop, seed):
            pieces.append(piece)
    return without_thoughts("".join(pieces))


def in_thread(produce: Callable[[Stop], Iterator[str]], stop: Stop, patience: float = math.inf) -> Iterator[str]:
    """Stop is heard even while the model is silent, and a caller who pauses does not hold the model up.

    `produce` is given a Stop of its own, which is set when nobody is listening any more.
    After `patience` seconds without a piece, even an empty one, there is a TimeoutError.
    """
    pieces: queue.SimpleQueue[str | Exception | None] = queue.SimpleQueue()
    abandoned = Stop()

    def work() -> None:
        try:
            for piece in produce(abandoned):
                abandoned.check()
                pieces.put(piece)
            pieces.put(None)
        except Exception as error:  # raised again below, in the caller's thread
            pieces.put(error)

    threading.Thread(target=work, daemon=True).start()
    heard = time.monotonic()
    try:
        while True:
            stop.check()
            if time.monotonic() - heard > patience and pieces.empty():
                raise TimeoutError
            with suppress(queue.Empty):
                if (piece := pieces.get(timeout=0.1)) is None:
                    return
                if isinstance(piece, Exception):
                    raise piece from None
                yield from filter(None, [piece])
                heard = time.monotonic()
    finally:
        abandoned.set()
