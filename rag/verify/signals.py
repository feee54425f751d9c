"""What can be observed about a candidate answer: the question's unmet conditions, and the verdict's features."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import get_args

from rag.language.measures import parts_of_year, unit_named, without_parts
from rag.language.numbers import find_numbers, spell_digits, years
from rag.language.sentences import sentences
from rag.language.words import coverage, is_english, terms, words
from rag.models.fitted import sigmoid
from rag.models.registry import Models
from rag.read.tables.programs import Operation
from rag.read.tables.reader import SIGNALS
from rag.read.tables.request import CUES
from rag.read.text import as_question
from rag.records import PROSE, QUICK, Candidate, Claim, Evidence, Form
from rag.retrieve.query import Query
from rag.retrieve.scope import Scope
from rag.verify.chain import passing_odds
from rag.verify.conditions import DENIAL, NEGATION, missing_names, missing_period, missing_quantities, missing_years
from rag.verify.equivalence import equivalent, kind_of, mentions, overlap
from rag.verify.units import PREMISE_CHARS

LONGEST_VALUE = 30  # words
WORTH_CHECKING = 0.25  # the reader's probability
SURE_RIVAL = 0.8

_LOOKUPS = ("lookup", "list", "names", "vision")
_UNCHECKED = dict.fromkeys(("entailed", "entailed odds", "contradicted", "checked twice"), 0.0)
_READ_AGAIN = ("second reader's margin", "second reader agrees", "both sure", "verifier's odds", "verifier asked")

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


def _odds(chance: float) -> float:
    return _clip(math.log((chance + 1e-3) / (1.001 - chance)), 6)


def _agree(written: Candidate, other: Candidate) -> bool:
    return equivalent(written.short, other.short or "") if written.short else mentions(written.text, other.short or "")


def _is_outnamed(candidate: Candidate, rivals: Sequence[Candidate]) -> bool:
    """Whether cells lean on their caption for the question's words, while another table's own labels have them all.

    "Total cost of revenues", under a caption that mentions net revenues, is not "total net revenues".
    """
    place = candidate.citations[0]
    return candidate.signals.get("explained", 1.0) < 1 and any(
        rival.signals.get("explained") == 1
        and rival.extraction > math.log(SURE_RIVAL)
        and rival.short != candidate.short
        and rival.citations[0].doc_id == place.doc_id
        and rival.citations[0].frame != place.frame
        for rival in rivals
    )


class Observer:
    def __init__(self, query: Query, scope: Scope, models: Models, form: Form) -> None:
        self._question, self._scope, self._models, self._form = query.text, scope, models, form
        self._exhibits = [name for name in query.names if any(name in index.names for index in scope.indexes)]
        self._worth = {term: weight * scope.keywords.rarity(term) for term, weight in query.weights.items()}

    def unmet(self, candidate: Candidate, place: Evidence) -> dict[str, list[str]]:
        """What the question specifies and the source does not, by kind."""
        question, context, front = self._question, candidate.context, self._scope.front_matter(place.doc_id)
        is_topic, is_span = partial(self._scope.is_topic, place.doc_id), candidate.method == "span"
        is_figure = place.kind == "text" and kind_of(candidate.short or "") == "number"
        period = missing_period(question, place.text, place.section) if is_figure else []
        question = without_parts(question, parts_of_year(context))  # "Q4" is there if "fourth quarter" is
        if candidate.method not in QUICK:  # its sentences are checked for the rest
            sources = f"{context} {front}"
            return {
                "year": missing_years(question, sources) or period,
                "name": missing_names(question, sources, is_topic),
            }
        negated = NEGATION.search(question)
        elsewhere = [] if place.signals.get("pointed at") else self._exhibits  # "In Figure 4" means Figure 4
        return {
            "year": self._unmet_years(candidate, context if years(place.text) else f"{context} {front}") or period,
            "name": missing_names(question, f"{context} {front[:200]}", is_topic) + elsewhere,
            "number": missing_quantities(question, context) if is_span else [],
            "negation": [negated[0]] if negated and not DENIAL.search(place.text if is_span else context) else [],
            "noun": self._uncounted(candidate, _with_previous(place.text, context) if is_span else context),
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
        self, candidate: Candidate, rivals: Sequence[Candidate], unmet: dict[str, list[str]], claims: Sequence[Claim]
    ) -> dict[str, float]:
        """Each kind of answer always has the same ones."""
        places = [claim.evidence for claim in claims if claim.evidence] or candidate.citations
        absent = self._worth.keys() - set(terms(candidate.context))
        unrated = 0.0 if candidate.method in QUICK else -9.0
        # The reranker rated the excerpts that the writer was given, and not the sentences that were traced in them.
        frames = {(place.doc_id, place.page, place.frame) for place in places}
        rated = [one for one in candidate.citations if (one.doc_id, one.page, one.frame) in frames] or places
        relevance = max(
            9.0 if one.signals.get("pointed at") == 1 else one.signals.get("reranker", unrated) for one in rated
        )
        features = {
            "relevance": relevance / 5,
            "covered by citation": self._covered(" ".join(place.text for place in places)),
            # "Percentage change" asks for an operation; no source needs to hold those words.
            "covered by source": max(
                self._covered(candidate.context), candidate.signals.get("explained with caption", 0)
            ),
            "terms absent": _clip(len(absent), 5),
            "terms unknown": _clip(sum(not self._scope.keywords.uses(term) for term in absent), 3),
            **{f"{kind} unmet": float(bool(missing)) for kind, missing in unmet.items()},
        }
        if candidate.method in QUICK:
            return features | self._of_value(candidate, rivals) | self._second_opinions(candidate)
        return features | self._of_reply(candidate, rivals, claims) if candidate.method == "written" else features

    def _of_value(self, candidate: Candidate, rivals: Sequence[Candidate]) -> dict[str, float]:
        place, short, question = candidate.citations[0], candidate.short or "", self._question
        # Other documents' answers are weighed as conflicts, not as doubt about this reading.
        neighbours = [rival for rival in rivals if rival.citations[0].doc_id == place.doc_id]
        runner_up = max((rival.score for rival in neighbours if coverage(rival.short or "", short) < 0.5), default=-9.0)
        # To read the same place again is no new evidence.
        agreeing = [rival for rival in rivals if coverage(rival.short or "", short) == 1]
        agreed = any(
            (one.citations[0].doc_id, one.citations[0].frame) != (place.doc_id, place.frame) for one in agreeing
        )
        chance, wants_number = math.exp(candidate.extraction), bool(_EXPECTS_NUMBER.search(question))
        features = candidate.signals | {
            "extraction": chance,
            "extraction odds": 2 * _odds(chance),
            "margin": 3 * _clip(candidate.signals.get("margin", 0.0), 15),
            "retrieval": 3 * _clip(candidate.retrieval, 3),
            "modality": 3 * _clip(candidate.modality, 3),
            "lead": _clip(candidate.score - runner_up, 3),
            "agreed": float(agreed),
            "length": _clip(len(words(short)), LONGEST_VALUE),
            "echoes question": coverage(short, question) if terms(short) else 0.0,
            "expects number": float(wants_number),
            "no number": float(wants_number and not find_numbers(spell_digits(short))),
            "no name": float(bool(_EXPECTS_NAME.search(question)) and short.islower()),
            "long document": _clip(math.log10(self._scope.size / len(self._scope.documents)), 3),
        }
        if candidate.method != "cells":
            return features
        operations = {f"by {name}": float(name == candidate.reader) for name in get_args(Operation)}
        return (
            dict.fromkeys(SIGNALS, 0.0) | features | operations | {"outnamed": float(_is_outnamed(candidate, rivals))}
        )

    def _entails(self, premise: str, answer: str) -> dict[str, float]:
        """Whether the source bears out this answer. The model sees a false "Yes" more clearly than a true "No"."""
        said = f"{as_question(self._question)} {'Yes' if answer == 'No' else answer}"
        [chances] = self._models.entailment().judge([(premise, said)])
        entailed, contradicted = reversed(chances) if answer == "No" else chances
        return {
            "entailed": entailed,
            "entailed odds": _odds(entailed),
            "contradicted": contradicted,
            "checked twice": 1.0,
        }

    def _second_opinions(self, candidate: Candidate) -> dict[str, float]:
        """From two models that had no part in the answer, one on each core."""
        place, short, question = candidate.citations[0], candidate.short or "", as_question(self._question)
        is_worth_it = is_english(question + place.text) and candidate.extraction > math.log(WORTH_CHECKING)
        if candidate.method != "span":  # the entailment model cannot calculate or compare
            premise = candidate.context.partition("\n")[0][-200:] + f". {candidate.text}"
            return self._entails(premise, short) if is_worth_it and candidate.reader in _LOOKUPS else _UNCHECKED
        if not is_worth_it:
            return _UNCHECKED | dict.fromkeys(_READ_AGAIN, 0.0)
        premise = f"{place.section}. {_with_previous(place.text, candidate.context)}".lstrip(". ")
        with ThreadPoolExecutor(1) as thread:
            entailing = thread.submit(self._entails, premise, short)
            [span] = self._models.second_reader().read(question, [(premise, 0)])
        agrees, margin = (overlap(premise[span.start : span.end], short), span.margin) if span else (0.0, -15.0)
        tuned = self._models.optional("verifier")
        values = (
            3 * _clip(margin, 15),
            agrees,
            agrees * sigmoid(min(margin, candidate.signals["margin"]) - 3),
            2 * _clip(passing_odds(tuned, question, candidate), 6) if tuned else 0.0,
            float(bool(tuned)),
        )
        return entailing.result() | dict(zip(_READ_AGAIN, values, strict=True))

    def _of_reply(self, candidate: Candidate, rivals: Sequence[Candidate], claims: Sequence[Claim]) -> dict[str, float]:
        """True sentences may still not answer the question."""
        written = [claim for claim in claims if claim.marker != "quote"]
        places = list(dict.fromkeys((one.section, one.text) for claim in written if (one := claim.evidence)))
        premise = " ".join(f"{section}. {text}".lstrip(". ") for section, text in places)[:PREMISE_CHARS]
        english = is_english(f"{self._question} {candidate.text}")
        is_checked = english and premise and candidate.short and self._form not in PROSE and not candidate.working
        chances = [(math.exp(one.extraction), _agree(candidate, one)) for one in rivals if one.short]
        [answers] = self._models.reranker(english).score(self._question, [candidate.text])
        return (self._entails(premise, candidate.short or "") if is_checked else _UNCHECKED) | {
            "support": min((claim.confidence for claim in written), default=0.0),
            "answers": answers / 5,
            "hesitation": _odds(candidate.signals["hesitation"]) if "hesitation" in candidate.signals else -0.5,
            "seconded": max((chance for chance, agrees in chances if agrees), default=0.0),
            "gainsaid": max((chance for chance, agrees in chances if not agrees), default=0.0),
            "from a table": float(any(claim.evidence and claim.evidence.kind != "text" for claim in written)),
            "prose": float(self._form in PROSE),
            "calculated": float(bool(candidate.working)),
            "yes or no": float(self._form == "yes or no"),
            "no value": float(self._form not in PROSE and not candidate.short),
        }
