"""The reader of plain RAG, and ATM's judge of a fabrication: a text-to-text model over passages run together."""

import threading
from collections.abc import Sequence

import torch
import transformers

from rag.models import hub
from rag.models.modules import load_pretrained

MAX_TOKENS = 1536
ANSWER_TOKENS = 48


def prompt(question: str, passages: Sequence[str]) -> str:
    context = "\n\n".join(passages)
    return (
        "Answer the question from the context. If it does not say, answer "
        f'"unanswerable".\n\n{context}\n\nQuestion: {question}'
    )


class PlainReader:
    def __init__(self, name: str, device: str) -> None:
        folder = hub.fetch(name)
        self._device = "cpu" if device == "int8" else device
        self._lock = threading.Lock()
        with hub.announce(name, "Loading"):
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                hub.base_of(folder) or folder, truncation_side="left"
            )
            self._model = load_pretrained(transformers.AutoModelForSeq2SeqLM, folder).to(self._device)

    def _encode(self, text: str) -> transformers.BatchEncoding:
        return self._tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_tensors="pt").to(self._device)  # type: ignore[no-any-return]

    @torch.inference_mode()
    def answer(self, question: str, passages: Sequence[str]) -> str | None:
        with self._lock:
            tokens = self._model.generate(**self._encode(prompt(question, passages)), max_new_tokens=ANSWER_TOKENS)
            text = str(self._tokenizer.decode(tokens[0], skip_special_tokens=True)).strip()
        return None if "unanswerable" in text.lower() or not text else text

    @torch.inference_mode()
    def perplexity(self, question: str, passage: str, answer: str) -> float:
        with self._lock:
            loss = self._model(
                **self._encode(prompt(question, [passage])), labels=self._encode(answer)["input_ids"]
            ).loss
        return float(loss.exp())
