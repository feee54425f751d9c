"""In Chromium: a turn belongs to its conversation, whatever becomes of the page that asked it."""

import shutil
import threading

import pytest
from playwright.sync_api import expect

from tests.browsing import ask, delete, visiting
from tests.servers import scripted_endpoint, serving

RISKS = "What are the main risks?"
FIRST, LAST = "A late grid connection at Alderhythe", "More frequent winter storms"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """As on a Space, with a writer that stops halfway until it is let go on."""
    folder = tmp_path_factory.mktemp("turns")
    with scripted_endpoint() as (model, replies, _):
        writer = {"PAGEWITNESS_LIGHT": "0", "PAGEWITNESS_ENDPOINT": model, "PAGEWITNESS_CHAT_MODEL": "scripted"}
        with serving(folder, SPACE_ID="example/pagewitness", **writer) as url:
            yield url, replies
    assert "Traceback" not in (folder / "log").read_text() and "ERROR" not in (folder / "log").read_text()


def begin(page, replies):
    """Asks, and returns the Event that lets the writer finish."""
    go_on = threading.Event()
    replies[:] = [[f"- {FIRST}\n", go_on, f"- {LAST}\n"]]
    expect(page.locator(".document.ready")).to_have_count(3)
    page.get_by_label("Question", exact=True).fill(RISKS)
    page.keyboard.press("Enter")
    expect(page.locator(".draft")).to_contain_text(FIRST)
    return go_on


# It comes before the shared server has started, so that only one is in memory at a time.
def test_a_question_outlasts_a_restart(browser, tmp_path, scripted_model, indexed_samples):
    shutil.copytree(indexed_samples, tmp_path / "library")
    model, replies, _ = scripted_model
    writer = {"PAGEWITNESS_LIGHT": "0", "PAGEWITNESS_ENDPOINT": model, "PAGEWITNESS_CHAT_MODEL": "scripted"}
    with serving(tmp_path, **writer) as url, visiting(browser, url) as page:
        go_on = begin(page, replies)
    go_on.set()
    with serving(tmp_path, **writer) as url, visiting(browser, url) as page:
        expect(page.locator("#live")).to_contain_text(RISKS)
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#thread .answer")).to_contain_text(LAST)


def test_a_reload_a_new_conversation_and_a_dropped_connection(browser, app):
    url, replies = app
    with visiting(browser, url) as page:
        go_on = begin(page, replies)
        expect(page.get_by_label("Question", exact=True)).to_have_value("")
        page.reload()
        expect(page.locator(".draft")).to_contain_text(FIRST)

        page.get_by_label("New conversation").click()
        expect(page.locator(".welcome")).to_be_visible()
        expect(ask(page, "When was the company founded?")).to_contain_text("1968")
        page.locator(".conversation .title", has_text=RISKS).click()
        expect(page.get_by_role("button", name="Stop")).to_be_visible()

        page.context.set_offline(True)
        go_on.set()
        page.context.set_offline(False)
        expect(page.locator("#thread .answer")).to_contain_text(LAST)
        expect(page.locator("#thread .turn")).to_have_count(1)


def test_an_answer_does_not_pull_the_page_back_or_revive_a_deleted_conversation(browser, app):
    url, replies = app
    with visiting(browser, url) as page:
        go_on = begin(page, replies)
        page.get_by_label("Delete conversation").click()
        expect(page.locator(".welcome")).to_be_visible()
        go_on.set()
        go_on = begin(page, replies)
        page.get_by_label("New conversation").click()
        expect(page.locator(".welcome")).to_be_visible()
        go_on.set()
        expect(ask(page, "When was the company founded?")).to_contain_text("1968")
        expect(page.locator(".conversation")).to_have_count(2)
        expect(page.locator("#thread .turn")).to_have_count(1)


def test_a_question_that_is_refused_stopped_or_never_sent_is_not_lost(browser, app):
    url, replies = app
    with visiting(browser, url) as page:
        go_on, box = begin(page, replies), page.get_by_label("Question", exact=True)
        page.keyboard.press("Escape")
        expect(page.locator("#live")).to_contain_text("Stopped.")
        go_on.set()
        page.reload()
        expect(page.locator("#live .question")).to_have_text(RISKS)

        box.fill("why " * 600)
        page.keyboard.press("Enter")
        expect(page.locator("#alert")).to_contain_text("the limit is 2,000")
        expect(box).to_have_value("why " * 600)
        page.context.set_offline(True)
        box.fill("When was the company founded?")
        page.wait_for_timeout(500)  # sooner, it would be taken for a double click
        page.keyboard.press("Enter")
        expect(box).to_have_value("When was the company founded?")
        expect(page.locator("#alert")).to_contain_text("cannot be reached")
        page.context.set_offline(False)
        page.reload()
        expect(page.locator(".document.ready")).to_have_count(3)
        expect(box).to_have_value("When was the company founded?")
        box.press("Enter")
        expect(page.locator("#thread .answer")).to_contain_text("1968")


def test_what_is_ticked_is_what_is_asked_and_a_removed_citation_is_a_message(browser, app):
    url, replies = app
    replies[:] = ["NOT STATED"]
    with visiting(browser, url) as page:
        expect(page.locator(".document.ready")).to_have_count(3)
        expect(ask(page, "When was the company founded?")).to_contain_text("1968")
        page.get_by_label("New conversation").click()
        report = page.get_by_label("Ask ferry-annual-report.pdf")
        report.uncheck()
        expect(ask(page, "In what year was the company founded?")).not_to_contain_text("1968")
        page.locator(".conversation .title", has_text="When was").click()
        expect(page.locator("#thread .answer")).to_contain_text("1968")
        expect(report).to_be_checked()

        other = page.context.new_page()
        other.on("dialog", lambda dialog: dialog.accept())
        other.goto(url)
        delete(other, "ferry-annual-report.pdf")
        expect(other.locator(".document")).to_have_count(2)
        page.locator(".answer .chip").first.click()
        expect(page.locator("#alert")).to_contain_text("has been removed")
        expect(page.locator(".document")).to_have_count(2)
