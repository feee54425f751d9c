"""One training run's folder. Each costly result is kept as it is made, so a run that was killed carries on."""

import hashlib
import random
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch
from accelerate import PartialState

from rag.errors import BadRequest
from rag.library import Library
from rag.models.fitted import Scorer
from rag.settings import Settings
from rag.train import loop
from rag.train.adapters import Adapted, adapted
from rag.train.examples import Choice
from rag.train.options import Options
from rag.train.scorers import fit_scorer, save_scorer
from rag.train.writers import Lesson, Writer

FEWEST_CHOICES = 10
REFIT_STEPS = 150


class Job:
    def __init__(self, options: Options, settings: Settings, inputs: Sequence[Path]) -> None:
        # What is trained is the small models, so they are measured without the writer.
        self.options, self.settings = options, settings.model_copy(update={"light": True})
        self.work = options.out / ".work"
        self.parts = self.work / "parts"  # moved up a level when the run has finished
        self.curves: dict[str, loop.Curve] = {}
        self.state = PartialState()
        self.resumed = self._claim(inputs)
        self.library = Library(options.library or self.work / "library", self.settings)
        self.models = self.library.models

    def _claim(self, inputs: Sequence[Path]) -> bool:
        """A folder is carried on with only for the same options, models and data. Nothing is overwritten."""
        out, stamp = self.options.out, self.work / "run.txt"
        digest = hashlib.sha256(repr((replace(self.options, library=None), self.settings)).encode())
        for path in inputs:
            digest.update(path.read_bytes())
        resumed = stamp.exists() and stamp.read_text() == digest.hexdigest()
        if not resumed and any(self.work.glob("*.pt")):
            raise BadRequest(f"{out} holds an unfinished run with other options or data. Delete it, or set --out.")
        if not resumed and any(path != self.work for path in out.glob("*")):
            raise BadRequest(f"{out} is not empty. Delete it, or set --out.")
        self.state.wait_for_everyone()
        if not resumed and self.state.is_main_process:
            shutil.rmtree(self.work, ignore_errors=True)  # of a run that ended before it had trained anything
            self.parts.mkdir(parents=True)
            for path in self.settings.tuned_parts().values():  # the result holds what it was measured with
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, self.parts / path.name)
            stamp.write_text(digest.hexdigest())
        self.state.wait_for_everyone()
        return resumed

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.options.scale))

    def rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.options.seed} {purpose}")

    def some[Item](self, items: Sequence[Item], most: int, purpose: str) -> list[Item]:
        return self.rng(purpose).sample(items, min(most, len(items)))

    def say(self, news: str) -> None:
        if self.state.is_main_process:
            print(news, file=sys.stderr)

    def once[Result](self, name: str, kind: type[Result], compute: Callable[[], Result]) -> Result:
        """Computed by the first process alone, and read by all."""
        path = self.work / f"{hashlib.sha256(name.encode()).hexdigest()[:12]}.json"
        if self.state.is_main_process and not path.exists():
            self.say(f"{name}…")
            path.with_suffix(".part").write_bytes(msgspec.json.encode(compute()))
            path.with_suffix(".part").replace(path)
        self.state.wait_for_everyone()
        return msgspec.json.decode(path.read_bytes(), type=kind)

    def adapted(self, role: str, name: str | Path) -> Adapted:
        return adapted(role, name, self.options.seed)

    def tuned_library(self) -> Library:
        """The same documents, with the parts that have been trained so far."""
        return Library(self.library.path, self.settings.model_copy(update={"tuned": self.work}))

    def refit(self, name: str, choices: Sequence[Choice], **options: Any) -> None:
        """Carry on fitting one of the scorers, if there is enough to fit it on."""
        if len(choices) >= FEWEST_CHOICES:
            fit = partial(fit_scorer, choices, steps=REFIT_STEPS, start=self.models.scorer(name), **options)
            scorer, curve = self.once(f"Fitting {name}", tuple[Scorer, list[float]], fit)
            self.curves[name] = [{"choice": loss} for loss in curve]
            if self.state.is_main_process:
                save_scorer(scorer, self.parts / f"{name}.json")
            self.state.wait_for_everyone()

    def teach(self, stage: str, writer: Writer, lessons: Sequence[Lesson], plan: loop.Plan) -> None:
        """Supervised tuning of a text-to-text model."""
        self.train(
            stage,
            [writer.model],
            lessons,
            lambda batch: {"reply": writer.loss(batch)},
            plan,
            size_of=lambda one: one.size,
        )

    def train[Item](
        self,
        stage: str,
        models: Sequence[torch.nn.Module],
        examples: Sequence[Item],
        losses_of: Callable[[list[Item]], loop.Losses],
        plan: loop.Plan,
        **sizing: Any,
    ) -> None:
        """`plan` is the preset's, before scaling."""
        if not examples:
            raise BadRequest(f"No question in the data can be used for the stage “{stage}”. See docs/training.md.")
        plan = replace(plan, steps=self.scaled(plan.steps), seed=self.options.seed)
        self.curves[stage] = loop.train(models, examples, losses_of, plan, self.work / f"{stage}.pt", **sizing)
