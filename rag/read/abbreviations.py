"""People ask for the CEO and EPS; reports print "Chief Executive Officer" and "earnings per share"."""

import re

from rag.language.words import terms
from rag.retrieve.scope import Scope

LONG_FORMS = {
    "CEO": "chief executive officer",
    "CFO": "chief financial officer",
    "COO": "chief operating officer",
    "CTO": "chief technology officer",
    "EPS": "earnings per share",
    "HQ": "headquarters",
    "IPO": "initial public offering",
    "AGM": "annual general meeting",
    "GDP": "gross domestic product",
}
_SHORT_FORM = re.compile(rf"(?i)\b(?:{'|'.join(LONG_FORMS)})\b")


def spelled_out(question: str, scope: Scope) -> str:
    """Only where these documents use the long form more than the short, which may mean something else in them."""

    def passages_with(text: str) -> int:
        return int(scope.keywords.holding_all(terms(text)).sum())

    def usual(short: re.Match[str]) -> str:
        long = LONG_FORMS[short[0].upper()]
        return long if passages_with(long) > 2 * passages_with(short[0]) else short[0]

    return _SHORT_FORM.sub(usual, question)
