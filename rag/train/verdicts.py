"""What the verdict is fitted on: the product's own readings of real PDFs, each marked right or wrong."""

from collections import defaultdict
from collections.abc import Sequence

from tqdm import tqdm

from rag.answer.inquiry import Inquiry
from rag.answer.plan import Plan
from rag.answer.quick import read_quickly
from rag.evaluate.cases import Case
from rag.evaluate.scoring import is_right
from rag.library import Library
from rag.models.generation import Stop
from rag.retrieve.query import parse_query
from rag.train.examples import Choice
from rag.train.loop import LOG_SECONDS
from rag.verify.checks import verdict_model

_AGAINST = (
    "name unmet, year unmet, number unmet, negation unmet, noun unmet, terms absent, terms unknown, echoes question, "
    "no number, no name, contradicted, unexplained, elsewhere in table, years missed, years absent, row behind, "
    "column behind, none fits"
)
_FOR = (
    "extraction, span, retrieval, relevance, covered by source, covered by citation, explained, "
    "explained with caption, verifier's odds"
)
SIGNS = dict.fromkeys(_AGAINST.split(", "), -1) | dict.fromkeys(_FOR.split(", "), 1)


def marked_readings(library: Library, cases: Sequence[Case]) -> dict[str, list[Choice]]:
    """By the name of the verdict that judges them."""
    choices: dict[str, list[Choice]] = defaultdict(list)
    for case in tqdm(cases, "reading", mininterval=LOG_SECONDS):
        query = parse_query(case.whole)
        view = library.retriever.view([library.add(path).id for path in case.docs], query.english)
        inquiry = Inquiry(Plan(case.question, case.whole, query), library.retriever, view, Stop())
        list(read_quickly(inquiry))
        for reading in inquiry.readings:
            right = is_right(reading.candidate.short, case.answers)
            choices[verdict_model(reading.candidate)].append(([reading.features], [right]))
    return choices
