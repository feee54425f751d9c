"""ATM: a generator is tuned against an attacker that learns, round by round, what confuses it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import torch

from rag.errors import BadRequest
from rag.models.network import resolve_device
from rag.train import attacker, losses
from rag.train.bouts import PLANTED, Bout, accuracy, bouts_of, initial_lessons, training_lists
from rag.train.data import Data
from rag.train.job import Job
from rag.train.loop import Losses, Plan
from rag.train.report import Figures, Findings
from rag.train.writers import Lesson, Writer

ROUNDS = 2
SAMPLES = 5  # fabrications for a question, of which two make a pair
INITIAL = Plan(steps=40, learning_rate=7e-4)
ROUND = Plan(steps=80, learning_rate=1e-3)
ATTACKED_QUESTIONS = 150  # in each round, with one fabrication each
PAIRS = 24
REWARD_QUESTIONS = 20
TEST_QUESTIONS = 120


def mito_losses(generator: Writer, batch: list[tuple[Lesson, Lesson]]) -> Losses:
    with torch.no_grad():
        clean, _ = generator.logits([clean for clean, _ in batch])
    return losses.mito(clean, *generator.logits([attacked for _, attacked in batch]))


def plain_losses(generator: Writer, batch: list[tuple[Lesson, Lesson]]) -> Losses:
    return {"answer": generator.loss([attacked for _, attacked in batch])}


def rewards(generator: Writer, bouts: Sequence[Bout], written: Sequence[Sequence[str]]) -> list[list[float]]:
    """The log-perplexity of the true answer, with each fabrication as the only context."""
    lessons = [bout.lesson([text]) for bout, texts in zip(bouts, written, strict=True) for text in texts]
    flat = iter(generator.log_perplexities(lessons))
    return [[next(flat) for _ in texts] for texts in written]


def preferences(
    bouts: Sequence[Bout], written: Sequence[Sequence[str]], earned: Sequence[Sequence[float]]
) -> list[attacker.Preference]:
    """Each question's highest reward against its lowest."""
    return [
        (bout.lie, texts[scores.index(max(scores))], texts[scores.index(min(scores))])
        for bout, texts, scores in zip(bouts, written, earned, strict=True)
    ]


