"""The models that the settings name, each loaded when first needed and then shared by the whole process."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from rag.models import hub
from rag.models.encoders import Embedder, Entailment, ImageEmbedder, Reranker, SpanReader
from rag.models.generation import Generator
from rag.models.network import CONVERSION, Network, load_network, resolve_device
from rag.settings import Settings

if TYPE_CHECKING:
    from rag.models.local import LocalModel
    from rag.models.seq2seq import PlainReader

Model = TypeVar("Model")

_loaded: dict[Hashable, Any] = {}
_loading: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)


def _once(key: Hashable, load: Callable[[], Model]) -> Model:
    with _loading[key]:
        if key not in _loaded:
            _loaded[key] = load()
    return cast(Model, _loaded[key])


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def _small(self, role: str, model: str, wrap: Callable[[Network], Model]) -> Model:
        device, folder = self.settings.device, self.settings.model_cache
        return _once((role, hub.fingerprint(model), device), lambda: wrap(load_network(role, model, device, folder)))

    def _embedder_name(self, english: bool) -> str:
        return self.settings.embedder if english else self.settings.multilingual_embedder

    def embedder(self, english: bool = True) -> Embedder:
        return self._small("embedder", self._embedder_name(english), Embedder)

    def reranker(self, english: bool = True) -> Reranker:
        name = self.settings.reranker if english else self.settings.multilingual_reranker
        return self._small("reranker", name, Reranker)

    def reader(self, english: bool = True) -> SpanReader:
        return self._small("reader", self.settings.reader if english else self.settings.multilingual_reader, SpanReader)

    def second_reader(self) -> SpanReader:
        return self._small("reader", self.settings.second_reader, SpanReader)

    def entailment(self) -> Entailment:
        return self._small("entailment", self.settings.entailment, Entailment)

    def clip_text(self) -> Embedder:
        return self._small("clip_text", self.settings.clip, Embedder)

    def clip_image(self) -> ImageEmbedder:
        return self._small("clip_image", self.settings.clip, ImageEmbedder)

    def local(self, name: str) -> "LocalModel":
        def load() -> "LocalModel":
            from rag.models.local import LocalModel  # brings in torch

            return LocalModel(name, resolve_device(self.settings.device))

        return _once(("local", hub.fingerprint(name), self.settings.device), load)

    def plain_reader(self) -> "PlainReader":
        def load() -> "PlainReader":
            from rag.models.seq2seq import PlainReader  # brings in torch

            return PlainReader(self.settings.plain_reader, resolve_device(self.settings.device))

        return _once(("plain", hub.fingerprint(self.settings.plain_reader), self.settings.device), load)

    def vision(self) -> "LocalModel":
        return self.local(self.settings.vision)

    @cached_property
    def generator(self) -> Generator | None:
        """The larger model that writes answers, if the operator has set one."""
        if self.settings.endpoint:
            from rag.models.endpoint import Endpoint

            return Endpoint(self.settings)
        return self.local(self.settings.chat_model) if self.settings.chat_model else None

    def warm(self) -> None:
        """Load what a first question in English needs."""
        for load in (
            self.reranker,
            self.reader,
            self.embedder,
            self.entailment,
            self.second_reader,
            self.clip_image,
            self.clip_text,
        ):
            load()

    def prepare(self) -> None:
        """Download and convert everything that the settings name."""
        self.warm()
        for load in (self.reranker, self.reader, self.embedder):
            load(english=False)
        settings = self.settings
        for name in (
            settings.vision,
            settings.plain_reader,
            settings.attacker,
            None if settings.endpoint else settings.chat_model,
        ):
            if name:
                hub.fetch(name)

    def text_space(self, english: bool) -> str:
        """Vectors may be compared only within one space: one model, precision and preprocessing."""
        return "text-" + self._space(self._embedder_name(english), Embedder.max_tokens)

    def image_space(self) -> str:
        return "image-" + self._space(self.settings.clip, "padded")

    def _space(self, model: str, preprocessing: object) -> str:
        return hub.fingerprint(model, CONVERSION, resolve_device(self.settings.device) == "int8", preprocessing)
