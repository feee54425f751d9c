"""The papers' losses, as functions of scores. Each is a mean over the batch."""

import torch
from torch import Tensor

IGNORED = -100  # a position of a target that is padding
ABSENT = -1e4  # the score of an option that is padding
TEMPERATURE = 0.05  # PDF-WuKong's τ
KL_WEIGHT = 0.2  # MITO's α


def contrastive(similarities: Tensor, positive: Tensor, temperature: float = TEMPERATURE) -> Tensor:
    """PDF-WuKong's L_rep. A row holds one question's similarity to its positives and negatives."""
    log_shares = (similarities / temperature).log_softmax(-1)
    return -((log_shares * positive).sum(-1) / positive.sum(-1)).mean()


def choice(scores: Tensor, right: Tensor) -> Tensor:
    """Cross-entropy of the right option in each row."""
    return torch.nn.functional.cross_entropy(scores, right)


def span(start_scores: Tensor, end_scores: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """MMCoQA's (start + end) / 2."""
    return (choice(start_scores, starts) + choice(end_scores, ends)) / 2


def _over_answer(values: Tensor, labels: Tensor) -> Tensor:
    """Each row's mean over its answer's positions, the first included."""
    present = labels != IGNORED
    return (values * present).sum(-1) / present.sum(-1)


def surprise(logits: Tensor, labels: Tensor) -> Tensor:
    """Each answer's cross-entropy for one token: the logarithm of its perplexity."""
    chances = logits.log_softmax(-1).gather(-1, labels.clamp(min=0)[..., None])[..., 0]
    return -_over_answer(chances, labels)


def mito(clean_logits: Tensor, attacked_logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """ATM's MITO: answer from the attacked list, and as one would from the clean list.

    The clean side is the target, so no gradient passes through it: that would teach the generator
    to be as confused by clean lists as by attacked ones.
    """
    clean, attacked = clean_logits.detach().log_softmax(-1), attacked_logits.log_softmax(-1)
    divergence = _over_answer((clean.exp() * (clean - attacked)).sum(-1), labels)
    return {"answer": surprise(attacked_logits, labels).mean(), "KL": KL_WEIGHT * divergence.mean()}
