"""The real app in real Chromium."""

import json
import shutil
import threading
import urllib.error
import urllib.request

import pymupdf
import pytest
from playwright.sync_api import expect

from tests.browsing import ask, delete, downloaded, upload, visiting
from tests.conftest import PAPER
from tests.pdfs import FILLER, page_with, red_box, saved
from tests.servers import serving

FACT = "The north pier is 412 metres long."
QUESTION = "How long is the north pier?"


def pier_pdf(folder, name="pier.pdf"):
    document = page_with(FILLER, page_with(FILLER))
    document[1].insert_text((72, 500), FACT, color=(0.8, 0, 0))
    document[1].set_cropbox((30, 40, 560, 800))
    return saved(document, folder / name)


def assert_highlight_on_the_red_line(page, path):
    expect(page.get_by_role("spinbutton", name="Page")).to_have_value("2")
    expect(page.locator(".highlight")).to_have_count(1)
    sheet, mark = page.evaluate(
        "['.sheet:nth-child(2)', '.highlight'].map((name) => document.querySelector(name).getBoundingClientRect())"
    )
    scale = pymupdf.open(path)[1].rect.width / sheet["width"]
    shown = [
        (mark[edge] - sheet[origin]) * scale
        for edge, origin in zip(("left", "top", "right", "bottom"), "xyxy", strict=True)
    ]
    assert shown == pytest.approx(red_box(pymupdf.open(path), 1), abs=5)
    expect(page.locator(".highlight")).to_be_in_viewport()


