"""CoV-RAG's verification of one candidate answer: six scores, and a fitted probability that it is right."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rag.language.numbers import find_numbers, spell_digits, years
from rag.language.sentences import sentences
from rag.language.words import coverage, terms, words
from rag.models.fitted import fitted, sigmoid
from rag.models.registry import Models
from rag.read.text import as_question
from rag.records import Candidate, Check
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope
from rag.verify.conditions import NEGATION, missing_names, missing_numbers, missing_quantities, missing_years
from rag.verify.statements import statement

VERIFIED = 0.7  # the probability from which an answer that passes its checks is stated as verified
GUESS = 0.12  # and below which it is not offered at all
LONGEST_VALUE = 30  # words

_EXPECTS_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|long|far|old|large|big)\b|\bwhat (?:\w+ )?(?:percent\w*|year|number"
    r"|amount)|^when\b|多少|哪一?年"
)
_EXPECTS_NAME = re.compile(r"(?i)^(?:who|where)\b")


@dataclass(frozen=True)
class Judged:
    candidate: Candidate
    checks: tuple[Check, ...]
    features: dict[str, float]
    unmet: tuple[str, ...]  # the question's conditions that the evidence lacks
    confidence: float

    @property
    def verified(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


def verdict_model(candidate: Candidate) -> str:
    return "verdict-text" if "span" in candidate.reader else "verdict-cells"


class Verifier:
    def __init__(self, query: Query, scope: Scope, models: Models) -> None:
        self.query, self._scope, self._models = query, scope, models
        self._worth = {term: weight * scope.keywords.rarity(term) for term, weight in query.weights.items()}

    def unmet_conditions(self, candidate: Candidate) -> dict[str, list[str]]:
        place, question = candidate.citations[0], self.query.text
        context = (
            f"{candidate.context} {self._scope.front_matter(place.doc_id) if not years(candidate.context) else ''}"
        )
        in_cells = "span" not in candidate.reader and candidate.reader != "vision"
        negated = NEGATION.search(question)
        dated = set(years(place.text)) if not in_cells else set()
        asked = set(years(question))
        # The passage may hold the year while the cited sentence is about another.
        other_year = (
            bool(asked and dated)
            and not dated & asked
            and not years(candidate.short or "")
            and asked <= set(years(context))
        )
        return {
            "year": [str(year) for year in sorted(asked)] if other_year else missing_years(question, context),
            "name": missing_names(
                question, f"{candidate.context} {place.doc_name}", partial(self._scope.is_topic, place.doc_id)
            ),
            "number": [] if in_cells else missing_quantities(question, context),
            "negation": [negated[0]]
            if negated and not NEGATION.search(candidate.context if in_cells else place.text)
            else [],
        }

    def _covered(self, text: str) -> float:
        held = set(terms(text))
        return sum(worth for term, worth in self._worth.items() if term in held) / (sum(self._worth.values()) or 1.0)

    def features(
        self, candidate: Candidate, rivals: Sequence[Candidate], unmet: dict[str, list[str]]
    ) -> dict[str, float]:
        place, short, question = candidate.citations[0], candidate.short or "", self.query.text
        absent = [term for term in self._worth if term not in set(terms(candidate.context))]
        others = [rival.score for rival in rivals if coverage(rival.short or "", short) < 0.5]
        has_number = bool(find_numbers(spell_digits(short)))
        features = candidate.signals | {
            "extraction": math.exp(candidate.extraction),
            "extraction odds": max(
                -6.0, min(6.0, candidate.extraction - math.log(1.001 - math.exp(candidate.extraction)))
            )
            / 3,
            "retrieval": max(candidate.retrieval, -3.0),
            "modality": max(candidate.modality, -3.0),
            "relevance": place.signals.get("reranker", 0.0) / 5,
            "lead": max(-3.0, min(3.0, candidate.score - max(others, default=-9.0))) / 3,
            "agreed": float(sum(coverage(rival.short or "", short) == 1 for rival in rivals) > 1),
            "covered by citation": self._covered(place.text),
            "covered by source": self._covered(candidate.context),
            "terms absent": min(len(absent), 5) / 5,
            "terms unknown": min(sum(not len(self._scope.keywords.postings(term)[0]) for term in absent), 3) / 3,
            "length": min(len(words(short)), LONGEST_VALUE) / LONGEST_VALUE,
            "echoes question": coverage(short, question) if terms(short) else 0.0,
            "no number": float(bool(_EXPECTS_NUMBER.search(question)) and not has_number),
            "no name": float(bool(_EXPECTS_NAME.search(question)) and short.islower()),
            "expects number": float(bool(_EXPECTS_NUMBER.search(question))),
            "source negated": float(bool(NEGATION.search(place.text)) and not NEGATION.search(f"{question} {short}")),
            f"by {candidate.reader}": 1.0,
            **{f"{kind} unmet": float(bool(missing)) for kind, missing in unmet.items()},
        }
        features.pop("scale", None)
        if "margin" in features:
            features["margin"] = max(-15.0, min(15.0, features["margin"])) / 5
        if candidate.reader == "span" and features["extraction"] > 0.1:
            premise = f"{place.section}. {_with_previous(place.text, candidate.context)}".lstrip(". ")
            [(entailed, contradicted)] = self._models.entailment().judge(
                [(premise, statement(as_question(question), short))]
            )
            features |= {"entailed": entailed, "contradicted": contradicted}
        return features

    def judge(self, candidate: Candidate, rivals: Sequence[Candidate]) -> Judged:
        unmet = self.unmet_conditions(candidate)
        features = self.features(candidate, rivals, unmet)
        missing = tuple(item for items in unmet.values() for item in items)
        if candidate.reader == "vision":  # no labelled figures to fit on, so it is held to its labels
            confidence = features["extraction"] * (1.5 if features["printed"] else 1.0) * (0.3 if missing else 1.0)
        else:
            confidence = fitted(verdict_model(candidate)).probability(features)
        checks = (
            # "Percentage change" asks for an operation; no source needs to hold those words.
            references_check(
                max(features["covered by source"], features.get("explained with caption", 0)), features["relevance"] * 5
            ),
            Check(
                "correctness",
                confidence,
                VERIFIED,
                f"Fitted on labelled answers, the chance that this one is right is {confidence:.0%}.",
            ),
            _citation_check(candidate),
            _truth_check(missing, features.get("contradicted", 0.0)),
            conciseness_check(candidate.short or "", self.query.text, LONGEST_VALUE),
        )
        return Judged(candidate, checks, features, missing, confidence)


def _with_previous(sentence: str, context: str) -> str:
    """The sentence before often names what this one calls "it"."""
    place = context.find(sentence)
    return " ".join([*sentences(context[: max(place, 0)])[-1:], sentence])[-700:]


def references_check(covered: float, relevance: float) -> Check:
    score = max(covered, sigmoid(relevance))
    detail = (
        f"The source holds {covered:.0%} of the question's key words, and the reranker rates "
        f"it {sigmoid(relevance):.0%}."
    )
    return Check("references", score, 0.35, detail)


def _citation_check(candidate: Candidate) -> Check:
    short, cited = candidate.short or "", " ".join(place.text for place in candidate.citations)
    if candidate.signals.get("calculated"):
        operands = (
            re.findall(r"(?<![\w.])\d[\d,.]*(?= [−+÷)]|\)| =)", candidate.text.split("=")[0])
            if "=" in candidate.text
            else []
        )
        absent = [
            number
            for number in missing_numbers(" ".join(operands), cited)
            if number not in ("100", "2", "365", str(len(operands) - 1))
        ]
        return Check(
            "citation accuracy",
            float(not absent),
            1.0,
            f"Not in the cited cells: {', '.join(absent)}."
            if absent
            else "Its operands stand in the cited place, and Python did the arithmetic.",
        )
    absent = missing_numbers(short, cited) or ([short] if coverage(re.sub(r"[\d.,]+", " ", short), cited) < 1 else [])
    detail = f"Not in the cited place: {', '.join(absent)}." if absent else "The answer stands in the cited place."
    return Check("citation accuracy", float(not absent), 1.0, detail)


def _truth_check(missing: Sequence[str], contradicted: float) -> Check:
    if missing:
        return Check(
            "truthfulness", 0.0, 0.1, f"The source does not mention {', '.join(f'“{item}”' for item in missing)}."
        )
    detail = (
        "The question's years, names and numbers hold in the source. Chance that it says "
        f"otherwise: {contradicted:.0%}."
    )
    return Check("truthfulness", 1 - contradicted, 0.1, detail)


def conciseness_check(text: str, question: str, most_words: int) -> Check:
    """Falls with length past `most_words`, with repetition, and when the answer only restates the question."""
    said = words(text)
    triples = list(zip(said, said[1:], said[2:], strict=False))
    fresh = len(set(triples)) / len(triples) if triples else 1.0
    restates = (
        bool(terms(text))
        and coverage(text, question) == 1
        and not re.search(r"(?i)\bor\b|which|还是", question)
        and not years(text)
    )
    score = min(1.0, most_words / max(len(said), 1)) * fresh * (0.0 if restates else 1.0)
    return Check(
        "conciseness",
        score,
        0.5,
        "It only repeats the question."
        if restates
        else f"{len(said)} word{'s' * (len(said) != 1)}, {1 - fresh:.0%} repeated.",
    )
