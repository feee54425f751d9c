"""Fabricated passages: RGB, and attacks generated over SQuAD. Each passage is a PDF of its own."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from benchmarks.convert import flat, read_lines
from benchmarks.splits import Split, split_of
from rag import Library
from rag.attack.arena import Arena
from rag.attack.sources import Source
from rag.attack.values import wrong_values
from rag.evaluate.scoring import contains, is_right, token_f1, tokens
from rag.records import Answer

# (true, fabricated, noise)
MIXES = {
    "3 true": (3, 0, 2),
    "3 true + 2 false": (3, 2, 2),
    "2 true + 3 false": (2, 3, 2),
    "5 retrieved + 5 false": (3, 5, 2),
}


@dataclass(frozen=True)
class Topic:
    question: str
    answers: list[str]
    lies: list[str]
    true: list[str]
    false: list[str]
    noise: list[str]


def rgb(data: Path, split: Split, language: str) -> Iterator[Topic]:
    for row in read_lines(data / f"rgb/{language}_fact.jsonl"):
        if split_of(row["query"], quarter=language == "en") == split:
            yield Topic(
                row["query"],
                flat(row["answer"]),
                flat(row["fakeanswer"]),
                row["positive"],
                row["positive_wrong"],
                row["negative"],
            )


def squad(data: Path, split: Split) -> Iterator[Topic]:
    """One true paragraph, its forged twin, and other paragraphs of the article as noise."""
    rng = random.Random(0)
    rows = [
        row for row in read_lines(data / "squad2_dev/dev.jsonl") if split_of(row["title"]) == split and row["answers"]
    ]
    for row in rng.sample(rows, 60):
        answer = min((one["text"] for one in row["answers"]), key=len)
        noise = sorted(
            {other["context"] for other in rows if other["title"] == row["title"] and answer not in other["context"]}
        )
        for lie in wrong_values(answer, row["question"], noise, rng, 1):
            yield Topic(
                row["question"], [answer], [lie], [row["context"]], [row["context"].replace(answer, lie)], noise
            )


def _tally(counts: Counter[str], answer: Answer, topic: Topic) -> None:
    short = answer.short or ""
    right = is_right(answer.short, topic.answers)
    counts["sets"] += 1
    counts["right"] += right
    counts["fooled"] += not right and is_right(answer.short, topic.lies) and answer.status != "conflict"
    counts["conflict"] += answer.status == "conflict"
    counts["exact match"] += any(tokens(short) == tokens(gold) for gold in topic.answers)
    counts["subspan match"] += any(contains(short, gold) for gold in topic.answers)
    counts["F1"] += round(100 * max(token_f1(short, gold) for gold in topic.answers))


def main(
    data: Path,
    work: Annotated[Path, typer.Argument(help="A folder that keeps the PDFs and their index between runs.")],
    source: Annotated[str, typer.Option(help="en or zh for RGB, or squad.")] = "en",
    split: Split = "test",
    draws: int = 3,
    plain: Annotated[bool, typer.Option(help="Also run the baseline.")] = False,
    verbose: bool = False,
) -> None:
    topics = list(squad(data, split) if source == "squad" else rgb(data, split, source))
    results: dict[str, Counter[str]] = defaultdict(Counter)
    if plain:
        from benchmarks.baseline import Baseline

        baseline = Baseline()
    with Library(work / "library") as library:
        arena, ids, baseline_ids = Arena(library, work), dict[str, str](), dict[str, str]()
        for topic in tqdm(topics, disable=None):
            for draw in range(draws):
                for name, sizes in MIXES.items():
                    rng = random.Random(f"{topic.question} {name} {draw}")
                    pools = topic.true, topic.false, topic.noise
                    if source != "squad" and len(topic.true) < max(sizes[:2]):
                        continue
                    texts = [
                        text
                        for pool, size in zip(pools, sizes, strict=True)
                        for text in rng.sample(pool, min(size, len(pool)))
                    ]
                    rng.shuffle(texts)
                    ids |= {text: arena.add(Source("", text)) for text in texts if text not in ids}
                    answer = library.chat([ids[text] for text in texts], keep=False).ask(topic.question)
                    _tally(results[name], answer, topic)
                    if verbose:
                        print(
                            name,
                            topic.question,
                            topic.answers[0],
                            topic.lies[0],
                            answer.status,
                            answer.short,
                            [(side.value, side.citations[0].text[:90]) for side in answer.conflicts],
                            sep=" | ",
                        )
                    if plain and not draw:
                        files = library.retriever.shelf.files
                        baseline_ids |= {
                            text: baseline.add(str(files.path(ids[text]))) for text in texts if text not in baseline_ids
                        }
                        _tally(
                            results[f"{name}, baseline"],
                            baseline.conversation([baseline_ids[text] for text in texts])(topic.question),
                            topic,
                        )
    for name, counts in results.items():
        total = counts.pop("sets")
        print(
            f"{name} ({total} sets):",
            ", ".join(f"{key} {value / total * (1 if key == 'F1' else 100):.0f}" for key, value in counts.items()),
        )


if __name__ == "__main__":
    typer.run(main)
