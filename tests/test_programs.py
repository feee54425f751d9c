"""The endpoints, through gradio_client and MCP; and two app processes that share a real Chroma server."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chromadb
import httpx
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from rag import Library, RagError, Settings
from rag.models.encoders import Embedder
from tests.conftest import REPORT
from tests.pdfs import FILLER, page_with, saved
from tests.servers import chroma_server, free_port, serving

FACT, QUESTION = "The north pier is 412 metres long.", "How long is the north pier?"
KEY = {"x-pagewitness-key": "k" * 32}


@pytest.fixture
def pier(tmp_path):
    return saved(page_with([FACT], page_with(FILLER)), tmp_path / "pier.pdf")


def as_uri(path):
    return "data:application/pdf;base64," + base64.b64encode(path.read_bytes()).decode()


def tool(url, name, headers=None, /, **arguments):
    """The tool's result, or the text of its error. With no name, the list of tools."""

    async def call():
        async with (
            httpx.AsyncClient(headers=headers, timeout=120) as http,
            streamable_http_client(f"{url}/gradio_api/mcp/", http_client=http) as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await session.initialize()
            if name is None:
                return (await session.list_tools()).tools
            result = await session.call_tool(name, arguments)
            return (
                result.content[0].text
                if result.isError
                else result.structuredContent.get("result", result.structuredContent)
            )

    with ThreadPoolExecutor(1) as thread:  # Playwright may have left an event loop on this one
        return thread.submit(asyncio.run, call()).result()


@pytest.fixture(scope="module")
def chroma(tmp_path_factory):
    with chroma_server(tmp_path_factory.mktemp("chroma")) as url:
        yield url


def stored(chroma, doc_id):
    return sum(one.count() for one in chromadb.HttpClient(chroma).list_collections() if one.name.startswith(doc_id))


@pytest.fixture(scope="module")
def public(tmp_path_factory, chroma):
    folder = tmp_path_factory.mktemp("public")
    settings = {"SPACE_ID": "example/pagewitness", "PAGEWITNESS_VISITOR_UPLOADS": "1", "PAGEWITNESS_CHROMA": chroma}
    with serving(folder, "--mcp", **settings) as url:
        yield url
    assert "Traceback" not in (folder / "log").read_text()


def test_a_client_has_a_library_of_its_own(public, pier, chroma):
    owner, stranger = Client(public, verbose=False), Client(public, verbose=False)
    assert (
        list(owner.view_api(return_format="dict")["named_endpoints"])
        == "/add /search /ask /check /review /documents /describe /remove".split()
    )
    added = owner.predict(handle_file(pier), api_name="/add")
    assert (added["name"], added["pages"], stored(chroma, added["id"])) == ("pier.pdf", 2, 0)
    answer = owner.predict(QUESTION, api_name="/ask")
    assert (answer["short"], answer["citations"][0]["page"]) == ("412 metres", 2)
    again = owner.predict("And in 1950?", conversation=answer["conversation"], trace=True, api_name="/ask")
    assert "How long" in again["understood"] and again["trace"] and not answer["trace"]
    assert [hit["text"] for hit in owner.predict("north pier", k=1, api_name="/search")] == [FACT]
    assert owner.predict("The north pier is 90 metres long.", api_name="/check")[0]["verdict"] == "contradicted"

    assert [cell["value"] for cell in owner.predict([QUESTION], api_name="/review")] == ["412 metres"]
    assert owner.predict(added["id"], {"period": "1931"}, api_name="/describe")["period"] == "1931"

    assert stranger.predict("north pier", api_name="/search") == []
    refused = [
        ("/ask", {"question": QUESTION, "docs": [added["id"]]}, "There is no document"),
        ("/ask", {"question": QUESTION, "conversation": answer["conversation"]}, "There is no conversation"),
        ("/remove", {"doc_id": added["id"]}, "There is no document"),
        ("/add", {"file": str(pier)}, "must be uploaded"),
        ("/add", {"file": handle_file(f"{public}/pier.pdf")}, "fetches nothing"),
        ("/add", {"file": {"path": str(pier)}}, "has expired"),
        ("/search", {"query": "pier", "k": "many"}, "argument k is wrong"),
    ]
    for name, arguments, message in refused:
        with pytest.raises(AppError, match=message):
            stranger.predict(**arguments, api_name=name)
    with pytest.raises(AppError, match="may keep 1"):
        owner.predict(handle_file(REPORT), api_name="/add")
    assert owner.predict(added["id"], api_name="/remove")["name"] == "pier.pdf"


def test_mcp_tools_reach_the_library_of_their_key(public, pier):
    listed = tool(public, None)
    assert [one.name for one in listed] == "add search ask check review documents describe remove".split()
    assert all(one.description and "request" not in one.inputSchema["properties"] for one in listed)
    assert "x-pagewitness-key" in tool(public, "documents")
    assert "must be uploaded" in tool(public, "add", KEY, file=str(REPORT))
    added = tool(public, "add", KEY, file=as_uri(pier), name="pier.pdf")
    assert tool(public, "ask", KEY, question=QUESTION)["short"] == "412 metres"
    assert tool(public, "describe", KEY, doc_id=added["id"], changes={}) == added
    assert added in Client(public, headers=KEY, verbose=False).predict(api_name="/documents")
    assert "There is no document" in tool(
        public, "search", {"x-pagewitness-key": "j" * 32}, query="pier", docs=[added["id"]]
    )


def test_two_app_processes_share_a_chroma_server_and_an_answering_model(chroma, pier, tmp_path, scripted_model):
    model, replies, requests = scripted_model
    replies.append(FACT)
    team = {
        "PAGEWITNESS_CHROMA": chroma,
        "PAGEWITNESS_LIBRARY": str(tmp_path / "library"),
        "PAGEWITNESS_LIGHT": "0",
        "PAGEWITNESS_ENDPOINT": model,
        "PAGEWITNESS_CHAT_MODEL": "scripted",
    }
    with (
        serving(tmp_path / "first", "--mcp", **team) as first,
        serving(tmp_path / "second", "--mcp", PAGEWITNESS_LOGIN="ada:tide", **team) as second,
        ThreadPoolExecutor(2) as threads,
    ):
        clients = Client(first, verbose=False), Client(second, auth=("ada", "tide"), verbose=False)
        added, again = threads.map(lambda client: client.predict(handle_file(pier), api_name="/add"), clients)
        assert added["id"] == again["id"] and stored(chroma, added["id"]) == 2
        assert not list(tmp_path.glob("library/chroma/*"))
        for_the_writer = "Describe the north pier"
        answers = list(threads.map(lambda client: client.predict(for_the_writer, api_name="/ask"), clients))
        assert [(one["claims"][0]["verdict"], one["citations"][0]["page"]) for one in answers] == [("supported", 2)] * 2
        assert len(requests) == 2

        login = {"authorization": "Basic " + base64.b64encode(b"ada:tide").decode()}
        assert added in tool(second, "documents", login)
        for headers in ({}, KEY, {"authorization": "Basic YWRhOm5v"}):
            assert httpx.post(f"{second}/gradio_api/mcp/", headers=headers, json={}).status_code == 401
        assert added not in tool(first, "documents", KEY | {"x-forwarded-for": "192.0.2.7"})
        assert tool(first, "add", file=str(REPORT.relative_to(Path.cwd())))["name"] == REPORT.name
        assert "outside the folder" in tool(first, "add", file=str(pier))

        clients[1].predict(added["id"], api_name="/remove")
        assert stored(chroma, added["id"]) == 0 and "412 metres" not in json.dumps(
            clients[0].predict("pier", api_name="/search")
        )


def test_another_library_finds_the_vectors_there_and_deletes_only_its_own(chroma, pier, tmp_path, monkeypatch):
    settings, other = Settings(chroma=chroma), saved(page_with(FILLER), tmp_path / "other.pdf")
    with Library(tmp_path / "first", settings) as first:
        doc_id, other_id = first.add(pier).id, first.add(other).id
    with Library(tmp_path / "second", settings) as second, monkeypatch.context() as patch:
        embedded, embed = [], Embedder.embed
        patch.setattr(Embedder, "embed", lambda self, texts, **how: embedded.extend(texts) or embed(self, texts, **how))
        second.add(pier)
        assert len(embedded) == 1  # its opening, which tells its kind; none of its passages
        second.remove(doc_id)
    assert (stored(chroma, doc_id), stored(chroma, other_id)) == (0, 1)
    with Library(tmp_path / "first", settings) as first:
        assert first.search("length of the jetty", [doc_id], 1)[0].signals["meaning"] > 0
    assert stored(chroma, doc_id) == 2


def test_a_chroma_server_that_is_down_is_named_and_nothing_is_lost(chroma, pier, tmp_path):
    down = Settings(chroma=f"http://127.0.0.1:{free_port()}", chroma_token="a-secret")
    with Library(tmp_path / "library", Settings(chroma=chroma)) as library:
        doc_id = library.add(pier).id
    with Library(tmp_path / "library", down) as library:
        with pytest.raises(RagError, match=r"Chroma server at 127\.0\.0\.1") as raised:
            library.search("pier")
        assert "a-secret" not in str(raised.value) and len(library.documents()) == 1
        library.remove(doc_id)
    assert stored(chroma, doc_id) == 2
    Library(tmp_path / "library", Settings(chroma=chroma)).close()
    assert stored(chroma, doc_id) == 0
