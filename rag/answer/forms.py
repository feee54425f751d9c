"""What form of reply a question calls for. It is learnt from the examples in forms.toml."""

from itertools import pairwise
from pathlib import Path

from rag.answer.examples import Examples
from rag.language.words import STOP_WORDS, words
from rag.models.registry import Models
from rag.records import Form

_EXAMPLES = Examples[Form](Path(__file__).with_suffix(".toml"), meaning=0.7, opening=(1.0, 2.5, 1.5, 1.0))
WITHOUT_SUBJECT: tuple[Form, ...] = ("length", "exhibits", "title", "authors", "greeting")


def subject_of(question: str, form: Form) -> list[str]:
    """What is left of a question without the words that ask for this form. "This lease" is the document itself."""
    return [
        word
        for before, word in pairwise(["", *words(question)])
        if word not in _EXAMPLES.asking[form] and word not in STOP_WORDS and before not in ("this", "these")
    ]


def likely_forms(question: str, english: bool, models: Models) -> list[Form]:
    """Likeliest first, without those that take no subject if the question has one."""
    ranked = _EXAMPLES.ranked(question, english, models)
    return [form for form in ranked if form not in WITHOUT_SUBJECT or not subject_of(question, form)]
