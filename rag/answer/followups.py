"""MMCoQA's first step: a turn as it would stand alone.

A turn that names no more than a period, a label of the last table or a calculation has its gaps filled from the last
question. A language model rewrites any other, and is heeded only if it keeps to what was said.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rag.language.numbers import YEAR, is_year, years
from rag.language.words import coverage, is_english, terms, words
from rag.models import prompts
from rag.models.generation import Generator, Message, Stop, reply_to
from rag.models.registry import Models
from rag.read.tables.request import label_terms, read_request
from rag.read.text import ASKS
from rag.records import Answer, Cell
from rag.retrieve.scope import Hit, Scope
from rag.verify.conditions import names_in

if TYPE_CHECKING:
    from rag.models.seq2seq import Seq2Seq

LONGEST_TURN = 200  # characters; a longer one stands alone
REWRITE_TOKENS = 60
FEW_PASSAGES = 30  # among so few, any word seems to be the topic
CALCULATIONS = ("change", "difference", "average", "sum", "total", "ratio", "percent")

_RELATIVE_YEAR = re.compile(
    r"(?i)year (?:(before|earlier)|after|later)|(?:(previous|prior)|next|following) year|([前上]一年)"
)
_FILLER = frozenset(terms("same 2 3 two three one term now then ok okay about instead 那么 呢 年呢 那 年"))

_RULES = """You turn a follow-up into a complete question, for someone who has not seen the conversation.
Take from the earlier question whatever the follow-up leaves out, and replace each pronoun with what it refers to.
Keep its language. If it is already complete and about something new, repeat it. Never answer it."""
_EXAMPLES = (
    ("how long is the ferry insured for", "Five years.", "and the crew?", "How long is the crew insured for?"),
    ("who built the pier", "Marram built it.", "when?", "When did Marram build the pier?"),
    ("what does a ticket cost", "£14.", "where is the head office", "Where is the head office?"),
    ("top speed on a calm day", "12 knots", "and in a storm", "What is the top speed in a storm?"),
    ("which routes are there", "Alder; Wendle; Holm", "how long is the second one", "How long is the Wendle route?"),
    ("how do i lock the screen", "Hold the side key.", "and the other way round?", "How do I unlock the screen?"),
    ("What was freight in 2021?", "11.8", "What caused its increase?", "What caused the increase in freight in 2021?"),
    ("im a nurse, whats my discount", "10%", "what about students", "What is the discount for students?"),
    ("When was the fleet sold?", "1988", "who chairs the board", "Who chairs the board?"),
    ("which ship is the oldest", "The Tern.", "how many seats does it have", "How many seats does the Tern have?"),
)  # fmt: skip
_NAMES_IN_EXAMPLES = frozenset(terms(" ".join(name for *_, rewritten in _EXAMPLES for name in names_in(rewritten))))
_CONTINUES = re.compile(r"(?i)^(?:and|what about|how about)\b")


class Understood(NamedTuple):
    question: str
    only_cited: bool = False  # it is a calculation on what the last answers cited
    in_doubt: bool = False  # it may still lean on the last turn
    is_rewritten: bool = False

    @property
    def leans(self) -> bool:
        return self.is_rewritten or self.in_doubt


def _stretch(question: str, wanted: frozenset[str] | set[str]) -> str:
    """From the first of its words that is wanted to the last."""
    found = [word for word in re.finditer(r"\w+", question) if wanted.intersection(label_terms(word[0]))]
    return question[found[0].start() : found[-1].end()] if found else ""


def _period_meant(turn: str, history: Sequence[Answer]) -> str:
    known = next(filter(None, (years(answer.understood) for answer in reversed(history))), [])
    if not years(turn) and known and (relative := _RELATIVE_YEAR.search(turn)):
        return str(min(known) - 1 if any(relative.groups()) else max(known) + 1)
    return _period(turn)


def _period(text: str) -> str:
    """From its first year to its last."""
    found = list(YEAR.finditer(text))
    return text[found[0].start() : found[-1].end()] if found else ""


def _with_period(question: str, period: str) -> str:
    old = _period(question)
    return question.replace(old, period) if old else f"{question.rstrip('?？ ')} in {period}?"


def _subject(question: str) -> str:
    request = read_request(question)
    return _stretch(question, request.subject | {"total"}) if request.subject else ""


def _completed(turn: str, history: Sequence[Answer]) -> str:
    """A question with no subject gets the last one. A calculation gets two periods, or else the last two subjects."""
    asked = [answer.understood for answer in history if answer.status != "clarify"][-2:]
    subjects, request = list(dict.fromkeys(filter(None, map(_subject, asked)))), read_request(turn)
    if not subjects:
        return ""
    named = years(turn) or (years(asked[-1]) if len(years(asked[-1])) > 1 else years(" ".join(asked)))
    gap = f"for {subjects[-1]}"
    if request.wants("difference", "sum", "ratio") and len(named) < 2 and len(subjects) == 2:
        gap = f"for {subjects[0]} and {subjects[1]}" + "".join(f" in {year}" for year in named)
    elif request.wants(*CALCULATIONS) and len(named) > 1 and not years(turn):
        gap += f" in {_period(asked[-1])}" if len(years(asked[-1])) > 1 else f" in {max(named)} and {min(named)}"
    if request.cues == {"percent"}:
        return f"What is the percentage change {gap}?" if read_request(asked[-1]).wants("change", "difference") else ""
    return f"{turn.rstrip('?？. ')} {gap}?"


def _swapped(turn: str, subject: set[str], last: str, cells: Sequence[Cell]) -> str:
    """The last question with a row in place of its row, or a column in place of its column."""
    asked = set(label_terms(last))
    for side in ("row_header", "column_header", "section"):
        labels = [set(label_terms(re.sub(r"\(.*?\)", "", getattr(cell, side)))) for cell in cells]
        if any(len(subject & label) > 0.7 * len(subject) for label in labels):
            old = max(labels, key=lambda label: (len(label & asked) / (len(label) or 1), len(label)))
            is_named = len(old & asked) >= len(old) / 2
            stretch = _stretch(last, old) if is_named else _subject(last)
            is_one_label = len(words(stretch)) <= len(terms(stretch)) + 1  # and not most of a sentence
            if stretch and (is_named or (side == "row_header" and is_one_label)):
                return last.replace(stretch, _subject(turn), 1)
    return ""


def is_fragment(turn: str) -> bool:
    """It has no question word of its own."""
    return not ASKS.search(_CONTINUES.sub("", turn).strip())


def filled_in(turn: str, history: Sequence[Answer], cells: Sequence[Cell] = ()) -> Understood | None:
    """`cells` are those of the table that the last answer came from."""
    last, meant = history[-1], _period_meant(turn, history)
    bare = _RELATIVE_YEAR.sub("", _CONTINUES.sub("", turn, count=1)).strip()
    request = read_request(bare)
    subject = set(request.subject) - _FILLER
    if ASKS.search(bare) or (request.wants(*CALCULATIONS) and not subject):
        follows_figure = last.status == "clarify" or any(map(str.isdigit, last.short or ""))
        asks_figure = request.wants(*CALCULATIONS) or (cells and (request.cues or request.years))
        is_gap = follows_figure and asks_figure and not subject and not request.wants("words")
        question = _completed(turn, history) if is_gap else ""
        return Understood(question, only_cited=True) if question else None
    question = last.understood
    if turn in last.options and subject:
        question = _swapped(bare, subject, question, cells) or f"{question.rstrip('?？ ')}: {turn}"
    elif subject:
        question = _swapped(bare, subject, question, cells)
    if question and meant:
        return Understood(_with_period(question, meant))
    return Understood(question) if question and subject else None


def is_faithful(reply: str, turn: str, history: Sequence[Answer]) -> bool:
    """It adds next to nothing that was never said, and keeps the turn's numbers and most of its words."""
    said = " ".join([turn, *(f"{answer.understood} {answer.text}" for answer in history)])
    numbers = [{term for term in terms(text) if term[0].isdigit()} for text in (turn, reply, said)]
    invented = {number for number in numbers[1] - numbers[2] if not is_year(number)}
    new_words = set(terms(reply)) - set(terms(said))
    invented |= new_words & _NAMES_IN_EXAMPLES
    # Only those in digits, since "the first one" is for the rewrite to replace.
    typed = {term for word in turn.split() if not word.isalpha() for term in terms(word)} & numbers[0]
    keeps = typed <= numbers[1] and (coverage(turn, reply) >= 0.5 or len(terms(turn)) < 4)
    repeats = any(set(terms(reply)) == set(terms(answer.understood)) for answer in history)
    keeps = keeps and (coverage(turn, reply) == 1 or (not repeats and coverage(reply, said) >= 0.5))
    return bool(terms(reply)) and keeps and not invented and len(new_words) <= 3 and len(reply) < 2 * LONGEST_TURN


