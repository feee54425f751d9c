"""How many sentences of prose come through the parser whole, against MuPDF's own blocks of text."""

import re
from collections.abc import Iterator
from pathlib import Path

import pymupdf
import typer

from rag.language.sentences import sentences
from rag.language.words import fold
from rag.pdf import assemble, tasks


def letters(text: str) -> str:
    """Spaces, hyphens and footnote marks are set differently by the two, and say nothing of order."""
    return "".join(filter(str.isalpha, fold(text)))


def prose(page: pymupdf.Page) -> Iterator[str]:
    """Sentences of eight words or more that begin and end within one block."""
    for block in page.get_text("blocks", flags=pymupdf.TEXT_MEDIABOX_CLIP):
        for sentence in sentences(" ".join(block[4].split())):
            words = sentence.split()
            is_worded = sum(word.islower() and word.isalpha() for word in words) > 0.5 * len(words)
            if len(words) >= 8 and is_worded and re.fullmatch(r"[A-Z].*[a-z)][.?!]", sentence):
                yield sentence


def broken_in(path: Path, most_pages: int) -> tuple[int, list[tuple[int, str]]]:
    """The number of sentences, and those that are not whole, with their pages."""
    with pymupdf.open(path) as document:
        numbers = range(1, len(document) + 1, -(-len(document) // most_pages))
        expected = [list(prose(document[number - 1])) for number in numbers]
    pages = tasks.parse(path, numbers, with_ocr=False)
    total, broken = 0, []
    for page, wanted in zip(pages, expected, strict=True):
        if not page.needs_ocr:
            [passages] = assemble.passages([page], assemble.survey([page]), [])
            texts = [one.text for one in passages] + [cell.text for one in passages for cell in one.cells]
            read = letters(" ".join([*texts, *page.hidden]))
            total += len(wanted)
            broken += [(page.number, sentence) for sentence in wanted if letters(sentence) not in read]
    return total, broken


def main(paths: list[Path], most_pages: int = 30, verbose: bool = False) -> None:
    total = lost = 0
    for path in paths:
        count, broken = broken_in(path, most_pages)
        total, lost = total + count, lost + len(broken)
        print(f"{path.name}: {len(broken)} of {count} broken")
        for number, sentence in broken * verbose:
            print(f"    page {number}: {sentence[:140]}")
    print(f"{1 - lost / total:.1%} of {total} sentences are whole")


if __name__ == "__main__":
    typer.run(main)
