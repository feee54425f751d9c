"""CoV-RAG's revision: one remedy for wrong evidence, and one for a wrong reading."""

import re
from dataclasses import replace

from rag.answer.inquiry import Events, Inquiry
from rag.answer.prose import ask_writer, evidence_for
from rag.answer.quick import RETRY_K, extract, judge_values
from rag.language.words import stem, terms
from rag.read.instructions import KEEP_TO_SOURCES
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope
from rag.verify.chain import with_revision


def aimed_query(query: Query, read: str, scope: Scope) -> Query | None:
    """It stresses the words that `read` lacks, provided that the documents have them somewhere else."""
    held = set(terms(read))
    lacking = [term for term in query.weights if term not in held and scope.keywords.uses(term)]
    if not lacking:
        return None
    spelled = [word for word in re.findall(r"\w+", query.text) if stem(word.lower()) in lacking] or lacking
    weights = {term: weight * (3.0 if term in lacking else 0.5) for term, weight in query.weights.items()}
    return replace(query, weights=weights, stressed=" ".join(dict.fromkeys(spelled)))


def search_again(inquiry: Inquiry) -> Events:
    """What was read lacks part of the question. Whoever read it reads what is found."""
    brief, quick = inquiry.brief, inquiry.quick_leader
    read = [one.text for one in (brief.excerpts if brief else inquiry.pieces[:1])]
    query = aimed_query(inquiry.plan.query, " ".join(read), inquiry.view.scope)
    if query is None or not read or inquiry.has("written"):
        return
    if quick and query.english and (verifier := inquiry.models.optional("verifier")):
        query = with_revision(query, verifier, quick.best.candidate)
    yield inquiry.revise(f"The evidence lacks part of the question. Searching again for: {query.stressed}")
    if brief:
        unread = [one for one in inquiry.find_pieces(query) if not any(one.body in text for text in read)]
        yield inquiry.retrieved(excerpts := evidence_for(inquiry, unread))
        yield from ask_writer(inquiry, replace(brief, excerpts=excerpts))
    elif hits := inquiry.retrieve(query, RETRY_K):
        yield inquiry.retrieved(hits)
        yield from judge_values(inquiry, extract(inquiry, hits, inquiry.hits))


def ask_again(inquiry: Inquiry) -> Events:
    """The evidence fits, but the reply contradicts it."""
    leader = inquiry.leader
    if inquiry.brief and leader and any(claim.verdict == "contradicted" for claim in leader.best.claims):
        yield inquiry.revise("The evidence fits, but the answer strays from it. Asking again.")
        yield from ask_writer(inquiry, replace(inquiry.brief, remark=KEEP_TO_SOURCES))
