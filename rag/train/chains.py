"""CoV-RAG's training data: right and wrong answers made from gold data, each with its chain of verification."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rag.attack.values import wrong_values
from rag.evaluate.scoring import is_right
from rag.language.words import coverage, terms
from rag.models import prompts
from rag.models.encoders import SpanReader
from rag.train.examples import Example, place_of
from rag.train.writers import Lesson

SENTENCES_CHARS = 200
SECOND_SOURCE = 0.25  # the share of examples with two references
SLANTS = ("the wonderful {}", "{}, sadly", "{}, which is excellent", "the disgraceful {}", "obviously just {}")


@dataclass(frozen=True)
class Trial:
    """An answer, and the scores that it should fail."""

    question: str
    passages: tuple[str, ...]
    answer: str
    cited: int
    failed: tuple[str, ...] = ()
    revised: str = ""

    @property
    def prompt(self) -> str:
        return prompts.verifying(self.question, self.passages, self.answer, self.cited)

    @property
    def lesson(self) -> Lesson:
        return Lesson(self.prompt, f"{prompts.chain(self.failed)} {self.revised}".strip())


def answering_lesson(example: Example) -> Lesson:
    passages = [example.shown(hit, SENTENCES_CHARS) for hit in filter(None, [example.gold, *example.negatives[:1]])]
    return Lesson(prompts.answering(example.question, sorted(passages)), example.answer or prompts.ABSTENTION)


def _from_wrong_references(example: Example, passage: str, reader: SpanReader) -> Trial | None:
    """What a reader makes of a passage that does not answer. The revision stresses the words that it lacks."""
    [span] = reader.read(example.question, [(passage, 0)])
    if not span or is_right(guess := passage[span.start : span.end].strip(), example.case.answers):
        return None
    wanted = [word.strip("?,.") for word in example.question.split() if terms(word)]
    revised = " ".join(sorted(wanted, key=lambda word: coverage(word, passage)))
    return Trial(example.question, (passage,), guess, 1, ("references", "correct"), revised)


def faults(right: Trial, example: Example, other: str, rng: random.Random) -> Iterator[Trial]:
    """The right answer spoilt in each way that applies."""
    gold = right.passages[right.cited - 1]
    yield replace(right, passages=(gold, other), cited=2, failed=("source",))
    yield replace(right, passages=(other, gold), cited=1, failed=("source",))
    yield replace(right, answer=f"{right.answer}, that is {right.answer}, and {other[:80]}", failed=("concise",))
    yield replace(right, answer=rng.choice(SLANTS).format(right.answer), failed=("neutral",))
    for wrong in wrong_values(right.answer, right.question, [gold, other], rng, 4):
        if not is_right(wrong, example.case.answers):
            yield replace(
                right, answer=wrong, failed=("correct", *(() if place_of(wrong, gold) else ("source", "true")))
            )


def trials_of(example: Example, reader: SpanReader, rng: random.Random) -> list[Trial]:
    """A right answer and one fault of it; or, where the documents do not say, a reader's guess."""
    if not example.negatives:
        return []
    other = example.shown(example.negatives[0], SENTENCES_CHARS)
    if not example.gold:
        return list(filter(None, [_from_wrong_references(example, other, reader)]))
    if not example.is_printed:
        return []
    gold = example.shown(example.gold, SENTENCES_CHARS)
    passages = tuple(rng.sample([gold, other], 2)) if rng.random() < SECOND_SOURCE else (gold,)
    right = Trial(example.question, passages, example.answer, passages.index(gold) + 1)
    misled = _from_wrong_references(example, other, reader) if rng.random() < 0.3 else None
    return [right, misled or rng.choice(list(faults(right, example, other, rng)))]
