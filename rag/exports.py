"""Answers as text that can be read elsewhere."""

import re
from collections.abc import Sequence

from rag.records import Answer, Document, Evidence

STATUS_NAMES = {
    "verified": "Verified",
    "unverified": "Unverified",
    "conflict": "Sources disagree",
    "not_found": "Not found",
    "clarify": "Needs a detail",
}


def page_name(place: Evidence) -> str:
    printed = f" ({place.page_label})" if place.page_label not in ("", str(place.page)) else ""
    return f"p. {place.page}{printed}"


def cited_places(answer: Answer) -> list[Evidence]:
    """In the order in which the text numbers them; a conflict's other sides follow."""
    rivals = [place for side in answer.conflicts for place in side.citations if place not in answer.citations]
    return [*answer.citations, *rivals]


def outcome(answer: Answer) -> str:
    """Its status and value, as they head it on screen. A conflict has no one value."""
    value = " or ".join(side.value for side in answer.conflicts if not answer.claims)
    return ": ".join(filter(None, [STATUS_NAMES[answer.status], value or answer.headline or answer.short]))


def file_stem(name: str) -> str:
    """Safe and short enough for any file system, whatever the script."""
    return re.sub(r'[\\/:*?"<>|]', "_", name.removesuffix(".pdf")).encode()[:200].decode(errors="ignore")


def highlighted_name(document: Document, suffix: str = "") -> str:
    return f"{file_stem(document.name)}{suffix}-highlighted.pdf"


def _literal(text: str) -> str:
    """One line that no Markdown renderer will take for markup, a link or an image."""
    escaped = re.sub(r"[\\`*_\[\]<>#|~$&!@]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+=.)])(?= |$|[-=])", r"\1\\\2", escaped)


def to_markdown(answers: Sequence[Answer]) -> str:
    blocks = []
    for answer in answers:
        blocks.append(f"## {_literal(answer.question)}")
        blocks += [f"*Understood as: {_literal(answer.understood)}*"] * (answer.understood != answer.question)
        status, mark, value = outcome(answer).partition(": ")
        blocks.append(f"**{status}**{mark}{_literal(value)}")
        blocks += [_literal(line) for line in [*answer.text.split("\n"), *answer.notes]]
        sources = (
            f"{number}. {_literal(place.doc_name)}, {_literal(page_name(place))}: “{_literal(place.text[:400])}”"
            for number, place in enumerate(cited_places(answer), 1)
        )
        blocks.append("\n".join([*sources, *(f"- {_literal(option)}" for option in answer.options)]))
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_text(answer: Answer) -> str:
    """With its status and sources, for pasting."""
    sources = [f"[{n}] {place.doc_name}, {page_name(place)}" for n, place in enumerate(cited_places(answer), 1)]
    return "\n".join([outcome(answer), answer.text, *answer.notes, *sources])
