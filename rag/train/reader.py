"""MMCoQA: understanding a follow-up, retrieving, choosing the modality, and extracting from each."""

from collections.abc import Sequence
from functools import partial
from statistics import mean

from rag.errors import BadRequest
from rag.evaluate.cases import Case
from rag.library import Library
from rag.read.modality import modality_of, modality_options
from rag.retrieve.index import KINDS
from rag.train.data import Data
from rag.train.encoders import train_encoders
from rag.train.examples import Choice, program_choice
from rag.train.job import Job
from rag.train.loop import Plan
from rag.train.measure import before_and_after
from rag.train.options import READER_PARTS
from rag.train.report import Figures, Findings
from rag.train.rewriter import rewriting_f1, train_rewriter

PLAN = Plan(steps=60, batch_size=6, learning_rate=1e-4)
TEST_QUESTIONS = 300
TABLE_QUESTIONS = 1500


def _modality_choices(job: Job, data: Data) -> list[Choice]:
    return [
        (modality_options(example.query, job.models), [kind == example.gold.element.kind for kind in KINDS])
        for example in data.examples
        if example.gold
    ]


def _program_choices(job: Job, data: Data) -> list[Choice]:
    """A table or chart gives its answer as a choice among calculations. Other tables teach "none of these"."""
    choices = []
    for example in job.some(data.examples, job.scaled(TABLE_QUESTIONS), "tables"):
        others = [hit for hit in example.negatives if hit.element.cells][:1]
        for hit in filter(None, [example.gold, *others]):
            if (choice := program_choice(example.case, hit.element)) and (any(choice[1]) or hit is not example.gold):
                choices.append(choice)
    return choices


def _understanding(data: Data, library: Library, cases: Sequence[Case]) -> Figures:
    marks = []
    for example in data.examples_of(cases):
        if example.gold:
            chances = modality_of(example.query, library.models)
            marks.append(max(chances, key=chances.__getitem__) == example.gold.element.kind)
    return ({"modality right": 100 * mean(marks)} if marks else {}) | rewriting_f1(library.models, cases)


def train_reader(job: Job, data: Data) -> Findings:
    parts = job.options.only or READER_PARTS
    if roles := [role for role in ("embedder", "reranker", "reader") if role in parts]:
        train_encoders(job, data.examples, roles, PLAN)
    # These two share no weight with the encoders and cost nothing, so their terms are minimised to the end.
    if "modality" in parts:
        job.refit("modality-mix", _modality_choices(job, data), decay=3e-3)
    if "tables" in parts:
        job.refit("programs", _program_choices(job, data), decay=2e-2)
    if "rewriter" in parts and not train_rewriter(job, data):
        data.notes.append("No follow-up had a `rewrite`, so the rewriter was not trained.")
    if not any(job.parts.iterdir()):
        raise BadRequest(f"The data has nothing that {', '.join(parts)} could learn from. See docs/training.md.")
    findings = before_and_after(job, data, TEST_QUESTIONS, partial(_understanding, data))
    return findings.judged("rewrite F1").judged("modality right").judged("answerable right")
