"""Checks pasted text against the documents, one claim at a time."""

from collections import Counter
from collections.abc import Sequence

from rag.answer.quick import TOP_K
from rag.answer.reply import marked
from rag.answer.respond import view_of
from rag.language.words import is_english, tidy, typed_text
from rag.records import Answer, Check, Claim, Step
from rag.retrieve.query import parse_query
from rag.retrieve.retriever import Retriever
from rag.verify.claims import claims_in, judge_claim, units_of
from rag.verify.verdict import status_of


def check_claims(text: str, docs: Sequence[str] | None, retriever: Retriever) -> list[Claim]:
    """Each sentence of `text`, judged against the passages that come closest to it."""
    models = retriever.shelf.models
    typed_text(text, "text to check", models.settings.max_claim_chars)
    text = "\n".join(map(tidy, text.splitlines()))
    view_of(retriever, docs, text)
    view = retriever.view(docs, is_english(text), wait=True)
    return [
        judge_claim(claim, units_of(retriever.search(view, parse_query(claim), TOP_K)), models)
        for claim in claims_in(text)
    ]


def claims_answer(text: str, claims: Sequence[Claim], seconds: float) -> Answer:
    """A claim check in the form of an answer, so that it is stored, shown and exported like one."""
    written, citations = marked(claims)
    verdicts = Counter(claim.verdict for claim in claims)
    tally = ", ".join(f"{count} {verdict.replace('_', ' ')}" for verdict, count in verdicts.items()) + "."
    checks = (Check("truthfulness", verdicts["supported"] / (len(claims) or 1), 1.0, tally),)
    trace = (Step(1, "verify", f"Checked each claim: {tally}", round(seconds, 3), citations, checks=checks),)
    return Answer(text, text, written, status_of(checks), citations=citations, claims=tuple(claims), trace=trace)
