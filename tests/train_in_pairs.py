"""Run by test_training.py in two processes. Each writes the weights that it ended with."""

import sys
from pathlib import Path

import torch
from accelerate import PartialState

from rag.train.loop import Plan, train

state, folder = PartialState(cpu=True), Path(sys.argv[1])
model, seen = torch.nn.Linear(1, 1), []


def losses_of(batch):
    seen.extend(batch)
    points = torch.tensor(batch)[:, None] / 8
    return {"square": (model(points) - 3 * points).square().mean()}


train([model], list(range(16)), losses_of, Plan(4, 2, 0.1), folder / "state.pt")
torch.save((model.weight.item(), seen), folder / f"{state.process_index}.pt")
