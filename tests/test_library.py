import json
import shutil
import sqlite3
import threading

import pymupdf
import pytest

from rag import Library, PasswordNeeded, RagError, Settings
from rag.models.encoders import Embedder, ImageEmbedder
from rag.pdf import workers
from tests.conftest import PAPER, REPORT
from tests.pdfs import FILLER, page_with, saved

FACT = "The north pier is 412 metres long."


def files_in(library):
    return sorted(path.name for folder in ("pdfs", "chroma") for path in (library.path / folder).glob("*"))


@pytest.fixture
def embedded(monkeypatch):
    """What gets embedded for an index from here on."""
    seen, text, image = [], Embedder.embed, ImageEmbedder.embed
    monkeypatch.setattr(
        Embedder,
        "embed",
        lambda self, items, background=False: seen.extend(items * background) or text(self, items, background),
    )
    monkeypatch.setattr(ImageEmbedder, "embed", lambda self, items: seen.extend(items) or image(self, items))
    return seen


def test_the_documented_interface(tmp_path):
    with Library(tmp_path / "new" / "folder") as library:
        doc = library.add(str(REPORT))
        assert (doc.name, doc.pages, doc.warnings) == ("ferry-annual-report.pdf", 4, ())
        hits = library.search("cost of fuel", docs=[doc.id], k=5)
        assert len(hits) == 5 and {hit.doc_id for hit in hits} == {doc.id}
        chat = library.chat(docs=[doc.id])
        answer = chat.ask("What was revenue in 2023?")
        assert (answer.short, answer.status, answer.citations[0].page) == ("48.2", "verified", 3)
        assert pymupdf.open(REPORT)[2].get_textbox(answer.citations[0].bbox).strip() == "48.2"
        assert json.loads(answer.to_json())["trace"][0]["name"] == "understand"
        assert chat.ask("And the year before?").short == "41.5"
        library.remove(doc.id)
        assert library.documents() == []


@pytest.mark.parametrize("k", [0, 1, 13, 500])
def test_search_gives_the_best_k_in_order(stocked, k):
    everything, hits = stocked.search("swarm detector", k=500), stocked.search("swarm detector", k=k)
    assert hits == everything[:k] and len(everything) > 13
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_adding_again_or_restarting_embeds_nothing(stocked, embedded, tmp_path):
    before = stocked.documents()
    assert stocked.add(shutil.copy(REPORT, tmp_path / "renamed.pdf")) == before[0]
    assert stocked.search("passengers")
    assert stocked.documents() == before and embedded == []


def test_another_model_gets_a_cache_of_its_own(stocked, embedded):
    doc = stocked.documents()[1].id
    before = stocked.search("battery", [doc])
    with Library(stocked.path, Settings(device="cpu")) as other:
        assert other.search("battery", [doc])[0].bbox == before[0].bbox  # torch and int8 agree
    made = len(embedded)
    with Library(stocked.path) as again:
        assert again.search("battery", [doc]) == before
    assert 0 < made == len(embedded)


@pytest.mark.parametrize(
    "harm", [shutil.rmtree, lambda folder: [path.write_bytes(b"junk" * 999) for path in folder.glob("*/*.sqlite3")]]
)
def test_a_lost_or_damaged_chroma_folder_is_rebuilt(stocked, harm):
    before = stocked.search("how long does the battery last")
    harm(stocked.path / "chroma")
    with Library(stocked.path) as reopened:
        assert reopened.search("how long does the battery last") == before


def test_conversations_survive_a_restart(stocked):
    chat = stocked.chat()
    first = chat.ask("What was freight in 2023?")
    stocked.close()
    with Library(stocked.path) as reopened:
        [conversation] = reopened.conversations()
        resumed = reopened.chat(conversation=conversation.id)
        assert resumed.answers == [first]
        assert reopened.page_image(first.citations[0].doc_id, first.citations[0].page)[:2] == b"\xff\xd8"
        assert resumed.ask("And in 2021?").short == "10.6"
        reopened.delete_conversation(conversation.id)
        assert reopened.conversations() == []


def test_remove_leaves_nothing_of_the_document_on_disk(stocked, tmp_path):
    doc = stocked.add(
        saved(
            page_with(["The Zyzzogeton pier is 412 metres long.", "Ferries carried passengers there."]),
            tmp_path / "a.pdf",
        )
    )
    chat = stocked.chat()
    assert chat.ask("How long is the pier?").short == "412 metres"
    other = chat.ask("How many passengers did the ferries carry in 2023?")
    assert "Zyzzogeton" in other.to_json()  # in its trace
    stocked.remove(doc.id)
    for path in stocked.path.rglob("*"):
        assert doc.id not in path.name
        assert path.is_dir() or not any(word in path.read_bytes() for word in (b"Zyzzogeton", b"412 metres"))
    assert [answer.short for answer in chat.answers] == [None, other.short]


