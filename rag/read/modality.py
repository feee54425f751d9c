"""MMCoQA's modality prediction: is the answer likelier to lie in text, a table or a figure?"""

import math
from itertools import pairwise

from rag.language.numbers import YEAR
from rag.language.words import STOP_WORDS, words
from rag.models.fitted import fitted
from rag.read.tables.request import read_request
from rag.records import Kind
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


def modality_of(query: Query) -> dict[Kind, float]:
    """Log-probabilities. No set that we may train on has images, so a figure's share follows from the wording."""
    tabular = 0.9 if query.tabular else FLOOR + (1 - 2 * FLOOR) * fitted("modality").probability(wording(query.text))
    figure = 0.6 if query.visual else 0.08 + 0.25 * tabular
    chances: dict[Kind, float] = {
        "text": (1 - figure) * (1 - tabular),
        "table": (1 - figure) * tabular,
        "figure": figure,
    }
    return {kind: math.log(chance) for kind, chance in chances.items()}
