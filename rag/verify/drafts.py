"""The six checks, applied claim by claim to what a larger model wrote."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.language.words import coverage, terms
from rag.read.writer import Draft, marks, unmarked
from rag.records import Candidate, Check, Claim
from rag.retrieve.index import full_text
from rag.retrieve.scope import Hit
from rag.verify.checks import conciseness_check, quoted, references_check
from rag.verify.claims import SUPPORTED, Unit, claims_in, judge_claim, opinions_in, units_of
from rag.verify.conditions import missing_names, missing_numbers, missing_years
from rag.verify.equivalence import equivalent, kind_of, mentions
from rag.verify.inquiry import Inquiry
from rag.verify.quotations import PROSE_WORDS
from rag.verify.statements import statement

ADDRESSES = 0.4  # the share of the question's words that an answer and its evidence must hold between them


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    claims: tuple[Claim, ...]
    checks: tuple[Check, ...]

    @property
    def merit(self) -> tuple[bool, int, float]:
        support = min((claim.confidence for claim in self.claims), default=0.0)
        return bool(self.claims), sum(check.passed for check in self.checks), support


@dataclass(frozen=True)
class DraftChecker:
    inquiry: Inquiry
    second_opinion: Candidate | None  # the built-in reader's answer, if it was verified
    focused: bool  # a question, as opposed to a request for a summary

    @property
    def calculation(self) -> Candidate | None:
        return self.second_opinion if self.second_opinion and self.second_opinion.signals.get("calculated") else None

    def check(self, draft: Draft, hits: Sequence[Hit]) -> Attempt:
        question, context = self.inquiry.query.text, " ".join(full_text(hit.element) for hit in hits)
        relevance = max(hit.signals.get("reranker", -9.0) for hit in hits)
        references = (references_check(coverage(question, context), relevance),) * self.focused
        claims, miscited = self._claims(draft, hits)
        if not claims:
            return Attempt(draft, (), (*references, Check("correctness", 0.0, SUPPORTED, "The model gave no answer.")))
        said = " ".join(claim.text for claim in claims)
        opinions = opinions_in(said, context)
        citing = f"{miscited} of {len(claims)} sentences cite a source that does not exist or does not say so."
        checks = (
            *references,
            self._correctness(draft, said, claims),
            Check("citation accuracy", 1 - miscited / len(claims), 1.0, citing),
            self._truthfulness(draft, said, claims, hits),
            Check("bias", float(not opinions), 1.0, f"Opinions that the sources lack: {quoted(opinions) or 'none'}."),
            conciseness_check(said, question, PROSE_WORDS // (1 + self.focused)),
        )
        return Attempt(draft, tuple(claims), checks)

    def _claims(self, draft: Draft, hits: Sequence[Hit]) -> tuple[list[Claim], int]:
        """Each sentence judged against the sources it cites, and the number that cite the wrong ones."""
        question, models = self.inquiry.query.text, self.inquiry.models
        worked = []
        if calculation := self.calculation:
            text = f"{statement(question, calculation.short or '')} {calculation.text}"
            worked = [Unit(text, calculation.citations[0], "", frozenset(terms(text)))]
        # A mark after the full stop belongs to the sentence before it.
        prose = "" if draft.silent else re.sub(r"([.。])((?:\s*\[[\d, ]+\])+)", r"\2\1", draft.text)
        claims, miscited = [], 0
        for sentence in claims_in(prose):
            text, cited = unmarked(sentence), marks(sentence)
            own = [hits[number - 1] for number in cited if 1 <= number <= len(hits)]
            # A bare "1968." claims nothing until it is put together with the question.
            said = text if len(terms(text)) > 3 or not self.focused else statement(question, text.rstrip("."))
            claim = judge_claim(said, [*units_of(own or hits), *worked], models)
            if own and claim.verdict != "supported":
                elsewhere = judge_claim(said, units_of(hits), models)
                claim, own = (elsewhere, []) if elsewhere.verdict == "supported" else (claim, own)
            miscited += len(own) < len(cited)
            claims.append(replace(claim, text=text))
        return claims, miscited

    def _correctness(self, draft: Draft, said: str, claims: Sequence[Claim]) -> Check:
        """True sentences may still not answer the question, so the built-in reader gives a second opinion."""
        if self.second_opinion and (value := self.second_opinion.short):
            agrees = (
                equivalent(draft.short, value) if draft.short and kind_of(value) != "words" else mentions(said, value)
            )
            if not agrees:
                return Check("correctness", 0.0, SUPPORTED, f"The built-in reader found “{value}” instead.")
        elif self.focused:
            cited = " ".join(claim.evidence.text for claim in claims if claim.evidence)
            if coverage(self.inquiry.query.text, f"{said} {cited}") < ADDRESSES:
                return Check("correctness", 0.0, SUPPORTED, "It does not address the question.")
        weakest = min(claim.confidence for claim in claims)
        return Check("correctness", weakest, SUPPORTED, "The chance that its weakest sentence is supported.")

    def _truthfulness(self, draft: Draft, said: str, claims: Sequence[Claim], hits: Sequence[Hit]) -> Check:
        question, scope = self.inquiry.query.text, self.inquiry.view.scope
        places = [claim.evidence for claim in claims if claim.evidence]
        sources = " ".join(full_text(hit.element) for hit in hits if any(map(hit.holds, places)))
        lacking = []
        if self.focused:
            lacking += missing_years(question, sources)
            lacking += missing_names(
                question, sources, lambda name: any(scope.is_topic(p.doc_id, name) for p in places)
            )
        short = draft.short or ""
        if short.lower() not in ("", "yes", "no"):  # the bare value must be the one that was checked
            lacking += missing_numbers(short, said) or [short] * (
                kind_of(short) == "words" and not mentions(said, short)
            )
        if lacking:
            return Check("truthfulness", 0.0, 1.0, f"The cited sources do not mention {quoted(lacking)}.")
        unsupported = sum(claim.verdict != "supported" for claim in claims)
        detail = f"{unsupported} of {len(claims)} sentences are not supported."
        return Check("truthfulness", 1 - unsupported / len(claims), 1.0, detail)
