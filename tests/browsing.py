"""A visit to the app in Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 240_000  # ms; indexing gives way to other work, of which the other test process has plenty
expect.set_options(timeout=PATIENCE)


@contextmanager
def visiting(browser, url, **options):
    """A browser of its own. It must raise no script error and ask nothing of any other site."""
    with browser.new_context(**{"viewport": {"width": 1400, "height": 900}} | options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:", "blob:")) or faults.append(request.url)
        )
        page.on(
            "dialog",
            lambda dialog: (
                dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message) or dialog.dismiss()
            ),
        )
        page.goto(url)
        yield page
        assert faults == []


def ask(page, question, button="Ask"):
    count = page.locator("#thread .turn").count()
    page.get_by_label("Question", exact=True).fill(question)
    page.locator(".composer").get_by_role("button", name=button).click()
    answer = page.locator("#thread .answer").nth(count)
    expect(answer).to_be_visible()
    return answer


def upload(page, path):
    page.locator(".drop input").set_input_files(path)
    expect(page.locator(".document.ready", has_text=path.name)).to_be_visible()


def delete(page, name):
    page.get_by_label(f"Edit {name}").click()
    page.locator("#dialog").get_by_role("button", name="Delete").click()


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()
