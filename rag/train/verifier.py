"""CoV-RAG: one model learns to answer and to verify. The verdict is then fitted again, with its opinion."""

from collections.abc import Sequence
from functools import partial

from rag.evaluate.cases import Case
from rag.evaluate.scoring import auroc
from rag.library import Library
from rag.models.prompts import chain
from rag.train.chains import Trial, answering_lesson, trials_of
from rag.train.data import Data, hold_out
from rag.train.examples import Choice, Example
from rag.train.job import Job
from rag.train.loop import Losses, Plan
from rag.train.measure import before_and_after
from rag.train.report import Figures, Findings
from rag.train.verdicts import SIGNS, marked_readings
from rag.train.writers import Lesson, Writer

PLAN = Plan(steps=220, learning_rate=1e-3)
ANSWERS_IN_BATCH = 2
VERDICT_QUESTIONS = 300
TEST_QUESTIONS = 300


def verifier_losses(writer: Writer, batch: Sequence[tuple[Lesson, Lesson]]) -> Losses:
    """Each pair is an answer to give and a verification to write. The model can answer already, so that gets less."""
    answers, chains = zip(*batch, strict=True)
    return {"answer": writer.loss(answers[:ANSWERS_IN_BATCH]), "verification": writer.loss(chains)}


def _trials(job: Job, examples: Sequence[Example]) -> list[tuple[Example, Trial]]:
    reader, rng = job.models.reader(), job.rng("faults")
    return [(one, trial) for one in examples if one.query.english for trial in trials_of(one, reader, rng)]


def _on_made_faults(job: Job, data: Data, library: Library, cases: Sequence[Case]) -> Figures:
    """The model alone, untuned or tuned: how well the chance of a clean chain tells right answers from faults."""
    trials = [trial for _, trial in _trials(job, data.examples_of(cases))]
    if len({bool(trial.failed) for trial in trials}) < 2:
        return {}
    model = library.models.optional("verifier") or library.models.seq2seq(job.options.base)
    scores = [sum(model.log_chances(trial.prompt, chain())[:-1]) for trial in trials]
    return {"AUROC of the model alone, on made faults": auroc(scores, [not trial.failed for trial in trials])}


def train_verifier(job: Job, data: Data) -> Findings:
    # The verdict must see how the model does on documents that it has not learnt from.
    learnt, unseen, _ = hold_out([case for case in data.training if case.docs and not case.clarify], data.ids)
    examples = job.some(data.examples_of(learnt), job.scaled(PLAN.steps) * PLAN.batch_size, "examples")
    pairs = [(answering_lesson(example), trial.lesson) for example, trial in _trials(job, examples)]
    writer = Writer(job.adapted("seq2seq", job.models.name_of("verifier") or job.options.base))
    job.train(
        "verifier", [writer.model], pairs, partial(verifier_losses, writer), PLAN, size_of=lambda two: two[1].size
    )
    writer.adapted.save(job.parts / "verifier")

    def read() -> dict[str, list[Choice]]:
        with job.tuned_library() as library:
            return marked_readings(library, job.some(unseen, job.scaled(VERDICT_QUESTIONS), "verdict"))

    for name, choices in job.once("Reading, for the verdict", dict[str, list[Choice]], read).items():
        job.refit(name, choices, decay=1e-2, signs=SIGNS)
    findings = before_and_after(job, data, TEST_QUESTIONS, partial(_on_made_faults, job, data))
    return findings.judged("stated wrong").judged("AUROC")
