"""A review's accuracy, and its time beside the usual stack with the same writer asking each cell."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.speed import seconds
from rag import Library
from rag.evaluate.cases import read_cases
from rag.evaluate.scoring import holds_all


def main(
    questions: Path,
    documents: Path,
    library: Path,
    baseline: Annotated[int, typer.Option(help="Also time the usual stack on this many rows.")] = 0,
) -> None:
    """Indexing is not timed, and models are warm for both."""
    cases = read_cases(questions, documents=documents)
    with Library(library) as opened:
        ids = {path: opened.add(path).id for path in dict.fromkeys(case.docs[0] for case in cases)}
        wanted = {(ids[case.docs[0]], case.question): case.must or () for case in cases}
        opened.chat(ids[cases[0].docs[0]], keep=False).ask("What does the company do?")
        opened.review([], [], "Benchmark")
        review = opened.review([case.question for case in cases], list(ids.values()), "Benchmark")
        times, right, verified, started = {}, [], [], time.perf_counter()
        for cell in review.stream():
            times[cell.doc_id, cell.question] = time.perf_counter() - started
            right.append(holds_all(cell.value, wanted[cell.doc_id, cell.question]))
            if cell.status == "verified":
                verified.append(right[-1])
            print("right" if right[-1] else "WRONG", cell.status, cell.doc_name, cell.question, cell.value, sep=" | ")
            started = time.perf_counter()
        opened.delete_review("Benchmark")
        print(f"{sum(right)} of {len(right)} right, and {sum(verified)} of the {len(verified)} that were verified")
        print(f"{sum(times.values()):.0f} s in all")
        if baseline:
            from benchmarks.baseline import Baseline

            stack, ours, theirs = Baseline(opened.models.writer()), 0.0, 0.0
            for path in list(ids)[:baseline]:
                added = stack.add(path)
                for question in dict.fromkeys(case.question for case in cases):
                    theirs += seconds(partial(stack.conversation([added]), question))
                    ours += times[ids[path], question]
            print(f"on {baseline} rows: {ours:.0f} s against {theirs:.0f} s ({theirs / ours:.1f}x)")


if __name__ == "__main__":
    typer.run(main)
