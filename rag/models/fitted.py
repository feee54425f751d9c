"""Tiny fitted models over named features. Their weights ship with the package, as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from rag.errors import ModelError

Features = Mapping[str, float]


def matrix_of(rows: Sequence[Features], names: Sequence[str]) -> NDArray[np.float32]:
    """A feature that a row lacks is zero, and one that the model never saw is ignored."""
    place = {name: index for index, name in enumerate(names)}
    matrix = np.zeros((len(rows), len(names) + 1), np.float32)
    for index, row in enumerate(rows):
        matrix[index, [place.get(name, -1) for name in row]] = list(row.values())
    return matrix[:, :-1]


def sigmoid(log_odds: float) -> float:
    return float((1 + np.tanh(log_odds / 2)) / 2)


@dataclass(frozen=True)
class Scorer:
    """score = linear · x + out · relu(hidden x + offsets) + bias. Without hidden units it is a logistic regression."""

    names: list[str]
    linear: list[float]
    bias: float
    hidden: list[list[float]]
    offsets: list[float]
    out: list[float]

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.float32], ...]:
        hidden = np.array(self.hidden, np.float32).reshape(len(self.out), len(self.names))
        return (
            np.array(self.linear, np.float32),
            hidden,
            np.array(self.offsets, np.float32),
            np.array(self.out, np.float32),
        )

    def scores(self, rows: Sequence[Features]) -> NDArray[np.float32]:
        features, (linear, hidden, offsets, out) = matrix_of(rows, self.names), self._arrays
        units = np.maximum(np.einsum("rf,hf->rh", features, hidden) + offsets, 0)  # einsum: no BLAS threads
        return np.asarray(np.einsum("rf,f->r", features, linear) + np.einsum("rh,h->r", units, out) + self.bias)

    def probability(self, row: Features) -> float:
        return sigmoid(float(self.scores([row])[0]))

    def calibrated(self, row: Features) -> float:
        """A probability that people are shown, which holds only for the very features that were fitted."""
        if changed := sorted(row.keys() ^ set(self.names)):
            raise ModelError(
                f"A fitted check does not match this version's features ({', '.join(changed[:3])}). "
                "Fit it again: for one in PAGEWITNESS_TUNED, with `pagewitness train verifier`."
            )
        return self.probability(row)


def read_scorer(path: Path) -> Scorer:
    return msgspec.json.decode(path.read_bytes(), type=Scorer)
