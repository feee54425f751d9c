"""A document's title, authors and company, told from the layout of its first page."""

import re
from collections.abc import Sequence
from string import capwords

from rag.records import Evidence
from rag.retrieve.scope import Hit

_PERSONAL_NAME = r"[A-ZÀ-Þ][a-zà-ÿ'’-]+(?: (?:[A-Z]\.|van|von|de))* [A-ZÀ-Þ][\w'’-]*[a-zà-ÿ]"
_INSTITUTION = re.compile(
    r"(?i)\b(?:universit|institut|department|school|cent(?:er|re)|laborator|labs?\b|college|research|inc\b|ltd|abstract)"
)
_COMPANY = re.compile(
    r"(?m)^(?:The |THE )?([A-Z\d][\w.&'’-]*(?: [A-Z\d&][\w.&'’-]*){0,4}?),? "
    r"(?i:inc|incorporated|corp|corporation|company|ltd|limited|plc|llc|ag|s\.?a|n\.?v|gmbh)\.?(?:$| ?\()"
)


def company_of(first_page: Sequence[Hit]) -> str:
    """The first company to have a line of the cover to itself. One that is merely mentioned must not speak for it."""
    named = _COMPANY.search("\n".join(hit.element.text for hit in first_page))
    return (
        (capwords(named[1]) if named[1].isupper() and len(named[1]) > 3 else named[1]).removesuffix(".com")
        if named
        else ""
    )


def title_of(first_page: Sequence[Hit]) -> Evidence | None:
    """The paragraph in the tallest print."""
    paragraphs = [
        hit.quote(*match.span())
        for hit in first_page
        if hit.element.kind == "text"
        for match in re.finditer(r"[^\n]*[^\W\d]{2}[^\n]*", hit.element.text)
    ]

    def height(paragraph: Evidence) -> float:
        return round(min((min(box[3] - box[1], box[2] - box[0]) for box in paragraph.boxes), default=0))

    upright = (one for one in paragraphs if len(one.text) < 250 and not one.text.startswith("arXiv:"))
    return max(upright, key=height, default=None)


def authors_of(first_page: Sequence[Hit]) -> tuple[list[str], list[Evidence]]:
    """Personal names in a byline, or in the short lines under the title."""
    title = title_of(first_page)
    names, places = list[str](), list[Evidence]()
    for hit in first_page:
        for line in re.finditer(r"[^\n]+", hit.element.text):
            if re.match(r"(?i)abstract|summary|(?:1\.? )?introduction", line[0]):
                return list(dict.fromkeys(names)), places
            byline = (
                re.search(r"(?i)\b(?:by|authors?:?|presenters?:?) (.{5,200})", line[0]) if len(line[0]) < 220 else None
            )
            text = byline[1] if byline else line[0]
            parts = [part.strip(" .") for part in re.split(r"[,;|·&*∗†‡⁰¹²³⁴-⁹\d]|\band\b|\b(?:Dr|Prof)\.?", text)]
            found = [
                part
                for part in parts
                if re.fullmatch(f"{_PERSONAL_NAME}(?: {_PERSONAL_NAME})*", part) and not _INSTITUTION.search(part)
            ]
            if found and not (title and line[0] in title.text) and (byline or len("".join(found)) > 0.45 * len(text)):
                names += found
                places.append(hit.quote(*line.span()))
    return list(dict.fromkeys(names)), places
