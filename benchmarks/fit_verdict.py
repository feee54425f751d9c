"""Fits the verdict: the probability that a candidate answer is right, from what the checks saw.

The candidates are the product's own, on the tuning halves, read through real PDFs.
"""

from collections import defaultdict
from pathlib import Path

import typer
from tqdm import tqdm

from rag import Library, Stop
from rag.evaluate.cases import read_cases
from rag.evaluate.scoring import auroc, is_right
from rag.retrieve.query import parse_query
from rag.settings import WEIGHTS
from rag.train.scorers import Choice, fit_scorer, save_scorer
from rag.verify.checks import verdict_model
from rag.verify.inquiry import Inquiry
from rag.verify.loop import Loop

# Not TAT-QA or XQuAD: the table ranker and the multilingual reader learnt from those, and are overconfident there.
SETS = ("squad/tune.jsonl", "pacific/tune-spelled.jsonl")


def main(sets: Path, library_folder: Path) -> None:
    choices: dict[str, list[Choice]] = defaultdict(list)
    with Library(library_folder) as library:
        for case in tqdm([case for name in SETS for case in read_cases(sets / name) if not case.clarify]):
            query = parse_query(case.question)
            view = library.retriever.view([library.add(path).id for path in case.docs], query.english)
            loop = Loop(Inquiry(case.question, case.question, query, library.retriever, view, Stop()))
            list(loop.first_round())
            for reading in loop.readings:
                right = is_right(reading.candidate.short, case.answers)
                choices[verdict_model(reading.candidate)].append(([reading.features], [right]))
    for name, labelled in choices.items():
        half = len(labelled) // 2  # the sets are in order of document, so these halves share at most one
        trial = fit_scorer(labelled[:half], decay=1e-3, least=10).scores([rows[0] for rows, _ in labelled[half:]])
        print(
            name,
            len(labelled),
            f"AUROC across halves {auroc(trial.tolist(), [right[0] for _, right in labelled[half:]]):.3f}",
        )
        save_scorer(fit_scorer(labelled, decay=1e-3, least=10), WEIGHTS / f"{name}.json")


if __name__ == "__main__":
    typer.run(main)
