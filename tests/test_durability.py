"""Kills, full disks, dead workers and other processes leave a library that opens whole."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pymupdf
import pytest

from rag import Library, RagError
from rag.pdf import workers
from tests.conftest import PAPER, REPORT
from tests.pdfs import FILLER, page_with, saved

STORED_LIBRARIES = sorted((Path(__file__).parent / "libraries").glob("format-*"))


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    document = pymupdf.open()
    for number in range(1, 61):
        page_with([*FILLER, f"Warehouse {number} holds {number * 37} barrels of herring."], document)
    return saved(document, tmp_path_factory.mktemp("ledger") / "ledger.pdf")


@pytest.mark.parametrize(
    "moment",
    ["files.Files.path", "catalogue.Catalogue.put_pages", "catalogue.Catalogue.put", "vectors.VectorCache.store"],
)
def test_a_kill_at_any_stage_of_indexing(tmp_path, ledger, moment):
    script = f"""
import os, rag
from rag.store import catalogue, files
from rag.retrieve import vectors
real = {moment}
{moment} = lambda *arguments: (real(*arguments), os.kill(os.getpid(), 9))
rag.Library({str(tmp_path)!r}).add({str(ledger)!r})
"""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run([sys.executable, "-c", script], **quiet, check=False).returncode == -signal.SIGKILL
    with Library(tmp_path) as library:
        if not library.documents():
            library.add(ledger)
        assert {hit.page for hit in library.search("herring", k=200)} == set(range(1, 61))
        assert library.documents()[0].stage == "ready"


def test_a_full_disk_is_a_message_and_loses_nothing(stocked, ledger):
    before = stocked.documents()
    [(pages,)] = stocked._database.run("PRAGMA page_count")
    stocked._database.run(f"PRAGMA max_page_count = {pages}")
    with pytest.raises(RagError, match="disk is full"):
        stocked.add(ledger)
    assert stocked.documents() == before
    stocked._database.run("PRAGMA max_page_count = 1000000")
    assert stocked.add(ledger).stage == "ready"


def test_a_worker_that_hangs_or_dies_is_replaced(ledger):
    pool = workers.Workers(1, niceness=0)
    with pytest.raises(workers.PdfFailure, match="too long"):
        pool.run("render", ledger, [(1, None)] * 500, 4000, seconds=0.5)
    assert len(pool.run("parse", ledger, [1], False, seconds=60)) == 1
    os.kill(next(iter(pool._idle.queue[0]._processes)), signal.SIGKILL)
    time.sleep(0.3)
    assert len(pool.run("parse", ledger, [1, 2], False, seconds=60)) == 2


def test_another_process_can_add_and_remove_meanwhile(library, ledger):
    def command(*words):
        return subprocess.Popen(
            [sys.executable, "-m", "rag.cli", *words, "--json", "--library", library.path], stdout=subprocess.PIPE
        )

    adding = command("add", REPORT, ledger)
    library.add(PAPER)
    library.add(ledger)
    report, _ = json.loads(adding.communicate()[0])
    assert library.chat().ask("When was Skerrow Ferries founded?").short == "1968"
    command("remove", report["id"]).communicate()
    assert report["id"] not in {hit.doc_id for hit in library.search("ferries", k=99)}


@pytest.mark.parametrize("stored", STORED_LIBRARIES, ids=lambda path: path.name)
def test_a_library_from_each_released_format_opens_whole(stored, tmp_path):
    with Library(shutil.copytree(stored, tmp_path / "library")) as library:
        [document] = library.documents()
        assert (document.name, document.pages, document.trusted) == ("pier.pdf", 1, True)
        chat = library.chat(conversation=library.conversations()[0].id)
        [answer] = chat.answers
        assert (answer.short, answer.citations[0].doc_id, answer.trace[-1].name) == (
            "412 metres",
            document.id,
            "verify",
        )
        assert library.page_image(document.id, answer.citations[0].page, answer.citations[0].bbox)
        assert chat.ask("When was the north pier finished?").short == "1931"
        if stored.name != "format-1":
            assert (document.source, [cell.value for cell in library.review().findings]) == ("Harbour Trust", ["1931"])
        assert library.review(["When was the north pier finished?"], name="New").fill()[0].value == "1931"


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.write_bytes(b"junk" * 999)]
)
def test_a_lost_catalogue_is_reported_and_the_pdfs_are_left_alone(stocked, harm):
    stocked.close()
    harm(stocked.path / "catalogue.sqlite")
    with pytest.raises(RagError, match=r"catalogue|cannot be read"):
        Library(stocked.path)
    assert len(list(stocked.path.glob("pdfs/*.pdf"))) == 3
