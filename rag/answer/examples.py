"""Sorts questions into classes, by ridge regression on a TOML file of examples.

In an example, braces mark the subject. The words outside them are those that ask for its class.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import cast

import numpy as np

from rag.language.words import STOP_WORDS, words
from rag.models.fitted import matrix_of
from rag.models.network import Floats
from rag.models.registry import Models

RIDGE = 1.0
LEAD = 0.1  # that any other class needs over the first, which does least harm when it is wrong


class Examples[Name: str]:
    """`meaning` is the weight of a question's vector, and `opening` those of its first 0, 1, 2 and 3 words."""

    def __init__(self, path: Path, meaning: float, opening: Sequence[float]) -> None:
        listed = cast(dict[Name, str], tomllib.loads(path.read_text("utf-8")))
        examples = [(name, line) for name, lines in listed.items() for line in lines.strip().split("\n")]
        self.asking = {name: set(words(re.sub("{.*?}", " ", lines))) for name, lines in listed.items()}
        self._classes, self._meaning, self._opening = list(listed), meaning, opening
        self._texts = [re.sub("[{}]", "", line).lower() for _, line in examples]
        self._marks = np.array([[own == name for name in listed] for own, _ in examples], np.float32)
        self._known = STOP_WORDS.union(*self.asking.values())
        self._wordings = [self._wording(text) for text in self._texts]
        self._shapes = [shape for shape, uses in Counter(chain(*self._wordings)).items() if uses > 1]
        self._fits: dict[Path, tuple[Floats, Floats]] = {}  # for each embedder: the vectors' centre, and the weights

    def _wording(self, question: str) -> dict[str, float]:
        """Its shape, with each stretch of other words as one blank."""
        blanked = " ".join(word if word in self._known else "_" for word in words(question))
        shape = re.sub(r"_(?: _)+", "_", blanked).split()
        openings = {f"<{size} {' '.join(shape[:size])}": weight for size, weight in enumerate(self._opening)}
        return dict.fromkeys([*shape, *map(" ".join, pairwise([*shape, ">"]))], 1.0) | openings

    def _features(self, wordings: Sequence[dict[str, float]], vectors: Floats) -> Floats:
        parts = [(matrix_of(wordings, self._shapes), 1.0), (vectors, self._meaning)]
        return np.hstack([weight * part / np.linalg.norm(part, axis=1, keepdims=True) for part, weight in parts])

    def _fit(self, stored: Path) -> tuple[Floats, Floats]:
        if stored not in self._fits:
            vectors = np.load(stored)
            centre = vectors.mean(axis=0)
            features = self._features(self._wordings, vectors - centre)
            damped = features @ features.T + RIDGE * np.eye(len(vectors))
            self._fits[stored] = centre, features.T @ np.linalg.solve(damped, self._marks)
        return self._fits[stored]

    def ranked(self, question: str, english: bool, models: Models) -> list[Name]:
        """The classes, likeliest first."""
        centre, weights = self._fit(models.stored_vectors(self._texts, english))
        vectors = models.embedder(english).embed([question.lower()])
        scores = np.einsum("ri,ij->j", self._features([self._wording(question)], vectors - centre), weights)
        scores[0] += LEAD
        return [self._classes[index] for index in np.argsort(-scores)]
