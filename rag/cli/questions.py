"""The commands that search, ask and check."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from rag import Library, to_markdown
from rag.cli.shared import AsJson, Folder, Password, Words, documents_named, show, telling
from rag.errors import BadRequest, UnknownId
from rag.exports import STATUS_NAMES, cited_places, highlighted_name, page_name
from rag.records import Kind


def search(
    words: Words,
    k: Annotated[int, typer.Option("-k", "--k")] = 5,
    kind: Annotated[Kind | None, typer.Option(help="Only this kind.")] = None,
    password: Password = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Find the passages, tables and figures that best match."""
    with Library(library) as opened:
        hits = opened.search(words[-1], documents_named(opened, words[:-1], password), k, kind)
    lines = [
        f"{hit.score:6.2f}  {hit.doc_name}, {page_name(hit)}, {hit.kind}\n        {' '.join(hit.text.split())[:200]}"
        for hit in hits
    ]
    show(hits, lines or ["There is nothing to search. Add a PDF first."], as_json)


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
        answer = opened.chat(documents_named(opened, words[:-1], password), conversation=latest).ask(words[-1])
    show(answer, telling(answer) + ["Reply with: pagewitness ask --continue REPLY"] * bool(answer.options), as_json)


def check(words: Words, password: Password = None, library: Folder = None, as_json: AsJson = False) -> None:
    """Mark each claim in a text as supported, contradicted or not found. A text of - is read from standard input."""
    with Library(library) as opened:
        claims = opened.check(
            sys.stdin.read() if words[-1] == "-" else words[-1], documents_named(opened, words[:-1], password)
        )
    lines = []
    for claim in claims:
        lines.append(f"[{'disputed' if claim.backing else claim.verdict.replace('_', ' ')}] {claim.text}")
        lines += [
            f"  {place.doc_name}, {page_name(place)}: {place.text}"
            for place in (claim.evidence, claim.backing)
            if place and claim.verdict != "not_found"
        ]
    show(claims, lines, as_json)


def review(
    documents: Annotated[list[str] | None, typer.Argument(help="Its rows: PDFs, folders, or ids or names.")] = None,
    questions: Annotated[list[str] | None, typer.Option("--question", "-q", help="A column; repeatable.")] = None,
    name: Annotated[str, typer.Option(help="Under which it is kept. What is not given stays as it was.")] = "Review",
    out: Annotated[Path | None, typer.Option(help="Also write it to this .xlsx or .csv file.")] = None,
    password: Password = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Ask each document each question, and keep the table of checked answers."""
    if out and out.suffix.lower() not in (".xlsx", ".csv"):
        raise BadRequest(f"{out} must end in .xlsx or .csv.")
    with Library(library) as opened:
        table = opened.review(questions or None, documents_named(opened, documents or [], password), name)
        if not (cells := len(table.questions) * len(table.documents)):
            raise BadRequest(f"{name} needs at least one document and one --question.")
        for _ in tqdm(table.stream(), total=cells, initial=len(table.findings), unit="cell", leave=False, disable=None):
            pass
        if out:
            out.write_bytes(table.to_csv() if out.suffix.lower() == ".csv" else table.to_xlsx())
        lines = []
        for document, row in table.grid():
            lines.append(document.name)
            for cell in filter(None, row):
                where = f" ({page_name(cell.place)})" if cell.place else ""
                lines.append(f"  {cell.question}  [{STATUS_NAMES[cell.status]}] {cell.value}{where}".rstrip())
        show(table.findings, lines, as_json)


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
    show(answers, [to_markdown(answers)], as_json)
