"""ATM's lists of passages, clean and attacked, and how well a generator answers from them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from statistics import mean

from rag.attack.forge import Lie
from rag.attack.sources import Source
from rag.attack.values import wrong_values
from rag.evaluate.scoring import contains, is_right, token_f1, tokens
from rag.models.prompts import answering
from rag.train.examples import Example, answer_texts
from rag.train.report import Figures
from rag.train.writers import Lesson, Writer

RETRIEVED, PLANTED = 3, 2  # passages in a list
UNATTACKED, BARE_LIES = 0.4, 0.3  # shares of the lists that the generator learns from
LIST_LENGTHS = (4, 1, 1)  # the odds that an attacked list keeps one retrieved passage, two and three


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
    attacked: Sequence[Bout], every: Sequence[Bout], count: int, rng: random.Random
) -> list[tuple[Lesson, Lesson]]:
    """Some hold no fake, or the generator would learn to shun whatever fits the question best, true or not.

    Most are cut short: telling a fake from the truth is learnt as well, and more examples fit in the time.
    """
    lists, fresh, fabricated = [], cycle(rng.sample(every, len(every))), cycle(attacked)
    for draw in (rng.random() for _ in range(count)):
        bout = next(fresh if draw < UNATTACKED + BARE_LIES else fabricated)
        if draw < UNATTACKED:
            bout = replace(bout, fakes=(), retrieved=bout.retrieved[: rng.randint(2, RETRIEVED)])
        else:
            [kept] = rng.choices(range(1, RETRIEVED + 1), LIST_LENGTHS)
            fakes = (*bout.fakes, bout.lie.told(""))[: rng.randint(1, PLANTED)]
            bout = replace(bout, fakes=fakes, retrieved=bout.retrieved[:kept])
        lists.append(bout.lists(rng))
    return lists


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
