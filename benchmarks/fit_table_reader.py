"""Fits the ranker of table programs on TAT-QA, read through the PDF parser, on WikiTableQuestions, and on
questions made from their tables by template."""

import csv
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pymupdf
import typer

from benchmarks.typeset import table, typeset
from rag.evaluate.cases import Case, read_cases
from rag.models.fitted import Scorer
from rag.pdf import assemble, tasks
from rag.records import Element
from rag.settings import WEIGHTS
from rag.train.examples import Choice, program_choice
from rag.train.scorers import fit_scorer, save_scorer
from rag.train.table_questions import everyday_questions

WIKI_QUESTIONS = 1000
EVERYDAY_QUESTIONS = 2000


@cache
def elements_of(path: str) -> list[Element]:
    pages = tasks.parse(Path(path), range(1, len(pymupdf.open(path)) + 1), with_ocr=False)
    return [element for page in assemble.passages(pages, assemble.survey(pages)) for element in page]


def wiki_cases(data: Path, out: Path) -> Iterator[Case]:
    out.mkdir(exist_ok=True)
    with (data / "wtq/training.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    small = 0
    for row in rows:
        with (data / "wtq" / row["context"]).open() as file:
            grid = list(csv.reader(file, escapechar="\\"))
        if len(grid) <= 14 and len(grid[0]) <= 6 and (small := small + 1) <= WIKI_QUESTIONS:
            name = typeset(table(grid), out / (row["context"].replace("/", "-") + ".pdf"))
            yield Case(row["utterance"], (str(out / name),), (row["targetValue"].split("|"),), tags=("wiki",))


def choices_of(case: Case, elements: Sequence[Element] | None = None) -> Iterator[tuple[bool, Choice]]:
    """For each table or passage: whether it is a table, its programs, and which of them give the gold answer."""
    for element in elements or elements_of(case.docs[0]):
        if choice := program_choice(case, element):
            yield element.kind != "text", choice


def accuracy(scorer: Scorer, cases: Sequence[Case]) -> dict[str, str]:
    right, reachable, total = Counter[str](), Counter[str](), Counter[str]()
    for case in (case for case in cases if not case.clarify):
        choices = [choice for _, choice in choices_of(case)]
        scores = [np.exp(scorer.scores(rows)) for rows, _ in choices]
        best = [
            (odds.max() / (1 + odds.sum()), labels[odds.argmax()])
            for odds, (_, labels) in zip(scores, choices, strict=True)
        ]
        total[case.tags[0]] += 1
        right[case.tags[0]] += max(best, default=(0, False))[1]
        reachable[case.tags[0]] += any(any(labels) for _, labels in choices)
    return {
        tag: f"{right[tag] / count:.0%} right, {reachable[tag] / count:.0%} reachable" for tag, count in total.items()
    }


def main(data: Path, sets: Path) -> None:
    rng = random.Random(0)
    filings = read_cases(sets / "tatqa/tune.jsonl")
    wiki = list(wiki_cases(data, sets / "wtq"))
    # Questions put to the wrong table teach it to answer "none of these".
    strays = [Case(case.question, rng.choice(filings).docs, ()) for case in rng.sample(filings + wiki, 500)]
    choices = []
    for case in filings + wiki + strays:
        for is_table, choice in choices_of(case):
            if any(choice[1]) or rng.random() < (0.3 if not is_table or "wiki" in case.tags else 1):
                choices.append(choice)
    tables = [
        element
        for path in sorted({case.docs[0] for case in filings + wiki})
        for element in elements_of(path)
        if element.cells
    ]
    for question, answer, element in islice(everyday_questions(tables, rng), EVERYDAY_QUESTIONS):
        choices += [choice for _, choice in choices_of(Case(question, (), (answer,) if answer else ()), [element])]
    scorer, _ = fit_scorer(choices, units=24, decay=6e-4, steps=200)
    save_scorer(scorer, WEIGHTS / "programs.json")
    print(accuracy(scorer, read_cases(sets / "pacific/tune-spelled.jsonl")))


if __name__ == "__main__":
    typer.run(main)
