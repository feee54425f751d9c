"""Contents pages and indexes. They match many questions and answer none."""

import re
from collections.abc import Callable

from rag.language.words import terms
from rag.records import Element

_ENTRY = re.compile(r"(.*[^\W\d_])[\s.·…|,)?]+(\d{1,4})(?:(?:[-–]|, )\d+)*$")
LEAST_ENTRIES = 3
LEAST_SHARE = 0.6

Entry = tuple[list[str], str]  # its terms, and the page that it names


def entries_of(element: Element) -> list[Entry]:
    """Its lines, if most of them end in what could be a page number."""
    if element.kind == "text":
        lines = [element.text[line.start : line.end] for line in element.lines]
    else:
        lines = element.text.split("\n")
    lines = [line for line in lines if not line.isdigit()]
    found = [_ENTRY.match(line[-160:]) for line in lines if line[-1:].isdigit()]
    entries = [([term for term in terms(entry[1]) if term.isalpha()], entry[2]) for entry in found if entry]
    return entries if len(entries) >= max(LEAST_ENTRIES, LEAST_SHARE * len(lines)) else []


def points_at_pages(entries: list[Entry], is_on_page: Callable[[list[str], str], bool]) -> bool:
    """A table of small numbers looks much the same, but its labels are not printed on the pages so numbered."""
    pages = [page for words, page in entries if words and is_on_page(words, page)]
    return len(pages) >= LEAST_SHARE * len(entries) and len(set(pages)) > 1
