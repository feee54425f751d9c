"""Run by test_training.py in two processes. Each writes the weights that it ended with."""

import sys
from pathlib import Path

import torch

from rag.train.loop import Plan, join_processes, train

state, folder = join_processes("cpu" if torch.accelerator.is_available() else "auto"), Path(sys.argv[1])
model, seen = torch.nn.Linear(1, 1), []


def losses_of(batch):
    seen.extend(batch)
    points = torch.tensor(batch)[:, None] / 8
    return {"square": (model(points) - 3 * points).square().mean()}


train([model], list(range(16)), losses_of, Plan(4, 2, 0.1), folder / "state.pt")
torch.save((model.weight.item(), seen), folder / f"{state.process_index}.pt")
