import base64
import os
import re
import time
from types import SimpleNamespace

import pytest

from rag import Answer, RagError, Settings
from rag.attack.arena import AttackReport, Bout
from rag.ui.actions import ACTIONS
from rag.ui.desk import Desk
from rag.ui.exchange import Exchange
from rag.ui.fillings import Fillings
from rag.ui.panels import Click, Visit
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


def opened(exchange, asked):
    return re.search(r'data-page="(\w+)"', exchange.open_page(asked))[1]


def done(exchange, asked, **click):
    """All that an action drew."""
    drawn = exchange.act(click, asked)
    while (drawn := drawn | exchange.updates(click, asked)).get("more"):
        pass
    return drawn


def test_a_pages_secret_is_no_use_to_another_visitor_and_goes_with_its_library(libraries, tmp_path):
    held, mine, theirs = libraries(False), request(), request(token="b" * 48)
    exchange = Exchange(held, Uploads(tmp_path))
    page = opened(exchange, mine)
    assert "documents" in exchange.updates({"page": page}, mine)
    assert exchange.updates({"page": page}, theirs) == {"forgotten": True}
    os.utime(held.of(mine).path / "visited", (0, 0))
    held.sweep()
    exchange.sweep()
    assert exchange.updates({"page": page}, mine) == {"forgotten": True}


@pytest.mark.parametrize("action", ["edit_model", "list_models", "try_model", "choose_model"])
def test_a_visitor_can_set_no_model(libraries, tmp_path, scripted_model, action):
    address, _, requests = scripted_model
    exchange, asked = Exchange(libraries(False), Uploads(tmp_path)), request()
    drawn = done(
        exchange, asked, page=opened(exchange, asked), action=action, kind="endpoint", address=address, text="m"
    )
    assert "Only the owner" in drawn["error"] and not requests and not exchange.libraries.of(asked).settings.endpoint


def test_a_key_stays_with_its_server_and_the_environment_overrules_an_older_choice(libraries, tmp_path, scripted_model):
    exchange, asked, address = Exchange(libraries(True), Uploads(tmp_path)), request(), scripted_model[0]
    page, library = opened(exchange, asked), exchange.libraries.lasting()

    def choose(address, key=""):
        done(
            exchange, asked, page=page, action="choose_model", kind="endpoint", address=address, text="m", password=key
        )
        return library.settings.api_key.get_secret_value()

    assert choose(address, "sk-tide") == choose(address) == "sk-tide"
    assert "sk-tide" not in str(done(exchange, asked, page=page, action="edit_model"))
    assert (library.path / "model.json").stat().st_mode & 0o077 == 0
    assert libraries(True).lasting().settings.endpoint == address
    assert libraries(True, chat_model="another").lasting().settings.endpoint is None
    assert choose(address.replace("/v1", "/v2")) == ""


def test_a_failed_upload_is_not_blamed_on_its_size(library, tmp_path):
    visit = Visit(library, Desk.at(library), Uploads(tmp_path), Turns(), Fillings(), True)
    list(ACTIONS["add"](visit, Click("add", text="small.pdf", number=100_000)))
    assert "did not reach the server" in visit.desk.errors[0]


def test_the_trace_saves_the_answer_that_it_shows(library, tmp_path):
    visit = Visit(library, Desk.at(library), Uploads(tmp_path), Turns(), Fillings(), True)
    shown, later = (Answer("How long?", "How long?", text, "unverified", id="plain") for text in ("412", "530"))
    visit.trace(shown)
    visit.desk.report = AttackReport("How long?", "swap", "412", (), (Bout(1, later, later, "fooled", "right"),))
    [saved_as] = ACTIONS["export_answer"](visit, Click("export_answer", id="plain"))
    assert base64.b64encode(shown.to_json().encode()).decode() in saved_as["download"]["uri"]
