"""The commands that manage documents."""

from pathlib import Path
from typing import Annotated

import typer

from rag import Library, RagError
from rag.cli.shared import AsJson, Folder, Password, add_file, listing, show, stored
from rag.store.files import pdfs_in


def add(files: list[Path], password: Password = None, library: Folder = None, as_json: AsJson = False) -> None:
    """Index PDFs, or folders of them. A bad file is reported, and the others go on."""
    added = []
    files = [file for path in files for file in (pdfs_in(path) if path.is_dir() else [path])]
    with Library(library) as opened:
        for path in files:
            try:
                added.append(add_file(opened, path, password))
            except RagError as error:
                typer.echo(f"Error: {error}", err=True)
    if added or as_json:
        show(added, listing(added), as_json)
    raise typer.Exit(int(len(added) < len(files)))


def list_documents(library: Folder = None, as_json: AsJson = False) -> None:
    """List the library's documents."""
    with Library(library) as opened:
        documents = opened.documents()
    show(documents, listing(documents) or ["The library is empty."], as_json)


def describe(
    document: str,
    name: str | None = None,
    title: str | None = None,
    source: Annotated[str | None, typer.Option(help="Who it is from.")] = None,
    kind: str | None = None,
    period: Annotated[str | None, typer.Option(help="Such as 2023 or Q2 2023.")] = None,
    library: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Rename a document, or correct what it is."""
    with Library(library) as opened:
        doc_id = stored(opened, document).id
        changed = opened.describe(doc_id, name=name, title=title, source=source, kind=kind, period=period)
    show(changed, listing([changed]), as_json)


def remove(documents: list[str], library: Folder = None, as_json: AsJson = False) -> None:
    """Delete documents, by id or name, and all that was quoted from them."""
    with Library(library) as opened:
        found = {(document := stored(opened, reference)).id: document for reference in documents}
        for doc_id in found:
            opened.remove(doc_id)
    show(list(found.values()), [f"Removed {document.name}." for document in found.values()], as_json)


def trust(document: str, undo: bool = False, library: Folder = None, as_json: AsJson = False) -> None:
    """Let a document settle disagreements."""
    with Library(library) as opened:
        changed = opened.trust(stored(opened, document).id, not undo)
    show(changed, listing([changed]), as_json)
