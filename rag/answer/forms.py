"""What form of reply a question calls for. It is learnt from the examples in forms.toml, by ridge regression."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from rag.language.words import STOP_WORDS, words
from rag.models.fitted import matrix_of
from rag.models.network import Floats
from rag.models.registry import Models
from rag.records import Form

RIDGE = 1.0
OPENING = (1.0, 2.5, 1.5, 1.0)  # the weights of its first none, one, two and three words
LEAD = 0.1  # that any other form needs over "value", which does least harm when it is wrong
MEANING = 0.7  # the weight of the question's vector, beside that of its wording

_EXAMPLES: list[tuple[Form, str]] = [
    (form, line)  # type: ignore[misc]
    for form, lines in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
    for line in lines.strip().split("\n")
]
_TEXTS = [re.sub("[{}]", "", line) for _, line in _EXAMPLES]
_FORMS = list(dict.fromkeys(form for form, _ in _EXAMPLES))
# The words that ask for each form, as opposed to those that name a subject.
_ASKING = {
    form: {word for own, line in _EXAMPLES if own == form for word in words(re.sub("{.*?}", " ", line))}
    for form in _FORMS
}
_KNOWN = STOP_WORDS.union(*_ASKING.values())
WITHOUT_SUBJECT: tuple[Form, ...] = ("length", "exhibits", "title", "authors", "greeting")


def subject_of(question: str, form: Form) -> list[str]:
    """What is left of a question without the words that ask for this form. "This lease" is the document itself."""
    said = words(question)
    return [
        word
        for before, word in pairwise(["", *said])
        if word not in _ASKING[form] and word not in STOP_WORDS and before not in ("this", "these")
    ]


def _wording(question: str) -> dict[str, float]:
    """Its shape, with each stretch of other words as one blank. How it opens says most."""
    shape = re.sub(r"_(?: _)+", "_", " ".join(word if word in _KNOWN else "_" for word in words(question))).split()
    openings = {f"<{size} {' '.join(shape[:size])}": weight for size, weight in enumerate(OPENING)}
    return dict.fromkeys([*shape, *map(" ".join, pairwise([*shape, ">"]))], 1.0) | openings


class Classifier:
    def __init__(self, vectors: Floats) -> None:
        wordings = [_wording(text) for text in _TEXTS]
        self._names = [name for name, uses in Counter(chain(*wordings)).items() if uses > 1]
        self._centre = vectors.mean(axis=0)
        features = self._features(wordings, vectors)
        marks = np.array([[own == form for form in _FORMS] for own, _ in _EXAMPLES], np.float32)
        self._weights = features.T @ np.linalg.solve(features @ features.T + RIDGE * np.eye(len(marks)), marks)

    def _features(self, wordings: Sequence[dict[str, float]], vectors: Floats) -> Floats:
        shapes = matrix_of(wordings, self._names)
        parts = [(shapes, 1.0), (vectors - self._centre, MEANING)]
        return np.hstack([weight * part / np.linalg.norm(part, axis=1, keepdims=True) for part, weight in parts])

    def ranked(self, question: str, vector: Floats) -> list[Form]:
        scores = np.einsum("ri,ij->j", self._features([_wording(question)], vector[None]), self._weights)
        scores[_FORMS.index("value")] += LEAD
        return [_FORMS[index] for index in np.argsort(-scores)]


@cache
def _classifier(vectors: Path) -> Classifier:
    return Classifier(np.load(vectors))


def likely_forms(question: str, english: bool, models: Models) -> list[Form]:
    """Likeliest first, without those that take no subject if the question has one."""
    [vector] = models.embedder(english).embed([question.lower()])
    ranked = _classifier(models.stored_vectors([text.lower() for text in _TEXTS], english)).ranked(question, vector)
    return [form for form in ranked if form not in WITHOUT_SUBJECT or not subject_of(question, form)]
