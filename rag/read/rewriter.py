"""A small trained model finishes what the rules made of a follow-up."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rag.language.words import coverage, is_english
from rag.models import prompts
from rag.records import Answer

if TYPE_CHECKING:
    from rag.models.seq2seq import Seq2Seq

LONGEST_TURN = 200  # characters; a longer one stands alone


def _said(history: Sequence[Answer]) -> list[tuple[str, str]]:
    return [(answer.understood, answer.short or "") for answer in history]


def rewriting_prompt(turn: str, draft: str, history: Sequence[Answer]) -> str:
    return prompts.rewriting(turn, draft, _said(history))


def _exact(text: str) -> set[str]:
    """Numbers and symbols, which the model may garble or lack."""
    return set(re.findall(r"\d+(?:[.,]\d+)*|[^\w\s?!.,;:'\"]", text))


def is_faithful(reply: str, turn: str, draft: str, history: Sequence[Answer]) -> bool:
    """It adds nothing that was never said, and drops nothing of the turn that the rules kept."""
    said = " ".join([turn, draft, *(f"{question} {short}" for question, short in _said(history))])
    keeps = coverage(turn, reply) >= coverage(turn, draft) and _exact(turn) & _exact(draft) <= _exact(reply)
    return reply.endswith("?") and keeps and coverage(reply, said) == 1


def finish(turn: str, draft: str, history: Sequence[Answer], model: "Seq2Seq") -> str:
    if len(turn) > LONGEST_TURN or not is_english(draft):
        return draft
    reply = model.write(rewriting_prompt(turn, draft, history))
    return reply if is_faithful(reply, turn, draft, history) else draft
