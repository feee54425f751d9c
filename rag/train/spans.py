"""Teaches an encoder to point at answers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from rag.read.text import as_question
from rag.train import losses
from rag.train.adapters import Adapted
from rag.train.examples import Example, place_of

MAX_TOKENS = 192
PASSAGE_CHARS = 400
SILENT_SHARE = 0.3  # of answerable questions, also put to a passage that does not answer


@dataclass(frozen=True)
class SpanExample:
    question: str
    passage: str
    span: tuple[int, int] | None  # character offsets; None when the passage does not answer


def span_examples(examples: Sequence[Example], rng: random.Random) -> list[SpanExample]:
    """A reader that saw only answers would forget how to say that there is none."""
    made = []
    for example in examples:
        sources = [example.gold] if example.gold and example.is_printed else []
        if not example.answer or rng.random() < SILENT_SHARE:
            sources += example.negatives[:1]
        for hit in sources:
            passage = example.shown(hit, PASSAGE_CHARS).replace(" | ", " , ").replace("\n", ";")
            made.append(SpanExample(as_question(example.question), passage, place_of(example.answer, passage)))
    return made


def span_loss(reader: Adapted, batch: Sequence[SpanExample]) -> torch.Tensor:
    """No answer, or one cut off by the length limit, points at the first token."""
    encoded = reader.encode([one.question for one in batch], [one.passage for one in batch], most=MAX_TOKENS)
    targets = []
    for row, example in enumerate(batch):
        tokens = [encoded.char_to_token(row, char, sequence_index=1) for char in range(*example.span or (0, 0))]
        tokens = [token for token in tokens if token is not None] or [0]
        targets.append((tokens[0], tokens[-1]))
    output, padding = reader.model(**encoded), encoded["attention_mask"] == 0
    scores = (logits.masked_fill(padding, losses.ABSENT) for logits in (output.start_logits, output.end_logits))
    return losses.span(*scores, *torch.tensor(targets, device=reader.device).T)
