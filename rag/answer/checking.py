"""Checks pasted text against the documents, with the verifier that checks a written reply."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rag.answer.attempt import Work, view_of
from rag.answer.reply import disputes, marked
from rag.language.words import is_english, tidy
from rag.models.generation import Stop
from rag.records import Answer, Candidate, Sentence, Step
from rag.retrieve.query import parse_query
from rag.retrieve.retriever import Retriever
from rag.verify.claims import claims_in
from rag.verify.conflicts import Side
from rag.verify.verdict import verdict
from rag.verify.verifier import Verifier

PASSAGES = 12  # for each claim


def check_text(text: str, docs: Sequence[str] | None, retriever: Retriever, stop: Stop) -> Work:
    """In the form of an answer, so that it is stored, shown and exported like one."""
    started, models = time.perf_counter(), retriever.shelf.models
    whole = tidy(text)
    said = claims_in("\n".join(map(tidy, text.splitlines()))) or [whole]
    if names := ", ".join(document.name for document in view_of(retriever, docs, whole, stop).unfinished):
        yield Step(1, "wait", f"Waiting for the rest of {names} to be indexed.")
    view, hits = retriever.view(docs, is_english(whole), wait=True, stop=stop), []
    for claim in said:
        stop.check()
        hits.append(retriever.search(view, parse_query(claim), PASSAGES))
    pasted = Candidate(None, "", (), "pasted text", method="written", sentences=tuple(map(Sentence, said)))
    side = Side([Verifier(None, view.scope, models, stop=stop).judge(pasted, hits=hits)])

    claims = side.best.claims
    written, citations = marked(claims)
    verdicts = Counter("disputed" if claim.backing else claim.verdict.replace("_", " ") for claim in claims)
    tally = ", ".join(f"{count} {name}" for name, count in verdicts.items())
    seconds = round(time.perf_counter() - started, 3)
    trace = (Step(1, "verify", f"Checked each claim: {tally}.", seconds, citations, checks=side.checks),)
    nearest = tuple(
        found[0].evidence() for claim, found in zip(claims, hits, strict=True) if found and not claim.evidence
    )
    answer = Answer(whole, whole, written, verdict(side), None, citations, disputes(claims), trace, claims=claims)
    return replace(answer, nearest=nearest)
