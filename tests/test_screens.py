"""In Chromium: the reader, Search, Review, the choice of model, and a phone."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.browsing import ask, downloaded, upload, visiting
from tests.pdfs import FILLER, page_with, saved, scan_of
from tests.servers import serving

FOUNDED = "When was the company founded?"
PHONE = {"viewport": {"width": 390, "height": 760}}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens")
    with serving(folder, SPACE_ID="example/pagewitness") as url:
        yield url
    assert "Traceback" not in (folder / "log").read_text()


@pytest.fixture
def page(browser, app):
    with visiting(browser, app, permissions=["clipboard-read"]) as opened:
        expect(opened.locator(".document.ready")).to_have_count(3)
        yield opened


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


# It comes before the shared server has started, so that only one is in memory at a time.
def test_the_owner_chooses_a_model_without_a_restart(browser, tmp_path, scripted_model, indexed_samples):
    shutil.copytree(indexed_samples, tmp_path / "library")
    address, replies, _ = scripted_model
    replies[:] = [(401, "bad key sk-tide-1234"), "ready", "- A late grid connection at Alderhythe"]
    with serving(tmp_path) as url, visiting(browser, url) as page:
        page.get_by_role("button", name="Model").click()
        page.get_by_label("A server").check()
        page.get_by_role("button", name="OpenAI").click()
        expect(page.locator(".leaves")).to_contain_text("will leave this machine for api.openai.com")
        page.get_by_label("Address").fill(address)
        page.get_by_label("Key, if").fill("sk-tide-1234")
        page.get_by_role("button", name="List models").click()
        expect(page.locator("#offered option")).to_have_attribute("value", "scripted")
        page.get_by_label("Model name").fill("scripted")
        for outcome in ("refused the key", "It works"):
            page.get_by_role("button", name="Test").click()
            expect(page.locator(".remark")).to_contain_text(outcome)
            assert "sk-tide" not in page.content()
        page.get_by_role("button", name="Use this").click()
        expect(page.locator("#dialog")).to_be_hidden()
        ask(page, "What are the main risks?").get_by_role("button", name="Trace").click()
        expect(page.locator(".outcome dt")).to_have_text(["Searched", "Found", "Verdict"])
        expect(page.locator(".models")).to_contain_text("scripted")


def test_the_reader_scrolls_finds_and_lets_a_scans_words_be_asked_about(page, tmp_path):
    document = page_with(FILLER)
    for number in range(30):
        page_with([f"Warehouse {number} holds herring."], document)
    upload(
        page, saved(scan_of(page_with(["The north pier is 412 metres long."]), into=document), tmp_path / "quay.pdf")
    )
    expect(page.locator(".intro")).to_contain_text("32 pages")
    expect(page.locator(".sheet")).to_have_count(32)
    page.get_by_label("Find in this document").fill("holds HERRING")
    page.keyboard.press("Enter")
    expect(page.locator(".places")).to_contain_text("1 of 30")
    page.get_by_label("Previous mark").click()
    expect(page.get_by_role("spinbutton", name="Page")).to_have_value("31")
    page.get_by_label("Next page").click()
    page.locator(".words span", has_text="north pier").click(click_count=3)
    assert page.locator(".sheet img").count() < 8
    page.get_by_role("button", name="Ask about the selection").click()
    wanted = 'Explain "The north pier is 412 metres long." on page 32 of quay.pdf'
    expect(page.get_by_label("Question", exact=True)).to_have_value(wanted)
    page.keyboard.press("Enter")
    expect(page.locator("#thread .answer")).to_contain_text("412")

    width = page.locator("#reading").bounding_box()["width"]
    page.locator(".grip").hover()
    page.mouse.down()
    page.mouse.move(1400 - width - 100, 400)
    page.mouse.up()
    assert page.locator("#reading").bounding_box()["width"] == pytest.approx(width + 100, abs=3)


def test_a_conversation_keeps_its_latest_turn_in_view_and_can_be_copied_edited_and_renamed(page):
    ask(page, FOUNDED).get_by_role("button", name="Copy").click()
    assert "1968" in clipboard(page) and "[1] ferry-annual-report.pdf, p. 2" in clipboard(page)
    table = ask(page, "Sailings by route")
    assert downloaded(page, table.get_by_role("button", name="Save as CSV")).startswith("Route,".encode("utf-8-sig"))
    checked = ask(page, "The company was founded in 1968. The ferries have a cinema.", "Check as a claim")
    expect(checked.locator(".verdict .badge")).to_have_text(["1 supported", "1 not found"])
    expect(checked).to_contain_text("The nearest passage")
    expect(checked).to_be_in_viewport()
    page.get_by_label("Edit and ask again").first.click()
    expect(page.get_by_label("Question", exact=True)).to_have_value(FOUNDED)
    page.get_by_label("Rename conversation").click()
    page.get_by_label("Title").fill("Ferries")
    page.keyboard.press("Enter")
    expect(page.locator(".conversation .title")).to_have_text("Ferries")


def test_six_tabs_do_not_freeze_it(page, app):
    for tab in [page.context.new_page() for _ in range(6)]:
        tab.goto(app)
        expect(tab.locator(".document")).to_have_count(3)
    expect(ask(tab, FOUNDED)).to_contain_text("1968")


def test_search_lists_each_kind_and_finds_similar_figures(page):
    page.get_by_role("tab", name="Search").click()
    page.keyboard.type("passengers\n")
    expect(page.locator("#found h2")).to_have_text(["Passages", "Tables", "Figures"])
    page.locator("#found .result").first.click()
    expect(page.locator(".highlight.current")).to_be_in_viewport()
    page.locator("#found").get_by_role("button", name="Find similar").first.click()
    expect(page.locator(".like")).to_be_visible()
    expect(page.locator("#found h2")).to_have_text(["Figures"])


def test_a_folder_is_reviewed_filtered_and_exported(page, tmp_path):
    for name, length in (("north", 412), ("south", 90)):
        saved(page_with([f"The north pier is {length} metres long."]), tmp_path / f"{name}.pdf")
    (tmp_path / "notes.txt").write_text("no PDF")
    page.locator(".folder input").set_input_files(tmp_path)
    expect(page.locator(".document.ready")).to_have_count(5)
    page.get_by_label("Tick none").click()
    page.get_by_label("Filter documents").fill("NORTH")
    page.get_by_label("Tick all").click()
    page.get_by_role("tab", name="Review").click()
    page.get_by_label("Question for every document").fill("How long is the north pier?")
    page.keyboard.press("Enter")
    expect(page.locator(".cell")).to_contain_text(["412 metres"])
    page.reload()
    page.get_by_label("Ask south.pdf").check()
    page.get_by_role("button", name="Add 1 ticked document").click()
    expect(page.locator(".cell")).to_contain_text(["412 metres", "90 metres"])
    expect(page.locator("#reading")).to_be_hidden()
    page.locator(".cell", has_text="90 metres").click()
    expect(page.locator("#viewer .caption")).to_have_text("south.pdf")
    expect(page.locator(".highlight")).to_be_in_viewport()
    assert b"north.pdf,How long is the north pier?,412 metres,Verified,1" in downloaded(
        page, page.get_by_text("Save CSV")
    )
    assert downloaded(page, page.get_by_text("Save XLSX")).startswith(b"PK")


def test_on_a_phone_the_question_box_is_in_view_and_a_citation_has_a_way_back(browser, app):
    with visiting(browser, app, **PHONE) as page:
        expect(page.locator(".examples button")).to_have_count(6)
        expect(page.get_by_label("Question", exact=True)).to_be_in_viewport(ratio=1)
        ask(page, FOUNDED).locator(".chip").first.click()
        expect(page.locator(".highlight.current").first).to_be_visible()
        page.get_by_label("Back").click()
        expect(page.locator("#thread .answer")).to_be_visible()
        page.get_by_role("button", name="Files").click()
        assert page.get_by_label("Trust ferry").bounding_box()["width"] >= 40
        assert page.get_by_role("button", name="Model").count() == 0
