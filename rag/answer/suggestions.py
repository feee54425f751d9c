"""Questions to start with, each about something that the document is known to hold."""

from rag.language.words import terms
from rag.records import Document
from rag.retrieve.index import PassageIndex
from rag.retrieve.profile import FINANCIAL

SUGGESTED = 3
HEADLINES = ("net income", "revenue")


def suggestions(document: Document, index: PassageIndex) -> list[str]:
    questions = ["Summarise this"]
    if document.kind in FINANCIAL and document.period:
        rows = {tuple(terms(cell.row_header)) for element in index for cell in element.cells}
        questions += [f"What was {line} in {document.period}?" for line in HEADLINES if tuple(terms(line)) in rows]
    # The longest sections first, and last those that are most of the document.
    sizes = {heading.lstrip("0123456789. ").rstrip(":."): len(passages) for heading, passages in index.sections.items()}
    headings = [one for one in sizes if 0 < len(terms(one)) < 9 and one not in document.title]
    most = 0.4 * len(index.passages)
    for heading in sorted(headings, key=lambda one: (sizes[one] >= most, len(terms(one)) < 2, -sizes[one])):
        questions.append(heading if heading.endswith("?") else f'What does the section "{heading}" say?')
    return [*questions, "What is on page 1?"][:SUGGESTED]
