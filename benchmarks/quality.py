"""Pagewitness and the baseline on one converted set, in one run."""

import itertools
import random
from pathlib import Path
from typing import Annotated

import typer

from rag import Library, Settings
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.run import Outcome, Pagewitness, as_lines, report, run
from rag.retrieve.sampler import WEIGHTS

BINS = (0.0, 0.3, 0.5, 0.7, 0.85, 1.01)


def subset(cases: list[Case], most: int) -> list[Case]:
    """Conversations stay whole."""
    keys = [case.conversation or index for index, case in enumerate(cases)]
    order = {key: random.Random(key).random() for key in keys}
    limit = sorted(order[key] for key in keys)[:most][-1]
    return [case for case, key in zip(cases, keys, strict=True) if order[key] <= limit]


def _calibration(outcomes: list[Outcome]) -> None:
    stated = [
        (one.answer.confidence, one.right)
        for one in outcomes
        if one.answer and one.answer.confidence and not one.case.clarify
    ]
    for low, high in itertools.pairwise(BINS):
        if inside := [(confidence, right) for confidence, right in stated if low <= confidence < high]:
            said, was = (sum(column) / len(inside) for column in zip(*inside, strict=True))
            print(f"confidence {low:.2f}-{min(high, 1):.2f}: {len(inside)} answers, mean {said:.0%}, right {was:.0%}")


def main(
    questions: Path,
    library: Annotated[Path, typer.Argument(help="A folder that keeps the index between runs.")],
    baseline: Annotated[int, typer.Option(help="Also run both systems on this many questions.")] = 0,
    ablate: Annotated[str, typer.Option(help="clip or loop: also run without it.")] = "",
    most: int = 10_000,
) -> None:
    cases = subset(read_cases(questions), most)
    with Library(library) as opened:
        ours = list(run(Pagewitness(opened), cases))
        print("# Pagewitness", *as_lines(report(ours)), sep="\n")
        _calibration(ours)
        if ablate == "clip":
            opened.retriever.sampler.weights = WEIGHTS | {"picture": 0.0}
            print(
                "# Without CLIP", *as_lines(report(list(run(Pagewitness(opened), cases, with_answers=False)))), sep="\n"
            )
    if ablate == "loop":
        with Library(library, Settings(max_rounds=1)) as opened:
            pairs = list(zip(ours, run(Pagewitness(opened), cases), strict=True))
        fixed, broken = (
            sum(a.right and not b.right for a, b in sides) for sides in (pairs, [pair[::-1] for pair in pairs])
        )
        print(f"# Retrying fixed {fixed} answers and broke {broken}")
    if baseline:
        from benchmarks.baseline import Baseline

        shared = subset(cases, baseline)
        print(
            "# Pagewitness, on the baseline's questions",
            *as_lines(report([one for one in ours if one.case in shared])),
            sep="\n",
        )
        print("# Baseline", *as_lines(report(list(run(Baseline(), shared)))), sep="\n")


if __name__ == "__main__":
    typer.run(main)
