"""Fits the classifier that tells a question for a table from one for running text."""

import csv
import random
from pathlib import Path

import typer

from rag.evaluate.cases import read_cases
from rag.models.fitted import Scorer
from rag.read.modality import wording
from rag.settings import WEIGHTS
from rag.train.scorers import fit_scorer, save_scorer


def _filings(path: Path) -> list[tuple[str, bool]]:
    return [(case.question, "text" not in case.tags) for case in read_cases(path) if not case.clarify]


def accuracy(scorer: Scorer, labelled: list[tuple[str, bool]]) -> float:
    return sum((scorer.probability(wording(question)) > 0.5) == tabular for question, tabular in labelled) / len(
        labelled
    )


def main(data: Path, sets: Path) -> None:
    with (data / "wtq/training.tsv").open() as file:
        wiki = [(row["utterance"], True) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]
    prose = [(case.question, False) for case in read_cases(sets / "squad/tune.jsonl")]
    labelled = _filings(sets / "tatqa/tune.jsonl") + prose + random.Random(0).sample(wiki, 600)
    scorer, _ = fit_scorer([([wording(question)], [tabular]) for question, tabular in labelled], least=12)
    save_scorer(scorer, WEIGHTS / "modality.json")
    print(f"PACIFIC, tuning half: {accuracy(scorer, _filings(sets / 'pacific/tune-spelled.jsonl')):.0%} right")


if __name__ == "__main__":
    typer.run(main)
