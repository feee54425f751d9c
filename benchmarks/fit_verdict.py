"""Fits the verdict: the probability that a candidate answer is right, from what the checks saw.

The candidates are the product's own, on the tuning halves, read through real PDFs.
"""

import random
from pathlib import Path

import typer

from rag import Library
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.scoring import auroc
from rag.settings import WEIGHTS
from rag.train.scorers import fit_scorer, save_scorer
from rag.train.verdicts import SIGNS, marked_readings

# Not TAT-QA or XQuAD: the table ranker and the multilingual reader learnt from those, and are overconfident there.
SETS = ("squad/tune.jsonl", "pacific/tune-spelled.jsonl")
STRAYS = 250  # questions put to a document that does not answer them, as people's often are


def labelled_cases(sets: Path) -> list[Case]:
    rng, cases = random.Random(0), list[Case]()
    for name in SETS:
        own = [case for case in read_cases(sets / name) if not case.clarify]
        pairs = (rng.sample(own, 2) for _ in range(STRAYS // len(SETS)))
        cases += own + [Case(one.question, other.docs, ()) for one, other in pairs if one.docs != other.docs]
    return cases


def main(sets: Path, library_folder: Path) -> None:
    with Library(library_folder) as library:
        choices = marked_readings(library, labelled_cases(sets))
    for name, labelled in choices.items():
        half = len(labelled) // 2  # the sets are in order of document, so these halves share at most one
        trial, _ = fit_scorer(labelled[:half], least=10, signs=SIGNS)
        scores = trial.scores([rows[0] for rows, _ in labelled[half:]]).tolist()
        print(f"{name}: AUROC across halves {auroc(scores, [right[0] for _, right in labelled[half:]]):.3f}")
        save_scorer(fit_scorer(labelled, least=10, signs=SIGNS)[0], WEIGHTS / f"{name}.json")


if __name__ == "__main__":
    typer.run(main)
