"""The figure extractor's second half: a vision-language model looks at the crop. Its labels are read as cells."""

import math
import re

from rag.language.words import coverage, terms
from rag.models.generation import Message, Stop
from rag.models.registry import Models
from rag.records import Candidate
from rag.retrieve.index import full_text
from rag.retrieve.query import Query
from rag.retrieve.scope import Hit

CROP_PIXELS = 1024
ANSWER_TOKENS = 16
TRUST = 0.5  # a small vision model is about twice as sure as it is right


def look(query: Query, hit: Hit, crop: bytes, models: Models, stop: Stop) -> Candidate | None:
    prompt = f"{query.text[:400]}\nGive a very brief answer."
    text, chance = models.look(Message("user", prompt, (crop,)), ANSWER_TOKENS, stop)
    short = re.sub(r"(?i)^answer:\s*", "", text.strip().split("\n")[0]).rstrip(". ")
    if not any(map(str.isalnum, short)):
        return None
    element = hit.element
    printed = re.search(rf"(?i)(?<![\w.]){re.escape(short)}(?!\w|\.\d)", element.text)
    boxes = element.boxes(*printed.span()) if printed else ()
    # Any number in a chart is printed there. It is confirmed if the question names the labels that it is paired with.
    labels = [
        f"{cell.row_header} {cell.column_header}" for cell in element.cells if cell.text.strip("%") == short.strip("%")
    ]
    is_confirmed = any(terms(label) and coverage(label, query.text) == 1 for label in labels)
    return Candidate(
        short,
        f"{short}, as read from the figure by a vision model.",
        (hit.evidence(None, boxes),),
        "vision",
        extraction=math.log(max(chance * TRUST, 1e-6)),
        signals={"confirmed": float(is_confirmed)},
        context=full_text(element),
        method="vision",
    )
