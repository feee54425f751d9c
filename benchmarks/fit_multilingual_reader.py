"""Trains the adapter that reads languages other than English, on SQuAD 2 and Chinese XQuAD."""

import json
import random
import re
from pathlib import Path
from typing import Any

import typer

from benchmarks.splits import split_of
from rag.train.adapters import adapted
from rag.train.loop import Plan, train
from rag.train.spans import SpanExample, span_loss

BASE = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


def span_of(answer: dict[str, Any]) -> tuple[int, int]:
    return answer["answer_start"], answer["answer_start"] + len(answer["text"])


def excerpt(question: str, passage: str, span: tuple[int, int] | None, size: int, rng: random.Random) -> SpanExample:
    """About `size` characters of whole sentences round the answer: short examples train three times as fast."""
    start, end = span or (middle := rng.randrange(len(passage)), middle)
    breaks = [0, *(match.end() for match in re.finditer(r"\. |。", passage)), len(passage)]
    wanted = start - rng.randrange(size)
    left = min((place for place in breaks if place <= start), key=lambda place: abs(place - wanted))
    right = min((place for place in breaks if place >= end), key=lambda place: abs(place - left - size))
    return SpanExample(question, passage[left:right], span and (start - left, end - left))


def main(data: Path, out: Path = Path("rag/weights/multilingual-reader")) -> None:
    rng = random.Random(0)
    examples = []
    for line in (data / "squad2_dev/dev.jsonl").read_text().splitlines():
        row = json.loads(line)
        if split_of(row["title"]) == "tune" and row["answers"]:
            span = span_of(min(row["answers"], key=lambda answer: len(answer["text"])))
            examples.append(excerpt(row["question"], row["context"], span, 330, rng))
    for article in json.loads((data / "xquad/xquad.zh.json").read_text())["data"]:
        for paragraph in article["paragraphs"] if split_of(article["title"]) == "tune" else []:
            others = [other["context"] for other in article["paragraphs"] if other is not paragraph]
            for item in paragraph["qas"]:
                span = span_of(item["answers"][0])
                examples += [excerpt(item["question"], paragraph["context"], span, 120, rng) for _ in range(2)]
                examples.append(excerpt(item["question"], rng.choice(others), None, 120, rng))
    reader = adapted("reader", BASE, rank=16, layers=["query", "value", "dense"])
    plan, checkpoint = Plan(steps=1200, learning_rate=7e-4), out / "checkpoint.pt"
    train([reader.model], examples, lambda batch: {"answer": span_loss(reader, batch)}, plan, checkpoint)
    reader.save(out)
    checkpoint.unlink()


if __name__ == "__main__":
    typer.run(main)
