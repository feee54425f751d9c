"""CoV-RAG's revision: tell wrong evidence from a wrong reading, and aim a new query at what is missing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rag.language.words import stem, terms
from rag.retrieve.index import full_text
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope

_DESCRIBED = re.compile(
    r"(?i)\bthe (?P<noun>(?:[\w-]+ ){0,2}?[\w-]+) (?P<link>that|which|who|whose|where|when"
    r"|in which) (?P<clause>[^,?]{8,})"
)
_MAIN_VERB = re.compile(
    r" (?:born|located|based|founded|built|made|live|work|die|study|have|cost|employ|use|called)\b(?: \w+)?$"
)


def aimed_query(query: Query, read: Sequence[Hit], scope: Scope) -> Query | None:
    """A query that stresses what the best source lacks, provided that the documents have it somewhere else."""
    held = set(terms(full_text(read[0].element))) if read else set()
    lacking = [term for term in query.weights if term not in held and len(scope.keywords.postings(term)[0])]
    if not lacking:
        return None
    spelled = [word for word in re.findall(r"\w+", query.text) if stem(word.lower()) in lacking] or lacking
    weights = {term: weight * (3.0 if term in lacking else 0.5) for term, weight in query.weights.items()}
    return replace(query, weights=weights, stressed=" ".join(dict.fromkeys(spelled)))


def first_hop(question: str) -> tuple[str, str] | None:
    """For a question about "the firm that built the dam": the question that names it, and the words it replaces."""
    described = _DESCRIBED.search(question)
    if not described or re.fullmatch(r"(?i)(?:what|who) (?:is|was|are|were) ", question[: described.start()]):
        return None
    clause = _MAIN_VERB.sub("", described["clause"].rstrip(". "))
    phrase = question[described.start() : described.start("clause") + len(clause)]
    if described["link"].lower() in ("where", "when", "in which"):
        return f"In which {described['noun']} {clause}?", phrase
    return f"Which {described['noun']}{chr(39) + 's' if described['link'] == 'whose' else ''} {clause}?", phrase
