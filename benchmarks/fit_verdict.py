"""Fits the verdict: the probability that an answer is right, from what the checks saw.

The answers are the product's own, on the tuning documents, read through real PDFs.
"""

import random
from pathlib import Path

import typer

from benchmarks.quality import subset
from rag import Library, Settings
from rag.evaluate.cases import Case, read_cases
from rag.evaluate.scoring import auroc
from rag.settings import WEIGHTS
from rag.train.examples import Choice
from rag.train.scorers import fit_scorer, save_scorer
from rag.train.verdicts import SIGNS, marked_readings

app = typer.Typer()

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


def everyday_cases(data: Path) -> list[Case]:
    """The shared questions, and our own that are for tuning."""
    files = data / "everyday/questions.jsonl", Path(__file__).with_name("everyday-tuning.jsonl")
    return [case for file in files for case in read_cases(file, documents=data / "mmlongbench/documents")]


def _tagged(cases: list[Case], *tags: str) -> list[Case]:
    return [case for case in cases if set(tags).intersection(case.tags)]


def fit(choices: dict[str, list[Choice]]) -> None:
    for name, labelled in choices.items():
        save_scorer(fit_scorer(labelled, decay=DECAY[name], least=0, signs=SIGNS)[0], WEIGHTS / f"{name}.json")
        scorer, _ = fit_scorer(labelled[::2], decay=DECAY[name], least=0, signs=SIGNS)
        scores = scorer.scores([rows[0] for rows, _ in labelled[1::2]]).tolist()
        print(f"{name}: {len(labelled)} answers, AUROC {auroc(scores, [right[0] for _, right in labelled[1::2]]):.3f}")


@app.command()
def quick(data: Path, sets: Path, library: Path) -> None:
    """For the quick readers' answers."""
    cases = public_cases(sets) + _tagged(everyday_cases(data), "fact", "table", "calc", "followup", "absent")
    with Library(library) as opened:
        fit(marked_readings(opened, cases))


@app.command()
def written(data: Path, library: Path) -> None:
    """For the writer's replies. The plentiful kinds of question are thinned out, since each takes many seconds."""
    everyday = everyday_cases(data)
    cases = _tagged(everyday, "explain", "list") + _tagged(everyday, "yesno", "followup", "absent", "table")[::4]
    cases += _tagged(everyday, "fact", "calc")[::3]
    with Library(library, Settings(max_rounds=1)) as opened:
        fit({"verdict-written": marked_readings(opened, cases, written=True)["verdict-written"]})


if __name__ == "__main__":
    app()
