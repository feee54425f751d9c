"""Fits a Scorer: to pick a right option from a list, or, with lists of one, to give a probability."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import torch

from rag.models.fitted import Features, Scorer, matrix_of

Choice = tuple[Sequence[Features], Sequence[bool]]  # the options, and which of them are right


def fit_scorer(
    choices: Sequence[Choice],
    units: int = 0,
    decay: float = 1e-3,
    steps: int = 400,
    least: int = 3,
    signs: Mapping[str, int] | None = None,
) -> Scorer:
    """Maximises the probability of the right options, under a softmax that also holds "none of these" at zero.

    Features seen in fewer than `least` choices are dropped. `signs` says which way a feature must point, so that a
    quirk of the data cannot make a warning sign count in an answer's favour.
    """
    torch.manual_seed(0)
    seen = Counter(name for options, _ in choices for name in {name for row in options for name in row if row[name]})
    names = sorted(name for name, count in seen.items() if count >= least)
    features = torch.from_numpy(matrix_of([row for options, _ in choices for row in options], names))
    right = torch.tensor([label for _, labels in choices for label in labels])
    owner = torch.repeat_interleave(torch.tensor([len(options) for options, _ in choices]))
    none_right = torch.tensor([float(not any(labels)) for _, labels in choices])

    linear, hidden = torch.nn.Linear(len(names), 1), torch.nn.Linear(len(names), max(units, 1))
    out = torch.nn.Parameter(torch.randn(max(units, 1)) * 0.1 * bool(units), requires_grad=bool(units))
    optimizer = torch.optim.Adam([*linear.parameters(), *hidden.parameters(), out], lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    pointing = torch.tensor([float((signs or {}).get(name, 0)) for name in names])
    for _ in range(steps):
        weights = (linear(features)[:, 0] + torch.relu(hidden(features)) @ out).double().exp()
        everything = torch.ones(len(choices)).double().index_add(0, owner, weights)
        wanted = none_right.double().index_add(0, owner, weights * right)
        penalty = sum(weight.square().sum() for weight in (linear.weight, hidden.weight, out))
        optimizer.zero_grad()
        ((everything.log() - wanted.log()).mean() + decay * penalty).backward()
        optimizer.step()
        schedule.step()
        linear.weight.data *= linear.weight.data * pointing >= 0

    def plain(weights: torch.Tensor) -> list[float]:
        return [round(value, 4) for value in weights.tolist()]

    rows = [plain(row) for row in hidden.weight[:units]]
    return Scorer(
        names, plain(linear.weight[0]), plain(linear.bias)[0], rows, plain(hidden.bias[:units]), plain(out[:units])
    )


def save_scorer(scorer: Scorer, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(scorer) + b"\n")