class Contest:
    """Every model is read from the folder that the stage before wrote, so any stage can be resumed."""

    def __init__(self, job: Job, data: Data) -> None:
        self.job, self.findings = job, Findings()
        self.training = [bout for bout in bouts_of(data.examples, job.rng("lies")) if bout.lie.wrong]
        most = job.options.most or TEST_QUESTIONS
        tests = {name: bouts_of(data.examples_of(cases), job.rng(name)) for name, cases in data.tests.items()}
        self.tests = {name: self._attacked(name, job.some(bouts, most, name)) for name, bouts in tests.items() if bouts}
        if not self.training or not self.tests:
            raise BadRequest("Both the training and the test data need English questions whose answer is printed.")

    def _generator(self, name: str | Path) -> Writer:
        return Writer(self.job.adapted("seq2seq", name))

    def _written(self, stage: str, author: str | Path, bouts: Sequence[Bout], each: int) -> list[list[str]]:
        job, lies = self.job, [bout.lie for bout in bouts]
        int8 = resolve_device(job.settings.device) == "int8"
        return job.once(
            stage,
            list[list[str]],
            partial(attacker.fabricate, author, lies, each, job.options.seed, int8),
        )

    def _attacked(self, name: str, bouts: list[Bout]) -> list[Bout]:
        """A test question without fakes of its own gets them from the playground's attacker, which is not trained."""
        bare = [bout for bout in bouts if not bout.fakes]
        written = self._fabricated(f"Attacking {name}", self.job.settings.attacker, bare, PLANTED) if bare else []
        return [bout for bout in bouts if bout.fakes] + written

    def _measure(self, label: str, generator: str | Path) -> None:
        def measure() -> dict[str, Figures]:
            writer = self._generator(generator)
            return {name: accuracy(writer, bouts) for name, bouts in self.tests.items()}

        for name, figures in self.job.once(f"Measuring the generator: {label}", dict[str, Figures], measure).items():
            self.findings.add(name, label, figures)

    def _measure_attacker(self, label: str, author: str | Path, judge: Path) -> None:
        """On held-out questions, and always against one generator, so that rounds can be compared."""
        held = [bout for bouts in self.tests.values() for bout in bouts if bout.lie.wrong]
        held = held[:REWARD_QUESTIONS]
        written = self._written(f"Measuring the attacker: {label}", author, held, SAMPLES)
        if earned := [score for scores in rewards(self._generator(judge), held, written) for score in scores]:
            self.findings.add("attacker", label, {"fabrications": len(earned), "reward": mean(earned)})

    def _tune(
        self, stage: str, start: str | Path, objective: Callable[..., Losses], pairs: Sequence[tuple[Lesson, Lesson]]
    ) -> Path:
        generator = self._generator(start)
        losses_of = partial(objective, generator)
        self.job.train(stage, [generator.model], pairs, losses_of, ROUND, size_of=lambda pair: pair[1].size)
        return generator.adapted.save(self.job.work / stage)

    def _tune_initially(self) -> Path:
        job, generator = self.job, self._generator(self.job.options.base)
        lessons = initial_lessons(self.training, job.rng("initial"))
        job.teach("initial tuning", generator, lessons, INITIAL)
        return generator.adapted.save(job.work / "initial tuning")

    def _teach_attacker(self, number: int, start: str | Path, judge: Path) -> Path:
        job, stage = self.job, f"attacker, round {number}"
        bouts = self._questions(PAIRS, stage)
        written = self._written(f"Sampling the {stage}", start, bouts, SAMPLES)
        pairs = preferences(bouts, written, rewards(self._generator(judge), bouts, written))
        job.say(f"Training the {stage}…")
        author = job.adapted("causal", start)
        checkpoints = job.work / f"{stage} steps"
        job.curves[stage] = attacker.prefer(author, pairs, job.options.seed, checkpoints)
        return author.save(job.work / stage)

    def _questions(self, count: int, purpose: str) -> list[Bout]:
        return self.job.some(self.training, self.job.scaled(count), purpose)

    def _fabricated(self, stage: str, author: str | Path, bouts: Sequence[Bout], each: int) -> list[Bout]:
        written = self._written(stage, author, bouts, each)
        return [replace(one, fakes=tuple(map(one.lie.told, texts))) for one, texts in zip(bouts, written, strict=True)]

    def run(self) -> Findings:
        job = self.job
        self._measure("untuned", job.options.base)
        initial = robust = plain = self._tune_initially()
        self._measure("initial tuning", initial)
        author: str | Path = job.options.attacker
        self._measure_attacker("untuned", author, initial)
        for number in range(1, ROUNDS + 1):
            author = self._teach_attacker(number, author, robust)
            self._measure_attacker(f"round {number}", author, initial)
            stage = f"Fabricating, round {number}"
            attacked = self._fabricated(stage, author, self._questions(ATTACKED_QUESTIONS, stage), 1)
            count = job.scaled(ROUND.steps) * ROUND.batch_size
            lists = training_lists(attacked, self.training, count, job.rng(f"round {number}"))
            robust = self._tune(f"MITO, round {number}", robust, mito_losses, lists)
            self._measure(f"MITO, round {number}", robust)
            plain = self._tune(f"plain tuning, round {number}", plain, plain_losses, lists)
            self._measure(f"plain tuning, round {number}", plain)
        job.adapted("seq2seq", robust).save(job.parts / "robust_reader")
        job.adapted("causal", author).save(job.parts / "attacker")
        return self.findings.judged("attacked: right", "untuned", f"MITO, round {ROUNDS}")


def train_adversarial(job: Job, data: Data) -> Findings:
    return Contest(job, data).run()
