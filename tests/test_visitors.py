import os
import time
from types import SimpleNamespace

import pytest

from rag import RagError, Settings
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
