"""The local and endpoint tiers: real models for the ordinary path, and a scripted server for the rare ones."""

import sys

import pymupdf
import pytest

from rag import Library, Partial, RagError, Settings, Stop, Stopped, to_markdown
from rag.attack import attack
from rag.models import hub
from rag.models.decoder import Decoder
from rag.models.generation import Message
from rag.models.registry import Models
from tests.conftest import API_KEY, SMALL_WRITER, SMALLEST_WRITER
from tests.pdfs import page_with, saved
from tests.servers import free_port, running

QUESTION = "Why are recordings made during rain discarded?"
SMALL = {"light": False, "max_rounds": 1}


def check_streamed_answer(folder, settings):
    cause = "The north pier was closed because its wooden piles had rotted."
    with Library(folder / "library", settings) as library:
        library.add(saved(page_with([cause]), folder / "pier.pdf"))
        *events, answer = library.chat().stream("Why was the north pier closed?")
    partials = [event.text for event in events if isinstance(event, Partial)]
    assert len(partials) > 1 and partials[1].startswith(partials[0]) and "rotted" in partials[-1]
    assert (answer.claims[0].verdict, answer.citations[0].text) == ("supported", cause)


def test_a_local_model(tmp_path):
    settings = Settings(chat_model=SMALL_WRITER, **SMALL)
    assert isinstance(Models(settings).writer(), Decoder)
    check_streamed_answer(tmp_path, settings)


def test_a_model_run_by_transformers_streams_and_stops(library):
    stop, pieces = Stop(), []
    with pytest.raises(Stopped):
        for piece in library.models.local(SMALLEST_WRITER).stream([Message("user", "Tell a long story.")], 400, stop):
            pieces.append(piece)
            stop.set()
    assert 0 < len(pieces) < 30


def test_a_real_openai_compatible_server(tmp_path):
    port, folder = free_port(), str(hub.fetch(SMALL_WRITER))
    command = [
        sys.executable,
        "-m",
        "transformers.cli.transformers",
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    with running(command, port, tmp_path / "log") as url:
        settings = Settings(endpoint=f"{url}/v1", chat_model=folder, endpoint_images=False, **SMALL)
        check_streamed_answer(tmp_path, settings)
        with Library(tmp_path / "library", settings) as library:
            chat = library.chat(conversation=library.conversations()[0].id)
            assert chat.check("The pier's piles had rotted.").status == "verified"
            assert "rotted" in to_markdown(chat.answers)
            assert next(
                pymupdf.open(stream=library.highlighted_pdf(library.documents()[0].id, chat.answers))[0].annots()
            )
            doc = library.add(saved(page_with(["The north pier is 412 metres long."]), tmp_path / "length.pdf"))
            report = attack(library, "How long is the north pier?", "fabricate", docs=doc, fakes=1)
            assert report.fakes[0].text and report.bouts[-1].defended_outcome in ("flagged", "right")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, f"bad key {API_KEY}"), "refused the key"),
        ((429, "slow down"), "rate limit"),
        ((500, API_KEY), r"failed \(500\)"),
        ((400, "maximum context length exceeded"), "does not fit"),
        (4.0, "did not reply within 2 seconds"),
        (b"data: {not json\n\n", "could not be read"),
        (b"<html></html>", "returned no answer"),
        ("<think>hmm", "returned no answer"),
        (b'data: {"error": {"message": "exceeds the available context size"}}\n\n', "does not fit"),
    ],
)
def test_each_failure_is_a_clear_message_without_the_key(scripted, reply, message):
    with pytest.raises(RagError, match=message) as raised:
        scripted(reply).ask(QUESTION)
    assert API_KEY not in str(raised.value) and raised.value.__cause__ is None


def test_an_overflow_is_retried_shorter_and_refused_images_are_left_out(scripted):
    said = "A filter bank reduces each recording to 40 bands."
    refusals = (400, "this model does not take images"), (400, "context length exceeded")
    answer = scripted(*refusals, said, docs=scripted.library.documents()[1]).ask("Explain Figure 1")
    assert said in answer.text
    with_images, plain, shorter = (request["messages"][-1]["content"] for request in scripted.requests[:3])
    assert with_images[1]["image_url"]["url"].startswith("data:image/jpeg;base64,")
    assert isinstance(plain, str) and len(shorter) < len(plain)


def test_stop_does_not_wait_for_a_silent_server(scripted):
    stop = Stop()

    def silence(_):
        stop.set()
        return 5.0

    with pytest.raises(Stopped):  # not the time-out
        list(scripted(silence).stream(QUESTION, stop))
    assert len(scripted.requests) == 1
