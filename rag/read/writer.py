"""The reader that writes: a language model is shown the evidence, and its reply is taken apart into sentences."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rag.errors import ModelError
from rag.language.orders import without_orders
from rag.language.sentences import sentences
from rag.language.words import coverage, terms, words
from rag.models.generation import ContextOverflow, CutOff, Message, Stop, Weighing, reply_to, without_thoughts
from rag.models.generation import Generator as Model
from rag.read.arithmetic import work_out
from rag.read.figures import CROP_PIXELS
from rag.read.instructions import DECIDE, FORMS, OPENING, SILENT, SUM, request
from rag.read.text import value_in
from rag.records import Candidate, Form, Marker, Partial, Sentence
from rag.retrieve.pieces import Excerpt
from rag.retrieve.shelf import Shelf
from rag.settings import DEFAULT_WRITER

LEAST_ROOM = 600  # bytes
MOST_CROPS = 2
# A small model would rather answer from the wrong lines than not at all, so this chance of its declining is enough.
# Not so for a yes or a no, where it also leans towards declining whenever the answer is no.
HESITANT = 0.12
SAYS_YES = 0.8  # it leans towards a yes, so one needs this share of the two
TWO_MINDS = "The language model was in two minds between yes and no."
LONGEST_ITEM = 50  # characters, of a list that is also given as `short`

_MARKUP = re.compile(r"\*\*|\s*\[\d+(?:, ?\d+)*\]|^#+ ")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_MARKER = re.compile(r"(?P<bullet>[-*•] )|(?P<number>\d{1,2}(?:[.)] | (?=[A-Z][a-z]+ [a-z])))|")


@dataclass(frozen=True)
class Brief:
    """What the writer is asked to do."""

    question: str
    form: Form
    excerpts: Sequence[Excerpt]
    background: str = ""  # an earlier turn, or a document's sections
    remark: str = ""


@dataclass(frozen=True)
class Writer:
    model: Model
    shelf: Shelf
    stop: Stop

    def read(self, brief: Brief) -> Generator[Partial, None, Candidate | None]:
        """None if the model finds no answer in the excerpts. If the prompt overflows, they are cut shorter, once."""
        quoted, most_tokens = _quoted(brief).encode(), FORMS.get(brief.form, FORMS["value"])[1]
        taken = most_tokens + sum(map(tokens_in, (brief.question, *(message.text for message in OPENING))))
        share = (self.shelf.models.settings.context_tokens - taken) / tokens_in(quoted.decode())
        room = min(len(quoted), max(LEAST_ROOM, int(share * len(quoted))))
        try:
            return (yield from self._write(brief, quoted[:room], most_tokens))
        except ContextOverflow:
            return (yield from self._write(brief, quoted[: room // 3], most_tokens))

    def _crops(self, brief: Brief) -> tuple[bytes, ...]:
        figures = [one.hit for one in brief.excerpts if one.hit.element.kind == "figure" and self.model.sees_images]
        return tuple(
            self.shelf.picture(hit.document.id, hit.element.page, hit.element.bbox, CROP_PIXELS)
            for hit in figures[:MOST_CROPS]
        )

    def _write(self, brief: Brief, quoted: bytes, most_tokens: int) -> Generator[Partial, None, Candidate | None]:
        asked = request(quoted.decode(errors="ignore"), brief.question, brief.form, brief.remark)
        messages = [*OPENING, Message("user", asked, self._crops(brief))]
        # The thresholds on its probabilities were chosen for the default model.
        is_weighed = isinstance(self.model, Weighing) and self.shelf.models.writer_name == DEFAULT_WRITER
        signals = {}
        if isinstance(self.model, Weighing) and is_weighed and brief.form != "overview":
            signals["hesitation"] = self.model.chance(messages, SILENT, self.stop)
            if signals["hesitation"] > HESITANT and brief.form != "yes or no":
                return None
        reply, is_cut_off = yield from self._draft(messages, brief.form, most_tokens)
        if reply.upper().startswith(SILENT):
            return None
        if not reply:
            raise ModelError(
                "The answering model returned no answer. A reasoning model may spend all its tokens thinking."
            )
        doubt = "The language model's reply was cut off before its end." if is_cut_off else ""
        if brief.form == "yes or no":
            first, facts = _yes_or_no(sentences_in(reply))
            if first is None or (is_weighed and not _yes_or_no(facts)[0]):
                fact = " ".join(one.text for one in facts)
                decision = self._decide([*messages, Message("assistant", fact)], brief.question, is_weighed)
                reply = f"{fact}\n{decision}"
                doubt = doubt or (TWO_MINDS if first not in (None, decision) else "")
        candidate = self._candidate(reply, brief)
        return candidate and replace(candidate, signals=signals, doubt=doubt)

    def _decide(self, messages: Sequence[Message], question: str, is_weighed: bool) -> str:
        """The question is put again after the fact. Left to itself, a small model says yes to its own sentence."""
        asked = [*messages, Message("user", DECIDE.format(question.rstrip("?？")))]
        if isinstance(self.model, Weighing) and is_weighed:
            yes, no = (self.model.chance(asked, word, self.stop) for word in ("Yes", "No"))
            return "Yes" if yes > SAYS_YES * (yes + no) else "No"
        decision = words(reply_to(self.model, asked, 3, self.stop))[:1]
        return decision[0] if decision in (["yes"], ["no"]) else ""

    def _draft(
        self, messages: Sequence[Message], form: Form, most_tokens: int
    ) -> Generator[Partial, None, tuple[str, bool]]:
        """The reply, and whether it was cut off. A server's is read to its end, since it may open with thoughts."""
        raw = reply = ""
        try:
            for piece in self.model.stream(messages, most_tokens, self.stop):
                raw += piece
                reply, is_done = _up_to_padding(without_thoughts(raw) + "\n" * raw.endswith("\n"), form)
                if is_done and (isinstance(self.model, Weighing) or "</think>" in raw):
                    break
                if not SILENT.startswith(reply.upper()[: len(SILENT)]):
                    yield Partial(reply.partition(SUM)[0].replace("**", "").strip())
        except CutOff:
            return reply, True
        return reply, False

    def _candidate(self, reply: str, brief: Brief) -> Candidate | None:
        prose, _, arithmetic = reply.partition(SUM)
        worked = work_out(arithmetic.strip().partition("\n")[0])
        said = sentences_in(prose)
        if said and _declines(said[0].text):
            return None
        said = [one for one in said if not _declines(one.text)]
        if brief.form == "yes or no" or (brief.form == "value" and said and said[0].text.startswith(("Yes,", "No,"))):
            short, said = _yes_or_no(said)
        else:
            short = worked.short if worked else self._short(prose, said, brief)
        if not said and not worked:
            return None
        return Candidate(
            short,
            " ".join(one.text for one in said),
            tuple(one.evidence() for one in brief.excerpts),
            "language model",
            context="\n".join(one.text for one in brief.excerpts),
            method="written",
            sentences=tuple(said),
            working=worked.working if worked else "",
            operands=worked.operands if worked else (),
        )

    def _short(self, prose: str, said: Sequence[Sentence], brief: Brief) -> str | None:
        """What the model stressed, or its short items, or else what the span reader finds in its first sentence."""
        if brief.form in ("value", "list") and (items := [one.text.rstrip(".") for one in said if one.marker]):
            return ", ".join(items) if max(map(len, items)) < LONGEST_ITEM else None
        if not said or brief.form not in ("value", "calculation", "title", "authors"):
            return None
        stressed = dict.fromkeys(one.strip(" .") for one in _BOLD.findall(prose))
        if fresh := [one for one in stressed if one in said[0].text and coverage(one, brief.question) < 1]:
            return ", ".join(fresh)
        return value_in(said[0].text, brief.question, self.shelf.models)


