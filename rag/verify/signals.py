"""What can be observed about a candidate answer: the question's unmet conditions, and the verdict's features."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from rag.language.numbers import find_numbers, spell_digits, years
from rag.language.sentences import sentences
from rag.language.words import coverage, is_english, terms, words
from rag.models.fitted import sigmoid
from rag.models.registry import Models
from rag.read.tables.request import CUES
from rag.read.text import as_question
from rag.records import Candidate
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope
from rag.verify.chain import passing_odds
from rag.verify.conditions import DENIAL, NEGATION, missing_names, missing_quantities, missing_years, unit_named
from rag.verify.equivalence import overlap

LONGEST_VALUE = 30  # words
WORTH_CHECKING = 0.25  # the reader's probability

_EXPECTS_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|long|far|old|large|big)\b|\bwhat (?:\w+ )?(?:percent\w*|year|number|amount)"
    r"|^when\b|多少|哪一?年"
)
_EXPECTS_NAME = re.compile(r"(?i)^(?:who|where)\b")
_COUNTED = re.compile(
    r"(?i)\bhow many (?:(?:more|fewer|types|kinds|of|the|distinct|different) )*"
    r"(?!percent|%|people|times|years)((?:(?!(?:are|were|is|was|do|does|did|ha[sd]|have|in|of|on)\b)[\w-]+ ?){1,3})"
)


def _clip(value: float, limit: float) -> float:
    """Within -1 and 1."""
    return max(-limit, min(limit, value)) / limit


def _with_previous(sentence: str, context: str) -> str:
    """The sentence before often names what this one calls "it"."""
    before = context[: max(context.find(sentence), 0)]
    return " ".join([*sentences(before)[-1:], sentence])[-700:]


class Observer:
    def __init__(self, query: Query, scope: Scope, models: Models) -> None:
        self._question, self._scope, self._models = query.text, scope, models
        self._worth = {term: weight * scope.keywords.rarity(term) for term, weight in query.weights.items()}

    def is_unknown(self, text: str) -> bool:
        """Whether some word of it is in none of the documents."""
        return any(not self._scope.keywords.uses(term) for term in terms(text))

    def unmet(self, candidate: Candidate) -> dict[str, list[str]]:
        """What the question specifies and the source does not, by kind."""
        place, question, context = candidate.citations[0], self._question, candidate.context
        in_prose = candidate.method == "span"
        local = _with_previous(place.text, context) if in_prose else context
        front = self._scope.front_matter(place.doc_id)
        negated = NEGATION.search(question)
        return {
            "year": self._unmet_years(candidate, context if years(place.text) else f"{context} {front}"),
            "name": missing_names(question, f"{context} {front[:200]}", partial(self._scope.is_topic, place.doc_id)),
            "number": missing_quantities(question, context) if in_prose else [],
            "negation": [negated[0]] if negated and not DENIAL.search(place.text if in_prose else context) else [],
            "noun": self._uncounted(candidate, local),
        }

    def _uncounted(self, candidate: Candidate, local: str) -> list[str]:
        """ "How many berths?" is not answered by a number of something else."""
        counted = _COUNTED.search(self._question)
        noun = counted[1].strip().lower() if counted else ""
        if not terms(noun) or CUES["members"].search(noun) or unit_named(noun.split()[0]) is not None:
            return []
        # Rows can be counted only as what their own labels call them, not as what the caption is about.
        labels = candidate.citations[0].text if candidate.reader == "count" else local
        return [] if coverage(noun, labels) else [noun]

    def _unmet_years(self, candidate: Candidate, context: str) -> list[str]:
        asked, cited = years(self._question), years(candidate.citations[0].text)
        # The passage may hold the year while the cited sentence is about another.
        elsewhen = cited and not set(cited) & set(asked) and not years(candidate.short or "")
        missing = missing_years(self._question, context)
        return missing or ([str(year) for year in asked] if elsewhen and candidate.method == "span" else [])

    def _covered(self, text: str) -> float:
        held = set(terms(text))
        return sum(worth for term, worth in self._worth.items() if term in held) / (sum(self._worth.values()) or 1.0)

    def features(
        self, candidate: Candidate, rivals: Sequence[Candidate], unmet: dict[str, list[str]]
    ) -> dict[str, float]:
        place, short, question = candidate.citations[0], candidate.short or "", self._question
        absent = self._worth.keys() - set(terms(candidate.context))
        unknown = [term for term in absent if not self._scope.keywords.uses(term)]
        # Other documents' answers are weighed as conflicts, not as doubt about this reading.
        neighbours = [rival for rival in rivals if rival.citations[0].doc_id == place.doc_id]
        runner_up = max((rival.score for rival in neighbours if coverage(rival.short or "", short) < 0.5), default=-9.0)
        chance = math.exp(candidate.extraction)
        wants_number = bool(_EXPECTS_NUMBER.search(question))
        features = candidate.signals | {
            "extraction": chance,
            "extraction odds": 2 * _clip(math.log(chance / (1.001 - chance)), 6),
            "margin": 3 * _clip(candidate.signals.get("margin", 0.0), 15),
            "retrieval": 3 * _clip(candidate.retrieval, 3),
            "modality": 3 * _clip(candidate.modality, 3),
            "relevance": place.signals.get("reranker", 0.0) / 5,
            "lead": _clip(candidate.score - runner_up, 3),
            "agreed": float(sum(coverage(rival.short or "", short) == 1 for rival in rivals) > 1),
            "covered by citation": self._covered(place.text),
            "covered by source": self._covered(candidate.context),
            "terms absent": _clip(len(absent), 5),
            "terms unknown": _clip(len(unknown), 3),
            "length": _clip(len(words(short)), LONGEST_VALUE),
            "echoes question": coverage(short, question) if terms(short) else 0.0,
            "expects number": float(wants_number),
            "no number": float(wants_number and not find_numbers(spell_digits(short))),
            "no name": float(bool(_EXPECTS_NAME.search(question)) and short.islower()),
            f"by {candidate.reader}": 1.0,
            **{f"{kind} unmet": float(bool(missing)) for kind, missing in unmet.items()},
        }
        if candidate.method == "span" and is_english(question + place.text) and chance > WORTH_CHECKING:
            features |= self._second_opinions(candidate)
            if verifier := self._models.optional("verifier"):
                odds = passing_odds(verifier, as_question(question), candidate)
                features |= {"verifier's odds": 2 * _clip(odds, 6), "verifier asked": 1.0}
        return features

    def _second_opinions(self, candidate: Candidate) -> dict[str, float]:
        """From two models that had no part in the answer, one on each core."""
        place, short, question = candidate.citations[0], candidate.short or "", as_question(self._question)
        premise = f"{place.section}. {_with_previous(place.text, candidate.context)}".lstrip(". ")
        with ThreadPoolExecutor(1) as thread:
            entailing = thread.submit(self._models.entailment().judge, [(premise, f"{question} {short}")])
            [span] = self._models.second_reader().read(question, [(premise, 0)])
        [(entailed, contradicted)] = entailing.result()
        other = premise[span.start : span.end] if span else ""
        return {
            "entailed": entailed,
            "contradicted": contradicted,
            "second reader's margin": 3 * _clip(span.margin if span else -15, 15),
            "second reader agrees": overlap(other, short),
            "both sure": overlap(other, short)
            * sigmoid(min(span.margin if span else -15, candidate.signals["margin"]) - 3),
            "checked twice": 1.0,
        }
