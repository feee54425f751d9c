"""What a document is: its title, who it is from, its kind, and the period that it covers."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from statistics import median
from textwrap import shorten

import numpy as np

from rag.language.finance import ITEMS
from rag.language.measures import parts_of_year
from rag.language.numbers import years
from rag.language.words import terms
from rag.models.registry import Models
from rag.records import Box
from rag.retrieve import front
from rag.retrieve.scope import Hit, Scope

FIRST_PAGES = 4  # a cover may be a picture, or bear nothing but a title
SHORT_LINE = 110  # characters; a longer one is prose, whose years and names may be anyone's
TITLE_CHARS = 160
STANDS_OUT = 1.15  # times the usual height of a line
SUBTITLE = 0.75  # of the tallest line's height
EARLIEST = 1950  # a number below it is more often a statute's year, or a model's name
OPENING_CHARS = 700
NEIGHBOURS = 2  # examples of each kind that an opening is compared with
FINANCIAL = ("annual report", "quarterly report", "earnings release")
LANDSCAPE = 0.06  # added to the likeness of slides if the pages are wide, and taken from it if not

_EXAMPLES = [
    (kind, line)
    for kind, lines in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
    for line in lines.strip().split("\n")
]
_NAME = r"[A-Z][\w&'’-]+(?: (?:of |for |& )?[A-Z][\w&'’-]+){0,4}"
_FORM = re.compile(r"FORM \d{1,2}-[A-Z](?![A-Z])")  # a filing has no title but this
_HOLDER = re.compile(rf"(?:© ?(?=\d{{4}}|[A-Z][a-z])|Copyright)(?:[ ,©-]|\d{{4}}|by|Copyright)*(?!All )({_NAME})")


def _short_lines(hits: Sequence[Hit]) -> list[str]:
    """A table's are left out, since any of its numbers may look like a year."""
    texts = (hit.element.text for hit in hits if hit.element.kind != "table")
    return [line for text in texts for line in text.split("\n") if len(line) < SHORT_LINE]


def _title(pages: Sequence[Sequence[Hit]]) -> str:
    """The first run of lines in type that stands out, on the first page where it is more than a word."""
    if form := _FORM.search("\n".join(hit.element.text for hit in pages[0])):
        return form[0].title()
    printed = [
        [(hit.element.text[one.start : one.end], one.bbox) for hit in page for one in hit.element.lines]
        for page in pages
    ]
    heights = [[(text, box[3] - box[1]) for text, box in page if _is_level(text, box)] for page in printed]
    usual = median([height for page in heights for _, height in page] or [0])
    for page in heights:
        least = max(STANDS_OUT * usual, SUBTITLE * max((height for _, height in page), default=0))
        marked = [(text, height >= least) for text, height in page]
        runs = (" ".join(dict(run)) for is_tall, run in groupby(marked, itemgetter(1)) if is_tall)
        if title := next((run for run in runs if len(terms(run)) > 1), ""):
            return shorten(title, TITLE_CHARS, placeholder="…")
    return ""


def _is_level(text: str, box: Box) -> bool:
    """As opposed to a stamp up the margin, or a row of a table."""
    return box[2] - box[0] > box[3] - box[1] and " | " not in text and bool(terms(text))


def _source(pages: Sequence[Sequence[Hit]], scope: Scope) -> str:
    """The company on its cover; a paper's authors; or whoever holds its copyright."""
    if company := front.company_of(pages[0]):
        return company
    is_paper = any(terms(line)[:1] == ["abstract"] for hit in pages[0] for line in hit.element.text.split("\n"))
    if is_paper and (authors := front.authors_of(pages[0])[0]):
        first = " ".join(authors[0].split()[:2])
        return first if authors == [first] else f"{first} et al."
    document = scope.documents[0]
    outer = [hit for page in (*pages, scope.on_page(document.id, document.pages)) for hit in page]
    holders = Counter(_HOLDER.findall("\n".join(hit.element.text for hit in outer)))
    return max(holders, key=lambda name: holders[name], default="")


def _period(pages: Sequence[Sequence[Hit]], title: str, scope: Scope) -> str:
    """A year in its title; or, of those on its cover, the one that it speaks of most."""
    for lines in ([title], *map(_short_lines, pages)):
        if dated := {year: line for line in reversed(lines) for year in years(line) if year > EARLIEST}:
            year = max(dated, key=lambda year: (scope.keywords.uses(str(year)), year))
            parts = parts_of_year(dated[year])
            quarter = next((part[-1] for part in sorted(parts) if part.startswith("quarter ")), "")
            return f"Q{quarter} {year}" if quarter and "year" not in parts else str(year)
    return ""


def profile_of(scope: Scope) -> dict[str, str]:
    """All but its kind, which needs a model. `scope` holds the one document."""
    document = scope.documents[0]
    pages = [hits for number in range(1, FIRST_PAGES + 1) if (hits := scope.on_page(document.id, number))]
    if not pages:
        return {}
    title = _title(pages)
    return {"title": title, "source": _source(pages, scope), "period": _period(pages, title, scope)}


def kind_of(scope: Scope, models: Models) -> str:
    """That of the examples in profile.toml which are most like its opening."""
    index = scope.indexes[0]
    opening = " ".join(scope.hit(number).element.text[:250] for number in range(min(scope.size, 12)))[:OPENING_CHARS]
    if not terms(opening):
        return ""
    [vector] = models.embedder(index.english).embed([f"{opening} {'; '.join(list(index.sections)[:12])}"])
    likeness = np.load(models.stored_vectors([line for _, line in _EXAMPLES], index.english)) @ vector
    kinds = np.array([kind for kind, _ in _EXAMPLES])
    scores = {kind: float(np.sort(likeness[kinds == kind])[-NEIGHBOURS:].mean()) for kind, _ in _EXAMPLES}
    width, height = index.sizes[len(index.sizes) // 2]
    scores["slides"] += LANDSCAPE if width > height else -LANDSCAPE
    lines = (label for name in ("net income", "revenue") for label in ITEMS[name].printed)
    if not any((scope.keywords.holding_all(terms(label)) & scope.of_kind("table")).any() for label in lines):
        scores = {kind: score for kind, score in scores.items() if kind not in FINANCIAL}
    return max(scores, key=lambda kind: scores[kind])
