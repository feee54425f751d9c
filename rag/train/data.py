"""The one data path: question files and bare PDFs in; examples, and test sets that share no document with them, out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from rag.errors import BadFile, BadRequest
from rag.evaluate.cases import Case, read_cases, write_cases
from rag.train.charts import chart_cases
from rag.train.examples import Example, examples_of
from rag.train.job import Job
from rag.train.labelling import label
from rag.train.loop import LOG_SECONDS

HELD_OUT = 4  # one document in so many
LABELLED = 400  # questions made from bare PDFs


def files_in(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the PDFs in it."""
    files = []
    for path in paths:
        if not path.exists():
            raise BadFile(f"{path} does not exist.")
        found = sorted(filter(is_pdf, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise BadFile(f"{path} holds no PDF.")
        files += [file.absolute() for file in found]
    return files


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def read_questions(path: Path) -> list[Case]:
    """Conversations of different files stay apart, whatever they are called."""
    cases = read_cases(path, for_training=True)
    return [replace(case, conversation=case.conversation and f"{path} {case.conversation}") for case in cases]


def conversations(cases: Sequence[Case]) -> list[list[Case]]:
    """A lone question is a conversation of one turn."""
    grouped = groupby(enumerate(cases), lambda pair: pair[1].conversation or pair[0])
    return [[case for _, case in turns] for _, turns in grouped]


@dataclass(frozen=True)
class Data:
    job: Job
    training: list[Case]
    tests: dict[str, list[Case]]
    ids: dict[str, str]  # each path's document
    notes: list[str]

    @cached_property
    def examples(self) -> list[Example]:
        return self.examples_of(self.training)

    def examples_of(self, cases: Sequence[Case]) -> list[Example]:
        return list(examples_of(cases, self.ids, self.job.library))

    def sample(self, cases: Sequence[Case], most: int) -> list[Case]:
        """About so many, with conversations kept whole."""
        chosen: list[Case] = []
        for turns in self.job.some(conversations(cases), most, "sample"):
            chosen += turns * (len(chosen) < most)
        return chosen


def hold_out(cases: Sequence[Case], ids: dict[str, str]) -> tuple[list[Case], list[Case], str]:
    """Training cases, test cases, and what they were split by: document, or page if there is one document."""
    unit = "document" if len({ids[path] for case in cases for path in case.docs}) > 1 else "page"

    def places(turns: Sequence[Case]) -> set[str]:
        documents = {ids[path] for case in turns for path in case.docs}
        return documents if unit == "document" else {str(page) for case in turns for page in case.pages}

    grouped = conversations(cases)
    every = sorted(set().union(*map(places, grouped)), key=lambda place: hashlib.sha256(place.encode()).digest())
    held = set(every[: max(1, len(every) // HELD_OUT)])
    training = [case for turns in grouped if not places(turns) & held for case in turns]
    testing = [case for turns in grouped if set() < places(turns) <= held for case in turns]
    if not training or not testing:
        raise BadRequest("Nothing can be held out for testing. Give questions on two PDFs or more, or set --test.")
    return training, testing, unit


def _added(job: Job, paths: Sequence[str], ids: dict[str, str]) -> None:
    def add() -> dict[str, str]:
        return {path: job.library.add(path).id for path in tqdm(fresh, "indexing", mininterval=LOG_SECONDS)}

    if fresh := [path for path in dict.fromkeys(paths) if path not in ids]:
        with job.state.main_process_first():
            ids |= add()


def gather(job: Job, cases: list[Case], pdfs: Sequence[Path], tests: dict[str, list[Case]], with_charts: bool) -> Data:
    ids, notes = dict[str, str](), []
    everything = [*cases, *(case for held in tests.values() for case in held)]
    _added(job, [*map(str, pdfs), *(path for case in everything for path in case.docs)], ids)
    if pdfs:
        sources, most = {ids[str(path)]: str(path) for path in pdfs}, job.scaled(LABELLED)
        made = job.once("Making questions", list[Case], lambda: label(job.library, sources, most, job.rng("label")))
        if not made:
            raise BadRequest("No question could be made from these PDFs. Give a file of questions.")
        if job.state.is_main_process:
            write_cases(made, job.work / "questions.jsonl")
        cases = cases + made
        notes.append(f"{len(made)} model-labelled questions were made from the PDFs: see questions.jsonl.")
    if tests:
        tested = {ids[path] for held in tests.values() for case in held for path in case.docs}
        if shared := next((path for case in cases for path in case.docs if ids[path] in tested), None):
            raise BadRequest(f"{Path(shared).name} is in both the training and the test data.")
    else:
        cases, held, unit = hold_out(cases, ids)
        tests = {"held out": held}
        notes.append(f"A quarter of the {unit}s was held out.")
    if with_charts and job.options.charts:
        folder, count = job.work.absolute() / "charts", max(2, job.options.charts)
        drawn = job.once("Drawing charts", list[Case], lambda: chart_cases(folder, count, job.rng("charts")))
        _added(job, [case.docs[0] for case in drawn], ids)
        learnt, held, _ = hold_out(drawn, ids)
        cases, tests = cases + learnt, tests | {"generated charts": held}
        notes.append(f"{count} PDFs of charts and diagrams were generated, with model-labelled questions.")
    return Data(job, cases, tests, ids, notes)
