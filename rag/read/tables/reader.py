"""Answers from cells: ranks every plausible program with a fitted model, and runs the best."""

import math
import re
from collections import defaultdict
from itertools import pairwise

import numpy as np

from rag.language.numbers import SCALES, without_footnote
from rag.language.sentences import sentence_around
from rag.models.encoders import softmax
from rag.models.fitted import Scorer
from rag.pdf.geometry import share_inside
from rag.read.tables.features import describe
from rag.read.tables.programs import Program, programs
from rag.read.tables.prose import prose_cells
from rag.read.tables.request import Request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.working import Result, execute, listing, name_of
from rag.records import Candidate, Element, Evidence
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit

CONSIDERED = 12
KEPT = 2
MOST_OPTIONS = 6
SIGNALS = (  # what the verifier is told
    "explained", "explained with caption", "elsewhere in table", "unexplained", "years missed", "years absent",
    "row precision", "row behind", "column behind", "in prose", "words", "many", "none fits", "calculated",
)  # fmt: skip


def sheet_of(element: Element, request: Request) -> Sheet | None:
    if element.kind != "text":
        return Sheet(element.cells, preamble(element), request) if element.cells else None
    # A lone value in prose is the text reader's work.
    if (
        request.wants("change", "difference", "average", "sum", "total", "ratio", "each", "most", "least")
        or request.years
    ) and len(cells := prose_cells(element)) > 1:
        return Sheet(cells, preamble(element), request, in_prose=True)
    return None


def read_cells(request: Request, hit: Hit, ranker: Scorer) -> list[Candidate]:
    sheet = sheet_of(hit.element, request)
    found = programs(sheet) if sheet else []
    if not sheet or not found:
        return []
    features = describe(sheet, found)
    chances = softmax(np.pad(ranker.scores(features), (0, 1)))  # the last is "none of these"
    same_answer: dict[str, list[tuple[int, Result]]] = defaultdict(list)
    for index in np.argsort(-chances[:-1], kind="stable")[:CONSIDERED]:
        result = execute(sheet, found[index])
        same_answer[result.short].append((int(index), result))

    candidates = []
    for group in list(same_answer.values())[:KEPT]:
        (index, result), chance = group[0], max(1e-6, sum(float(chances[index]) for index, _ in group))
        program = found[index]
        if options := _options(sheet, program):  # what is sure then is the row, whichever of its cells is meant
            chance = min(
                1.0,
                sum(
                    odds
                    for other, odds in zip(found, chances, strict=False)
                    if other.values[0].row is program.values[0].row
                ),
            )
        seen = features[index] | {"none fits": float(chances[-1]), "calculated": float(result.amount is not None)}
        labels = [
            sheet.context,
            *(f"{value.row.section} {name_of(value)} {value.row.notes}" for value in program.values),
        ]
        if not any(value.years for value in program.values):  # "growth, 2012 to 2016" heads no one year
            labels += [label.text for label in sheet.columns if label.years]
        citation = cite_cells(hit, program.values)
        # Values from prose have no labels worth printing; their sentence says what they are.
        operands = " ".join(citation.text.split()) if sheet.in_prose else listing(sheet, program.values)
        printed = [value for value in program.values if value.number and value.amount]  # a nil is a dash
        candidate = Candidate(
            result.short,
            "\n".join(filter(None, [result.working, operands])),
            (citation,),
            program.operation,
            extraction=math.log(chance),
            signals={name: seen[name] for name in SIGNALS},
            context="\n".join([*labels, citation.text]),
            options=options,
            method="cells",
            working=result.working * (result.amount is not None),
            operands=tuple(without_footnote(value.cell.text) for value in printed if result.amount is not None),
            scale=1.0 if result.short.endswith("%") else SCALES.get(sheet.unit(program.values[0]), 1.0),
        )
        candidates.append(candidate)
    return candidates


def cite_cells(hit: Hit, values: tuple[Value, ...]) -> Evidence:
    element = hit.element
    boxes = [value.cell.bbox for value in values]
    if element.kind != "text":
        return hit.evidence("\n".join(f"{name_of(value)}: {value.cell.text}" for value in values), boxes)
    lines = [max(element.lines, key=lambda line: share_inside(line.bbox, box)) for box in boxes]
    places = [
        max(line.start, element.text.find(value.cell.text, line.start))
        for value, line in zip(values, lines, strict=True)
    ]
    return hit.quote(*sentence_around(element.text, min(places), max(places) + 1))


def _options(sheet: Sheet, program: Program) -> tuple[str, ...]:
    """What to ask back, when the question fits other rows or periods exactly as well as the ones chosen."""
    request, value, operation = sheet.request, program.values[0], program.operation
    if operation == "list" and program.whole and not request.wants("each", "and"):
        operation = "lookup"  # "What were sales?" is plural only in grammar
    if request.wants("words", "members", "which period"):
        return ()
    if sheet.in_prose or operation not in ("lookup", "difference", "percent change", "average") or not value.number:
        return ()
    if all(other.row is value.row for other in program.values) and value.row.fit["unasked"] and value.row.matched:
        rivals = [row for row in sheet.rows if row.matched == value.row.matched and row.years == value.row.years]
        if 1 < len(rivals) <= MOST_OPTIONS and all(row.fit["unasked"] and not row.is_total for row in rivals):
            if len({row.text for row in rivals}) == len(rivals):
                return tuple(row.text for row in rivals)
    if request.years or re.search(r"(?i)\b(?:latest|current|recent|last|this) (?:\w+ )?(?:year|period)", request.text):
        return ()
    label, line = (value.column, sheet.columns) if value.column.years else (value.row, sheet.rows)
    alike = [
        other
        for other in line
        if len(other.years) == 1 and other.family == label.family and other.matched == label.matched
    ]
    periods = sorted({min(other.years) for other in alike}, reverse=True)[:MOST_OPTIONS]
    if operation == "lookup" and len(periods) > 1:
        return tuple(map(str, periods))
    if operation in ("difference", "percent change") and len(periods) > 2 and value.years != program.values[1].years:
        return tuple(f"From {earlier} to {later}" for later, earlier in [*pairwise(periods), (periods[0], periods[-1])])
    return ()
