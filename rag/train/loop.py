"""The one training loop: seeded, resumable, and spread over processes by accelerate."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.utils import DistributedDataParallelKwargs, set_seed
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from rag.models.network import resolve_device
from rag.train.precision import mixed_precision

Losses = dict[str, torch.Tensor]  # the named terms of an objective, which is their sum
Curve = list[dict[str, float]]  # those terms at each step

CHECKPOINT_SECONDS = 20.0
SORTED_TOGETHER = 12  # batches
LOG_SECONDS = 2.0
PATIENCE = timedelta(days=1)  # of the other processes, while the first indexes or measures


def join_processes(device: str) -> PartialState:
    """Unless accelerate is told that they are on the CPU, each process there takes itself for the only one."""
    return PartialState(cpu=resolve_device(device) in ("cpu", "int8"), timeout=PATIENCE)


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int = 8
    learning_rate: float = 5e-4
    seed: int = 0


class _Objective(torch.nn.Module):
    """Distributed training wants one module and one call, however many models a loss runs."""

    def __init__(self, models: Sequence[torch.nn.Module], losses_of: Callable[[list[Any]], Losses]) -> None:
        super().__init__()
        self.models, self.losses_of = torch.nn.ModuleList(models), losses_of

    def forward(self, batch: list[Any]) -> Losses:
        with mixed_precision():
            return self.losses_of(batch)


def _batches(sizes: Sequence[int], count: int, plan: Plan) -> list[list[int]]:
    """Shuffled, with examples of like size together, so that little of a batch is padding."""
    rng, order = random.Random(plan.seed), list[int]()
    while len(order) < count * plan.batch_size:
        order += rng.sample(range(len(sizes)), len(sizes))
    batches, window = [], SORTED_TOGETHER * plan.batch_size
    for start in range(0, count * plan.batch_size, window):
        alike = sorted(order[start : min(start + window, count * plan.batch_size)], key=sizes.__getitem__)
        cut = [alike[first : first + plan.batch_size] for first in range(0, len(alike), plan.batch_size)]
        batches += rng.sample(cut, len(cut))
    return batches


def train[Item](
    models: Sequence[torch.nn.Module],
    examples: Sequence[Item],
    losses_of: Callable[[list[Item]], Losses],
    plan: Plan,
    checkpoint: Path,
    size_of: Callable[[Item], int] = lambda _: 0,
) -> Curve:
    """Train the models' unfrozen parameters in place.

    A step's examples and dropout depend only on the seed and the step's number, so a run resumed
    from `checkpoint` ends with the same weights as one that was never stopped.
    """
    accelerator = Accelerator(kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)])
    objective = _Objective(models, losses_of).to(accelerator.device)
    learning = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(learning.values(), lr=plan.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, plan.steps // 20, plan.steps)
    curve: Curve = []
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        objective.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        schedule.load_state_dict(state["schedule"])
        curve = state["curve"]

    workers, leading = accelerator.num_processes, accelerator.is_main_process
    batches = _batches([size_of(example) for example in examples], plan.steps * workers, plan)
    prepared, saved = accelerator.prepare(objective).train(), time.monotonic()
    todo = range(len(curve), plan.steps)
    steps = tqdm(todo, checkpoint.stem, plan.steps, initial=len(curve), disable=not leading, mininterval=LOG_SECONDS)
    for step in steps:
        set_seed(plan.seed + step)
        losses = prepared([examples[index] for index in batches[step * workers + accelerator.process_index]])
        accelerator.backward(sum(losses.values()))
        accelerator.clip_grad_norm_(learning.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        curve.append({name: round(loss.item(), 4) for name, loss in losses.items()})
        steps.set_postfix(loss=sum(sum(terms.values()) for terms in curve[-30:]) / len(curve[-30:]), refresh=False)
        if leading and (time.monotonic() - saved > CHECKPOINT_SECONDS or len(curve) == plan.steps):
            state = {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict(), "curve": curve}
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state | {"weights": learning}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            saved = time.monotonic()
    objective.eval()
    return curve
