"""The `pagewitness` command."""

import logging
import sys
import threading
from typing import Annotated

import typer

from rag import RagError
from rag.cli import documents, experiments, questions
from rag.cli.shared import Folder
from rag.logs import log, where
from rag.settings import load_settings

app = typer.Typer(
    help="Chat with PDFs. Every answer shows where it came from, and has been checked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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


app.command("list")(documents.list_documents)
for command in (
    documents.add,
    documents.describe,
    documents.remove,
    documents.trust,
    questions.search,
    questions.ask,
    questions.check,
    questions.review,
    questions.export,
    experiments.attack,
    experiments.evaluate,
    experiments.train,
):
    app.command()(command)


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
