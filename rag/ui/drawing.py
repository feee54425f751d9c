"""Records to HTML. Jinja escapes every value, so text from a PDF, a file name or a model stays text."""

import base64
import difflib
import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from rag import Answer, Claim, Evidence, Library, RagError, Step
from rag.attack import ATTACKS
from rag.exports import STATUS_NAMES, cited_places, page_name, to_text
from rag.language.sentences import sentence_spans
from rag.language.words import coverage, stem, terms
from rag.pdf.geometry import grow
from rag.records import STAGE_NAMES
from rag.spreadsheets import as_tsv

FOLDER = Path(__file__).parent
CARD_PIXELS = 640
FIGURE_PIXELS = 760
PAGE_PIXELS = 1700
GIST_CHARS = 320
AN_EDIT = 0.6  # the likeness to its original from which a fake is shown as changes to it
PLAYERS = ("plain", "tuned", "defended")  # the ids of the playground's answers

STEP_NAMES = {
    "understand": "Understood the question",
    "wait": "Waited for indexing",
    "retrieve": "Found evidence",
    "read": "Read each source",
    "write": "Wrote an answer",
    "verify": "Checked the answer",
    "revise": "Tried again",
    "compare": "Compared the sources",
}


def data_uri(content: bytes, kind: str) -> str:
    """Pictures and exports travel inside the reply, so they have no address that a stranger could fetch."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def crop(library: Library, place: Evidence, size: int) -> str:
    """The whole table or figure that a citation lies in; nothing, if its document is gone."""
    try:
        return data_uri(
            library.page_image(place.doc_id, place.page, grow(place.frame or place.bbox, 6), size), "image/jpeg"
        )
    except RagError:
        return ""


def all_places(answer: Answer) -> list[Evidence]:
    """Every place that can be clicked in an answer or its trace. A click names one by its position here."""
    traced = [
        place for step in answer.trace for place in (*step.evidence, *(one.citations[0] for one in step.candidates))
    ]
    return [*cited_places(answer), *answer.nearest, *traced]


def retrieved(answer: Answer) -> list[Evidence]:
    """The latest search first, since that is what the answer was written from."""
    distinct: dict[object, Evidence] = {}
    for step in reversed(answer.trace):
        for place in step.evidence if step.name == "retrieve" else ():
            distinct.setdefault((place.doc_id, place.page, place.frame), place)
    return list(distinct.values())[:8]


def can_settle(answer: Answer) -> bool:
    """Trust cannot settle a document's disagreement with itself."""
    return len({side.citations[0].doc_id for side in answer.conflicts}) == len(answer.conflicts)


def pieces(answer: Answer, line: str) -> Iterator[tuple[str, str]]:
    """A line of an answer as ("text" | "value" | "cite", content), for the template to dress."""
    quotes = {" ".join(place.text.split()) for place in answer.citations}
    for index, part in enumerate([line] if line in quotes else re.split(r" \[(\d+)\]$", line)):
        if index % 2:
            yield ("cite", part) if 0 < int(part) <= len(answer.citations) else ("text", f" [{part}]")
        else:
            before, value, after = part.partition(answer.short or "\0")
            yield from (("text", before), ("value", value), ("text", after))


def runs(claims: Sequence[Claim]) -> list[tuple[str, list[Claim]]]:
    """The paragraphs and lists of a reply."""
    return [(marker, list(run)) for marker, run in groupby(claims, lambda claim: claim.marker)]


def word_diff(original: str, fake: str) -> Iterator[tuple[str, str]]:
    old, new = (re.findall(r"\S+\s*", text[:3000]) for text in (original, fake))
    matcher = difflib.SequenceMatcher(
        None, [word.strip() for word in old], [word.strip() for word in new], autojunk=False
    )
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            yield "same", "".join(added if len(added) < 30 else [*added[:12], "… ", *added[-12:]])
        else:
            yield from (("removed", "".join(removed[:25]) + "… " * (len(removed) > 25)), ("added", "".join(added)))


def is_edit(original: str, fake: str) -> bool:
    return difflib.SequenceMatcher(None, original[:3000].split(), fake[:3000].split(), autojunk=False).ratio() > AN_EDIT


def gist(text: str, wanted: str) -> Iterator[tuple[str, bool]]:
    """The stretch of a passage that bears most on `wanted`, in pieces, each with whether it is one of its words."""
    spans = sentence_spans(text) if len(text) > GIST_CHARS else []
    start, end = max(spans, key=lambda span: coverage(wanted, text[slice(*span)]), default=(0, len(text)))
    end = min(max(end, text.rfind(" ", 0, start + GIST_CHARS)), start + 2 * GIST_CHARS)
    shown = ("… " if start else "") + " ".join(text[start:end].split()) + (" …" if text[end:].strip() else "")
    stems = set(terms(wanted))
    return ((piece, stem(piece.lower()) in stems) for piece in re.split(r"(\w+)", shown))


def verdict_steps(answer: Answer) -> list[Step]:
    """The checks of the reading that was given, last first; or of the last reading, if none was."""
    checked = [step for step in reversed(answer.trace) if step.checks]
    return [step for step in checked if answer.short and f"“{answer.short}”" in step.summary] or checked


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.globals.update(
    {
        function.__name__: function
        for function in (
            all_places,
            as_tsv,
            gist,
            is_edit,
            to_text,
            verdict_steps,
            can_settle,
            cited_places,
            crop,
            page_name,
            pieces,
            retrieved,
            runs,
            word_diff,
        )
    },
    exp=math.exp,
    ATTACKS=ATTACKS,
    PLAYERS=PLAYERS,
    STAGE_NAMES=STAGE_NAMES,
    STATUS_NAMES=STATUS_NAMES,
    STEP_NAMES=STEP_NAMES,
    CARD_PIXELS=CARD_PIXELS,
    FIGURE_PIXELS=FIGURE_PIXELS,
)


def draw(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)
