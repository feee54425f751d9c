"""The models that the settings name, each loaded when first needed and then shared by the whole process."""

import operator
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rag.errors import RagError
from rag.logs import log
from rag.models import hub
from rag.models.decoder import Decoder, can_convert
from rag.models.encoders import Embedder, Entailment, ImageEmbedder, Reranker, SpanReader
from rag.models.fitted import Scorer, read_scorer
from rag.models.generation import Generator, Message, Stop
from rag.models.network import CONVERSION, Network, converted, converted_path, load_network, resolve_device
from rag.records import Method
from rag.settings import DEFAULT_WRITER, WEIGHTS, Settings

if TYPE_CHECKING:
    from rag.models.local import LocalModel
    from rag.models.seq2seq import Seq2Seq


_loaded: dict[Hashable, Any] = {}
_loading: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)
_delays: dict[str, str] = {}


def _once[Model](key: Hashable, load: Callable[[], Model]) -> Model:
    with _loading[key]:
        if key not in _loaded:
            _loaded[key] = load()
    return cast(Model, _loaded[key])


def in_language(part: str, english: bool) -> str:
    return part if english else f"multilingual_{part}"


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._tuned = settings.tuned_parts()

    def name_of(self, part: str) -> str:
        """The model that plays a part: a tuned one, or else that of the setting. Empty if there is none."""
        setting = "clip" if part == "clip_text" else part
        return str(self._tuned.get(part) or getattr(self.settings, setting, None) or "")

    def choose(self, settings: Settings) -> None:
        """From now on, with these settings' writer."""
        self.settings = settings
        writer = vars(self).pop("_writer", None)
        if settings.light or settings.endpoint:  # its gigabytes are given back
            for key in [key for key, model in list(_loaded.items()) if model is writer]:
                del _loaded[key]

    def in_use(self, english: bool, has_written: bool) -> dict[str, str]:
        """The models behind an answer, by their part. A folder is named without its path."""
        parts = {part: self.name_of(in_language(part, english)) for part in ("embedder", "reranker", "reader")}
        parts |= {"judge": self.name_of("entailment")} | ({"writer": self.writer_name} if has_written else {})
        return {part: Path(name).name if Path(name).is_absolute() else name for part, name in parts.items()}

    def scorer(self, name: str) -> Scorer:
        path = self._tuned.get(name, WEIGHTS / f"{name}.json")
        return _once((path, path.stat().st_mtime_ns), lambda: read_scorer(path))

    def is_calibrated(self, method: Method, english: bool) -> bool:
        """Whether such answers were among those that the verdict was fitted on, from these same models."""
        parts = ("reranker", "reader", "second_reader", "entailment")
        is_stock = all(self.name_of(part) == Settings.model_fields[part].default for part in parts)
        is_fitted = method in ("span", "cells") or (method == "written" and self.writer_name == DEFAULT_WRITER)
        return english and is_stock and is_fitted

    def _small[Model](self, role: str, part: str, wrap: Callable[[Network], Model]) -> Model:
        model, device, folder = self.name_of(part), self.settings.device, self.settings.model_cache
        return _once((role, hub.fingerprint(model), device), lambda: wrap(load_network(role, model, device, folder)))

    def embedder(self, english: bool = True) -> Embedder:
        return self._small("embedder", in_language("embedder", english), Embedder)

    def reranker(self, english: bool = True) -> Reranker:
        return self._small("reranker", in_language("reranker", english), Reranker)

    def reader(self, english: bool = True) -> SpanReader:
        return self._small("reader", in_language("reader", english), SpanReader)

    def second_reader(self) -> SpanReader:
        return self._small("reader", "second_reader", SpanReader)

    def entailment(self) -> Entailment:
        return self._small("entailment", "entailment", Entailment)

    def clip_text(self) -> Embedder:
        return self._small("clip_text", "clip_text", Embedder)

    def clip_image(self) -> ImageEmbedder:
        return self._small("clip_image", "clip", ImageEmbedder)

    def local(self, name: str) -> LocalModel:
        def load() -> LocalModel:
            from rag.models.local import LocalModel  # brings in torch

            return LocalModel(name, resolve_device(self.settings.device))

        return _once(("local", hub.fingerprint(name), self.settings.device), load)

    def seq2seq(self, name: str) -> Seq2Seq:
        def load() -> Seq2Seq:
            from rag.models.seq2seq import Seq2Seq

            return Seq2Seq(converted("seq2seq", name, self.settings.model_cache))

        return _once(("seq2seq", hub.fingerprint(name)), load)

    def plain_reader(self) -> Seq2Seq:
        return self.seq2seq(self.settings.plain_reader)

    def optional(self, part: str) -> Seq2Seq | None:
        """A text-to-text part, if there is one: only `pagewitness train` makes a rewriter or a verifier."""
        return self.seq2seq(name) if (name := self.name_of(part)) else None

    def look(self, message: Message, most_tokens: int, stop: Stop) -> tuple[str, float]:
        """The vision model's reply and its probability. It takes turns in memory with a writer on the CPU."""
        writer = self.writer()
        if not isinstance(writer, Decoder):
            return self.local(self.settings.vision).answer([message], most_tokens, stop)
        from rag.models.local import LocalModel

        with writer.set_aside(stop):
            return LocalModel(self.settings.vision, "cpu").answer([message], most_tokens, stop)

    @property
    def writer_name(self) -> str:
        """Empty in light mode."""
        return "" if self.settings.light else self.settings.chat_model or DEFAULT_WRITER

    @property
    def writer_delay(self) -> str:
        """Why the app is answering without its writer for now. Empty if it is not."""
        return _delays.get(self.writer_name, "")

    def writer(self) -> Generator | None:
        """It is waited for, unless `warm_all` is at work on it."""
        return self._writer if self.writer_name and not self.writer_delay else None

    @cached_property
    def _writer(self) -> Generator:
        if self.settings.endpoint:
            from rag.models.endpoint import Endpoint

            return Endpoint(self.settings)
        name = self.writer_name
        if folder := self._converted_writer():
            return _once(("writer", folder), lambda: Decoder(folder))
        return self.local(name)

    def _converted_writer(self) -> Path | None:
        """None for a writer that transformers must run."""
        name, cache = self.writer_name, self.settings.model_cache
        if resolve_device(self.settings.device) not in ("int8", "cpu"):
            return None
        convertible = converted_path("writer", name, cache).exists() or can_convert(hub.fetch(name))
        return converted("writer", name, cache) if convertible else None

    def warm_all(self) -> None:
        """For the app's background: the small models, and then the writer. No question waits for its download."""
        name = self.writer_name
        is_here = self.settings.endpoint or converted_path("writer", name, self.settings.model_cache).exists()
        if name and not is_here:
            _delays[name] = "The language model is still being downloaded and prepared."
        try:
            self.warm()
            if name and self._writer:
                _delays.pop(name, None)
        except RagError as error:
            log.error("A model could not be prepared: %s", error)
            if name in _delays:  # otherwise whoever asks first is told the same thing
                _delays[name] = f"{error} Restart the app to try again."

    def stored_vectors(self, texts: Sequence[str], english: bool) -> Path:
        """A file of the vectors of texts that ship with the package, so that a command need not embed them again."""
        path = self.settings.model_cache / f"{self.text_space(english)}-{hub.fingerprint('texts', texts)}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                np.save(partial, self.embedder(english).embed(texts))
            Path(partial.name).replace(path)
        return path

    def warm(self) -> None:
        """Load what a first question in English needs."""
        reading = self.reranker, self.reader, self.embedder, self.second_reader
        loads: list[Callable[[], object]] = [*reading, self.clip_image, self.clip_text]
        # A first conversion keeps one core busy. Unlike an executor's, these threads do not hold up an exit.
        with ThreadPool(2) as threads:
            threads.map(operator.call, loads, chunksize=1)
        self.entailment()  # alone, since its conversion takes the most memory

    def prepare(self) -> None:
        """Download and convert everything that the settings name."""
        self.warm()
        for load in (self.reranker, self.reader, self.embedder):
            load(english=False)
        settings = self.settings
        self.plain_reader()
        for part in ("rewriter", "verifier", "robust_reader"):
            self.optional(part)
        for name in (settings.vision, self.name_of("attacker")):
            hub.base_of(hub.fetch(name))
        if self.writer_name and not settings.endpoint and not self._converted_writer():
            hub.base_of(hub.fetch(self.writer_name))

    def text_space(self, english: bool) -> str:
        """Vectors may be compared only within one space: one model, precision and preprocessing."""
        return "text-" + self._space(self.name_of(in_language("embedder", english)), Embedder.max_tokens)

    def image_space(self) -> str:
        return "image-" + self._space(self.settings.clip, "padded")

    def _space(self, model: str, preprocessing: object) -> str:
        return hub.fingerprint(model, CONVERSION, resolve_device(self.settings.device) == "int8", preprocessing)
