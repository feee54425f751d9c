"""Fits the claim checker, and measures it, on claims about real PDFs."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import typer

from rag import Library
from rag.answer.checking import PASSAGES
from rag.retrieve.query import parse_query
from rag.settings import WEIGHTS
from rag.train.examples import Choice
from rag.train.scorers import fit_scorer, save_scorer
from rag.verify.claims import hearings, weighed

app = typer.Typer()

TUNING = Path(__file__).with_name("claims-tuning.jsonl")
SIGNS = {"entailed odds": 1, "words near": 1, "contradicted": -1, "numbers absent": -1, "names absent": -1}


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@app.command()
def fit(documents: Path, library: Path) -> None:
    choices: list[Choice] = []
    with Library(library) as opened:
        heard = []
        for row in _rows(TUNING):
            view = opened.retriever.view([opened.add(documents / row["doc"]).id], english=True)
            hits = opened.retriever.search(view, parse_query(row["claim"]), PASSAGES)
            heard += hearings(row["claim"], hits, view.scope, opened.models)
        for one, row in zip(weighed(heard, opened.models), _rows(TUNING), strict=True):
            choices.append(([one.features], [row["verdict"] == "supported"]))
    save_scorer(fit_scorer(choices, least=0, signs=SIGNS, decay=3e-3)[0], WEIGHTS / "claims.json")


@app.command()
def measure(claims: Path, documents: Path, library: Path) -> None:
    """Claims on a document that was tuned on are left out."""
    tuned_on = {row["doc"] for row in _rows(TUNING)}
    tallies: dict[str, Counter[str]] = {}
    with Library(library) as opened:
        for row in _rows(claims):
            if row["doc"] not in tuned_on:
                found = opened.check(row["claim"], opened.add(documents / row["doc"]))
                weakest = min(found, key=lambda claim: claim.confidence)
                tallies.setdefault(row["verdict"], Counter())[weakest.verdict] += 1
    for label, tally in tallies.items():
        print(f"{tally.total()} {label}: {dict(tally)}")


if __name__ == "__main__":
    app()
