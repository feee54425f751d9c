"""What a question wants done across several documents, and what to ask each of them on its own."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Literal

from rag.answer.examples import Examples
from rag.language.numbers import YEAR, years
from rag.language.words import STOP_WORDS, coverage, is_english, terms, words
from rag.models.generation import Message, Stop, reply_to
from rag.models.registry import Models

Comparison = Literal["none", "each", "highest", "lowest", "change", "differ"]

ANY_DOCUMENT = "Acme"  # stands for a mention of a document, here as in the examples
QUESTION_TOKENS = 50
KEPT = 0.5  # the share of its subject that a question for one document must keep
NEW_WORDS = 3  # that a question for one document may add

_EXAMPLES = Examples[Comparison](Path(__file__).with_suffix(".toml"), meaning=0.3, opening=(1.0, 0.5, 0.7))
_ACROSS = set().union(*(asking for name, asking in _EXAMPLES.asking.items() if name != "none")) - STOP_WORDS
PAPERS = (
    "report|paper|study|survey|poll|manual|guide|filing|document|file|pdf|deck|brochure|handbook|contract|lease"
    "|release|article|ruling|case|10-?k"
)
DOCUMENT = f"{PAPERS}|studie|company|companie|firm|maker|product|device|one"
_COUNTS = {2: "two", 3: "three", 4: "four"}
_NAMED = rf"{ANY_DOCUMENT}(?:'s)?(?:(?:,|,? and|,? or) {ANY_DOCUMENT})+"
# The ways in which a question can point at the documents as a group.
_GROUP = re.compile(
    rf"(?i)\b(?:each|both|them|they|their|these|those|the (?:two|three|four)|all (?:three|four)|(\w+) by \1"
    rf"|(?:the|all|across) (?:{DOCUMENT})s"
    rf"|(?:which|every|per|one|other|first|second|old|older|new|newer) (?:{DOCUMENT})"
    rf"|which (?:of the|is|was|can|does|ha[sd]|\w+ed)|who \w+ (?:the )?(?:more|most|less|least|fewer|\w+er|\w+est)"
    rf"|{ANY_DOCUMENT}\b.*\b{ANY_DOCUMENT})\b"
)
# Those that stand for each document in turn, with the word before them and the two after.
_EACH = re.compile(
    rf"(?i)(?:(?P<before>\w+) )?\b(?:{_NAMED}|(?:each|both|every|they|them|these|all(?= )|the(?= two| three| four))\b"
    r"(?: (?:of|the|these|them|each|both|two|three|four|ones?)\b)*)(?P<owner>'s)?"
    r"(?=(?: (?P<next>[\w-]+))?(?: (?P<then>\w+))?)"
)
_ONE_BY_ONE = re.compile(r"(?i),? \b(\w+) by \1\b")
_OWN_PERIOD = re.compile(r"(?i),? \b(?:in|for) (?:the|its|their) (?:latest|last|most recent) (?:fiscal )?year\b")

_RULES = """A question about several documents is answered by asking each document apart.
Write the one simple question to ask a single document. Leave out the comparing, and "each", "both" and "Acme".
Keep the user's words for the thing that is wanted. Never answer it."""
_REWRITES = (
    ("compare them on how many stores they run", "How many stores does the company run?"),
    ("which had the higher gross profit in its last year, and by how much?", "What was gross profit?"),
    ("how did the share who walk to work change between the two", "What share walk to work?"),
    ("who has more vans, Acme or Acme", "How many vans does the company have?"),
    ("how do the papers differ in their optimiser", "What optimiser does the paper use?"),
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
    """Its words as they were typed, without those that only ask for a comparison."""
    return [word.strip(",.?!:") for word in question.split() if not _ACROSS.union(STOP_WORDS).issuperset(words(word))]


def direction_of(question: str, models: Models) -> Comparison:
    """Of a question that is known to be about several documents: the highest, the lowest, or just each."""
    return next(one for one in _EXAMPLES.ranked(question, True, models) if one in ("highest", "lowest", "each"))


def comparison_in(question: str, documents: int, models: Models) -> Comparison:
    """Whatever its shape, it is no comparison unless it points at the group."""
    if not is_english(question) or not _GROUP.search(question):
        return "none"
    best, said = _EXAMPLES.ranked(question, True, models)[0], words(question)
    counts_them = any(word in ("the", "these") and after == _COUNTS.get(documents) for word, after in pairwise(said))
    if best == "none" and counts_them and "between" not in said:  # "the two lawsuits", whatever they are called
        return direction_of(question, models)
    return "each" if best == "differ" and len(compared_subject(question)) > 1 else best


def without_years(question: str) -> str:
    return " ".join(re.sub(rf"(?i)(?:\b(?:from|to|in|and|between) )?{YEAR.pattern}", "", question).split())


def _in_the_singular(question: str, subject: str) -> str:
    """ "What does each paper use?" as "What does the paper use?". Empty if there is more to it than that."""

    def singular(found: re.Match[str]) -> str:
        before, following, then = ((found[name] or "").lower() for name in ("before", "next", "then"))
        is_verb = following.endswith("ed") or (before in ("do", "does", "did") and (not then or then in STOP_WORDS))
        takes_noun = not found["owner"] and found[0].split()[-1].lower() not in ("they", "them", "one", "acme")
        is_document = takes_noun and re.fullmatch(f"(?:{DOCUMENT})s?", following)
        if before in ("for", "in", "across") and not found["owner"] and not is_document:
            return ""
        if is_document or (takes_noun and terms(following) and not is_verb):
            return f"{found['before'] or ''} the"
        return f"{found['before'] or ''} {subject}{found['owner'] or ''}".replace("it's", "its")

    single = " ".join(_EACH.sub(singular, _ONE_BY_ONE.sub("", question)).split()).lstrip(", ").replace(" ?", "?")
    single = re.sub(rf"(?i)\b(the (?:{DOCUMENT}))s\b", lambda found: re.sub("ie$", "y", found[1]), single)
    return "" if _GROUP.search(single) or {"compare", "differ"} & set(words(single)) else single


def _by_writer(question: str, models: Models, stop: Stop) -> str:
    """Its wording is taken only if it keeps to the subject."""
    if not (writer := models.writer()):
        return ""
    asked = [*FOR_ONE, Message("user", f"Several: {question}\nSingle:")]
    reply = reply_to(writer, asked, QUESTION_TOKENS, stop).partition("\n")[0].strip('" ')
    is_faithful = len(set(terms(reply)) - set(terms(question))) <= NEW_WORDS and set(years(reply)) <= set(
        years(question)
    )
    is_single = ANY_DOCUMENT not in reply and not _GROUP.search(reply)
    keeps_subject = coverage(" ".join(compared_subject(question)), reply) >= KEPT
    return reply if reply.endswith("?") and is_faithful and is_single and keeps_subject else ""


def question_for_one(question: str, comparison: Comparison, subject: str, models: Models, stop: Stop) -> str:
    """`subject` stands for "each". A document is asked about its own period, so "in its latest year" is left out."""
    question = _OWN_PERIOD.sub("", question)
    single = _in_the_singular(question, subject) if comparison == "each" else ""
    return single or _by_writer(question, models, stop) or " ".join(compared_subject(question)) or question
