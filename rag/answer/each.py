"""Asks each document apart, and sets what they say side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rag.answer.attempt import Asking, Work, attempt
from rag.answer.comparing import Conclusion, conclude
from rag.answer.comparisons import Comparison
from rag.answer.followups import Understood
from rag.answer.picking import in_order, year_of
from rag.language.finance import needed_items
from rag.language.measures import parts_of_year
from rag.language.numbers import years
from rag.records import Answer, Document, Finding, Step
from rag.retrieve.profile import FINANCIAL
from rag.verify.verdict import verdict_of_all

MOST_ASKED = 12  # documents; a review takes any number
VALUE_WORDS = 45
_REMARKS = {"unverified": " (unverified)", "conflict": " (it gives more than one)"}


def _for_period(question: str, period: str) -> str:
    return f"{question.rstrip('?. ')} in {period}?"


def ask_document(asking: Asking, question: str, document: Document) -> Work:
    """A report prints earlier periods beside its own. A question that names none means its own."""
    asked, year = question, year_of(document)
    if year and needed_items(question) and not years(question) and not parts_of_year(question):
        asked = _for_period(question, document.period)
    answer = yield from attempt(asking.anew(asked), Understood(asked), [document.id])
    dated = [option for option in answer.options if years(option)]
    if dated and not years(asked):
        own = max(dated, key=lambda option: (year in years(option), max(years(option))))
        asked = _for_period(question, own)
        answer = yield from attempt(asking.anew(asked), Understood(asked), [document.id])
    return answer


def _value(answer: Answer) -> str:
    """In few enough words for a cell."""
    if answer.status == "not_found":
        return ""
    if answer.options:
        return f"{answer.text} {'; '.join(answer.options)}"
    if answer.conflicts and not answer.claims:
        return " or ".join(side.value for side in answer.conflicts)
    said = [claim for claim in answer.claims if claim.marker != "quote"] or answer.claims
    written = ("; " if any(claim.marker for claim in said) else " ").join(claim.text for claim in said)
    # A few words that were not verified may be the wrong part of a right sentence.
    is_whole = answer.status == "verified" or any(map(str.isdigit, answer.short or "")) or not written
    value = ((answer.headline or answer.short if is_whole else "") or written or answer.text).split()
    return " ".join(value[:VALUE_WORDS]) + ("…" if len(value) > VALUE_WORDS else "")


def finding_of(answer: Answer, question: str, document: Document) -> Finding:
    place = next(iter(answer.citations), None)
    return Finding(document.id, document.name, question, _value(answer), answer.status, place, answer.id)


def _names(documents: Sequence[Document]) -> list[str]:
    """The least that tells them apart: a firm, a period, or else the file's name."""
    sources, periods = Counter(one.source for one in documents), Counter(one.period for one in documents)
    if "" not in sources and len(sources) == len(documents) and all(one.kind in FINANCIAL for one in documents):
        return [one.source for one in documents]
    if len(sources) == 1 and "" not in periods and len(periods) == len(documents):
        return [one.period for one in documents]
    return [one.name for one in documents]


def side_by_side(
    asked: Answer, findings: Sequence[Finding], documents: Sequence[Document], comparison: Comparison
) -> Answer:
    """`asked` has the question, and the trace and notes so far."""
    names = _names(documents)
    conclusion = Conclusion("") if comparison == "each" else conclude(findings, names, comparison)
    citations = tuple(one.place for one in findings if one.place)
    lines = [conclusion.text] if conclusion.text else []
    for name, one in zip(names, findings, strict=True):
        cited = f" [{citations.index(one.place) + 1}]" if one.place else ""
        lines.append(f"- {name}: {one.value or 'not found'}{_REMARKS.get(one.status, '')}{cited}")
    steps = [Step(1, "compare", conclusion.text or conclusion.doubt)] if comparison != "each" else []
    return replace(
        asked,
        text="\n".join(lines),
        status=verdict_of_all([one.status for one in findings], bool(conclusion.doubt)),
        short=conclusion.short,
        headline=conclusion.short or "",
        working=conclusion.text,
        citations=citations,
        findings=tuple(findings),
        trace=(*asked.trace, *steps),
        notes=tuple(filter(None, [conclusion.doubt, *asked.notes])),
    )


def ask_each(asking: Asking, whole: str, questions: Mapping[Document, str], comparison: Comparison) -> Work:
    """`whole` is the turn as it stands alone, and `questions` what each document is asked."""
    chosen, findings = in_order(list(questions)[:MOST_ASKED]), []
    steps = [
        Step(1, "understand", f"Asked {len(chosen)} documents apart: {' '.join(dict.fromkeys(questions.values()))}")
    ]
    yield steps[0]
    for document in chosen:
        answer = yield from ask_document(asking, questions[document], document)
        steps += [replace(answer.trace[0], summary=f"{document.name}: {answer.understood}"), *answer.trace[1:]]
        findings.append(finding_of(answer, questions[document], document))
    asked = Answer(asking.turn, whole, "", "unverified", trace=tuple(steps))
    if len(questions) > MOST_ASKED:
        asked = replace(asked, notes=(f"Only {MOST_ASKED} of the documents were asked. A review takes any number.",))
    return side_by_side(asked, findings, chosen, comparison)
