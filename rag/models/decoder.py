"""Runs a converted chat model in int8 on the CPU."""

import ctypes
import gc
import json
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import loky
import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from rag.models.encoders import softmax
from rag.models.generation import SAMPLING_TEMPERATURE, ContextOverflow, Message, Stop, in_thread
from rag.models.line import Line
from rag.models.network import Floats

MOST_TOKENS = 2048
CHUNK = 128  # tokens read at a time: they stay in the CPU's cache, and Stop is heard between them
GUESSED = (1, 3, 5, 7)  # tokens, after a match of one token, of two, and so on
REMEMBERED = 4  # beginnings of prompts


def continuation(tokens: Sequence[int]) -> list[int]:
    """What followed the last few tokens when they came before. An answer mostly repeats its sources."""
    seen = np.array(tokens)
    ends, count = np.arange(len(seen) - 1), 0
    for back, worth_guessing in enumerate(GUESSED[: len(seen)]):
        longer = ends[(ends >= back) & (seen[ends - back] == seen[-1 - back])]
        if not len(longer):
            break
        ends, count = longer, worth_guessing
    return list(tokens[int(ends[-1]) + 1 :][:count]) if count else []


def can_convert(folder: Path) -> bool:
    """Whether the folder holds a whole model of a kind that convert_decoder.py knows."""
    config = json.loads((folder / "config.json").read_text()) if (folder / "config.json").exists() else {}
    positions = config.get("rope_parameters") or config.get("rope_scaling") or {"rope_type": "default"}
    plain = positions.get("rope_type") == "default" and not config.get("attention_bias") and not config.get("mlp_bias")
    return plain and config.get("model_type") in ("granite", "llama", "smollm3")


def _release_memory() -> None:
    """glibc keeps freed blocks of a weight matrix's size until it is asked for them."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Decoder:
    """One reply at a time. What a prompt shares with the last one, or with remembered rules, is not read again."""

    sees_images = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        facts = json.loads((folder / "facts.json").read_text())
        self._end, self._tokenizer = facts["end"], Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._turns = [self._encode(text) for text in facts["turns"]]
        self._tokenizer.encode_special_tokens = True  # from here on, a control token spelt out in a PDF is text

        self._cache_names, (batch, heads, _, size) = facts["caches"], facts["shape"]
        self._cache_shape = batch, heads, MOST_TOKENS, size
        self._runtime: Any = None
        self._read: list[int] = []  # the tokens in the cache
        self._beginnings: dict[tuple[int, ...], Floats] = {}
        self._line = Line()
        self._load()

    def _load(self) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = loky.cpu_count(only_physical_cores=True)
        options.add_session_config_entry("session.force_spinning_stop", "1")  # the small models need the cores next
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self._folder / "model.onnx", options, providers=["CPUExecutionProvider"])
        self._cache = np.zeros((len(self._cache_names), *self._cache_shape), np.float32)
        binding = session.io_binding()
        for name, part in zip(self._cache_names, self._cache, strict=True):
            place = "cpu", 0, np.float32, part.shape, part.ctypes.data
            binding.bind_input(name, *place)
            binding.bind_output(f"new_{name}", *place)
        self._runtime, self._read = (session, binding), []
        _release_memory()

    @contextmanager
    def set_aside(self, stop: Stop) -> Iterator[None]:
        """Frees its memory for another model. It is loaded again for the next reply."""
        with self._line.turn(stop, stop):
            self._runtime, self._cache = None, np.zeros(0, np.float32)
            _release_memory()
            try:
                yield
            finally:
                _release_memory()

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _tokens(self, messages: Sequence[Message]) -> list[int]:
        rules, first, reply, question, last_reply = self._turns
        turns = messages if messages[0].role == "system" else [Message("system", "Be helpful."), *messages]
        tokens = []
        for index, message in enumerate(turns):
            tokens += rules if index == 0 else first if index == 1 else question if message.role == "user" else reply
            tokens += self._encode(message.text)
        return tokens + last_reply

    def _run(self, tokens: Sequence[int], wanted: int) -> Floats:
        """Reads on, and gives the logits after each of the last `wanted` tokens."""
        session, binding = self._runtime
        total = len(self._read) + len(tokens)
        inputs = {
            "embedded": self._embeddings[list(tokens)].astype(np.float32)[None],
            "last": np.array([total - 1], np.int32),
            "total": np.array(total, np.int32),
            "wanted": np.arange(len(tokens) - wanted, len(tokens), dtype=np.int64),
        }
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        logits = np.empty((1, wanted, len(self._embeddings)), np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        session.run_with_iobinding(binding)
        self._read += tokens
        return np.asarray(logits[0])

    def _prefill(self, messages: Sequence[Message], room: int, stop: Stop) -> Floats:
        tokens = self._tokens(messages)
        if len(tokens) + room + max(GUESSED) > MOST_TOKENS:
            raise ContextOverflow("The evidence does not fit in the answering model's context.")
        if self._runtime is None:
            self._load()
        fixed = [message for message in messages if message.fixed]
        beginning = tuple(self._tokens(fixed)[: -len(self._turns[-1])]) if fixed else ()
        if beginning in self._beginnings and tuple(self._read[: len(beginning)]) != beginning:
            self._cache[..., : len(beginning), :] = self._beginnings[beginning]
            self._read = list(beginning)
        differing = (i for i, (old, new) in enumerate(zip(self._read, tokens[:-1], strict=False)) if old != new)
        del self._read[next(differing, len(tokens) - 1) :]
        unread = tokens[len(self._read) :]
        for chunk in np.array_split(unread, -(-len(unread) // CHUNK)):
            stop.check()
            [logits] = self._run(chunk.tolist(), 1)
        if beginning and beginning not in self._beginnings and len(self._beginnings) < REMEMBERED:
            self._beginnings[beginning] = self._cache[..., : len(beginning), :].copy()
        return np.asarray(logits)

    def _written(self, logits: Floats, seed: int | None) -> Iterator[int]:
        """Writing is bound by memory, so checking several guessed tokens costs about the same as writing one."""
        rng: Any = None if seed is None else np.random.default_rng(seed)

        def chosen(row: Floats) -> int:
            return int((row / SAMPLING_TEMPERATURE + rng.gumbel(size=len(row)) if rng else row).argmax())

        token = chosen(logits)
        while True:
            yield token
            guesses = continuation([*self._read, token])
            rows = self._run([token, *guesses], 1 + len(guesses))
            for right, row in enumerate(rows):
                token = chosen(row)
                if guesses[right : right + 1] != [token]:
                    break
                yield token
            del self._read[len(self._read) - len(guesses) + right :]

    def chance(self, messages: Sequence[Message], opening: str, stop: Stop) -> float:
        def weigh(abandoned: Stop) -> Iterator[str]:
            with self._line.turn(stop, abandoned, keep_place=True):
                logits = self._prefill(messages, 0, abandoned)
            yield str(softmax(logits)[self._encode(opening)[0]])

        return float("".join(in_thread(weigh, stop)))

    def stream(
        self, messages: Sequence[Message], max_tokens: int, stop: Stop, seed: int | None = None
    ) -> Iterator[str]:
        def write(abandoned: Stop) -> Iterator[str]:
            with self._line.turn(stop, abandoned, keep_place=True):
                pieces = DecodeStream(skip_special_tokens=True)
                tokens = self._written(self._prefill(messages, max_tokens, abandoned), seed)
                for token in takewhile(lambda token: token != self._end, islice(tokens, max_tokens)):
                    yield pieces.step(self._tokenizer, token) or ""

        return in_thread(write, stop)
