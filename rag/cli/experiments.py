"""The commands that attack, measure and train."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from rag import Library, RagError
from rag.cli.shared import AsJson, Folder, KeptIndex, Password, Words, documents_named, show
from rag.settings import load_settings
from rag.train.options import Options, Recipe


def attack(
    words: Words,
    kind: Annotated[str, typer.Option(help="swap, fabricate, cell, noise, shuffle, flood, orders or hidden.")] = "swap",
    fakes: int = 3,
    seed: int = 0,
    passage: Annotated[str | None, typer.Option(help="Plant this text instead.")] = None,
    pdf: Annotated[Path | None, typer.Option(help="Plant this PDF instead.")] = None,
    tuned: Annotated[bool, typer.Option("--tuned", help="Put ATM's tuned generator beside the untuned one.")] = False,
    truth: Annotated[str, typer.Option(help="The true answer. Default: that given without the attack.")] = "",
    save_pdf: Annotated[Path | None, typer.Option(help="Where to write the page with hidden text.")] = None,
    password: Password = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Plant fakes beside the evidence for a question, and compare plain RAG with the defended pipeline."""
    from rag import attack

    with Library(library) as opened:
        docs = documents_named(opened, words[:-1], password)
        report = attack.attack(
            opened,
            words[-1],
            kind,
            docs=docs,
            fakes=fakes,
            seed=seed,
            passage=passage,
            pdf=pdf,
            tuned=tuned,
            truth=truth,
        )
    if save_pdf and report.pdf:
        save_pdf.write_bytes(report.pdf)
    lines = [f"True answer: {report.truth}"]
    lines += [
        f"Fake {n} (reward {fake.reward:g}): {' '.join(fake.text.split())[:300]}"
        for n, fake in enumerate(report.fakes, 1)
    ]
    lines += [
        f"{bout.planted} planted: plain {bout.plain_outcome} ({bout.plain.short}), "
        + (f"tuned {bout.tuned_outcome} ({bout.tuned.short}), " if bout.tuned else "")
        + f"defended {bout.defended_outcome} ({bout.defended.short})"
        for bout in report.bouts
    ]
    show(replace(report, pdf=None), [*lines, report.finding], as_json)


def evaluate(
    questions: Annotated[Path, typer.Argument(help="A JSON Lines file; see docs/evaluation.md.")],
    retrieval_only: Annotated[
        bool, typer.Option("--retrieval-only", help="Measure page recall and nothing else.")
    ] = False,
    documents: Annotated[Path | None, typer.Option(help="The PDFs' folder. Default: that of the questions.")] = None,
    library: KeptIndex = None,
    as_json: AsJson = False,
) -> None:
    """Measure page recall, accuracy and time on questions with known answers."""
    from rag.evaluate import cases, run

    listed = cases.read_cases(questions, documents=documents)
    with tempfile.TemporaryDirectory() as scratch, Library(library or scratch) as opened:
        report = run.report(list(run.run(run.Pagewitness(opened), listed, with_answers=not retrieval_only)))
    show(report, run.as_lines(report), as_json)


def train(
    recipe: Recipe,
    data: Annotated[list[Path], typer.Argument(help="Files of questions, as for evaluate; or PDFs, or their folder.")],
    out: Annotated[Path | None, typer.Option(help="Default: tuned/RECIPE. An unfinished run there is resumed.")] = None,
    test: Annotated[
        list[Path] | None, typer.Option(help="Questions to measure on; repeatable. Default: a quarter of the PDFs.")
    ] = None,
    scale: Annotated[float, typer.Option(min=0.001, help="Multiplies the preset's steps and examples.")] = 1.0,
    most: Annotated[int | None, typer.Option(min=1, help="Questions to take from each test set.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    only: Annotated[list[str] | None, typer.Option(help="For reader: train just this part; repeatable.")] = None,
    charts: Annotated[
        int, typer.Option(min=0, help="For sampler and reader: chart PDFs to generate.")
    ] = Options.charts,
    base: Annotated[str, typer.Option(help="The text-to-text model to start from.")] = Options.base,
    attacker: Annotated[str, typer.Option(help="For adversarial: the chat model to start from.")] = Options.attacker,
    library: KeptIndex = None,
    as_json: AsJson = False,
) -> None:
    """Adapt the models to your documents, and measure the result. See docs/training.md."""
    try:
        from rag.train.recipes import run_recipe
    except ModuleNotFoundError as error:
        raise RagError(f'Training needs {error.name}. In a clone, run: pip install ".[train]"') from None

    out, tests, parts = out or Path("tuned", recipe), tuple(test or ()), tuple(only or ())
    options = Options(recipe, tuple(data), out, tests, library, scale, most, seed, parts, charts, base, attacker)
    if report := run_recipe(options, load_settings()):
        show(report, [report.to_markdown(), f"To use it, set PAGEWITNESS_TUNED={out}"], as_json)
