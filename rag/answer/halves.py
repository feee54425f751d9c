"""A question that sets one thing against another, as two simple questions, if they belong to two documents."""

import re
from collections.abc import Sequence

from rag.answer.picking import Mention, as_asked_of_them, documents_meant, mentions_in
from rag.language.words import coverage, is_english, terms
from rag.models.generation import Message, Stop, reply_to
from rag.records import Document
from rag.retrieve.query import parse_query
from rag.retrieve.retriever import Retriever, View

HALVES_TOKENS = 70
NEW_WORDS = 4  # that the two may add
SAID = 0.5  # the share of their words that must be the question's own

_TWO_THINGS = re.compile(
    r"(?i)\b(?:vs|versus|than(?! \W?\d)|compared? (?:to|with))\b|, [\w' -]+ or |\bthe [\w' -]{1,30} (?:and|or) the "
)
_RULES = (
    "Split the question into two simple questions, one on each line, so that each is about just one of the two things."
    "\nKeep the user's words and names. Leave out the comparing. Never answer."
)
_SPLITS = (
    ("whats taller, the crane or the north mast? give both", "How tall is the crane?", "How tall is the north mast?"),
    (
        "who spent more on rent, Holt or Tolvane",
        "How much did Holt spend on rent?",
        "How much did Tolvane spend on rent?",
    ),
    (
        "turnout, may 2018 report vs june 2021 report",
        "What was turnout in the May 2018 report?",
        "What was turnout in the June 2021 report?",
    ),
    (
        "Is the Tern's lease longer than the guarantee on the pump?",
        "How long is the Tern's lease?",
        "How long is the guarantee on the pump?",
    ),
    (
        "how much water do the kettle and the urn hold",
        "How much water does the kettle hold?",
        "How much water does the urn hold?",
    ),
)
SPLITTING = [Message("system", _RULES, fixed=True)]
for _whole, *_parts in _SPLITS:
    SPLITTING += [Message("user", f"Split: {_whole}", fixed=True), Message("assistant", "\n".join(_parts), fixed=True)]


def _placed(half: str, retriever: Retriever, view: View) -> tuple[Document, str]:
    """The document that it names, or else that of its best passage; and what to ask that one."""
    mentions = mentions_in(half, retriever, view)
    meant = documents_meant(mentions) or view.scope.documents
    if len(meant) > 1:
        among = retriever.view([document.id for document in meant], True)
        meant = [hit.document for hit in retriever.search(among, parse_query(half), 1)] or meant
    return meant[0], as_asked_of_them(half, mentions)


def halves_of(
    question: str, mentions: Sequence[Mention], retriever: Retriever, view: View, stop: Stop
) -> dict[Document, str]:
    """Empty unless the language model splits it faithfully, and the halves fall to different documents."""
    named, writer = len({mention.documents for mention in mentions}), retriever.shelf.models.writer()
    if not (writer and is_english(question) and _TWO_THINGS.search(question)) or named > 2:
        return {}
    reply = reply_to(writer, [*SPLITTING, Message("user", f"Split: {question}")], HALVES_TOKENS, stop)
    halves = [line.strip() for line in reply.split("\n") if line.strip().endswith("?")]
    is_faithful = len(set(terms(reply)) - set(terms(question))) <= NEW_WORDS and coverage(reply, question) >= SAID
    asked = dict(_placed(half, retriever, view) for half in halves) if len(halves) == 2 and is_faithful else {}
    return asked if len(asked) == 2 else {}
