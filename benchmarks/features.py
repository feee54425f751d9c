"""Seconds for each feature through Python, the command line and the browser, on one PDF.

The app and the Python process are warm. Each command starts a process, and so loads what it needs.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import typer
from playwright.sync_api import Page, sync_playwright

from benchmarks.speed import WARM_UP, seconds
from rag import Library, to_markdown
from rag.attack import attack
from tests.servers import serving

Features = dict[str, Callable[[], object]]

SUMMARY = "Summarise this"
WARM_QUESTIONS = ("When was the company founded?", "What did it carry?")


def in_python(library: Library, path: Path, question: str, follow_up: str, claim: str) -> Features:
    chat = library.chat()
    return {
        "add": lambda: library.add(path),
        "search": lambda: library.search(question),
        "ask": lambda: chat.ask(question),
        "follow-up": lambda: chat.ask(follow_up),
        "summary": lambda: chat.ask(SUMMARY),
        "check": lambda: library.check(claim),
        "export": lambda: (to_markdown(chat.answers), library.highlighted_pdf(library.documents()[0].id, chat.answers)),
        "attack": lambda: attack(library, question),
        "remove": lambda: library.remove(library.documents()[0].id),
    }


def on_command_line(folder: Path, path: Path, question: str, follow_up: str, claim: str) -> Features:
    commands = {
        "add": ["add", path],
        "search": ["search", question],
        "ask": ["ask", question],
        "follow-up": ["ask", "--continue", follow_up],
        "summary": ["ask", "--continue", SUMMARY],
        "check": ["check", claim],
        "export": ["export", "--highlights", folder],
        "attack": ["attack", question],
        "remove": ["remove", path.name],
    }
    command = [sys.executable, "-m", "rag.cli"]
    run = partial(subprocess.run, check=True, capture_output=True)
    return {name: partial(run, [*command, *words, "--library", folder / "cli"]) for name, words in commands.items()}


def in_browser(page: Page, path: Path, question: str, follow_up: str, claim: str) -> Features:
    def say(text: str, button: str = "Ask") -> None:
        count = page.locator("#thread .turn").count()
        page.get_by_label("Question", exact=True).fill(text)
        page.locator(".composer").get_by_role("button", name=button).click()
        page.locator("#thread .turn").nth(count).wait_for()

    def add() -> None:
        page.locator(".drop input").set_input_files(path)
        page.locator(".document.ready", has_text=path.name).wait_for()

    def export() -> None:
        with page.expect_download():
            page.get_by_label("Save the PDF with highlights").click()

    def play() -> None:
        page.get_by_role("tab", name="Playground").click()
        page.locator(".attack [name=text]").fill(question)
        page.get_by_role("button", name="Attack").click()
        page.locator(".finding").wait_for()

    def remove() -> None:
        page.get_by_role("tab", name="Chat").click()
        page.get_by_label(f"Edit {path.name}").click()
        page.locator("#dialog").get_by_role("button", name="Delete").click()
        page.locator(".document", has_text=path.name).wait_for(state="detached")

    page.locator(".document.ready").nth(2).wait_for()
    for warming in WARM_QUESTIONS:
        say(warming)
    page.get_by_label("New conversation").click()
    page.locator(".welcome").wait_for()
    asking = {"ask": question, "follow-up": follow_up, "summary": SUMMARY}
    chatting = {name: partial(say, text) for name, text in asking.items()} | {"check": partial(say, claim, "Check")}
    return {"add": add, **chatting, "export": export, "attack": play, "remove": remove}


def _interfaces(folder: Path, *given: object) -> Iterator[tuple[str, Features]]:
    with Library(folder / "warm") as library:
        list(map(library.chat(library.add(WARM_UP)).ask, WARM_QUESTIONS))
    with Library(folder / "python") as library:
        yield "Python", in_python(library, *given)
    yield "command line", on_command_line(folder, *given)
    with serving(folder / "app") as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(900_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        yield "browser", in_browser(page, *given)


def main(pdf: Path, question: str, follow_up: str, claim: str) -> None:
    """QUESTION must have a short answer in PDF, so that it can be attacked."""
    with tempfile.TemporaryDirectory() as folder:
        for interface, features in _interfaces(Path(folder), pdf, question, follow_up, claim):
            print(
                f"{interface}:", ", ".join(f"{name} {seconds(work):.1f}" for name, work in features.items()), flush=True
            )


if __name__ == "__main__":
    typer.run(main)
