"""Follow-up understanding: a text-to-text model learns to finish what the rules make of a turn."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import mean

from rag.answer.followups import by_tuned_model, filled_in, rewriting_prompt
from rag.evaluate.cases import Case
from rag.evaluate.scoring import token_f1
from rag.language.words import is_english, terms
from rag.models.prompts import UNCHANGED
from rag.models.registry import Models
from rag.records import Answer, Cell
from rag.train.data import Data, conversations
from rag.train.examples import answer_texts
from rag.train.job import Job
from rag.train.loop import Plan
from rag.train.report import Figures
from rag.train.writers import Lesson, Writer

PLAN = Plan(steps=300, learning_rate=1e-3)
TOPIC_TURNS = 4


def _drafts(turns: Sequence[Case], cells: dict[int, tuple[Cell, ...]]) -> Iterator[tuple[Case, str, list[Answer]]]:
    """Each turn with the rules' draft and its history, had every answer been right. `cells` are by a case's id."""
    history, last_cells = list[Answer](), tuple[Cell, ...]()
    for case in turns:
        # A turn of a conversation may lean on the last, so without its rewrite there is nothing to go by.
        if history and not case.clarify and (case.rewrite or not case.conversation) and is_english(case.whole):
            filled = filled_in(case.question, history, last_cells)
            yield case, filled.question if filled else case.question, list(history)
        short = next(iter(answer_texts(case)), None)
        history.append(Answer(case.question, case.whole, "", "clarify" if case.clarify else "verified", short))
        last_cells = cells.get(id(case), last_cells)


def lessons_of(turns: Sequence[Case], cells: dict[int, tuple[Cell, ...]]) -> Iterator[Lesson]:
    """Where the rules did their work, there is also a lesson in which they missed it, as they will on new wording."""
    for case, by_rules, history in _drafts(turns, cells):
        for draft in dict.fromkeys([by_rules, case.question]):
            is_whole = set(terms(draft)) == set(terms(case.whole))
            yield Lesson(rewriting_prompt(case.question, draft, history), UNCHANGED if is_whole else case.whole)


def rewriting_f1(models: Models, cases: Sequence[Case]) -> Figures:
    """Of a turn as it is understood, against its rewrite."""
    model, scores = models.optional("rewriter"), []
    for turns in conversations(cases):
        for case, draft, history in _drafts(turns, {}):
            scores.append(
                token_f1(by_tuned_model(case.question, draft, history, model) if model else draft, case.whole)
            )
    return {"rewrite F1": 100 * mean(scores)} if scores else {}


def _changes_of_topic(cases: Sequence[Case]) -> Iterator[list[Case]]:
    """Lone questions on one document, one after another: these must be left as they are."""
    for _, group in groupby((case for case in cases if not case.conversation), lambda case: case.docs):
        lone = list(group)
        yield from (lone[start : start + TOPIC_TURNS] for start in range(0, len(lone), TOPIC_TURNS))


def train_rewriter(job: Job, data: Data) -> bool:
    """False if the data has no follow-up with its rewrite."""
    cells = {id(one.case): one.gold.element.cells for one in data.examples if one.gold}
    talks = [turns for turns in conversations(data.training) if turns[0].conversation]
    sources = [turns for turns in talks if turns[0].docs], [turns for turns in talks if not turns[0].docs]
    pools = [[lesson for turns in source for lesson in lessons_of(turns, cells)] for source in sources]
    if not any(pools):
        return False
    pools.append([lesson for turns in _changes_of_topic(data.training) for lesson in lessons_of(turns, cells)])
    # An equal share for each, so that a few conversations over one's own PDFs are not lost among public ones.
    share, rng = job.scaled(PLAN.steps) * PLAN.batch_size // sum(map(bool, pools)), job.rng("rewrites")
    lessons = [one for pool in filter(None, pools) for one in rng.sample(pool * (share // len(pool) + 1), share)]
    writer = Writer(job.adapted("seq2seq", job.models.name_of("rewriter") or job.options.base))
    job.teach("rewriter", writer, lessons, PLAN)
    writer.adapted.save(job.parts / "rewriter")
    return True
