"""Makes questions from bare PDFs: from their text, tables and captioned figures. All are model-labelled."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from tqdm import tqdm

from rag.evaluate.cases import Case
from rag.evaluate.scoring import contains, token_f1
from rag.language.sentences import sentences
from rag.language.words import is_english, terms
from rag.library import Library
from rag.models.registry import Models
from rag.pdf.paragraphs import CAPTION
from rag.records import Element
from rag.train.loop import LOG_SECONDS
from rag.train.table_questions import Made, everyday_questions

TRIES = 3  # for each question wanted
SHARES = {"text": 0.6, "table": 0.25, "figure": 0.15}
SURE = 0.6  # the reader's probability


def _from_text(passages: Sequence[Element], most: int, models: Models, rng: random.Random) -> Iterator[Made]:
    """One model asks about a sentence. The question is kept if a second and a third read the same answer there."""
    said = [(one, passage) for passage in passages for one in sentences(passage.text) if 50 < len(one) < 400]
    said = [(one, passage) for one, passage in said if is_english(one)]
    for sentence, passage in rng.sample(said, min(len(said), TRIES * most)):
        sentence = " ".join(sentence.split())
        question = models.plain_reader().write(f"Write a question that this sentence answers: {sentence}", 32)
        if not question.endswith("?") or len(terms(question)) < 3:
            continue
        spans = [reader.read(question, [(sentence, 0)])[0] for reader in (models.second_reader(), models.reader())]
        first, second = (sentence[span.start : span.end].strip(" .,") if span else "" for span in spans)
        sure = spans[0] and spans[0].margin > 0 and spans[0].probability > SURE
        if sure and token_f1(first, second) >= 0.5 and not contains(question, first):
            yield question, first, passage


def _from_cells(sheets: Sequence[Element], most: int, rng: random.Random) -> Iterator[Made]:
    # A chart's one series has no header but its caption.
    headed = [
        replace(
            sheet, cells=tuple(replace(one, column_header=one.column_header or _subject(sheet)) for one in sheet.cells)
        )
        for sheet in sheets
    ]
    for made in islice(everyday_questions(headed, rng), TRIES * most):
        if made[1] and made[2] in headed:
            yield made


def _subject(element: Element) -> str:
    return re.split(r"[.,;(]", CAPTION.sub("", element.caption, count=1).strip(" .:–—-"))[0].strip()[:80]


def _from_captions(figures: Sequence[Element], rng: random.Random) -> Iterator[Made]:
    for figure in rng.sample(figures, len(figures)):
        if (name := CAPTION.match(figure.caption)) and len(terms(subject := _subject(figure))) > 1:
            yield f"Which figure shows {subject[0].lower()}{subject[1:]}?", name[0].strip(" .:"), figure


def label(library: Library, paths: dict[str, str], most: int, rng: random.Random) -> list[Case]:
    """Up to about `most` questions, shared evenly between the documents. `paths` is by document id."""
    cases, each = [], {kind: max(2, round(most * share / len(paths))) for kind, share in SHARES.items()}
    for doc_id, path in tqdm(paths.items(), "labelling", mininterval=LOG_SECONDS):
        elements = list(library.retriever.view([doc_id], english=True, wait=True).scope.indexes[0])
        text, tables, figures = ([one for one in elements if one.kind == kind] for kind in SHARES)
        for made, count in (
            (_from_text(text, each["text"], library.models, rng), each["text"]),
            (_from_cells(tables, each["table"], rng), each["table"]),
            (_from_cells(figures, each["figure"], rng), each["figure"] // 2),
            (_from_captions(figures, rng), each["figure"]),
        ):
            cases += [
                Case(question, (path,), (answer,), (source.page,), tags=("model-labelled",), kind=source.kind)
                for question, answer, source in islice(made, count)
            ]
    return list({(case.question, case.docs): case for case in cases}.values())
