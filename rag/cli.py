"""The `pagewitness` command."""

import logging
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from tqdm import tqdm

from rag import Answer, Document, Library, PasswordNeeded, RagError, to_markdown
from rag.errors import BadFile, UnknownId
from rag.exports import cited_places, highlighted_name, outcome, page_name
from rag.language.words import tidy
from rag.logs import log, where
from rag.models import hub
from rag.records import STAGE_NAMES
from rag.settings import load_settings
from rag.train.options import Options, Recipe

app = typer.Typer(
    help="Chat with PDFs. Every answer shows where it came from, and has been checked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Folder = Annotated[Path | None, typer.Option("--library", help="The library's folder. Default: in your data folder.")]
KeptIndex = Annotated[
    Path | None, typer.Option("--library", help="Keep the index here between runs. Default: a temporary folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Password = Annotated[str | None, typer.Option(help="For locked PDFs. Without it, you are asked.")]
Words = Annotated[
    list[str],
    typer.Argument(
        metavar="[DOCUMENT]... TEXT", help="PDF paths, or ids or names in the library (default: all); then the text."
    ),
]


def _print(result: object, lines: Sequence[str], as_json: bool) -> None:
    typer.echo(msgspec.json.encode(result).decode() if as_json else "\n".join(lines))


def _add(library: Library, path: Path, password: str | None) -> Document:
    with (
        ThreadPoolExecutor(1) as thread,
        tqdm(total=100, bar_format="{desc} {bar} {n:.0f}%", leave=False, disable=None, delay=0.5) as bar,
    ):
        adding = thread.submit(library.add, path, password)
        try:
            while not wait([adding], 0.2).done:
                for document in [one for one in library.documents() if one.stage != "ready"][-1:]:
                    bar.set_description_str(
                        hub.activity().text or f"{document.name}: {STAGE_NAMES[document.stage]}", refresh=False
                    )
                    bar.update(100 * document.progress - bar.n)
        except KeyboardInterrupt:
            library.close()  # or the thread would be waited for until it had finished
            raise
    if isinstance(adding.exception(), PasswordNeeded) and password is None and sys.stdin.isatty():
        return _add(library, path, typer.prompt(f"Password for {path.name}", hide_input=True, err=True))
    return adding.result()


def _stored(library: Library, reference: str) -> Document:
    found = [document for document in library.documents() if tidy(reference) in (document.id, document.name)]
    if len(found) > 1:
        raise UnknownId(f"Several documents are called {reference}. Give an id: {', '.join(one.id for one in found)}.")
    return found[0] if found else library.document(reference)


def _documents(library: Library, references: Sequence[str], password: str | None) -> list[str] | None:
    """A file is added; anything else names a document in the library."""
    known = {name for document in library.documents() for name in (document.id, document.name)}
    if strays := [text for text in references if tidy(text) not in known and not Path(text).exists()]:
        raise BadFile(f"{strays[0]} does not exist, as a file or as a document's id. (A question goes in quotes.)")
    return [
        (_add(library, Path(text), password) if Path(text).exists() else _stored(library, text)).id
        for text in references
    ] or None


def _describe(documents: Sequence[Document]) -> list[str]:
    lines = []
    for document in documents:
        flags = (
            ["sample"] * document.sample
            + ["trusted"] * document.trusted
            + ["not fully indexed"] * (document.stage != "ready")
        )
        lines.append(
            f"{document.id}  {document.name}  "
            f"({', '.join([f'{document.pages} page' + 's' * (document.pages > 1), *flags])})"
        )
        lines += [f"  warning: {warning}" for warning in document.warnings]
    return lines


def _tell(answer: Answer) -> list[str]:
    places = cited_places(answer) or answer.nearest
    status, _, value = outcome(answer).partition(": ")
    return [
        *[f"Understood as: {answer.understood}"] * (answer.understood != answer.question),
        f"[{status}] {value}".strip(),
        answer.text,
        *answer.notes,
        *(f"  - {option}" for option in answer.options),
        *(
            f"  {f'[{n}]' if answer.citations else 'nearest:'} {p.doc_name}, {page_name(p)}"
            for n, p in enumerate(places, 1)
        ),
    ]


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(envvar="GRADIO_SERVER_NAME", help="On any but loopback, each browser gets its own library.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(envvar="GRADIO_SERVER_PORT", help="Default: the first free one from 7860.")
    ] = None,
    mcp: Annotated[bool, typer.Option("--mcp", help="Also serve the endpoints as MCP tools.")] = False,
    library: Folder = None,
) -> None:
    """Start the web app."""
    from rag.ui.server import serve

    serve(load_settings(**({"library": library} if library else {})), host, port, mcp)


@app.command()
def add(files: list[Path], password: Password = None, library: Folder = None, as_json: AsJson = False) -> None:
    """Index PDFs. A bad file is reported, and the others go on."""
    added = []
    with Library(library) as opened:
        for path in files:
            try:
                added.append(_add(opened, path, password))
            except RagError as error:
                typer.echo(f"Error: {error}", err=True)
    if added or as_json:
        _print(added, _describe(added), as_json)
    raise typer.Exit(int(len(added) < len(files)))


@app.command("list")
def list_documents(library: Folder = None, as_json: AsJson = False) -> None:
    """List the library's documents."""
    with Library(library) as opened:
        documents = opened.documents()
    _print(documents, _describe(documents) or ["The library is empty."], as_json)


@app.command()
def remove(documents: list[str], library: Folder = None, as_json: AsJson = False) -> None:
    """Delete documents, by id or name, and all that was quoted from them."""
    with Library(library) as opened:
        found = {(document := _stored(opened, reference)).id: document for reference in documents}
        for doc_id in found:
            opened.remove(doc_id)
    _print(list(found.values()), [f"Removed {document.name}." for document in found.values()], as_json)


@app.command()
def trust(document: str, undo: bool = False, library: Folder = None, as_json: AsJson = False) -> None:
    """Let a document settle disagreements."""
    with Library(library) as opened:
        changed = opened.trust(_stored(opened, document).id, not undo)
    _print(changed, _describe([changed]), as_json)


@app.command()
def search(
    words: Words,
    k: Annotated[int, typer.Option("-k", "--k")] = 5,
    password: Password = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Find the passages, tables and figures that best match."""
    with Library(library) as opened:
        hits = opened.search(words[-1], _documents(opened, words[:-1], password), k)
    lines = [
        f"{hit.score:6.2f}  {hit.doc_name}, {page_name(hit)}, {hit.kind}\n        {' '.join(hit.text.split())[:200]}"
        for hit in hits
    ]
    _print(hits, lines or ["There is nothing to search. Add a PDF first."], as_json)


@app.command()
def ask(
    words: Words,
    follow_up: Annotated[bool, typer.Option("--continue", "-c", help="Carry on the latest conversation.")] = False,
    password: Password = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Answer a question, with citations."""
    with Library(library) as opened:
        latest = next((one.id for one in opened.conversations()), None) if follow_up else None
        answer = opened.chat(_documents(opened, words[:-1], password), conversation=latest).ask(words[-1])
    _print(answer, _tell(answer) + ["Reply with: pagewitness ask --continue REPLY"] * bool(answer.options), as_json)


@app.command()
def check(words: Words, password: Password = None, library: Folder = None, as_json: AsJson = False) -> None:
    """Mark each claim in a text as supported, contradicted or not found. A text of - is read from standard input."""
    with Library(library) as opened:
        claims = opened.check(
            sys.stdin.read() if words[-1] == "-" else words[-1], _documents(opened, words[:-1], password)
        )
    lines = []
    for claim in claims:
        lines.append(f"[{'disputed' if claim.backing else claim.verdict.replace('_', ' ')}] {claim.text}")
        lines += [
            f"  {place.doc_name}, {page_name(place)}: {place.text}"
            for place in (claim.evidence, claim.backing)
            if place and claim.verdict != "not_found"
        ]
    _print(claims, lines, as_json)


@app.command()
def export(
    highlights: Annotated[
        Path | None, typer.Option(help="Also write the cited PDFs, highlighted, into this folder.")
    ] = None,
    password: Annotated[str | None, typer.Option(help="Locks those copies. Needed if a PDF came locked.")] = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Print the latest conversation as Markdown, or as JSON with its traces."""
    with Library(library) as opened:
        if not opened.conversations():
            raise UnknownId("There is no conversation to export.")
        answers = opened.chat(conversation=opened.conversations()[0].id).answers
        for doc_id in {place.doc_id for answer in answers for place in cited_places(answer) if highlights}:
            assert highlights
            highlights.mkdir(parents=True, exist_ok=True)
            name = highlighted_name(opened.document(doc_id), f"-{doc_id[:6]}")
            (highlights / name).write_bytes(opened.highlighted_pdf(doc_id, answers, password))
    _print(answers, [to_markdown(answers)], as_json)


@app.command()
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
        docs = _documents(opened, words[:-1], password)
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
    _print(replace(report, pdf=None), [*lines, report.finding], as_json)


@app.command()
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
    _print(report, run.as_lines(report), as_json)


@app.command()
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
        _print(report, [report.to_markdown(), f"To use it, set PAGEWITNESS_TUNED={out}"], as_json)


@app.command()
def prepare() -> None:
    """Download and convert every built-in model now, so that the app can run offline."""
    from rag.models.registry import Models

    Models(load_settings()).prepare()


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    threading.excepthook = lambda raised: log.error(
        "A background task failed: %s", where(raised.exc_value or Exception())
    )
    try:
        app()
    except (RagError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)


if __name__ == "__main__":
    main()
