"""Consults a model that `pagewitness train verifier` taught to write CoV-RAG's chain of verification."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from rag.language.words import terms
from rag.models import prompts
from rag.records import Candidate
from rag.retrieve.query import Query

if TYPE_CHECKING:
    from rag.models.seq2seq import Seq2Seq

SOURCE_CHARS = 500
STRESS = 1.5


def _prompt(question: str, candidate: Candidate) -> str:
    source = " ".join(candidate.citations[0].text.split())[:SOURCE_CHARS]
    return prompts.verifying(question, [source], candidate.short or "", 1)


def passing_odds(verifier: Seq2Seq, question: str, candidate: Candidate) -> float:
    """Log-odds that it would write a chain in which every score passes. That takes one pass, and no decoding."""
    passing = sum(verifier.log_chances(_prompt(question, candidate), prompts.chain())[:-1])
    return passing - math.log(max(-math.expm1(passing), 1e-6))


def with_revision(query: Query, verifier: Seq2Seq, candidate: Candidate) -> Query:
    """Its revised query puts first what the source lacks. Only words of the question are taken from it."""
    revised = terms(verifier.write(_prompt(query.text, candidate), opening=prompts.chain(("references", "correct"))))
    first = revised[: (len(revised) + 1) // 2]
    return replace(query, weights={term: weight * STRESS ** (term in first) for term, weight in query.weights.items()})
