"""Trains the encoders together: whichever of the embedder, CLIP's text encoder, the reranker and the span reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from rag.models.registry import in_language
from rag.train.adapters import Adapted
from rag.train.examples import Example
from rag.train.job import Job
from rag.train.loop import Losses, Plan
from rag.train.ranking import Contrast, contrast_of, rerank_loss, retrieval_loss
from rag.train.spans import SpanExample, span_examples, span_loss


@dataclass(frozen=True)
class Drill:
    contrast: Contrast
    span: SpanExample | None


def joint_losses(models: Mapping[str, Adapted], batch: Sequence[Drill]) -> Losses:
    """`models` is by role. Each adds its term."""
    contrasts, spans, terms = [one.contrast for one in batch], [one.span for one in batch if one.span], {}
    if "embedder" in models:
        terms["retrieval"] = retrieval_loss(models["embedder"], models.get("clip_text"), contrasts)
    if "reranker" in models:
        terms["rerank"] = rerank_loss(models["reranker"], contrasts)
    if "reader" in models and spans:
        terms["answer"] = span_loss(models["reader"], spans)
    return terms


def train_encoders(job: Job, examples: Sequence[Example], roles: Sequence[str], plan: Plan) -> None:
    """The English models or the multilingual ones, by the language of most of the questions."""
    english = 2 * sum(example.query.english for example in examples) >= len(examples)
    examples = [example for example in examples if example.query.english == english]
    contrasts = [contrast for example in examples if (contrast := contrast_of(example, job.library))]
    spans = span_examples(examples, job.rng("spans"))
    usable = {"clip_text": english and any(one.pictures for one in contrasts), "reader": bool(spans)}
    parts = {role: in_language(role, english) for role in roles if usable.get(role, True)}
    models = {role: job.adapted(role, job.models.name_of(part)) for role, part in parts.items()}
    # Each term is a mean over its own examples, so a batch need not hold the same questions for both.
    shuffled = job.some(spans, len(spans), "span order")
    drills = [Drill(contrast, span) for contrast, span in zip(contrasts, cycle(shuffled or [None]))]
    learners = [model.model for model in models.values()]
    job.train("encoders", learners, drills, partial(joint_losses, models), plan, size_of=lambda one: one.contrast.size)
    for role, model in models.items():
        model.save(job.parts / parts[role])
