"""Fits the verdict: the probability that a candidate answer is right, from what the checks saw.

The candidates are the product's own, on the tuning halves, read through real PDFs.
"""

import random
from collections import defaultdict
from pathlib import Path

import typer
from tqdm import tqdm

from rag import Library, Stop
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.scoring import auroc, is_right
from rag.retrieve.query import parse_query
from rag.settings import WEIGHTS
from rag.train.scorers import Choice, fit_scorer, save_scorer
from rag.verify.checks import verdict_model
from rag.verify.inquiry import Inquiry
from rag.verify.loop import Loop

# Not TAT-QA or XQuAD: the table ranker and the multilingual reader learnt from those, and are overconfident there.
SETS = ("squad/tune.jsonl", "pacific/tune-spelled.jsonl")
STRAYS = 250  # questions put to a document that does not answer them, as people's often are
AGAINST = (
    "name unmet, year unmet, number unmet, negation unmet, noun unmet, terms absent, terms unknown, "
    "echoes question, no number, "
    "no name, contradicted, unexplained, elsewhere in table, years missed, years absent, row behind, column behind, "
    "none fits"
)
FOR = (
    "extraction, span, retrieval, relevance, covered by source, covered by citation, explained, explained with caption"
)
SIGNS = dict.fromkeys(AGAINST.split(", "), -1) | dict.fromkeys(FOR.split(", "), 1)


def labelled_cases(sets: Path) -> list[Case]:
    rng, cases = random.Random(0), list[Case]()
    for name in SETS:
        own = [case for case in read_cases(sets / name) if not case.clarify]
        pairs = (rng.sample(own, 2) for _ in range(STRAYS // len(SETS)))
        cases += own + [Case(one.question, other.docs, ()) for one, other in pairs if one.docs != other.docs]
    return cases


def main(sets: Path, library_folder: Path) -> None:
    choices: dict[str, list[Choice]] = defaultdict(list)
    with Library(library_folder) as library:
        for case in tqdm(labelled_cases(sets)):
            query = parse_query(case.question)
            view = library.retriever.view([library.add(path).id for path in case.docs], query.english)
            loop = Loop(Inquiry(case.question, case.question, query, library.retriever, view, Stop()))
            list(loop.first_round())
            for reading in loop.readings:
                right = is_right(reading.candidate.short, case.answers)
                choices[verdict_model(reading.candidate)].append(([reading.features], [right]))
    for name, labelled in choices.items():
        half = len(labelled) // 2  # the sets are in order of document, so these halves share at most one
        trial = fit_scorer(labelled[:half], decay=1e-3, least=10, signs=SIGNS).scores(
            [rows[0] for rows, _ in labelled[half:]]
        )
        print(
            name,
            len(labelled),
            f"AUROC across halves {auroc(trial.tolist(), [right[0] for _, right in labelled[half:]]):.3f}",
        )
        save_scorer(fit_scorer(labelled, decay=1e-3, least=10, signs=SIGNS), WEIGHTS / f"{name}.json")


if __name__ == "__main__":
    typer.run(main)
