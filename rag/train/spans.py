"""Teaches an encoder to point at answers: MMCoQA's (start + end) / 2 loss, through a LoRA adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, set_seed

from rag.train.loop import Plan, train

MAX_TOKENS = 192


@dataclass(frozen=True)
class SpanExample:
    question: str
    passage: str
    span: tuple[int, int] | None  # character offsets; None when the passage does not answer


def span_loss(model: Any, tokenizer: Any, batch: list[SpanExample]) -> torch.Tensor:
    """No answer, or one cut off by the length limit, points at the first token."""
    encoded = tokenizer(
        [example.question for example in batch],
        [example.passage for example in batch],
        truncation="longest_first",
        max_length=MAX_TOKENS,
        padding=True,
        return_tensors="pt",
    )
    targets = []
    for row, example in enumerate(batch):
        tokens = [encoded.char_to_token(row, char, sequence_index=1) for char in range(*example.span or (0, 0))]
        tokens = [token for token in tokens if token is not None] or [0]
        targets.append((tokens[0], tokens[-1]))
    device = next(model.parameters()).device
    starts, ends = torch.tensor(targets, device=device).T
    output = model(**encoded.to(device))
    padding = encoded["attention_mask"] == 0
    start_loss = torch.nn.functional.cross_entropy(output.start_logits.masked_fill(padding, -1e4), starts)
    end_loss = torch.nn.functional.cross_entropy(output.end_logits.masked_fill(padding, -1e4), ends)
    return (start_loss + end_loss) / 2


def train_span_reader(base: str, examples: Sequence[SpanExample], plan: Plan, out: Path) -> list[float]:
    set_seed(plan.seed)
    tokenizer = AutoTokenizer.from_pretrained(base)
    encoder = AutoModelForQuestionAnswering.from_pretrained(
        base, dtype=torch.float32, num_labels=2, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
    )
    lora = LoraConfig(task_type="QUESTION_ANS", r=16, lora_alpha=32, target_modules=["query", "value", "dense"])
    model = get_peft_model(encoder, lora)
    checkpoint = out / "checkpoint.pt"
    losses = train(model, examples, lambda net, batch: span_loss(net, tokenizer, batch), plan, checkpoint)
    model.half().save_pretrained(str(out))
    checkpoint.unlink(missing_ok=True)
    (out / "README.md").unlink(missing_ok=True)  # peft's empty model card
    return losses
