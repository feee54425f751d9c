"""What a question wants done across several documents, and what to ask each of them on its own."""

import re
from pathlib import Path
from typing import Literal

from rag.answer.examples import Examples
from rag.language.numbers import years
from rag.language.words import STOP_WORDS, is_english, terms, words
from rag.models.generation import Message, Stop, reply_to
from rag.models.registry import Models

Comparison = Literal["none", "each", "highest", "lowest", "change", "differ"]

ANY_DOCUMENT = "Acme"  # stands for a mention of a document, here as in the examples
QUESTION_TOKENS = 50
NEW_WORDS = 3  # that a question for one document may add

_EXAMPLES = Examples[Comparison](Path(__file__).with_suffix(".toml"), meaning=0.3, opening=(1.0, 0.5, 0.7))
_ACROSS = set().union(*(asking for name, asking in _EXAMPLES.asking.items() if name != "none")) - STOP_WORDS
DOCUMENT = (
    "report|paper|study|studie|survey|poll|manual|guide|filing|document|file|pdf|deck|brochure|handbook|contract|lease"
    "|release|article|10-?k|company|companie|firm|maker|product|device|one"
)
# The ways in which a question can point at the documents as a group.
_GROUP = re.compile(
    rf"(?i)\b(?:each|both|them|they|their|these|those|the (?:two|three|four)|all (?:three|four)|side by side"
    rf"|(?:the|all|across) (?:{DOCUMENT})s|(?:which|every|per|one|other|old|older|new|newer) (?:{DOCUMENT})"
    rf"|which (?:is|was|ha[sd]|\w+ed)|who \w+ (?:the )?(?:more|most|less|least|fewer|\w+er|\w+est)"
    rf"|{ANY_DOCUMENT}\b.*\b{ANY_DOCUMENT})\b"
)

_RULES = """A question about several documents is answered by asking each document apart.
Write the one simple question to ask a single document. Leave out the comparing, and "each", "both" and "Acme".
Keep the user's words for the thing that is wanted. Never answer it."""
_REWRITES = (
    ("how many stores does each one run", "How many stores does the company run?"),
    ("which had the higher gross profit in its last year, and by how much?", "What was gross profit?"),
    ("how did the share who walk to work change between the two", "What share walk to work?"),
    ("which cable charges each device", "Which cable charges the device?"),
    ("who has more vans, Acme or Acme", "How many vans does the company have?"),
    ("what optimiser do these papers use", "What optimiser does the paper use?"),
    ("for 2020 only, which paid the least tax", "How much tax was paid in 2020?"),
    ("Acme 2018 cash vs Acme 2021 cash", "How much cash was there?"),
    ("which study had the most participants", "How many participants were there?"),
    ("did backing for the toll rise from Acme to Acme? numbers pls", "What percentage back the toll?"),
)
FOR_ONE = [Message("system", _RULES, fixed=True)]
for _asked, _rewritten in _REWRITES:
    FOR_ONE += [
        Message("user", f"Several: {_asked}\nSingle:", fixed=True),
        Message("assistant", _rewritten, fixed=True),
    ]


def compared_subject(question: str) -> list[str]:
    """Its words, without those that only ask for a comparison."""
    return [word for word in words(question) if word not in _ACROSS and word not in STOP_WORDS]


def comparison_in(question: str, models: Models) -> Comparison:
    """Whatever its shape, it is no comparison unless it points at the group."""
    if not is_english(question) or not _GROUP.search(question):
        return "none"
    best = _EXAMPLES.ranked(question, True, models)[0]
    return "each" if best == "differ" and len(compared_subject(question)) > 1 else best


def _by_leaving_out(question: str, comparison: Comparison) -> str:
    if comparison != "each":
        return " ".join(compared_subject(question))
    return " ".join(word for word in question.split() if _ACROSS.isdisjoint(words(word)))


def question_for_one(question: str, comparison: Comparison, models: Models, stop: Stop) -> str:
    """The language model's wording is taken only if it keeps to the subject."""
    if writer := models.writer():
        asked = [*FOR_ONE, Message("user", f"Several: {question}\nSingle:")]
        reply = reply_to(writer, asked, QUESTION_TOKENS, stop).partition("\n")[0].strip('" ')
        said, subject = set(terms(reply)), set(terms(" ".join(compared_subject(question))))
        is_faithful = len(said - set(terms(question))) <= NEW_WORDS and set(years(reply)) <= set(years(question))
        if reply.endswith("?") and is_faithful and said & subject and ANY_DOCUMENT not in reply:
            return reply
    return _by_leaving_out(question, comparison) or question
