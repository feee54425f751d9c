"""Runs a text-to-text model, such as Flan-T5, in int8 on the CPU."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import loky
from tokenizers import Tokenizer

from rag.models.prompts import abstains, answering

MAX_TOKENS = 1536
ANSWER_TOKENS = 48


class Seq2Seq:
    def __init__(self, folder: Path) -> None:
        self._model = ctranslate2.Translator(str(folder), intra_threads=loky.cpu_count())
        self._tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS, direction="left")  # a prompt ends with its question
        self._tokenizer.encode_special_tokens = True  # "</s>" in a PDF is text

    def _tokens(self, text: str, closed: bool = True) -> list[str]:
        ids = self._tokenizer.encode(text, add_special_tokens=closed).ids
        return [self._tokenizer.id_to_token(number) for number in ids]

    def write(self, prompt: str, most_tokens: int = ANSWER_TOKENS, opening: str = "") -> str:
        """The greedy reply, after `opening` if the reply must start with that."""
        start = self._tokens(opening, closed=False)
        [result] = self._model.translate_batch(
            [self._tokens(prompt)],
            [start],
            beam_size=1,
            max_input_length=0,
            max_decoding_length=len(start) + most_tokens,
        )
        ids = [self._tokenizer.token_to_id(token) for token in result.hypotheses[0][len(start) :]]
        return str(self._tokenizer.decode(ids)).strip()

    def log_chances(self, prompt: str, reply: str) -> list[float]:
        """Of each token of the reply, and last of its ending there."""
        pair = [self._tokens(prompt)], [self._tokens(reply, closed=False)]
        return list(self._model.score_batch(*pair, max_input_length=0)[0].log_probs)

    def answer(self, question: str, passages: Sequence[str]) -> str | None:
        """As plain RAG reads: the passages run together."""
        text = self.write(answering(question, passages))
        return None if abstains(text) else text

    def perplexity(self, question: str, passage: str, answer: str) -> float:
        chances = self.log_chances(answering(question, [passage]), answer)
        return math.exp(-sum(chances) / len(chances))
