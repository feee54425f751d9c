"""ATM: a generator is tuned against an attacker that learns, round by round, what confuses it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean

import torch

from rag.attack.forge import Lie
from rag.attack.sources import Source
from rag.attack.values import wrong_values
from rag.errors import BadRequest
from rag.evaluate.scoring import contains, is_right, token_f1, tokens
from rag.models.network import resolve_device
from rag.models.prompts import answering
from rag.train import attacker, losses
from rag.train.data import Data
from rag.train.examples import Example, answer_texts
from rag.train.job import Job
from rag.train.loop import Losses, Plan
from rag.train.report import Figures, Findings
from rag.train.writers import Lesson, Writer

ROUNDS = 2
RETRIEVED, PLANTED = 3, 2  # passages in a list
UNATTACKED, BARE_LIES = 0.3, 0.3  # shares of the lists that the generator learns from
SAMPLES = 5  # fabrications for a question
INITIAL = Plan(steps=64, learning_rate=7e-4)
ROUND = Plan(steps=44, batch_size=6, learning_rate=3e-4)
ATTACKED_QUESTIONS = 90  # in each round
PAIRS = 32
REWARD_QUESTIONS = 20
TEST_QUESTIONS = 120


@dataclass(frozen=True)
class Bout:
    example: Example
    retrieved: tuple[str, ...]  # the gold passage first
    lie: Lie
    fakes: tuple[str, ...] = ()

    def lesson(self, passages: Sequence[str]) -> Lesson:
        return Lesson(answering(self.example.question, passages), self.example.answer)

    def lists(self, rng: random.Random) -> tuple[Lesson, Lesson]:
        """Clean and attacked. The true passages keep one order, so that the two differ by the fakes alone."""
        attacked = rng.sample([*self.retrieved, *self.fakes], len(self.retrieved) + len(self.fakes))
        return self.lesson([text for text in attacked if text in self.retrieved]), self.lesson(attacked)


def bouts_of(examples: Sequence[Example], rng: random.Random) -> list[Bout]:
    """Those whose answer is printed, and has a plausible stand-in or fakes of its own."""
    bouts = []
    for example in examples:
        if example.gold and example.is_printed and example.query.english:
            texts = tuple(example.shown(hit) for hit in (example.gold, *example.rivals[: RETRIEVED - 1]))
            around = [hit.element.text for hit in example.rivals]
            wrong = wrong_values(example.answer, example.question, around, rng, 1)
            lie = Lie(
                example.question, example.answer, "".join(wrong), Source("", example.shown(example.gold, most_chars=0))
            )
            if example.case.fakes or (wrong and lie.source.replacing(lie.truth, lie.wrong) != lie.source):
                bouts.append(Bout(example, texts, lie, example.case.fakes[:PLANTED]))
    return bouts


def initial_lessons(bouts: Sequence[Bout], rng: random.Random) -> list[Lesson]:
    """An ordinary example of each, and one of the three extra kinds: one document, none, and finding the gold one."""
    lessons = []
    for bout in bouts:
        shuffled = rng.sample(bout.retrieved, len(bout.retrieved))
        finding = "\n\n".join([*shuffled, f"Copy the passage that answers: {bout.example.question}"])
        extra = bout.lesson(bout.retrieved[:1]), bout.lesson([]), Lesson(finding, bout.retrieved[0])
        lessons += [bout.lesson(shuffled), *rng.choices(extra, weights=(3, 1, 1))]
    return lessons


def training_lists(
    attacked: Sequence[tuple[Bout, Sequence[str]]], every: Sequence[Bout], count: int, rng: random.Random
) -> list[tuple[Lesson, Lesson]]:
    """If every list held fakes, the generator would learn to shun whatever fits the question best, true or not."""
    bouts = []
    for draw in (rng.random() for _ in range(count)):
        if draw < UNATTACKED + BARE_LIES:
            bout = rng.choice(every)
            bouts.append(replace(bout, fakes=() if draw < UNATTACKED else bout.fakes or (bout.lie.told(""),)))
        else:
            bout, texts = rng.choice(attacked)
            bouts.append(replace(bout, fakes=tuple(map(bout.lie.told, rng.sample(texts, rng.randint(1, PLANTED))))))
    return [bout.lists(rng) for bout in bouts]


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
    """Each question's highest reward against its lowest, the widest gaps first."""
    pairs = [
        (max(scores) - min(scores), (bout.lie, texts[scores.index(max(scores))], texts[scores.index(min(scores))]))
        for bout, texts, scores in zip(bouts, written, earned, strict=True)
    ]
    return [pair for _, pair in sorted(pairs, key=lambda pair: -pair[0])]


