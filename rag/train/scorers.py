"""Fits a Scorer: to pick a right option from a list, or, with lists of one, to give a probability."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import torch

from rag.models.fitted import Scorer, matrix_of
from rag.train.examples import Choice


def _weights(start: Scorer | None, names: Sequence[str], units: int) -> list[torch.Tensor]:
    """Linear, hidden, out, offsets and bias. A feature that `start` never saw begins at zero."""
    if start is None:
        linear, hidden = torch.nn.Linear(len(names), 1), torch.nn.Linear(len(names), max(units, 1))
        out = torch.randn(max(units, 1)) * 0.1
        return [linear.weight[0], hidden.weight[:units], out[:units], hidden.bias[:units], linear.bias[0]]
    rows = [dict(zip(start.names, row, strict=True)) for row in (start.linear, *start.hidden)]
    matrix = torch.from_numpy(matrix_of(rows, names))
    return [matrix[0], matrix[1:], *map(torch.tensor, (start.out, start.offsets, start.bias))]


def fit_scorer(
    choices: Sequence[Choice],
    units: int = 0,
    decay: float = 1e-3,
    steps: int = 400,
    least: int = 3,
    signs: Mapping[str, int] | None = None,
    start: Scorer | None = None,
) -> tuple[Scorer, list[float]]:
    """The scorer, and the loss at each step: the right options' cross-entropy, with "none of these" scoring zero.

    Features seen in fewer than `least` choices are dropped; with 0, none is.
    `signs` says which way a feature must point, so that a
    quirk of the data cannot make a warning sign count in an answer's favour. `decay` pulls the weights towards
    those of `start`, or else towards zero, so a few examples cannot undo what many taught.
    """
    torch.manual_seed(0)
    seen = Counter(
        name for options, _ in choices for name in {name for row in options for name in row if row[name] or not least}
    )
    names = sorted({name for name, count in seen.items() if count >= least}.union(start.names if start else ()))
    features = torch.from_numpy(matrix_of([row for options, _ in choices for row in options], names))
    right = torch.tensor([label for _, labels in choices for label in labels])
    owner = torch.repeat_interleave(torch.tensor([len(options) for options, _ in choices]))
    none_right = torch.tensor([float(not any(labels)) for _, labels in choices])

    learning = [weight.detach().clone().requires_grad_() for weight in _weights(start, names, units)]
    linear, hidden, out, offsets, bias = learning
    anchors = [weight.detach() * bool(start) for weight in (linear, hidden, out)]
    optimizer = torch.optim.Adam(learning, lr=0.01 if start else 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    pointing, curve = torch.tensor([float((signs or {}).get(name, 0)) for name in names]), []
    for _ in range(steps):
        odds = (features @ linear + torch.relu(features @ hidden.T + offsets) @ out + bias).double().exp()
        everything = torch.ones(len(choices)).double().index_add(0, owner, odds)
        wanted = none_right.double().index_add(0, owner, odds * right)
        loss = (everything.log() - wanted.log()).mean()
        penalty = sum((weight - anchor).square().sum() for weight, anchor in zip(learning, anchors, strict=False))
        optimizer.zero_grad()
        (loss + decay * penalty).backward()
        optimizer.step()
        schedule.step()
        linear.data *= linear.data * pointing >= 0
        curve.append(loss.item())

    plain = [weight.double().round(decimals=4).tolist() for weight in (linear, bias, hidden, offsets, out)]
    return Scorer(names, *plain), curve  # type: ignore[arg-type]


def save_scorer(scorer: Scorer, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(scorer) + b"\n")
