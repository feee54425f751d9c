"""The training loop for anything that learns by gradient: seeded, resumable, and run by accelerate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

Example = TypeVar("Example")

CHECKPOINT_EVERY = 50


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int = 8
    learning_rate: float = 5e-4
    seed: int = 0


def train(
    model: torch.nn.Module,
    examples: Sequence[Example],
    loss_of: Callable[[Any, list[Example]], torch.Tensor],
    plan: Plan,
    checkpoint: Path,
) -> list[float]:
    """Train `model`'s unfrozen parameters in place, and return each step's loss.

    A step's examples and dropout depend only on the seed and the step's number, so a run resumed
    from `checkpoint` ends with the same weights as one that was never stopped.
    """
    accelerator = Accelerator()
    model.to(accelerator.device)
    learning = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(learning.values(), lr=plan.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, plan.steps // 20, plan.steps)
    losses: list[float] = []
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=accelerator.device, weights_only=True)
        model.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        schedule.load_state_dict(state["schedule"])
        losses = state["losses"]

    per_step = plan.batch_size * accelerator.num_processes
    shuffler = torch.Generator().manual_seed(plan.seed)
    epochs = plan.steps * per_step // len(examples) + 1
    order = torch.cat([torch.randperm(len(examples), generator=shuffler) for _ in range(epochs)]).tolist()

    prepared = accelerator.prepare(model).train()
    steps = tqdm(range(len(losses), plan.steps), disable=not accelerator.is_main_process, unit="step")
    for step in steps:
        set_seed(plan.seed + step)
        first = step * per_step + accelerator.process_index * plan.batch_size
        loss = loss_of(prepared, [examples[index] for index in order[first : first + plan.batch_size]])
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(learning.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        steps.set_postfix(loss=f"{sum(losses[-50:]) / len(losses[-50:]):.3f}", refresh=False)
        if len(losses) % CHECKPOINT_EVERY == 0 and accelerator.is_main_process:
            state = {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict(), "losses": losses}
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state | {"weights": learning}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    model.eval()
    return losses
