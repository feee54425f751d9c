"""What the verdict is fitted on: the product's own readings of real PDFs, each marked right or wrong."""

from collections import defaultdict
from collections.abc import Sequence

from tqdm import tqdm

from rag.answer.followups import Understood
from rag.answer.inquiry import Inquiry
from rag.answer.loop import run
from rag.answer.plan import make_plan
from rag.answer.quick import read_quickly
from rag.answer.reply import marked
from rag.evaluate.cases import Case
from rag.evaluate.scoring import is_right, is_useful
from rag.language.words import is_english
from rag.library import Library
from rag.models.generation import Stop
from rag.records import PROSE, Answer
from rag.train.examples import Choice
from rag.train.loop import LOG_SECONDS
from rag.verify.verifier import VERDICTS, Judged

_AGAINST = (
    "name unmet, year unmet, number unmet, negation unmet, noun unmet, terms absent, terms unknown, echoes question, "
    "no number, no name, contradicted, unexplained, elsewhere in table, years missed, years absent, row behind, "
    "column behind, none fits, outnamed, hesitation, gainsaid"
)
_FOR = (
    "extraction, span, retrieval, relevance, covered by source, covered by citation, explained, "
    "explained with caption, verifier's odds, entailed, entailed odds, support, answers, seconded, agreed"
)
SIGNS = dict.fromkeys(_AGAINST.split(", "), -1) | dict.fromkeys(_FOR.split(", "), 1)


def _is_right(reading: Judged, case: Case) -> bool:
    short = reading.candidate.short
    if case.must is None:
        return is_right(short, case.answers)
    text = marked(reading.claims)[0] or reading.candidate.text
    return case.answerable and is_useful(Answer("", "", text, "unverified", short), case)


def marked_readings(library: Library, cases: Sequence[Case], written: bool = False) -> dict[str, list[Choice]]:
    """By the name of the verdict that judges them. With `written`, the writer has its turn too."""
    choices: dict[str, list[Choice]] = defaultdict(list)
    for case in tqdm(cases, "reading", mininterval=LOG_SECONDS):
        view = library.retriever.view([library.add(path).id for path in case.docs], is_english(case.whole))
        plan = make_plan(case.whole, Understood(case.whole), (), library.retriever, view)
        inquiry = Inquiry(plan, library.retriever, view, Stop())
        list(run(inquiry) if written else read_quickly(inquiry))
        for reading in inquiry.readings:
            method = reading.candidate.method
            if method in VERDICTS and reading.features and not (method == "span" and plan.form in PROSE):
                choices[VERDICTS[method]].append(([reading.features], [_is_right(reading, case)]))
    return choices
