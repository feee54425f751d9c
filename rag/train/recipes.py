"""Runs a recipe from its files to its report."""

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict

from rag.errors import BadRequest
from rag.settings import Settings
from rag.train.adversarial import train_adversarial
from rag.train.data import Data, files_in, gather, is_pdf, read_questions
from rag.train.job import Job
from rag.train.loop import join_processes
from rag.train.options import Options
from rag.train.reader import train_reader
from rag.train.report import Findings, Report
from rag.train.sampler import train_sampler
from rag.train.verifier import train_verifier

RECIPES: dict[str, Callable[[Job, Data], Findings]] = {
    "sampler": train_sampler,
    "reader": train_reader,
    "verifier": train_verifier,
    "adversarial": train_adversarial,
}


def run_recipe(options: Options, settings: Settings) -> Report | None:
    """None in every process but the first."""
    started = time.monotonic()
    files, test_files = files_in(options.data), files_in(options.tests)
    if any(map(is_pdf, test_files)):
        raise BadRequest("--test takes files of questions. Without it, some of the PDFs are held out.")
    cases = [case for file in files if not is_pdf(file) for case in read_questions(file)]
    tests = {f"{file.parent.name}/{file.name}": read_questions(file) for file in test_files}
    state = join_processes(settings.device)
    # A run's documents and vectors are its own, and have no place in a shared cache.
    job = Job(options, settings.model_copy(update={"chroma": None}), files + test_files)
    with closing(job.library):
        data = gather(job, cases, list(filter(is_pdf, files)), tests, options.recipe in ("sampler", "reader"))
        findings = RECIPES[options.recipe](job, data)
        notes = [
            *data.notes,
            f"There were {len(data.training):,} training questions, and {len(data.examples):,} were placed in a PDF.",
            f"It took {(time.monotonic() - started) / 60:.0f} min{' since it was resumed' * job.resumed}.",
        ]
    state.wait_for_everyone()
    if not state.is_main_process:
        return None
    chosen = {name: value for name, value in asdict(options).items() if name not in ("data", "tests", "out", "library")}
    chosen["data"] = [file.name for file in files]
    report = Report(options.recipe, findings, sorted(path.stem for path in job.parts.iterdir()), notes, chosen)
    report.write(job.curves, options.out)
    for made in (*job.work.glob("questions.jsonl"), job.parts):
        made.replace(options.out / made.name)
    shutil.rmtree(job.work)
    return report
