import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from rag import Library, Settings, samples
from rag.models.registry import Models
from tests.servers import scripted_endpoint

# Servers and commands inherit it. A test that wants a writer turns it off and names a small one.
os.environ["PAGEWITNESS_LIGHT"] = "1"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REPORT, PAPER, SLIDES = (samples.FOLDER / name for name in samples.QUESTIONS)
SMALL_WRITER, SMALLEST_WRITER = "HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
API_KEY = "sk-secret-key"


@pytest.fixture
def library(tmp_path):
    with Library(tmp_path / "library") as opened:
        yield opened


@pytest.fixture(scope="session")
def indexed_samples(tmp_path_factory):
    """A closed library folder that holds the three samples as ordinary documents."""
    folder = tmp_path_factory.mktemp("samples") / "library"
    with Library(folder) as opened:
        for path in (REPORT, PAPER, SLIDES):
            opened.add(path)
    return folder


@pytest.fixture
def stocked(indexed_samples, tmp_path):
    with Library(shutil.copytree(indexed_samples, tmp_path / "stocked")) as opened:
        yield opened


@pytest.fixture
def add_html(library, tmp_path):
    """Typesets HTML as a PDF and adds it to `library`."""
    from rag.pdf.compose import typeset

    def add(html, name=None):
        path = tmp_path / (name or f"{len(library.documents())}.pdf")
        path.write_bytes(typeset(html))
        return library.add(path)

    return add


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    from tests.tiny import tiny_models

    return tiny_models(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def scripted_model():
    with scripted_endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def scripted(stocked, scripted_model):
    """Returns a chat, on the samples or on `docs`, whose writer gives these replies in turn and repeats the last."""
    url, replies, requests = scripted_model
    chosen = Settings(light=False, endpoint=url, chat_model="scripted", api_key=API_KEY, endpoint_timeout=2)
    with Library(stocked.path, chosen) as library:

        def chat(*script, docs=None):
            replies[:] = script
            return library.chat(docs)

        chat.library, chat.requests = library, requests
        yield chat


@pytest.fixture(scope="module")
def browser():
    # Downloads happen here, not while a page is being waited for.
    Models(Settings()).warm()
    Models(Settings()).plain_reader()
    Models(Settings()).optional("robust_reader")
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-component-update"]
        )
