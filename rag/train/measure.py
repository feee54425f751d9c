"""Measures the product itself, as it was and with the run's parts loaded."""

from collections.abc import Callable, Sequence
from functools import partial
from statistics import mean

from rag.evaluate import run
from rag.evaluate.cases import Case
from rag.evaluate.scoring import auroc, token_f1
from rag.library import Library
from rag.train.data import Data
from rag.train.examples import answer_texts
from rag.train.job import Job
from rag.train.report import Figures, Findings

Extra = Callable[[Library, Sequence[Case]], Figures]  # what one recipe measures besides


def _answering(library: Library, cases: Sequence[Case]) -> Figures:
    outcomes = list(run.run(run.Pagewitness(library), cases))
    answered = [(one, one.answer) for one in outcomes if one.answer and not one.case.clarify]
    shares = {
        "answer F1": [
            max(token_f1(answer.short or "", gold) for gold in answer_texts(one.case))
            for one, answer in answered
            if one.case.answers
        ],
        "follow-ups right": [float(one.right) for one, _ in answered if one.case.is_follow_up],
    }
    figures = run.report(outcomes)["all"] | {name: 100 * mean(values) for name, values in shares.items() if values}
    judged = [(answer.confidence, one.right) for one, answer in answered if answer.confidence is not None]
    if len({right for _, right in judged}) == 2:
        figures["AUROC"] = auroc(*zip(*judged, strict=True))
    return figures


def before_and_after(job: Job, data: Data, most: int, extra: Extra) -> Findings:
    def measure(tuned: bool, cases: Sequence[Case]) -> Figures:
        with job.tuned_library() if tuned else Library(job.library.path, job.settings) as library:
            asked = [case for case in cases if case.docs]
            return (_answering(library, asked) if asked else {"questions": len(cases)}) | extra(library, cases)

    findings = Findings()
    for name, held in data.tests.items():
        cases = data.sample(held, job.options.most or most)
        for column in ("before", "after") if cases else ():
            figures = job.once(f"Measuring {name}, {column}", Figures, partial(measure, column == "after", cases))
            findings.add(name, column, figures)
    return findings
