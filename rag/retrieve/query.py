"""What a question is about, and which places it points at: "page 7", "the cover", "Table 2", "section 3"."""

import re
from dataclasses import dataclass, replace

from rag.language.numbers import spell_digits, years
from rag.language.words import is_english, stem, terms
from rag.pdf.paragraphs import CAPTION, caption_name

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_ORDINAL = rf"(?P<ordinal>{'|'.join(ORDINALS)}|last|final|\d+(?:st|nd|rd|th))"
_LIST = r"\d+(?:\s*(?:,|-|–|to|and|or|&|, and)\s*(?:pages?\s*)?\d+\b(?!%|\.\d))*"
_PAGES = re.compile(rf"(?i)\b(?:pages?|slides?|pp?\.)\s*\(?(?P<list>{_LIST}|[ivx]+\b)|第\s*(?P<chinese>\d+)\s*页")
_NTH_PAGE = re.compile(rf"(?i)\b{_ORDINAL} (?:cover )?(?:page|slide)\b")
_COVER = re.compile(r"(?i)\b(?:the|front|on) cover\b(?! letter)|\b(?:cover|title|front) (?:page|slide)\b|封面")
_NTH_THING = re.compile(rf"(?i)\b{_ORDINAL} (figure|table|chart)\b")
_SECTION = re.compile(
    r"(?i)\b(?:(?:sub)?section|chapter|appendix|item|part|note|§)\s*(\d+(?:\.\d+)*[a-z]?|(?-i:[A-Z](?:\.\d+)*|[IVX]+))\b"
)
_IN_DOCUMENT = re.compile(
    r"(?i),?\s*\b(?:according to|based on|in|from|within|throughout) (?:the|this|these) (?:entire |whole |given )?"
    r"(?:document|report|paper|article|pdf|file|slides?|deck|presentation|guide(?:book)?|manual"
    r"|brochure)s?\b(?!'| \d| of| for| on),?"
)
_VISUAL = re.compile(
    r"(?i)\b(?:fig(?:ure)?s?|charts?|graphs?|plots?|diagrams?|pictures?|photos?|photographs?|images?|maps?|logos?|icons?"
    r"|illustrations?|screenshots?|colou?r(?:s|ed)?|bars?|axis|legends?|depict\w*|flowchart)\b|图"
)
_WEAK = frozenset(map(stem, "document report paper page slide list mention show give name describe".split()))


@dataclass(frozen=True)
class Query:
    text: str  # without remarks on the form of the answer
    english: bool
    weights: dict[str, float]
    pages: tuple[str, ...]  # as asked for: printed numbers or positions
    positions: tuple[int, ...]  # from 1, or -1 for the last
    names: tuple[str, ...]
    sections: tuple[str, ...]
    visual: bool
    tabular: bool
    asked: str  # in full
    stressed: str = ""  # the words that a revised query aims at
    added: str = ""  # words that help the search, and are no part of the question

    @property
    def searched(self) -> str:
        return f"{self.text} {self.added}".strip()

    def also(self, text: str, weight: float) -> Query:
        weights = dict.fromkeys(terms(text), weight) | self.weights
        return replace(self, weights=weights, added=f"{self.added} {text}".strip())

    @property
    def points_somewhere(self) -> bool:
        return bool(self.pages or self.positions or self.names or self.sections)


def substance(question: str) -> str:
    """The question without "according to this report", or remarks after it such as "Round to one decimal"."""
    asking, mark, remarks = question.rpartition("?")
    text = asking + mark if len(terms(asking)) > 2 and len(terms(remarks)) > 1 else question
    bare = _IN_DOCUMENT.sub("", text).strip()
    return bare if terms(bare) else text


def _position(ordinal: str) -> int:
    ordinal = ordinal.lower()
    return ORDINALS.index(ordinal) + 1 if ordinal in ORDINALS else int(ordinal[:-2]) if ordinal[0].isdigit() else -1


def _page_list(text: str) -> list[str]:
    ranges = [(int(first), int(last or first)) for first, last in re.findall(r"(\d+)(?:\s*(?:-|–|to)\s*(\d+))?", text)]
    return [str(page) for first, last in ranges for page in range(first, min(last, first + 50) + 1)] or [text.lower()]


def parse_query(question: str) -> Query:
    text = substance(question)
    spelled = spell_digits(text)
    pages = [page for match in _PAGES.finditer(spelled) for page in _page_list(match["list"] or match["chinese"])]
    positions = [_position(match["ordinal"]) for match in _NTH_PAGE.finditer(text)]
    if not positions and _COVER.search(text):
        positions = [1]
    names = [caption_name(match) for match in CAPTION.finditer(text) if match[2].isupper() or not match[2].isalpha()]
    names += [
        f"{'table' if match[2].lower() == 'table' else 'figure'} {_position(match['ordinal'])}"
        for match in _NTH_THING.finditer(text)
    ]
    subject = _NTH_PAGE.sub(" ", _PAGES.sub(" ", text))
    weights = {term: 0.3 if term in _WEAK else 1.0 for term in [*terms(subject), *map(str, years(subject))]}
    return Query(
        text,
        is_english(text),
        weights,
        tuple(dict.fromkeys(pages)),
        tuple(positions),
        tuple(names),
        tuple(match[0] for match in _SECTION.finditer(spelled)),
        visual=bool(_VISUAL.search(text)),
        asked=question,
        tabular=bool(re.search(r"(?i)\btables?\b|表", text)),
    )
