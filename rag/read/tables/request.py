"""A question as the table reader sees it: the labels and years it names, and the operation it hints at."""

import re
from dataclasses import dataclass

from rag.language.numbers import YEAR, Number, find_numbers, spell_digits, years
from rag.language.words import stem, terms

_ABOVE = r"more than|greater than|higher than|larger than|above|over|exceed\w*|at least|>|超过|高于"
_BELOW = r"less than|lower than|smaller than|fewer than|below|under|at most|<|低于"

CUES = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "change": (
            r"\b(chang\w+|increas\w+|decreas\w+|gr[eo]w\w*|declin\w+|rise|rose|f[ae]ll|drop(?:s|ped)?|movement"
            r"|varia(?:nce|tion)s?|improve\w*)\b|增|变化|减少|下降"
        ),
        "fall": r"\b(decreas\w+|declin\w+|f[ae]ll|drop(?:s|ped)?|less|lower|fewer|smaller)\b|减少|下降",
        "rise": r"\b(increas\w+|gr[eo]w\w*|rise|rose|more|higher|greater|larger|exceed\w*)\b",
        "difference": (
            r"\b(differen\w+|gap|minus|excluding|how (?:much|many) (?:\w+ )?(?:more|less|fewer|higher|lower"
            r"|larger|greater))\b|差"
        ),
        "percent": r"percent|per cent|%|百分|率",
        "percent change": (
            r"(percent\w*|%)\W+(?:\w+\W+){0,2}(chang|increas|decreas|grow|diff|declin|did)|growth rate|(chang"
            r"|increas|decreas)\w+ \(%\)"
        ),
        "ratio": r"\b(ratio|proportion|fraction|multiple|times|divided|per|share of)\b|比例|占|倍",
        "part of": r"(percent\w*|proportion|%) (?:\w+ )?of|constitut|account\w* for|ma[kd]e up|out of|represent",
        "average": r"\b(average|mean)\b|平均",
        "sum": r"\b(sum|combined|altogether|together|plus|add\w* up|in total|in all)\b|合计|总和|一共",
        "total": r"\btotal\b|总",
        "most": (
            r"\b(largest|highest|biggest|greatest|most|maximum|max|best|top|longest|larger|higher|greater"
            r"|more|bigger|better)\b|最[高大多]"
        ),
        "least": r"\b(smallest|lowest|least|fewest|minimum|min|worst|shortest|smaller|lower|less|fewer)\b|最[低小少]",
        "which": r"\b(which|who|where|when|what (?:fiscal |financial )?(?:years?|quarters?|periods?))\b|哪",
        "which period": (
            r"\b((?:which|what|how many) (?:\w+ ){0,2}(?:years?|quarters?|periods?|months?|fys?)" r"|when)\b|哪一?年"
        ),
        "count": r"\bhow many\b|多少[个年]",
        "members": (
            r"\b(components?|types?|kinds?|categories|segments?|items?|classes|regions?|list|consists?"
            r"|comprises?|make up|making up|included?|breakdown)\b|哪些"
        ),
        "plural": r"^(?:what|which|who) (?:are|were)\b",
        "each": r"\b(respective(?:ly)?|each|both)\b|分别",
        "and": r"\band\b|和|与",
        "from to": r"\bfrom\b.*\bto\b|\bbetween\b",
        "words": (
            r"^(?:why|how (?!much|many)|what (?:does|do|did|caused|led|drove))|\b(reason|due to|refer|mean by"
            r"|defin\w+)"
        ),
        "yes no": r"^(?:is|are|was|were|did|does|do|has|have|had)\b",
    }.items()
}
# Words that ask for an operation, which no label needs to explain.
_OPERATIVE = frozenset(
    map(
        stem,
        """amount value change increase decrease percent difference average sum total ratio proportion year fiscal
        financial period between respectively respective larger largest higher highest lower lowest smaller smallest
        more less greater most least both each over during compared fy table company million thousand billion number
        ended ending end grow growth rise fall exceed above below combined figure chart shown listed""".split(),
    )
)
_SAME = {"percentag": "percent", "sept": "sep", "revenu": "sale", "expens": "cost", "quarter": "q"}
_SAME |= {"minimum": "min", "maximum": "max", "typic": "typ"} | {
    stem(month): month[:3]
    for month in "january february march april june july august september october november december".split()
}


def label_terms(text: str) -> list[str]:
    text = re.sub(r"\(\d\)|\([a-z]\)|[⁰¹²³⁴-⁹]+", " ", text).replace("%", " percent ")
    text = re.sub(
        r"(?i)\b(first|second|third|fourth) quarter", lambda m: f"q {'ieho'.index(m[1][1].lower()) + 1}", text
    )
    text = re.sub(r"(?:^|(?<=[a-z] ))A(?![\w+−–-]| [a-z])", "aplain", text.replace("−", "-"))  # a grade, not "a"
    return [_SAME.get(term, term) for term in terms(text) if not YEAR.fullmatch(term)]


@dataclass(frozen=True)
class Request:
    text: str
    terms: tuple[str, ...]
    subject: frozenset[str]  # the terms that say what is asked about
    years: tuple[int, ...]
    span: frozenset[int]  # the years, with a range filled in
    cues: frozenset[str]
    bound: Number | None
    above: bool
    inclusive: bool

    def wants(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)


def read_request(question: str) -> Request:
    named = years(question)
    span = set(named)
    if ranged := re.search(
        rf"(?i)({YEAR.pattern})\s*(?:-|–|to|through)\s*(?:FY ?|fiscal (?:year )?)?({YEAR.pattern})"
        rf"|between (?:FY ?)?(\d{{4}}) and (?:FY ?)?(\d{{4}})",
        question,
    ):
        first, last = sorted(int(year) for year in ranged.groups() if year)
        span.update(range(first, last + 1))
    bound, above, inclusive, text = None, False, False, question
    if compared := re.search(
        rf"(?i)(?:({_ABOVE})|{_BELOW})\s*(?=\W{{0,2}}\d|[A-Z]{{1,3}}\W?\d)", spell_digits(question)
    ):
        rest = spell_digits(question)[compared.end() :]
        number = find_numbers(rest)[0]
        if not YEAR.fullmatch(rest[number.start : number.end]) and not re.match(r"\W*years?", rest[number.end :]):
            bound, above, inclusive = number, bool(compared[1]), compared[0].startswith("at ")
            text = spell_digits(question)[: compared.start()] + rest[number.end :]
    found = label_terms(text)
    cues = frozenset(name for name, pattern in CUES.items() if pattern.search(text))
    return Request(
        question,
        tuple(found),
        frozenset(found) - _OPERATIVE,
        tuple(named),
        frozenset(span),
        cues,
        bound,
        above,
        inclusive,
    )
