"""Machines and states that we cannot have for real, forced with stand-ins."""

import logging
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rag import Settings
from rag.errors import StorageError
from rag.models import hub, network
from rag.pdf import workers
from rag.records import Element
from rag.retrieve.indexing import Job
from tests.conftest import PAPER, REPORT, SMALLEST_WRITER
from tests.pdfs import FILLER, page_with, saved


def test_a_card_that_torch_cannot_use_is_not_chosen(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr("torch.ones", refuse)
    monkeypatch.setattr(shutil, "which", lambda _: "/usr/bin/nvidia-smi")
    assert network.resolve_device.__wrapped__("auto") == "int8"


def test_a_cached_embedder_without_its_pooling_is_not_whole(tmp_path):
    for file in hub.fetch(Settings().embedder, "embedder").glob("*.*"):
        (tmp_path / file.name).symlink_to(file)
    assert hub._is_whole(tmp_path, "reranker") and not hub._is_whole(tmp_path, "embedder")


def test_an_old_python_is_refused_and_leaves_nothing(tmp_path):
    for name in ("run", ".python-version"):
        shutil.copy(Path(__file__).parent.parent / name, tmp_path)
    done = subprocess.run([tmp_path / "run"], env=os.environ | {"PYTHON": "false"}, capture_output=True, check=False)
    assert done.returncode and b"needs Python 3.14" in done.stderr and not (tmp_path / ".venv").exists()


def test_a_page_with_too_much_text_is_refused_and_the_rest_is_read(library, tmp_path):
    document = page_with(FILLER)
    document.new_page().insert_text((9, 9), "\n".join(["word " * 200] * 250), fontsize=1)
    added = library.add(saved(document, tmp_path / "flood.pdf"))
    assert "Page 2 was not read" in added.warnings[0] and "the limit is 200,000" in added.warnings[0]
    assert library.search("dredging")[0].page == 1


def test_time_spent_waiting_for_the_cpu_does_not_count():
    pool = workers.Workers(1, niceness=0)
    pool.run("outline", REPORT, seconds=60)
    worker = psutil.Process(pool._idle.queue[0].submit(os.getpid).result())
    pauses = [threading.Timer(0.05, worker.suspend), threading.Timer(4, worker.resume)]
    for pause in pauses:
        pause.start()
    assert len(pool.run("render", REPORT, [(1, None)] * 12, 1500, seconds=3)) == 12


def test_a_page_that_failed_for_a_passing_reason_is_read_again(library, tmp_path, monkeypatch):
    def crash(*_, **__):
        raise workers.PassingFailure("crashed the PDF reader")

    path = saved(page_with(FILLER), tmp_path / "minutes.pdf")
    monkeypatch.setattr(Job, "_in_worker", crash)
    assert library.add(path).warnings == ("Page 1 crashed the PDF reader.",)
    monkeypatch.undo()
    assert library.add(path).warnings == () and "dredging" in library.search("dredging")[0].text


def test_on_a_full_disk_other_files_can_be_asked_and_the_failed_one_removed(library, monkeypatch):
    def full(*_):
        raise StorageError("The disk is full.")

    library.add(REPORT)
    monkeypatch.setattr(library.retriever.shelf.cache, "store", full)
    failed = library.add(PAPER, wait=False)
    assert library.chat().ask("When was Skerrow Ferries founded?").short == "1968"
    assert library.check("Skerrow Ferries was founded in 1968.")[0].verdict == "supported"

    delete = library._catalogue.delete
    in_memory = lambda: library._database.run("PRAGMA journal_mode") == [("memory",)]  # noqa: E731
    monkeypatch.setattr(library._catalogue, "delete", lambda id: delete(id) if in_memory() else full())
    library.remove(failed.id)
    assert len(library.documents()) == 1


def test_a_parser_fault_is_logged_with_its_place_and_without_text(caplog):
    with caplog.at_level(logging.ERROR, "rag"), pytest.raises(workers.PdfFailure):
        workers.viewers().run("read_figure", REPORT, Element("figure", 1, ("SECRETWORD",) * 4, ""), seconds=60)
    assert "read_picture" in caplog.text and "SECRETWORD" not in caplog.text


def test_models_that_load_at_once_keep_their_tied_weights():
    from transformers import AutoModelForCausalLM

    from rag.models.modules import load_pretrained

    with ThreadPoolExecutor(2) as threads:
        models = threads.map(load_pretrained, [AutoModelForCausalLM] * 2, [hub.fetch(SMALLEST_WRITER)] * 2)
        assert all(model.lm_head.weight is model.get_input_embeddings().weight for model in models)
