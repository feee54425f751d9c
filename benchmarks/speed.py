"""Time and memory, as ratios within one run."""

import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from statistics import median

import psutil
import pymupdf
import typer

from rag import Library, samples
from rag.evaluate.cases import read_cases

app = typer.Typer()

WARM_UP = samples.FOLDER / "ferry-annual-report.pdf"
QUESTIONS = (
    "How many people does the company employ?", "Where is the company's headquarters?", "What was net income?",
    "Who is the chief executive officer?", "What are the main risks from currency exchange rates?",
)  # fmt: skip


def excerpt(sources: list[Path], pages: int, out: Path) -> Path:
    """The first `pages` pages of these files, one after another."""
    with pymupdf.open() as document:
        for path in sources:
            with pymupdf.open(path) as source:
                if len(document) < pages:
                    document.insert_pdf(source, to_page=min(len(source), pages - len(document)) - 1, links=False)
        document.save(out)
    return out


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def peak_memory(process: psutil.Process) -> Iterator[list[float]]:
    """Yields a list that gathers the megabytes resident in the process and its workers."""
    readings, done = list[float](), threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.Error):
                readings.append(
                    sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]) / 2**20
                )

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield readings
    finally:
        done.set()


@app.command()
def indexing(sources: list[Path], pages: int = 100) -> None:
    """Upload to first answer, and to a full index, beside the baseline. Models and workers are warm for both."""
    from benchmarks.baseline import Baseline

    baseline = Baseline()

    def compare(path: Path, folder: str) -> str:
        with Library(Path(folder, "first")) as library:
            first = seconds(lambda: library.chat(library.add(path, wait=False)).ask(QUESTIONS[0]))
        with Library(Path(folder, "full")) as library:
            full = seconds(lambda: library.add(path))
        added: list[str] = []
        theirs = seconds(lambda: added.append(baseline.add(str(path))))
        answered = theirs + seconds(lambda: baseline.conversation(added)(QUESTIONS[0]))
        return (
            f"first answer {first:.1f} s against {answered:.1f} s ({answered / first:.1f}x); "
            f"full index {full:.1f} s against {theirs:.1f} s ({theirs / full:.1f}x)"
        )

    for source in [WARM_UP, *sources]:
        with tempfile.TemporaryDirectory() as folder:
            result = compare(excerpt([source], pages, Path(folder, source.name)), folder)
        if source != WARM_UP:
            print(f"{source.name}: {result}")


@app.command()
def one(path: Path) -> None:
    """Index one file with warm models, and print the seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
        library.chat(library.add(WARM_UP)).ask(QUESTIONS[0])
        with peak_memory(psutil.Process()) as readings:
            print(seconds(lambda: library.add(path)), max(readings))


@app.command()
def answering(questions: Path, documents: Path, library: Path, every: int = 5) -> None:
    """Written answers beside the usual stack with the same writer, and quick ones beside the usual stack."""
    from benchmarks.baseline import Baseline

    cases = [case for case in read_cases(questions, documents=documents) if not case.is_follow_up][::every]
    times: dict[str, list[tuple[float, float]]] = {"written": [], "quick": []}
    with Library(library) as opened:
        stacks = {"written": Baseline(opened.models.writer()), "quick": Baseline()}
        theirs = {name: cache(stack.add) for name, stack in stacks.items()}
        opened.chat(opened.add(cases[0].docs[0]), keep=False).ask("What is this about?")
        for case in cases:
            chat = opened.chat([opened.add(path) for path in case.docs], keep=False)
            ours = seconds(partial(chat.ask, case.question))
            kind = "written" if any(step.name == "write" for step in chat.answers[0].trace) else "quick"
            ask = stacks[kind].conversation([theirs[kind](path) for path in case.docs])
            times[kind].append((ours, seconds(partial(ask, case.question))))
    for kind, pairs in times.items():
        if pairs:
            ours, usual = map(median, zip(*pairs, strict=True))
            print(f"{len(pairs)} {kind} answers: median {ours:.2f} s against {usual:.2f} s ({usual / ours:.1f}x)")


@app.command()
def length(sources: list[Path]) -> None:
    """1,000 pages against 100, each in a process of its own. The 100 are every tenth page of the 1,000."""
    with tempfile.TemporaryDirectory() as folder:
        long = excerpt(sources, 1000, Path(folder, "long.pdf"))
        with pymupdf.open(long) as document:
            document.select(range(0, len(document), 10))
            document.save(short := Path(folder, "short.pdf"), garbage=1)
        runs = [
            subprocess.check_output([sys.executable, "-m", "benchmarks.speed", "one", path]).split()
            for path in (short, long)
        ]
    (short_time, short_memory), (long_time, long_memory) = (map(float, run) for run in runs)
    print(f"time {short_time:.1f} s to {long_time:.1f} s ({long_time / short_time:.1f}x);", end=" ")
    print(f"memory {short_memory:.0f} MB to {long_memory:.0f} MB ({long_memory / short_memory:.2f}x)")


@app.command()
def searching(source: Path, copies: int = 100) -> None:
    """`search` in 200 pages, and in 20,000: the same document's index and vectors, stored under many ids."""
    with tempfile.TemporaryDirectory() as folder:
        with Library(folder) as library:
            document = library.add(excerpt([source], 200, Path(folder, "200.pdf")))
        small = _search_times(folder)
        with sqlite3.connect(Path(folder, "catalogue.sqlite")) as database:
            for id in (f"{number:016x}" for number in range(1, copies)):
                database.execute(
                    "INSERT INTO documents SELECT ?, name, pages, 0, 0 FROM documents WHERE id = ?", (id, document.id)
                )
                database.execute(
                    "INSERT INTO progress SELECT ?, parser, json FROM progress WHERE doc = ?", (id, document.id)
                )
                database.execute(
                    "INSERT INTO parsed SELECT ?, parser, key, data FROM parsed WHERE doc = ?", (id, document.id)
                )
                shutil.copytree(Path(folder, "chroma", document.id), Path(folder, "chroma", id))
                Path(folder, "pdfs", f"{id}.pdf").hardlink_to(Path(folder, "pdfs", f"{document.id}.pdf"))
        large = _search_times(folder)
    print(
        f"median {small[1]:.3f} s to {large[1]:.3f} s ({large[1] / small[1]:.2f}x); first search after "
        f"opening {small[0]:.1f} s to {large[0]:.1f} s"
    )


def _search_times(folder: str) -> tuple[float, float]:
    with Library(folder) as library:
        library.models.warm()
        first, *rest = (seconds(partial(library.search, question)) for question in QUESTIONS * 4)
    return first, median(rest)


if __name__ == "__main__":
    app()
