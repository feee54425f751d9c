"""People ask about a company by name, and its report says "we". A reader must be told that they are one."""

import re
from dataclasses import replace

from rag.language.words import terms
from rag.retrieve.front import company_of
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit, Scope

_WE = re.compile(r"\b(?:[Ww]e|[Oo]ur)\b")


def issuer_of(doc_id: str, scope: Scope) -> str:
    """The company on its cover, or whoever its description names instead."""
    company = company_of(scope.on_page(doc_id, 1))
    return company and (scope.document(doc_id).source or company)


def without_issuer(query: Query, scope: Scope) -> Query:
    """Where every document is one company's own, its full name only draws the search to its contracts and lawsuits."""
    issuer = issuer_of(scope.documents[0].id, scope)
    # A longer name, such as that of a product or a subsidiary, is another thing.
    text = re.sub(rf"(?i:\b{re.escape(issuer)})(?![\w-]| (?!FY|Inc|Corp)[A-Z])", "the company", query.text)
    weights = {term: weight for term, weight in query.weights.items() if term not in terms(issuer)}
    if not issuer or text == query.text or not weights:
        return query
    is_shared = all(issuer_of(document.id, scope) == issuer for document in scope.documents)
    return replace(query, text=text, weights=weights) if is_shared else query


def attributed(hit: Hit, query: Query, scope: Scope) -> Hit:
    """With the issuer's name in its heading, if the question has that name and the passage has "we" instead."""
    element = hit.element
    if element.kind != "text" or not _WE.search(element.text):
        return hit
    issuer = hit.document.source
    first_word = set(terms(issuer.partition(" ")[0]))
    if not first_word or not first_word <= query.weights.keys() or first_word <= set(terms(element.text)):
        return hit
    headings = (*element.headings[:-1], ": ".join([issuer, *element.headings[-1:]]))
    return replace(hit, element=replace(element, headings=headings))
