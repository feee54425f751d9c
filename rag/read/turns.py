"""MMCoQA's first step: the question as it would stand alone, in the light of the earlier turns.

A turn borrows from the past only where it has a gap: a pronoun, no subject, or no verb. So a new
topic, which has none, is left as it is.
"""

import re
from collections.abc import Sequence

from rag.language.numbers import YEAR, is_year, years
from rag.language.words import coverage, is_unspaced, stem, terms, words
from rag.read.frames import NAME, PERIOD, Frame, frame_of
from rag.read.tables.request import read_request
from rag.records import Answer, Cell

_ELLIPSIS = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|so|now|then|and),? )*(?:(?:what|how) about|same for|and)\s+|^那么?|呢[?？]?$"
)
_STAND_IN = re.compile(r"(?i)^(?:that|those|it|this)\b(?: (?:of|for))?\s*")
_IS_QUESTION = re.compile(
    r"(?i)\b(?:what|which|who|whom|whose|where|when|why|how)\b(?! about)|什么|多少|哪|谁|吗|如何|几"
    r"|^(?:is|are|was|were|did|does|do|can|has|have|list|show|summari[sz]e|compare|explain|describe|tell|give|name|calculate)\b"
)
_SAME_PERIOD = re.compile(
    r"(?i)\b(?:(?:in|for|during|over|at|as (?:of|at)|between|across|on) )?(?:that|this|those|these|the same|both)"
    r"(?: (?:two|three|\d|same|fiscal|financial))* (?:years?|periods?|time(?! of)|dates?|quarters?)\b"
    r"|\b(?:back )?then(?=\W*$)"
)
_SHIFTED = re.compile(
    r"(?i)\b(?:(?:in|for) )?(?:the |a |one )?(?:year (?:(before|earlier|prior)|after|later)(?: that)?(?=\W*$)"
    r"|(?:(previous|prior|preceding)|next|following) year)|(前|上)一年"
)
_THAT_AMOUNT = re.compile(
    r"(?i)\b(?:its|their|this|that|these|those) (average )?(?:amounts?|values?|figures?|numbers?|ones?)\b(?! of)"
)
_ITS_MEASURE = re.compile(
    r"(?i)\b(?:its|their) ((?:\S+ ){0,3}?(?:change|increase ?/ ?\(?decrease\)?|increase|decrease|difference|growth)\b"
    r"|(?:average|total)(?: amount| value)?(?= (?:in|for|from|between|over)\b|\W*$)|sum|proportion|ratio)"
)
_BOTH = re.compile(
    r"(?i)\b(between|of|for) (?:them|these|those|both|the two)(?: (?:two|values|figures|numbers|amounts))*(?=\W*$| in )"
)
_PERSON = re.compile(r"(?i)\b(?:he|she|him|(his|her))\b|^[他她]")
_THING = re.compile(
    r"(?i)\b(?:(its|their)|it(?! (?:take|mean) to)|they|them)\b|^它们?"
    r"|\b(?:that|this|those|these)(?=\W*$| (?:in|for|from|of|as|to|is|was|were|are|happen\w*|mean|matter|change)\b)"
)
_OPENING = re.compile(r"(?i)^(?:who|what|when|where|why|how)\s+")
_DOER = re.compile(r"(?i)\b(?:do|did|have|had|will) they\b(?! (?:include|exclude|cover|contain|comprise|consist))")
_AS_PERCENT = re.compile(r"(?i),? ?\b(?:in|as a) (?:percent(?:age)?|%)(?: terms)?(?! of| point)")


def understand(turn: str, history: Sequence[Answer], cells: Sequence[Cell] = ()) -> str:
    """`cells` are those of the table that the last answer came from, if it came from one."""
    if not history:
        return turn
    last = history[-1]
    frame = frame_of(last.understood)
    bare = _ELLIPSIS.sub("", turn).strip(" ?？.。!")
    elliptical = bool(_ELLIPSIS.search(turn))
    if bare and not _IS_QUESTION.search(bare):
        text = _shift_year(_same_period(bare, history), history)
        if elliptical or last.status == "clarify" or _refines(text, frame, last, cells):
            return _merge(text, frame, cells, replacing=elliptical)
        return turn
    if elliptical and bare:
        turn = f"{bare[0].upper()}{bare[1:]}?"
    if re.fullmatch(r"(?i)(?:why|how so|how come)\W*", turn):
        return f"Why: {last.understood}"
    if asked := re.fullmatch(r"(?i)(when|where|who)\W*", turn):
        return f"{asked[1].capitalize()} {_OPENING.sub('', last.understood)}"
    return _resolve(_shift_year(_same_period(turn, history), history), history, frame)


