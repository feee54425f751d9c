"""A text-to-text model while it is being trained."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from rag.train import losses
from rag.train.adapters import Adapted
from rag.train.precision import mixed_precision

PROMPT_TOKENS = 512
REPLY_TOKENS = 96
ANSWER_TOKENS = 24
BATCH = 8


class Lesson(NamedTuple):
    prompt: str
    reply: str

    @property
    def size(self) -> int:
        return len(self.prompt) + len(self.reply)


class Writer:
    def __init__(self, adapted: Adapted) -> None:
        self.adapted, self.model = adapted, adapted.model

    def _prompts(self, prompts: Sequence[str]) -> dict[str, torch.Tensor]:
        self.adapted.tokenizer.truncation_side = "left"  # a prompt ends with its question
        return dict(self.adapted.encode(list(prompts), most=PROMPT_TOKENS))

    def logits(self, lessons: Sequence[Lesson]) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores for each position of each reply, and the tokens that belong there."""
        self.adapted.tokenizer.truncation_side = "right"
        replies = self.adapted.encode([lesson.reply for lesson in lessons], most=REPLY_TOKENS)
        labels = replies["input_ids"].masked_fill(replies["attention_mask"] == 0, losses.IGNORED)
        shifted = self.model.prepare_decoder_input_ids_from_labels(labels)
        prompts = self._prompts([lesson.prompt for lesson in lessons])
        return self.model(**prompts, decoder_input_ids=shifted, use_cache=False).logits.float(), labels

    def loss(self, lessons: Sequence[Lesson]) -> torch.Tensor:
        return losses.surprise(*self.logits(lessons)).mean()

    def log_perplexities(self, lessons: Sequence[Lesson]) -> list[float]:
        return _in_batches(lessons, lambda batch: losses.surprise(*self.logits(batch)).tolist())

    def write(self, prompts: Sequence[str]) -> list[str]:
        def replies(batch: list[Lesson]) -> list[str]:
            tokens = self.model.generate(**self._prompts([one.prompt for one in batch]), max_new_tokens=ANSWER_TOKENS)
            return list(self.adapted.tokenizer.batch_decode(tokens, skip_special_tokens=True))

        return _in_batches([Lesson(prompt, "") for prompt in prompts], replies)


@torch.no_grad()
def _in_batches[Result](lessons: Sequence[Lesson], work: Callable[[list[Lesson]], list[Result]]) -> list[Result]:
    alike, found = sorted(dict.fromkeys(lessons), key=lambda lesson: lesson.size), dict[Lesson, Result]()
    with mixed_precision():
        for start in range(0, len(alike), BATCH):
            found.update(zip(alike[start : start + BATCH], work(alike[start : start + BATCH]), strict=True))
    return [found[lesson] for lesson in lessons]
