"""Fits the claim checker, and measures it on BEGIN and on MTRAG's rated answers."""

import csv
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import typer

from benchmarks.splits import Split, split_of
from rag.evaluate.scoring import auroc
from rag.models.registry import Models
from rag.records import Document, Element
from rag.retrieve.scope import Hit
from rag.settings import WEIGHTS, load_settings
from rag.train.scorers import fit_scorer, save_scorer
from rag.verify.claims import Unit, claim_features, claims_in, judge_claim, units_of

app = typer.Typer()


@dataclass(frozen=True)
class Rated:
    response: str
    passages: list[str]
    supported: bool

    @property
    def units(self) -> list[Unit]:
        return units_of([Hit(Document("", "", 1), Element("text", 1, (0, 0, 1, 1), text)) for text in self.passages])


def begin(data: Path, split: Split) -> list[Rated]:
    """Halved by passage. A response that says nothing ("Generic") is not attributable."""
    rows = []
    for name in ("dev", "test"):
        with (data / f"begin_wow/begin_{name}_wow.tsv").open() as file:
            rows += csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [
        Rated(row["response"], [row["knowledge"]], row["begin_label"] == "Fully attributable")
        for row in rows
        if split_of(row["knowledge"].lower()[:40]) == split
    ]


def mtrag(data: Path, split: Split) -> Iterator[Rated]:
    """Halved by conversation. Supported means that the raters' median gave faithfulness the top mark."""
    study = json.loads((data / "mtrag/human_eval_subset.json").read_text())
    texts = {document["document_id"]: document["text"] for document in study["documents"]}
    contexts = {
        task["task_id"]: [texts[context["document_id"]] for context in task["contexts"]] for task in study["tasks"]
    }
    for entry in study["evaluations"]:
        marks = [int(rating["value"]) for rating in entry["annotations"]["faithfulness"].values()]
        if split_of(entry["task_id"].split("<")[0]) == split and contexts[entry["task_id"]]:
            yield Rated(entry["model_response"], contexts[entry["task_id"]], median(marks) == 4)


@app.command()
def fit(data: Path) -> None:
    """Each sentence of a faithful answer is a supported claim. An unfaithful one counts only if it is one sentence."""
    models, rng = Models(load_settings()), random.Random(0)
    faithful = [rated for rated in mtrag(data, "tune") if rated.supported]
    strays = [Rated(rng.choice(claims_in(rated.response)), rng.choice(faithful).passages, False) for rated in faithful]
    choices = []
    for rated in [*begin(data, "tune"), *faithful, *strays]:
        claims = claims_in(rated.response)
        if rated.supported or len(claims) == 1:
            choices += [([claim_features(claim, rated.units, models)[0]], [rated.supported]) for claim in claims[:3]]
    save_scorer(fit_scorer(choices, decay=4e-4)[0], WEIGHTS / "claims.json")


@app.command()
def measure(data: Path, split: Split = "test", most: int = 800) -> None:
    models = Models(load_settings())
    for name, rows in (("BEGIN", begin(data, split)), ("MTRAG", list(mtrag(data, split)))):
        rows = random.Random(0).sample(rows, min(most, len(rows)))
        scores = [
            [judge_claim(claim, row.units, models).confidence for claim in claims_in(row.response)] or [0.0]
            for row in rows
        ]
        labels = [row.supported for row in rows]
        weakest, average = (auroc([combine(claims) for claims in scores], labels) for combine in (min, mean))
        print(f"{name}, {len(rows)} answers: AUROC {weakest:.3f} by the weakest claim, {average:.3f} by the mean")


if __name__ == "__main__":
    app()
