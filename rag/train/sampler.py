"""PDF-WuKong: the text encoders learn to find the evidence while the reader learns to answer from it."""

from collections.abc import Sequence
from functools import partial
from statistics import mean

from rag.evaluate.cases import Case
from rag.library import Library
from rag.retrieve.sampler import WEIGHTS
from rag.train.data import Data
from rag.train.encoders import train_encoders
from rag.train.examples import Example
from rag.train.job import Job
from rag.train.loop import Plan
from rag.train.measure import before_and_after
from rag.train.report import Figures, Findings

PLAN = Plan(steps=120, batch_size=6, learning_rate=1e-4)
TEST_QUESTIONS = 150


def _rank_by_vectors(example: Example, library: Library, ids: dict[str, str]) -> int:
    """How many passages come before the gold one when nothing but the paper's sampler ranks them."""
    assert example.gold
    view = library.retriever.view([ids[path] for path in example.case.docs], example.query.english, wait=True)
    signals = library.retriever.sampler.signals(view.scope, example.query, view.embedded)
    scores = WEIGHTS["meaning"] * signals["meaning"] + WEIGHTS["picture"] * signals["picture"]
    return int((scores >= scores[example.gold.number]).sum()) - 1


def _recall(data: Data, library: Library, cases: Sequence[Case]) -> Figures:
    ranks = [_rank_by_vectors(example, library, data.ids) for example in data.examples_of(cases) if example.gold]
    return {f"evidence in top {k}, by vectors alone": 100 * mean(rank < k for rank in ranks) for k in (1, 5) if ranks}


def train_sampler(job: Job, data: Data) -> Findings:
    train_encoders(job, data.examples, ("embedder", "clip_text", "reader"), PLAN)
    findings = before_and_after(job, data, TEST_QUESTIONS, partial(_recall, data))
    return findings.judged("evidence in top 1, by vectors alone").judged("answer F1")