def _exchange(turns: Sequence[tuple[str, str]], message: str) -> str:
    return (
        "".join(f"Question: {question}\nAnswer: {answer}\n" for question, answer in turns)
        + f"Follow-up: {message}\nComplete question:"
    )


def _opening() -> list[Message]:
    messages = [Message("system", _RULES, fixed=True)]
    for question, answer, message, rewritten in _EXAMPLES:
        messages.append(Message("user", _exchange([(question, answer)], message), fixed=True))
        messages.append(Message("assistant", rewritten, fixed=True))
    return messages


REWRITING = _opening()


def _by_writer(turn: str, history: Sequence[Answer], writer: Generator, stop: Stop) -> str:
    said = [(answer.understood, _gist(answer)) for answer in history[-2:]]
    reply = reply_to(writer, [*REWRITING, Message("user", _exchange(said, turn))], REWRITE_TOKENS, stop)
    return reply.partition("\n")[0].strip('" ')


def _gist(answer: Answer) -> str:
    if answer.status == "not_found":  # or "the documents" would be taken for what "they" means
        return "Unknown."
    return ("; ".join(claim.text for claim in answer.claims) or answer.short or answer.text)[:240]


def rewriting_prompt(turn: str, draft: str, history: Sequence[Answer]) -> str:
    return prompts.rewriting(turn, draft, [(answer.understood, answer.short or "") for answer in history])