def _last_period(history: Sequence[Answer], several: bool | None = None) -> str:
    periods = [frame_of(answer.understood).period for answer in reversed(history[-4:])]
    if not several and history[-1].short and is_year(history[-1].short):
        return f"in {history[-1].short}"
    fitting = [period for period in periods if period and several in (None, len(years(period)) > 1)]
    named = sorted({year for period in periods[:2] for year in years(period)})
    if several and len(named) > 1 and not any(len(years(period)) > 1 for period in periods[:2]):
        return f"in {' and '.join(map(str, named))}"
    if several and not fitting and len(answered := years(history[-1].short or "")) > 1:
        return f"in {' and '.join(map(str, answered))}"
    return next(iter(fitting), next(filter(None, periods), ""))


def _same_period(text: str, history: Sequence[Answer]) -> str:
    def period(match: re.Match[str]) -> str:
        several = True if match[0].endswith("s") else None if "period" in match[0] or "time" in match[0] else False
        several = True if several is None and read_request(text).wants("change", "average") else several
        return _last_period(history, several).replace(" respectively", "") or match[0]

    return _SAME_PERIOD.sub(period, text)


def _shift_year(text: str, history: Sequence[Answer]) -> str:
    shifted, known = _SHIFTED.search(text), years(_last_period(history))
    if not shifted or not known or YEAR.search(text):
        return text
    year = min(known) - 1 if any(shifted.groups()) else max(known) + 1
    compared = re.search(r"(?i)\b(?:from|to|with|than|over|versus) $", text[: shifted.start()])
    words = f"{year} to {max(known)}" if compared else f"{year}年" if shifted[3] else f"in {year}"
    return text.replace(shifted[0], words)


def _refines(fragment: str, frame: Frame, last: Answer, cells: Sequence[Cell]) -> bool:
    """Whether a few words with no verb narrow the last question, as opposed to starting a keyword search."""
    rest = PERIOD.sub("", fragment)
    if not read_request(rest).subject or re.match(r"(?i)(?:in|for|at|from|under|as|on|during|between)\b", fragment):
        return True
    is_label = any(coverage(rest, f"{cell.section} {cell.row_header} {cell.column_header}") > 0.7 for cell in cells)
    overlaps = bool(set(terms(rest)) & set(terms(frame.subject)))
    return rest == fragment and (
        (is_label and (overlaps or last.status != "verified")) or (overlaps and coverage(frame.subject, rest) > 0.45)
    )


def _merge(fragment: str, frame: Frame, cells: Sequence[Cell], replacing: bool) -> str:
    """Put each part of a fragment in the place of its like in the last question."""
    fragment = _STAND_IN.sub("", fragment)
    if _AS_PERCENT.search(fragment):
        fragment, frame = _AS_PERCENT.sub("", fragment), frame_of(_in_percent(frame.text))
    if period := frame_of(fragment).period:
        fragment, frame = fragment.replace(period, ""), frame_of(frame.with_period(period))
    bound = (
        r"(?i)\b(?:above|below|over|under|exceed\w*|(?:more|less|greater) than) \W?[\d.,]+(?:%| \w+illion| thousand)?"
    )
    if (limit := re.search(bound, fragment)) and re.search(bound, frame.text):
        fragment, frame = fragment.replace(limit[0], ""), frame_of(re.sub(bound, lambda _: limit[0], frame.text))
    rest = re.sub(r"(?i)^(?:(?:for|of|in|the) )+", "", fragment.strip(" ,"))
    rest = re.sub(r"(?i)(?:^| )(?:for )?(?:the )?(?:\d|two|three)[ -]years?(?: period)?$", "", rest).strip()
    if not terms(rest) or rest.lower() == "respectively":
        return frame.text
    if link := re.match(r"(?i)(?:against|related to|under|with|without|excluding|including|by|among|per)\b", rest):
        earlier = re.search(rf"(?i)\b{link[0]}\b.*", frame.subject)
        return frame.text.replace(earlier[0], rest, 1) if earlier else frame.with_subject(f"{frame.subject} {rest}")
    if replacing and (owned := re.match(r"(?i)(?:its|their) (.+)", rest)):
        return frame.with_subject(f"{owned[1]} of {_owner(frame)}")
    if not replacing and not set(terms(rest)) & set(terms(frame.subject)):
        return frame.with_subject(f"{frame.subject} {fragment.strip(' ,')}")
    if replacing and (old := _counterpart(rest, frame, cells)):
        return frame.text.replace(old, rest, 1)
    if replacing and (_is_column(rest, cells) or (not cells and rest[0].isupper() and not rest.isupper())):
        return frame.followed_by(fragment.strip() if fragment[0].islower() and fragment != rest else f"for {rest}")
    if not replacing:  # a narrower name for the subject replaces only the words that it repeats
        repeated = _stretch(rest, frame.subject)
        return frame.text.replace(repeated, rest, 1) if repeated else frame.with_subject(rest)
    return frame.with_subject(rest)


