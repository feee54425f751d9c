"""What the commands share: their options, finding a document by name, and printing."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from tqdm import tqdm

from rag import Answer, Document, Library, PasswordNeeded
from rag.errors import BadFile, UnknownId
from rag.exports import cited_places, outcome, page_name
from rag.language.words import tidy
from rag.models import hub
from rag.records import STAGE_NAMES
from rag.store.files import pdfs_in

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


def show(result: object, lines: Sequence[str], as_json: bool) -> None:
    typer.echo(msgspec.json.encode(result).decode() if as_json else "\n".join(lines))


def add_file(library: Library, path: Path, password: str | None) -> Document:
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
        return add_file(library, path, typer.prompt(f"Password for {path.name}", hide_input=True, err=True))
    return adding.result()


def stored(library: Library, reference: str) -> Document:
    found = [document for document in library.documents() if tidy(reference) in (document.id, document.name)]
    if len(found) > 1:
        raise UnknownId(f"Several documents are called {reference}. Give an id: {', '.join(one.id for one in found)}.")
    return found[0] if found else library.document(reference)


def documents_named(library: Library, references: Sequence[str], password: str | None) -> list[str] | None:
    """A file or folder is added; anything else names a document in the library."""
    known = {name for document in library.documents() for name in (document.id, document.name)}
    if strays := [text for text in references if tidy(text) not in known and not Path(text).exists()]:
        raise BadFile(f"{strays[0]} does not exist, as a file or as a document's id. (A question goes in quotes.)")
    ids = []
    for text in references:
        if (path := Path(text)).exists():
            ids += [add_file(library, file, password).id for file in (pdfs_in(path) if path.is_dir() else [path])]
        else:
            ids.append(stored(library, text).id)
    return ids or None


def listing(documents: Sequence[Document]) -> list[str]:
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
        lines += [f"  {line}" for line in (document.title, document.description) if line]
        lines += [f"  warning: {warning}" for warning in document.warnings]
    return lines


def telling(answer: Answer) -> list[str]:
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
