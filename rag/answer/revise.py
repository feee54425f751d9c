"""CoV-RAG's revised query, aimed at what the evidence lacks."""

import re
from dataclasses import replace

from rag.language.words import stem, terms
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope


def aimed_query(query: Query, read: str, scope: Scope) -> Query | None:
    """It stresses the words that `read` lacks, provided that the documents have them somewhere else."""
    held = set(terms(read))
    lacking = [term for term in query.weights if term not in held and scope.keywords.uses(term)]
    if not lacking:
        return None
    spelled = [word for word in re.findall(r"\w+", query.text) if stem(word.lower()) in lacking] or lacking
    weights = {term: weight * (3.0 if term in lacking else 0.5) for term, weight in query.weights.items()}
    return replace(query, weights=weights, stressed=" ".join(dict.fromkeys(spelled)))