def _in_percent(question: str) -> str:
    changed, count = re.subn(
        r"(?i)(?<!percentage )\b(change|increase|decrease|difference|growth)\b", r"percentage \1", question, count=1
    )
    return changed if count else frame_of(question).followed_by("as a percentage")


def _is_column(text: str, cells: Sequence[Cell]) -> bool:
    return any(coverage(text, cell.column_header) == 1 for cell in cells)


def _stretch(label: str, text: str) -> str:
    """The longest part of `text` whose words are all in `label`."""
    wanted = set(terms(label))
    runs: list[list[re.Match[str]]] = [[]]
    for word in re.finditer(r"\w+", text):
        if stem(word[0].lower()) in wanted and not is_year(word[0]):
            runs[-1].append(word)
        elif terms(word[0]):
            runs.append([])
    longest = max(runs, key=len)
    return text[longest[0].start() : longest[-1].end()] if longest else label if label in text else ""


def _counterpart(new: str, frame: Frame, cells: Sequence[Cell]) -> str:
    """The words of the last question that `new` takes the place of: a row for a row, a name for a name."""
    for side in ("row_header", "column_header", "section"):
        labels = list(dict.fromkeys(re.sub(r"\(.*?\)", "", getattr(cell, side)) for cell in cells))
        if any(coverage(new, label) > 0.6 for label in labels):
            named = max(labels, key=lambda label: (coverage(label, frame.subject) * bool(terms(label)), len(label)))
            if terms(named) and coverage(named, frame.subject) >= 0.5:
                return _stretch(named, frame.subject)
    if is_unspaced(new[0]):
        topic = re.match(r"(?:\d{4}年)?(\w{2,8}?)的", frame.text)
        return topic[1] if topic else ""
    if not cells and new[0].isupper() and frame.names:
        return frame.names[-1]
    if len(words(new)) > 1 and (last_word := terms(new)[-1]) in terms(frame.subject)[:-1]:
        head = re.search(rf"(?i)(?:\w+ ){{0,{len(words(new)) - 1}}}{re.escape(last_word)}\w*", frame.subject)
        return head[0] if head else ""
    return ""


