"""Fits the verdict: the probability that an answer is right, from what the checks saw.

The answers are the product's own, on the tuning documents, read through real PDFs.
"""

import random
from collections import defaultdict
from pathlib import Path

import typer

from benchmarks.quality import subset
from rag import Library
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.scoring import auroc
from rag.settings import WEIGHTS
from rag.train.examples import Choice
from rag.train.scorers import fit_scorer, save_scorer
from rag.train.verdicts import SIGNS, marked_readings

# Not TAT-QA or XQuAD: the table ranker and the multilingual reader learnt from those, and are overconfident there.
SETS = ("squad/tune.jsonl", "pacific/tune-spelled.jsonl")
FROM_EACH = 400
STRAYS = 40  # questions put to a document that does not answer them, as people's often are
DECAY = {"verdict-text": 2e-3, "verdict-cells": 2e-3, "verdict-written": 8e-3}


def public_cases(sets: Path) -> list[Case]:
    rng, cases = random.Random(0), list[Case]()
    for name in SETS:
        own = subset([case for case in read_cases(sets / name) if not case.clarify], FROM_EACH)
        pairs = (rng.sample(own, 2) for _ in range(STRAYS))
        cases += own + [Case(one.question, other.docs, ()) for one, other in pairs if one.docs != other.docs]
    return cases


def everyday_cases(data: Path) -> tuple[list[Case], list[Case]]:
    """Those for the quick readers alone, and those for the writer too. Every third shared PDF is held out."""
    documents = data / "mmlongbench/documents"
    shared = read_cases(data / "everyday/questions.jsonl", documents=documents)
    held_out = list(dict.fromkeys(case.docs for case in shared))[2::3]
    shared = [case for case in shared if case.docs not in held_out and "overview" not in case.tags]
    own = read_cases(Path(__file__).with_name("everyday-tuning.jsonl"), documents=documents)
    written = [case for case in own if not {"overview", "followup"}.intersection(case.tags)]
    written += [case for case in shared if "yesno" in case.tags]
    written += [case for case in shared if {"explain", "list"}.intersection(case.tags)][::2]
    return [case for case in (*shared, *own) if case not in written and "overview" not in case.tags], written


def fit(choices: dict[str, list[Choice]]) -> None:
    for name, labelled in choices.items():
        save_scorer(fit_scorer(labelled, decay=DECAY[name], least=0, signs=SIGNS)[0], WEIGHTS / f"{name}.json")
        scorer, _ = fit_scorer(labelled[::2], decay=DECAY[name], least=0, signs=SIGNS)
        scores = scorer.scores([rows[0] for rows, _ in labelled[1::2]]).tolist()
        print(f"{name}: {len(labelled)} answers, AUROC {auroc(scores, [right[0] for _, right in labelled[1::2]]):.3f}")


def main(data: Path, sets: Path, library_folder: Path) -> None:
    quick, written = everyday_cases(data)
    choices: dict[str, list[Choice]] = defaultdict(list)
    with Library(library_folder) as library:
        for marked in marked_readings(library, public_cases(sets) + quick), marked_readings(library, written, True):
            for name, labelled in marked.items():
                choices[name] += labelled
    fit(choices)


if __name__ == "__main__":
    typer.run(main)