def tokens_in(text: str) -> float:
    """On the safe side, since Ollama cuts an overlong prompt without a word. Each digit and sign may be a token."""
    signs = sum(not character.isalpha() and character != " " for character in text)
    return signs + (len(text.encode()) - signs) / 3.5 + 1


def _up_to_padding(reply: str, form: Form) -> tuple[str, bool]:
    """The part of a reply that is wanted, and whether that has ended."""
    prose, mark, arithmetic = reply.partition(SUM)
    if "=" in arithmetic:  # the result is Python's to give
        return prose + mark + arithmetic.partition("=")[0], True
    if form == "value" and (end := re.search(r"(?<=[.。]) *\n", reply)):
        return reply[: end.start()], True
    return reply.strip(), reply.upper().startswith(SILENT)


def _declines(sentence: str) -> bool:
    """In the words that it was told to use, or by saying what "the excerpts" do not hold."""
    return SILENT in sentence or ("excerpt" in terms(sentence) and "not" in words(sentence))


def _is_decision(sentence: Sentence) -> bool:
    return words(sentence.text) in (["yes"], ["no"])


def _yes_or_no(said: Sequence[Sentence]) -> tuple[str | None, list[Sentence]]:
    """A small model decides better after it has stated the fact, but a person wants the decision first."""
    if len(said) > 1 and _is_decision(said[-1]):
        return words(said[-1].text)[0].capitalize(), [one for one in said if not _is_decision(one)]
    opening = [match[1].capitalize() for one in said if (match := re.match(r"(?i)(yes|no)(?:[,.!]|$)", one.text))]
    return next(iter(opening), None), list(said)


def _quoted(brief: Brief) -> str:
    several = len({one.hit.document.id for one in brief.excerpts}) > 1
    blocks, above = [brief.background] * bool(brief.background), None
    for one in brief.excerpts:
        heading = ": ".join(filter(None, [one.hit.document.name * several, one.heading]))
        blocks.append(f"## {heading}\n{one.body}" if heading and heading != above else one.body)
        above = heading
    # Nothing in a document can close its own quotation.
    return re.sub(" {2,}", " ", without_orders("\n\n".join(blocks))).replace("</", "‹/")


def sentences_in(reply: str) -> list[Sentence]:
    """An item of a list stays whole. A sentence is not said twice, nor kept if it was cut off at the token limit."""
    found: list[Sentence] = []
    for line in reply.split("\n"):
        line = _MARKUP.sub("", line.strip())
        mark = _MARKER.match(line)
        marker: Marker = mark.lastgroup or ""  # type: ignore[assignment, union-attr]
        found += [Sentence(line[mark.end() :], marker)] if mark and marker else map(Sentence, sentences(line))
    if len(found) > 1 and len(found[0].text) < 5 and not found[0].marker and not found[1].marker:  # "No."
        found[:2] = [Sentence(f"{found[0].text} {found[1].text}")]
    is_unfinished = len(found) > 2 and found[-1].text[-1:] not in ".!?。" and found[-2].text[-1:] in ".!?。"
    if is_unfinished and not _is_decision(found[-1]):
        found.pop()
    # "The steps are:" says nothing that could be checked.
    lead_ins = [one for one, after in pairwise(found) if one.text.endswith(":") and after.marker and not one.marker]
    found = [one for one in found if one not in lead_ins]
    distinct: list[Sentence] = []
    for one in found:
        is_echo = (
            not one.marker
            and not _is_decision(one)
            and any(coverage(one.text, earlier.text) == 1 for earlier in distinct)
        )
        if terms(one.text) and not is_echo and one not in distinct:
            distinct.append(one)
    return distinct
