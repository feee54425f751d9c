"""A removed document is gone from every file and answer, and takes nothing else with it."""

import subprocess
import sys

import pymupdf
import pytest
from typer.testing import CliRunner

from rag import Library, PasswordNeeded, Step, to_markdown
from rag.cli import app
from rag.exports import highlighted_name
from rag.records import Document
from tests.conftest import REPORT
from tests.pdfs import html_table, page_with, saved


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_chroma_writes_none_of_this_processs_memory(tmp_path):
    script = f"""
import numpy as np, pathlib
from rag.retrieve.vectors import VectorCache
cache = VectorCache(pathlib.Path({str(tmp_path)!r}, "chroma"))
for number in range(3):
    freed = [b"SECRETWORD" * size for size in (40, 100, 8_000, 17_000) for _ in range(50)]
    del freed
    cache.store(f"{{number:016x}}", "text", ["a"], np.ones((1, 384), np.float32))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert b"SECRETWORD" not in on_disk(tmp_path)
    unused = [path.read_bytes() for path in tmp_path.rglob("data_level0.bin")]
    assert len(unused) == 3 and (sys.platform != "linux" or not any(b"".join(unused)))


def test_vector_stores_that_may_hold_text_are_made_again(stocked):
    stocked.close()
    (stocked.path / "chroma.clean").unlink()
    next(stocked.path.rglob("length.bin")).write_bytes(b"SECRETWORD")
    with Library(stocked.path) as library:
        assert b"SECRETWORD" not in on_disk(library.path)
        assert library.chat().ask("When was Skerrow Ferries founded?").short == "1968"


def test_follow_ups_and_options_forget_its_words(library, add_html):
    rows = [["", "2023"], ["Zorbanite sales", "10"], ["Quellium sales", "20"], ["Costs", "5"]]
    doc = add_html(f"<p>The firm was founded by Ambrose Thackwray.</p>{html_table(rows)}")
    add_html("<p>The colour of the north pier is grey.</p>")
    chat = library.chat()
    for question in ("Who founded the firm?", "What is his favourite colour?", "What were sales in 2023?"):
        chat.ask(question)
    kept = library.chat().ask("What is the colour of the north pier?")
    assert b"Thackwray" in on_disk(library.path)
    library.remove(doc.id)
    assert not any(word in on_disk(library.path) for word in (b"Thackwray", b"Zorbanite", b"Quellium"))
    assert library.answer(kept.id).short == "grey" and len(chat.answers) == 3


def test_the_copy_that_a_killed_add_left_is_deleted(library):
    script = f"""
import os, rag
rag.library.workers.viewers = lambda: os.kill(os.getpid(), 9)
rag.Library({str(library.path)!r}).add({str(REPORT)!r})
"""
    subprocess.run([sys.executable, "-c", script], check=False)
    assert list(library.path.glob("pdfs/*.part"))
    library.remove(library.add(REPORT).id)
    assert not list(library.path.glob("pdfs/*"))


def test_a_question_outlasts_the_removal_of_another_document(stocked, monkeypatch):
    other, index = stocked.documents()[1], stocked.retriever.shelf.index

    def removing(*arguments):
        monkeypatch.undo()
        stocked.remove(other.id)
        return index(*arguments)

    monkeypatch.setattr(stocked.retriever.shelf, "index", removing)
    assert stocked.chat().ask("When was Skerrow Ferries founded?").short == "1968"


def test_a_removal_during_an_answer_is_not_undone_by_storing_it(stocked):
    chat = stocked.chat()
    for event in chat.stream("When was Skerrow Ferries founded?"):
        if isinstance(event, Step) and event.name == "verify":
            stocked.remove(stocked.documents()[0].id)
    assert "1968" not in chat.answers[0].to_json()


def test_the_highlighted_copy_of_a_locked_pdf_is_locked(library, tmp_path):
    options = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "tide"}
    doc = library.add(saved(page_with(["The pier is 412 metres long."]), tmp_path / "pier.pdf", **options), "tide")
    answers = [library.chat().ask("How long is the pier?")]
    with pytest.raises(PasswordNeeded, match="came locked"):
        library.highlighted_pdf(doc.id, answers)
    copy = pymupdf.open(stream=library.highlighted_pdf(doc.id, answers, "neap"))
    assert copy.needs_pass and copy.authenticate("neap")
    assert [note.info["content"] for note in copy[0].annots()] == [
        f"How long is the pier?\n{answers[0].status.title()}: 412 metres"
    ]


def test_a_conflict_is_exported_as_one(library, add_html):
    docs = [add_html(f"<p>The north pier is {length} metres long.</p>") for length in (412, 530)]
    answer = library.chat().ask("How long is the north pier?")
    [heading] = [line for line in to_markdown([answer]).split("\n") if line.startswith("**")]
    page = pymupdf.open(stream=library.highlighted_pdf(docs[0].id, [answer]))[0]
    for said in (heading, next(page.annots()).info["content"]):
        assert all(part in said for part in ("Sources disagree", "412 metres", "530 metres"))


def test_an_exports_name_fits_a_file_system(tmp_path):
    (tmp_path / highlighted_name(Document("0", "年度/报告" * 50 + ".pdf", 1), "-abcdef")).touch()
    assert len(list(tmp_path.glob("年度_报告*-abcdef-highlighted.pdf"))) == 1


def test_the_command_line_removes_by_a_name_that_was_tidied(library):
    library.add(REPORT, name="Ada’s  report.pdf")
    assert CliRunner().invoke(app, ["remove", "Ada’s  report.pdf", "--library", str(library.path)]).exit_code == 0
    assert library.documents() == []