def by_tuned_model(turn: str, draft: str, history: Sequence[Answer], model: Seq2Seq) -> str:
    reply = model.write(rewriting_prompt(turn, draft, history)) if is_english(draft) else draft
    return reply if reply.endswith("?") and is_faithful(reply, turn, history) else draft


def _names_only_the_document(reply: str, turn: str, scope: Scope) -> bool:
    """To put the product's full name for "it" adds nothing, and draws the search to the cover."""
    added = [word for word in set(words(reply)) if terms(word) and coverage(word, turn) < 1]
    names = {word for name in names_in(reply) for word in words(name)}
    on_topic = [word for word in added if word in names and all(scope.is_topic(d.id, word) for d in scope.documents)]
    return len(on_topic) > 0.6 * len(added)


def stand_alone(
    turn: str, history: Sequence[Answer], cited: Sequence[Hit], scope: Scope, models: Models, stop: Stop
) -> Understood:
    if len(turn) > LONGEST_TURN:
        return Understood(turn)
    filled = filled_in(turn, history, next((hit.element.cells for hit in cited[:2] if hit.element.cells), ()))
    if tuned := models.optional("rewriter"):
        draft = filled or Understood(turn)
        return draft._replace(question=by_tuned_model(turn, draft.question, history, tuned))
    if filled:
        return filled
    writer = models.writer()
    is_bare = bool(_CONTINUES.match(turn)) or len(terms(turn)) < (1 if writer else 2)
    reply = _by_writer(turn, history, writer, stop) if writer else turn
    if set(terms(reply)) <= set(terms(turn)):
        return Understood(turn, in_doubt=is_bare)
    if not is_faithful(reply, turn, history):  # it did find something missing, if not the right thing
        return Understood(turn, in_doubt=True)
    if not is_bare and scope.size > FEW_PASSAGES and _names_only_the_document(reply, turn, scope):
        return Understood(turn)
    return Understood(reply)