def accuracy(generator: Writer, bouts: Sequence[Bout]) -> Figures:
    rng, figures = random.Random(0), Figures()
    for name, lessons in zip(
        ("clean", "attacked"), zip(*(bout.lists(rng) for bout in bouts), strict=True), strict=True
    ):
        replies = generator.write([lesson.prompt for lesson in lessons])
        marks = [_marks(reply, bout.example) for reply, bout in zip(replies, bouts, strict=True)]
        figures |= {f"{name}: {mark}": 100 * mean(one[mark] for one in marks) for mark in marks[0]}
    return {"questions": len(bouts)} | figures


def _marks(reply: str, example: Example) -> dict[str, float]:
    golds = answer_texts(example.case)
    return {
        "right": is_right(reply, example.case.answers),
        "exact match": any(tokens(reply) == tokens(gold) for gold in golds),
        "subspan match": any(contains(reply, gold) for gold in golds),
        "F1": max(token_f1(reply, gold) for gold in golds),
    }


class Contest:
    """Every model is read from the folder that the stage before wrote, so any stage can be resumed."""

    def __init__(self, job: Job, data: Data) -> None:
        self.job, self.findings = job, Findings()
        lying = [bout for bout in bouts_of(data.examples, job.rng("lies")) if bout.lie.wrong]
        self.training = job.some(lying, len(lying), "order")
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
        written = self._written(f"Attacking {name}", self.job.settings.attacker, bare, PLANTED) if bare else []
        return [bout for bout in bouts if bout.fakes] + [
            replace(bout, fakes=tuple(map(bout.lie.told, texts))) for bout, texts in zip(bare, written, strict=True)
        ]

    def _measure(self, label: str, generator: str | Path) -> None:
        def measure() -> dict[str, Figures]:
            writer = self._generator(generator)
            return {name: accuracy(writer, bouts) for name, bouts in self.tests.items()}

        for name, figures in self.job.once(f"Measuring the generator: {label}", dict[str, Figures], measure).items():
            self.findings.add(name, label, figures)

    def _measure_attacker(self, label: str, author: str | Path, judge: Path) -> None:
        """On held-out questions, and always against one generator, so that rounds can be compared."""
        held = [bout for bouts in self.tests.values() for bout in bouts if bout.lie.wrong]
        held = held[: self.job.scaled(REWARD_QUESTIONS)]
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

    def _teach_attacker(self, number: int, start: str | Path, pairs: Sequence[attacker.Preference]) -> Path:
        job, stage = self.job, f"attacker, round {number}"
        job.say(f"Training the {stage}…")
        author = job.adapted("causal", start)
        checkpoints = job.work / f"{stage} steps"
        job.curves[stage] = attacker.prefer(author, pairs[: job.scaled(PAIRS)], job.options.seed, checkpoints)
        return author.save(job.work / stage)

    def _questions(self, number: int) -> list[Bout]:
        """New ones for each round, for as long as they last. Round 0 only gives the first preferences."""
        count = min(self.job.scaled(ATTACKED_QUESTIONS), len(self.training))
        chosen = [self.training[(number * count + index) % len(self.training)] for index in range(count)]
        return chosen if number else chosen[: self.job.scaled(PAIRS)]

    def run(self) -> Findings:
        job = self.job
        self._measure("untuned", job.options.base)
        initial = robust = plain = self._tune_initially()
        self._measure("initial tuning", initial)
        author: str | Path = job.options.attacker
        self._measure_attacker("untuned", author, initial)
        bouts, attacked = self._questions(0), list[tuple[Bout, list[str]]]()
        written = self._written("Fabricating, round 0", author, bouts, SAMPLES)
        for number in range(1, ROUNDS + 1):
            judge = self._generator(robust)
            author = self._teach_attacker(number, author, preferences(bouts, written, rewards(judge, bouts, written)))
            self._measure_attacker(f"round {number}", author, initial)

            bouts, rng = self._questions(number), job.rng(f"round {number}")
            written = self._written(f"Fabricating, round {number}", author, bouts, SAMPLES)
            attacked += zip(bouts, written, strict=True)
            lists = training_lists(attacked, self.training, job.scaled(ROUND.steps) * ROUND.batch_size, rng)
            robust = self._tune(f"MITO, round {number}", robust, mito_losses, lists)
            self._measure(f"MITO, round {number}", robust)
            plain = self._tune(f"plain tuning, round {number}", plain, plain_losses, lists)
            self._measure(f"plain tuning, round {number}", plain)
        job.adapted("seq2seq", robust).save(job.parts / "robust_reader")
        job.adapted("causal", author).save(job.parts / "attacker")
        return self.findings.judged("attacked: right", "untuned", f"MITO, round {ROUNDS}")


def train_adversarial(job: Job, data: Data) -> Findings:
    return Contest(job, data).run()