def test_upload_ask_click_the_citation_and_find_it_all_again_after_a_restart(browser, tmp_path):
    path = pier_pdf(tmp_path)
    with serving(tmp_path) as url, visiting(browser, url) as page:
        expect(page.locator(".document input:checked")).to_have_count(3)
        expect(page.locator(".examples button")).to_have_count(6)
        upload(page, path)
        expect(page.locator(".document input:checked")).to_have_count(1)
        answer = ask(page, QUESTION)
        expect(answer.locator(".value")).to_have_text("412 metres")
        expect(answer.locator(".badge")).to_have_text("Verified")
        expect(page.locator(".card").first).to_be_visible()
        page.get_by_label("Previous page").click()
        expect(page.locator(".highlight")).not_to_be_in_viewport()
        answer.locator(".chip").click()
        assert_highlight_on_the_red_line(page, path)
        width = page.locator(".sheet").first.bounding_box()["width"]
        page.get_by_label("Zoom in").click()
        assert page.locator(".sheet").first.bounding_box()["width"] == pytest.approx(1.25 * width, rel=0.03)
        assert_highlight_on_the_red_line(page, path)
    with (
        serving(tmp_path) as url,
        visiting(browser, url, viewport={"width": 390, "height": 800}, color_scheme="dark") as page,
    ):
        page.locator(".answer .chip").click()
        assert_highlight_on_the_red_line(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_the_evidence_opens_while_the_answer_is_written_and_a_list_is_drawn_as_one(browser, tmp_path, scripted_model):
    model, replies, _ = scripted_model
    risks = ["A late grid connection at Alderhythe", "A shortage of qualified engineers", "More frequent winter storms"]
    first, *rest = (f"- {risk}\n" for risk in risks)
    go_on = threading.Event()
    replies.append([first, go_on, *rest])
    writer = {"PAGEWITNESS_LIGHT": "0", "PAGEWITNESS_ENDPOINT": model, "PAGEWITNESS_CHAT_MODEL": "scripted"}
    with serving(tmp_path, **writer) as url, visiting(browser, url) as page:
        expect(page.locator(".document.ready")).to_have_count(3)
        page.get_by_label("Question", exact=True).fill("What are the main risks?")
        page.locator(".composer").get_by_role("button", name="Ask").click()
        expect(page.locator(".draft")).to_contain_text(risks[0])
        expect(page.get_by_role("spinbutton", name="Page")).to_have_value("4")
        expect(page.locator(".highlight").first).to_be_visible()
        assert page.locator("#thread .answer").count() == 0
        go_on.set()
        expect(page.locator("#thread .answer ul > li .claim")).to_have_text(risks)
        expect(page.locator("#thread .answer li .cite")).to_have_count(3)
    assert "Traceback" not in (tmp_path / "log").read_text()


# It comes before the shared server has started, so that only one is in memory at a time.
def test_a_login_gives_one_lasting_library_and_signing_out_ends_one_browsers_access(browser, tmp_path, indexed_samples):
    def log_in(page, user, password):
        expect(page.locator("body")).to_contain_text("Pagewitness")
        page.get_by_label("username").fill(user)
        page.get_by_label("password").fill(password)
        page.keyboard.press("Enter")
        expect(page.locator(".user")).to_have_text(user)

    shutil.copytree(indexed_samples, tmp_path / "library")
    with (
        serving(tmp_path, SPACE_ID="example/pagewitness", PAGEWITNESS_LOGIN="ada:tide tom:neap") as url,
        visiting(browser, url) as desk,
        visiting(browser, url) as phone,
    ):
        log_in(desk, "ada", "tide")
        log_in(phone, "ada", "tide")
        expect(desk.locator(".sheet").first).to_be_visible()
        upload(desk, pier_pdf(tmp_path))
        other_tab = desk.context.new_page()
        other_tab.goto(url)
        other_tab.get_by_role("link", name="Sign out").click()
        expect(other_tab.get_by_label("username")).to_be_visible()
        desk.evaluate("document.querySelector('.intro .option')?.click()")
        log_in(desk, "tom", "neap")
        expect(desk.locator(".document", has_text="pier.pdf")).to_be_visible()
        expect(desk.locator(".expiry")).to_have_count(0)
        expect(ask(phone, "When was the company founded?")).to_be_visible()


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """The app as on a Space, where every browser is a stranger."""
    folder = tmp_path_factory.mktemp("public")
    with serving(
        folder, SPACE_ID="example/pagewitness", PAGEWITNESS_VISITOR_UPLOADS="3", PAGEWITNESS_VISITOR_FILE_MB="1"
    ) as url:
        yield url
    assert "Traceback" not in (folder / "log").read_text()


def test_bad_files_passwords_and_limits(browser, public, tmp_path):
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "huge.pdf").write_bytes(bytes(2**21))
    locked = saved(page_with([FACT]), tmp_path / "locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="tide")
    with visiting(browser, public) as page:
        page.locator(".drop input").set_input_files(
            [tmp_path / "empty.pdf", tmp_path / "huge.pdf", locked, pier_pdf(tmp_path)]
        )
        for message in ("empty.pdf is empty.", "The limit is 1 MB.", "locked.pdf needs a password."):
            expect(page.locator("#notices")).to_contain_text(message)
        expect(page.locator(".document.ready", has_text="pier.pdf")).to_be_visible()
        page.get_by_placeholder("Password").fill("tide")
        page.keyboard.press("Enter")
        expect(page.locator(".document.ready", has_text="locked.pdf")).to_be_visible()
        upload(page, saved(page_with(FILLER), tmp_path / "third.pdf"))
        page.locator(".drop input").set_input_files(saved(page_with(FILLER[:1]), tmp_path / "fourth.pdf"))
        expect(page.locator("#notices")).to_contain_text("a visitor may keep 3 documents")


def test_markup_in_a_name_a_pdf_or_a_question_stays_text(browser, public, tmp_path):
    markup = "<img src=x onerror=alert(1)> ${alert(2)} {{value}}"
    document = page_with([FACT[:-1] + ",", f"says {markup}."])
    document[0].insert_text((72, 400), f"hidden {markup}", render_mode=3)
    with visiting(browser, public) as page:
        upload(page, saved(document, tmp_path / f"{markup}.pdf"))
        expect(ask(page, f"{QUESTION} {markup}")).to_be_visible()
        expect(ask(page, QUESTION)).to_contain_text(markup)
        page.locator("#thread").get_by_role("button", name="Trace").last.click()
        expect(page.locator("#trace")).to_contain_text(markup)
        assert page.locator("img[src=x]").count() == 0


def test_clarify_check_trace_exports_and_conversations(browser, public):
    with visiting(browser, public) as page:
        expect(page.locator(".document.ready")).to_have_count(3)
        ask(page, "What was freight?").get_by_role("button", name="2022").click()
        expect(page.locator(".answer .value")).to_have_text("11.8 million")
        expect(ask(page, "Show me the architecture diagram").locator(".figure img")).to_be_visible()
        checked = ask(page, "The company was founded in 1968. Storms cancelled 350 sailings.", "Check as a claim")
        expect(checked.locator(".claim.contradicted")).to_have_text("Storms cancelled 350 sailings.")
        assert b"p. 3" in downloaded(page, page.get_by_role("button", name="Save this conversation"))
        assert list(
            pymupdf.open(stream=downloaded(page, page.get_by_label("Save the PDF with highlights")))[2].annots()
        )

        page.locator("#thread").get_by_role("button", name="Trace").nth(1).click()
        expect(page.locator("#trace .check.passed")).to_have_count(6)
        assert json.loads(downloaded(page, page.get_by_role("button", name="Save as JSON")))["short"] == "11.8"
        page.locator("#trace .outcome .chip").first.click()
        expect(page.get_by_role("spinbutton", name="Page")).to_have_value("3")

        page.get_by_label("New conversation").click()
        expect(page.locator(".welcome")).to_be_visible()
        page.locator(".conversation .title").click()
        expect(page.locator("#thread .turn")).to_have_count(4)
        page.get_by_label("Delete conversation").click()
        expect(page.locator(".conversation")).to_have_count(0)


def test_the_playgrounds_example(browser, public):
    with visiting(browser, public) as page:
        page.get_by_role("tab", name="Playground").click()
        page.get_by_role("button", name="Show me an example").dblclick()
        expect(page.locator(".finding")).to_contain_text("showed the disagreement")
        expect(page.locator(".pair .tag")).to_have_text(["Fooled", "Flagged"])
        expect(page.locator("#alert")).to_have_text("")
        expect(page.locator(".plot .defended circle")).to_have_count(5)
        expect(page.locator(".fake")).to_have_count(4)
        page.locator(".pair").get_by_role("button", name="Trace").last.click()
        expect(page.locator("#trace .badge")).to_have_text("Sources disagree")
        assert page.locator("#trace .tag", has_text="Planted fake").count() > 0

        page.get_by_role("tab", name="Playground").click()
        page.locator(".attack [name=text]").fill("When was the company founded?")
        page.get_by_label("Fakes").fill("1")
        page.get_by_label("before and after adversarial tuning").check()
        page.get_by_role("button", name="Attack").click()
        expect(page.locator(".pair h3")).to_contain_text(["Untuned reader", "Tuned reader", "Pagewitness"])
        expect(page.locator(".plot .tuned circle")).to_have_count(2)


def send(page, **data):
    """Any click at all, as a page that had been tampered with could send it."""
    page.evaluate(
        "(data) => { const b = document.createElement('button'); Object.assign(b.dataset, data); "
        "document.body.append(b); b.click(); b.remove(); }",
        data,
    )


def test_visitors_cannot_reach_each_others_things(browser, public, tmp_path):
    with visiting(browser, public) as owner, visiting(browser, public) as stranger:
        upload(owner, pier_pdf(tmp_path))
        answer_id = ask(owner, QUESTION).locator(".chip").get_attribute("data-id")
        doc_id = owner.get_by_label("Ask pier.pdf").get_attribute("data-id")
        conversation_id = owner.locator(".conversation .title").get_attribute("data-id")

        expect(stranger.locator(".expiry")).to_contain_text("deleted 24 hours after")
        expect(stranger.locator(".document.ready")).to_have_count(3)
        attempts = {
            doc_id: "tick trust edit_document describe similar_to_figure export_pdf remove",
            answer_id: "cite trace export_answer export_table",
            conversation_id: "open_conversation delete_conversation",
        }
        for id, actions in attempts.items():
            for action in actions.split():
                send(stranger, action=action, id=id, number="1")
                expect(stranger.locator(".toast.bad")).to_contain_text("There is no")
                stranger.locator(".toast").get_by_text("Dismiss").click()
                expect(stranger.locator(".toast.bad")).to_have_count(0)
        send(stranger, action="add", text="theirs.pdf", upload=str(PAPER))
        expect(stranger.locator("#notices")).to_contain_text("has expired")
        expect(ask(stranger, QUESTION)).not_to_contain_text("412")
        assert "pier.pdf" not in stranger.content()

        owner.reload()
        expect(owner.locator(".answer .value")).to_have_text("412 metres")
        delete(owner, "pier.pdf")
        expect(owner.locator(".answer")).to_contain_text("has been removed")
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(f"{public}/gradio_api/file={PAPER}")
