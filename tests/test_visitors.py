import base64
import os
import time
from types import SimpleNamespace

import gradio as gr
import pytest
from gradio.state_holder import StateHolder

from rag import Answer, RagError, Settings
from rag.attack.arena import AttackReport, Bout
from rag.ui.actions import ACTIONS
from rag.ui.desk import Desk
from rag.ui.panels import Click, Visit
from rag.ui.screens import build, forget_pages
from rag.ui.turns import Turns
from rag.ui.uploads import Uploads
from rag.ui.visitors import COOKIE, Libraries
from tests.pdfs import FILLER, page_with, saved


def request(host="127.0.0.1:7860", token="a" * 48, username=None, **headers):
    return SimpleNamespace(headers={"host": host, **headers}, cookies={COOKIE: token}, username=username)


@pytest.fixture
def libraries(tmp_path):
    opened = []

    def make(on_loopback, **settings):
        opened.append(Libraries(Settings(library=tmp_path / "library", **settings), on_loopback))
        return opened[-1]

    yield make
    for one in opened:
        one.close()


@pytest.mark.parametrize(
    ("on_loopback", "asked", "lasting"),
    [
        (True, request(), True),
        (True, request("localhost:7860"), True),
        (True, request("[::1]:7860"), True),
        (True, request("pdfs.example"), False),
        (True, request(**{"x-forwarded-for": "192.0.2.7"}), False),
        (False, request(), False),
    ],
)
def test_only_this_machine_reaches_the_lasting_library(libraries, on_loopback, asked, lasting):
    held = libraries(on_loopback)
    assert held.is_lasting(held.of(asked)) == lasting


def test_each_cookie_has_its_own_library_which_expires(libraries):
    held = libraries(False, max_visitors=2)
    first, second = held.of(request()), held.of(request(token="b" * 48))
    assert first.path != second.path and held.of(request()) is first
    for token, message in (("c" * 48, "as many visitors"), ("../../library", "needs a cookie")):
        with pytest.raises(RagError, match=message):
            held.of(request(token=token))
    os.utime(first.path / "visited", (0, time.time() - 25 * 3600))
    held.sweep()
    assert not first.path.exists() and second.documents() == []


def test_a_file_being_added_takes_one_place_not_two(libraries, tmp_path):
    library, uploads = libraries(False, visitor_uploads=2).of(request()), Uploads(tmp_path)
    first, second, third = (saved(page_with([line]), tmp_path / f"{n}.pdf") for n, line in enumerate(FILLER))
    with uploads.room_in(library, False, first, "first"):
        library.add(first)
        with uploads.room_in(library, False, second, "second"), pytest.raises(RagError, match="may keep 2"):
            uploads.room_in(library, False, third, "third").__enter__()


def test_gradio_keeps_no_panel_and_nothing_of_an_expired_visitor(libraries, tmp_path):
    blocks = build(libraries(False), Uploads(tmp_path), Turns())
    StateHolder().set_blocks(blocks)
    panel, state = (
        next(key for key, block in blocks.blocks.items() if type(block) is kind) for kind in (gr.HTML, gr.State)
    )
    for name, owner in (("here", tmp_path), ("expired", tmp_path / "deleted")):
        blocks.state_holder[name][state] = Desk(owner)
        blocks.state_holder[name]._update_value_in_config(panel, "SECRETWORD")
    forget_pages(blocks)
    assert list(blocks.state_holder.session_data) == ["here"]
    assert "SECRETWORD" not in str(blocks.state_holder["here"].config_values)


def test_a_failed_upload_is_not_blamed_on_its_size(library, tmp_path):
    visit = Visit(library, Desk(), Uploads(tmp_path), Turns(), True)
    list(ACTIONS["add"](visit, Click("add", text="small.pdf", number=100_000)))
    assert "did not reach the server" in visit.desk.errors[0]


def test_the_trace_saves_the_answer_that_it_shows(library, tmp_path):
    visit = Visit(library, Desk(), Uploads(tmp_path), Turns(), True)
    shown, later = (Answer("How long?", "How long?", text, "unverified", id="plain") for text in ("412", "530"))
    visit.trace(shown)
    visit.desk.report = AttackReport("How long?", "swap", "412", (), (Bout(1, later, later, "fooled", "right"),))
    [saved_as] = ACTIONS["export_answer"](visit, Click("export_answer", id="plain"))
    assert base64.b64encode(shown.to_json().encode()).decode() in saved_as["download"]
