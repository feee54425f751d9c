"""MMCoQA's modality prediction: is the answer likelier to lie in text, a table or a figure?"""

import math
from itertools import pairwise

from rag.language.numbers import YEAR
from rag.language.words import STOP_WORDS, words
from rag.models.encoders import softmax
from rag.models.registry import Models
from rag.read.tables.request import read_request
from rag.records import Kind
from rag.retrieve.index import KINDS
from rag.retrieve.query import Query

FLOOR = 0.12  # any fact may be printed in any form, whatever the question sounds like


def wording(question: str) -> dict[str, float]:
    """The form of a question without its subject, so that what is learnt carries over to other fields."""
    shape = [
        "<",
        *(word if word in STOP_WORDS else "year" if YEAR.fullmatch(word) else "_" for word in words(question)),
    ]
    opening = {f"opens {' '.join(shape[1:length])}": 1.0 for length in (2, 3, 4)}
    cues = {f"cue {cue}": 1.0 for cue in read_request(question).cues}
    return opening | cues | {f"{first} {second}": 1.0 for first, second in pairwise(shape)}


def modality_options(query: Query, models: Models) -> list[dict[str, float]]:
    """For text, table and figure in turn: its prior, and the wording, which `train reader` learns to weigh."""
    form = wording(query.text)
    tabular = 0.9 if query.tabular else FLOOR + (1 - 2 * FLOOR) * models.scorer("modality").probability(form)
    figure = 0.6 if query.visual else 0.08 + 0.25 * tabular
    priors = (1 - figure) * (1 - tabular), (1 - figure) * tabular, figure
    form |= {"visual": float(query.visual), "any": 1.0}
    return [
        {"prior": math.log(prior)} | {f"{kind}: {name}": value for name, value in form.items()}
        for kind, prior in zip(KINDS, priors, strict=True)
    ]


def modality_of(query: Query, models: Models) -> dict[Kind, float]:
    """Log-probabilities."""
    chances = softmax(models.scorer("modality-mix").scores(modality_options(query, models)))
    return {kind: math.log(max(chance, 1e-6)) for kind, chance in zip(KINDS, chances, strict=True)}