BAD_FILES = {
    "is empty": lambda path: path.write_bytes(b""),
    "is not a PDF": lambda path: path.write_text("<html>Sign in</html>"),
    "truncated": lambda path: path.write_bytes(REPORT.read_bytes()[:30_000]),
    "is damaged": lambda path: path.write_bytes(b"%PDF-1.7\n" + bytes(range(256)) * 9),
    "does not exist": lambda path: None,
    "is a folder": lambda path: path.mkdir(),
    "needs a password": lambda path: page_with([FACT]).save(
        path, encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide"
    ),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_changes_nothing(library, tmp_path, cause):
    BAD_FILES[cause](tmp_path / "bad.pdf")
    with pytest.raises(RagError, match=f"^bad.pdf .*{cause}"):
        library.add(tmp_path / "bad.pdf")
    assert library.documents() == [] == files_in(library)


def test_passwords(library, tmp_path):
    locked = saved(
        page_with([FACT]), tmp_path / "locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="spring tide"
    )
    with pytest.raises(PasswordNeeded, match="wrong"):
        library.add(locked, password="neap")
    assert library.page_image(library.add(locked, password="spring tide").id, 1)
    owner_only = saved(
        page_with(FILLER), tmp_path / "owner.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="x", permissions=0
    )
    assert "harbour board" in library.search("board", [library.add(owner_only).id])[0].text
    assert not any(b"spring tide" in path.read_bytes() for path in library.path.rglob("*") if path.is_file())


def test_odd_names_and_two_files_of_one_name(library, tmp_path):
    name = "港 '; DROP TABLE <b>%s {x} #1.PDF"
    for folder, line in (("a", FACT), ("b", FILLER[0])):
        (tmp_path / folder).mkdir()
        library.add(saved(page_with([line]), tmp_path / folder / name))
    assert [document.name for document in library.documents()] == [name, name.replace(".PDF", " (2).PDF")]
    assert [library.search("pier", [doc.id])[0].text for doc in library.documents()] == [FACT, FILLER[0]]


def test_bad_requests(stocked, library):
    for call, message in [
        (lambda: stocked.chat().ask(" \u200b\n"), "question is empty"),
        (lambda: stocked.chat().ask("why " * 600), "the limit is 2,000"),
        (lambda: stocked.search("pier", ["nope"]), "no document with the id 'nope'"),
        (lambda: stocked.chat(["nope"]), "no document with the id"),
        (lambda: stocked.remove("../catalogue"), "no document with the id"),
        (lambda: stocked.search("pier", k=-1), "k must be"),
        (lambda: stocked.page_image(stocked.documents()[0].id, 99), "has no page 99"),
        (lambda: library.chat().ask("How long is it?"), "no document to ask"),
        (lambda: Library(REPORT), "cannot be read or written"),
    ]:
        with pytest.raises(RagError, match=message):
            call()


def test_limits(tmp_path):
    (tmp_path / "big.pdf").write_bytes(b"%PDF-" + bytes(2**20))
    with Library(tmp_path / "library", Settings(max_pages=3, max_file_mb=1)) as library:
        for path, message in ((REPORT, "4 pages; the limit is 3"), (tmp_path / "big.pdf", "the limit is 1 MB")):
            with pytest.raises(RagError, match=message):
                library.add(path)
        assert files_in(library) == []


def test_a_model_that_cannot_be_downloaded_leaves_the_library_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with Library(tmp_path, Settings(embedder="example/absent")) as library:
        with pytest.raises(RagError, match="example/absent could not be downloaded"):
            library.add(PAPER)
        assert library.documents() == [] == files_in(library)


def test_an_unreadable_page_is_a_warning_and_the_rest_is_kept(library, tmp_path, monkeypatch):
    run = workers.Workers.run

    def fail_on_page_two(self, task, *arguments, seconds):
        if task == "parse" and 2 in arguments[1]:
            raise workers.PdfFailure("took too long to read")
        return run(self, task, *arguments, seconds=seconds)

    monkeypatch.setattr(workers.Workers, "run", fail_on_page_two)
    document = pymupdf.open()
    for number in range(9):
        page_with([f"Berth {number} is sound."], document)
    assert library.add(saved(document, tmp_path / "a.pdf")).warnings == ("Page 2 took too long to read.",)
    assert {hit.page for hit in library.search("berth", k=20)} == set(range(1, 10)) - {2}


def test_a_partial_index_says_so_and_waits_before_not_found(library, monkeypatch):
    release, embed = threading.Event(), Embedder.embed
    monkeypatch.setattr(
        Embedder,
        "embed",
        lambda self, items, background=False: (not background or release.wait(60)) and embed(self, items, background),
    )
    assert library.add(REPORT, wait=False).stage == "embedding"
    early = library.chat().ask("When was the company founded?")
    assert early.short == "1968" and "partial index" in early.notes[0]
    for event in library.chat().stream("Who is the chief executive?"):
        if getattr(event, "name", "") == "wait":
            release.set()
    assert release.is_set() and (event.status, event.notes) == ("not_found", ())
    assert library.add(REPORT).stage == "ready"


def test_samples_are_searched_only_when_asked_for(library):
    sample = library.add(PAPER, sample=True)
    assert library.search("swarm") == [] != library.search("swarm", [sample.id])


def test_a_newer_format_is_refused_untouched(library):
    library.close()
    sqlite3.connect(library.path / "catalogue.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(RagError, match="newer Pagewitness"):
        Library(library.path)