def _resolve(text: str, history: Sequence[Answer], frame: Frame) -> str:
    """Replace a pronoun, or supply the subject that a question leaves out."""
    request = read_request(PERIOD.sub("", text))
    if _AS_PERCENT.search(text) and not request.subject - {"term", "express"}:
        return _in_percent(frame.text)
    if pair := _BOTH.search(text):
        return text.replace(pair[0], _both(pair[1], history, frame, bool(request.subject)))

    resolved = _THAT_AMOUNT.sub(lambda match: f"the {match[1] or ''}{frame.subject}", text, count=1)
    resolved = _ITS_MEASURE.sub(lambda match: f"the {match[1]} of {frame.subject}", resolved, count=1)
    pronoun = _PERSON.search(text) or _THING.search(text)
    # After a question about an amount, "did they spend on fuel" is about whoever wrote the report.
    if (doer := _DOER.search(text)) and _is_amount(history[-1], frame) and _has_object(text[doer.end() :]):
        return text
    # A name or a couple of nouns before the pronoun is its antecedent.
    if resolved == text and pronoun and not NAME.search(text[: pronoun.start()]):
        before = re.sub(r"(?i)^.*?\b(?:is|are|was|were|did|does|do|will|can|has|have)\b", "", text[: pronoun.start()])
        is_object = not text[pronoun.end() :].strip("?. ") and len(read_request(before).subject) == 1  # "Who made it?"
        if (
            not read_request(before).subject
            or is_object
            or (re.search(r"(?i)\b(?:for|of|in) $", before) and pronoun[0].lower() in ("that", "this", "it"))
        ):
            referent = _referent(history, frame, person=pronoun.re is _PERSON)
            referent = _owner(frame) if pronoun[1] and referent == f"the {frame.subject}" else referent
            resolved = text[: pronoun.start()] + referent + "'s" * bool(pronoun[1]) + text[pronoun.end() :]
    if (
        resolved == text
        and not request.subject
        and request.wants("change", "average", "sum", "difference", "most", "least")
    ):
        resolved = frame_of(text).followed_by(f"for {frame.subject}") if len(frame.subject.split()) < 9 else text
    if (
        resolved != text
        and not YEAR.search(resolved)
        and request.wants("change", "average", "sum", "total", "difference", "ratio")
    ):
        period = _last_period(history, several=None if request.wants("ratio") else True)
        resolved = frame_of(resolved).followed_by(period) if period and not request.wants("which period") else resolved
    return resolved


def _from_cells(answer: Answer) -> bool:
    return bool(answer.citations) and answer.citations[0].kind != "text"


def _is_amount(answer: Answer, frame: Frame) -> bool:
    asks_value = re.match(r"(?i)what (?:is|are|was|were)\b", answer.understood)
    return bool(asks_value) and not (answer.short or "")[:1].isalpha() and (_from_cells(answer) or not frame.names)


def _has_object(predicate: str) -> bool:
    """Amounts rise and fall; it takes people to use or buy something."""
    request = read_request(PERIOD.sub("", predicate))
    return len(terms(PERIOD.sub("", predicate))) > 1 and bool(request.subject) and not request.wants("change")


def _both(link: str, history: Sequence[Answer], frame: Frame, has_subject: bool) -> str:
    """ "Between those": the last two answers, which differ in period or in subject."""
    answered = [frame_of(answer.understood) for answer in history if answer.status != "clarify"]
    before = answered[-2] if len(answered) > 1 else frame
    if len(years(frame.period)) < 2 and before.subject != frame.subject and " and " not in frame.subject:
        return f"{link} {before.subject} and {frame.subject} {frame.period}".strip()
    period = _last_period(history, several=True).replace(" respectively", "")
    if len(years(period)) < 2:
        return f"{link} {frame.subject} {period}".strip()
    return period if has_subject else f"{'in' if link == 'between' else link} {frame.subject} {period}"


def _owner(frame: Frame) -> str:
    """ "Asia", of "the revenue for Asia"."""
    return re.split(r" (?:for|of) ", frame.subject)[-1]


def _referent(history: Sequence[Answer], frame: Frame, person: bool) -> str:
    last = history[-1]
    asked_who = re.match(r"(?i)who\b|.*谁", last.understood)
    asked_which = re.match(r"(?i)(?:which|what) (?!is|was|were|are|did|does|year)", last.understood)
    if (
        last.short
        and (asked_who if person else asked_which)
        and not last.short[0].isdigit()
        and len(last.short.split()) < 6
    ):
        return last.short
    if topic := re.match(r"(\w{2,10}?)(?:的|是|在|有|于)", frame.text) if is_unspaced(frame.text[0]) else None:
        return topic[1]
    from_table = _from_cells(last)
    if frame.names and not from_table:
        return frame.names[0 if person else -1]
    # "the pump" of "When was the pump installed?"
    subject = (
        frame.subject
        if from_table
        else re.sub(r" (?:\w+ed|built|made|found|cost|take|use|work|begin|start|end|open)$", "", frame.subject)
    )
    return f"the {subject}"
