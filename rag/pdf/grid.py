"""Turns a table's printed rows into cells that know their row and column headers."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from rag.language.numbers import YEAR, is_amount, is_year
from rag.pdf.geometry import Row, Run
from rag.pdf.paragraphs import join_lines
from rag.pdf.tables import Column, columns_under, find_columns
from rag.records import Box, Cell, Element, Line, enclose

GridRow = dict[int, list[Run]]  # column -> the printed lines of its cell

_APPLIES_TO_ALL = re.compile(
    r"(?i)\b(ended|ending|as of|as at|fiscal|year|january|february|march|april|may|june|july|august|september"
    r"|october|november|december|thousands?|millions?|billions?)\b"
)
# What reads as a number but heads a column: a unit, a footnote mark, or a piece of a wrapped date.
_HEADING = re.compile(
    r"(?i)[A-Z]{0,3}[$£€%]\s?['’]?(?:0{3}s?|m|mn|bn)?|['’]0{3}s?|\(\d\)|\d\d?,(?: ?(?:19|20)\d\d)?"
    r"|\d\d? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|(?:19|20)\d\d ?[^\d.,]+"
)
_UNFINISHED = re.compile(r"(?:\b(?:and|or|of|to|in|for|from|on|the|by|with|net of)|[,/&-])$")


def build_table(rows: Sequence[Row], rules: Sequence[Box], page: int) -> Element:
    columns = find_columns(rows)
    printed = [_place(row, columns) for row in rows]
    top = _header_length(printed, rules)
    body = _join_wrapped(printed[top:], rules, columns)
    headers = _column_headers(printed[:top], columns, rules)
    labelled = _label_columns(body, len(columns))

    texts = [" | ".join(header for header in headers if header)] if top else []
    boxes = [enclose(run.box for row in rows[:top] for run in row)] if top else []
    cells: list[Cell] = []
    section, group = "", ""
    for number, row in enumerate(body):
        content = {column: _text(lines) for column, lines in sorted(row.items())}
        texts.append(" | ".join(content.values()))
        boxes.append(enclose(run.box for lines in row.values() for run in lines))
        if len(content) == 1 and not is_amount(texts[-1]):
            section = texts[-1].rstrip(":")
        elif _names_periods(content) and any(YEAR.search(header) for header in headers):
            headers = _column_headers([row], columns, rules)  # a second table stacked under the first
        else:
            group = content.get(0, group if labelled > 1 else "")  # a label merged down several rows
            row_header = " ".join(filter(None, [group, *(content.get(column, "") for column in range(1, labelled))]))
            cells += [
                Cell(
                    text, enclose(run.box for run in row[column]), number, column, row_header, headers[column], section
                )
                for column, text in content.items()
            ]
            if not row_header or re.match(r"(?i)total\b", row_header):
                section = ""

    lines, start = [], 0
    for text, box in zip(texts, boxes, strict=True):
        lines.append(Line(start, start + len(text), box))
        start += len(text) + 1
    return Element("table", page, enclose(boxes), "\n".join(texts), tuple(lines), tuple(cells))


def _text(lines: Sequence[Run]) -> str:
    return join_lines(lines)[0]


def _place(row: Row, columns: Sequence[Column]) -> GridRow:
    placed: GridRow = {}
    for run in row:
        under = columns_under(run, columns)
        placed.setdefault(under[-1] if is_amount(run.text) else under[0], []).append(run)
    return placed


def _valued(row: GridRow) -> set[int]:
    """The columns in which the row has a measured value."""
    return {
        column
        for column, lines in row.items()
        if column and any(is_amount(run.text) and not _HEADING.fullmatch(run.text) for run in lines)
    }


def _names_periods(content: dict[int, str]) -> bool:
    values = [text for column, text in content.items() if column]
    return len(values) > 1 and all(is_year(text) for text in values) and len(set(values)) > 1


def _baseline(row: GridRow) -> float:
    return max(run.y1 for lines in row.values() for run in lines)


def _header_length(printed: Sequence[GridRow], rules: Sequence[Box]) -> int:
    has_values = [2 * len(_valued(row)) >= max(1, len(row) - (0 in row)) for row in printed]
    top = has_values.index(True) if any(has_values) else len(printed)
    size = next(iter(printed[0].values()))[0].size
    if top > 8 or top == len(printed):  # a table of words: its header is its first row, if it has one
        first = [run for lines in printed[0].values() for run in lines]
        if (len(first) == 2 and 0 in printed[0] and not all(run.bold for run in first)) or first[0].text.endswith(":"):
            return 0
        under = min((rule[1] for rule in rules if rule[1] > first[0].y1 - 2), default=0)
        above_rule = sum(_baseline(row) < under + 2 for row in printed)
        return above_rule if 0 < above_rule <= min(3, len(printed) // 2) else 1
    # Labels alone just above the first values are section titles, or the start of a wrapped label.
    while top > 1 and set(printed[top - 1]) == {0}:
        if _baseline(printed[top - 1]) - _baseline(printed[top - 2]) < 0.8 * size and 0 not in printed[top - 2]:
            break
        top -= 1
    return 0 if top == 1 and set(printed[0]) == {0} else top


def _join_wrapped(printed: Sequence[GridRow], rules: Sequence[Box], columns: Sequence[Column]) -> list[GridRow]:
    """Printed lines to rows. A cell's own lines lie closer together than rows do, or read on from each other."""
    if not printed:
        return []
    heights = [rule[1] for rule in rules if rule[0] < columns[0][1] and rule[2] > columns[-1][0]]
    steps = [(upper, lower, _baseline(lower) - _baseline(upper)) for upper, lower in pairwise(printed)]

    def ruled(upper: GridRow, lower: GridRow) -> bool:
        size = next(iter(lower.values()))[0].size
        return any(_baseline(upper) - 0.3 * size < y < _baseline(lower) - 0.6 * size for y in heights)

    valued = [row for row in printed if _valued(row)]
    fully_ruled = all(ruled(*pair) for pair in pairwise(valued)) and any(ruled(*step[:2]) for step in steps)
    between_rows = [pitch for upper, lower, pitch in steps if _valued(upper) & _valued(lower)]
    row_pitch = median(between_rows) if between_rows else max((step[2] for step in steps), default=0)

    rows = [dict(printed[0])]
    for upper, lower, pitch in steps:
        current = rows[-1]
        first = lower[min(lower)][0]
        label = _text(current.get(0, []))
        if ruled(upper, lower) or _valued(current) & _valued(lower):
            joins = False
        elif pitch < 0.8 * first.size or (fully_ruled and len(valued) > 2):
            joins = True
        elif (label.endswith(":") and not _valued(current)) or pitch > 1.6 * first.size:
            joins = False
        else:
            reads_on = first.text[0].islower() or (first.text[0] == "(" and 0 in lower) or _UNFINISHED.search(label)
            joins = (pitch < row_pitch - 0.8 and not first.text.endswith(":")) or bool(reads_on) or 0 not in lower
        if joins:
            for column, lines in lower.items():
                current[column] = current.get(column, []) + lines
        else:
            rows.append(dict(lower))
    return rows


def _label_columns(body: Sequence[GridRow], count: int) -> int:
    """How many leading columns name the row: two where the first only groups the second."""
    first, second = ([_text(row[column]) for row in body if column in row and len(row) > 1] for column in (0, 1))
    wordy = sum(bool(re.search(r"[^\W\d]{3}", text)) for text in second) > 0.7 * len(second)
    return 2 if count > 2 and wordy and (len(first) < 0.7 * len(second) or all(map(is_amount, first))) else 1


def _column_headers(header: Sequence[GridRow], columns: Sequence[Column], rules: Sequence[Box]) -> list[str]:
    """Each column's headings from the top down, with merged ones repeated over the columns they span."""
    stacks: list[list[Run]] = [[] for _ in columns]
    for level, row in enumerate(header):
        runs = [run for column, lines in sorted(row.items()) if column for run in lines]
        stacks[0] += row.get(0, [])
        others = [other for other in header if other is not row]
        for run, span in zip(runs, _spans(runs, header[level + 1 :], others, columns, rules), strict=True):
            for column in span:
                stacks[column].append(run)
    return [_text(stack) for stack in stacks]


def _spans(
    runs: list[Run],
    below: Sequence[GridRow],
    others: Sequence[GridRow],
    columns: Sequence[Column],
    rules: Sequence[Box],
) -> list[Sequence[int]]:
    own = [[column for column in columns_under(run, columns) if column] or [1] for run in runs]
    values = range(1, len(columns))
    if not runs or not others or len(runs) >= len(values) or all(_UNFINISHED.search(run.text) for run in runs):
        return list(own)
    underlined = [_underlined(run, columns, rules) for run in runs]
    if all(underlined) and len({tuple(span) for span in underlined}) == len(runs) and len(underlined[0]) < len(values):
        return list(underlined)
    labels = [" ".join(_text(row[column]) for row in below if column in row) for column in values]
    repeats = len(set(labels)) < len(labels) and bool(below)
    if len(runs) == 1:
        everywhere = _APPLIES_TO_ALL.search(runs[0].text) and not any(
            own[0][0] in row and len(row) == 1 for row in others
        )
        sideways = sum(bool(YEAR.search(label)) for label in labels) > 1 or not below
        if everywhere and (sideways or len(own[0]) > 1) and not YEAR.search(runs[0].text):
            return [[c for c in values if not below or YEAR.search(labels[c - 1]) or c in own[0]]]
        return list(own)
    if not repeats and all(len(span) == 1 for span in own):
        return list(own)
    for spare in range(len(values) - 2 * len(runs) + 1):  # columns at the right that no group covers
        width, rest = divmod(len(values) - spare, len(runs))
        groups = [values[index * width : (index + 1) * width] for index in range(len(runs))]
        if not rest and all(set(span) <= set(group) for span, group in zip(own, groups, strict=True)):
            return list(groups)
    if not repeats:
        return list(own)
    nearest = [min(runs, key=lambda run: abs(run.middle - sum(columns[column]) / 2)) for column in values]
    return [[column for column in values if nearest[column - 1] is run] for run in runs]


def _underlined(run: Run, columns: Sequence[Column], rules: Sequence[Box]) -> list[int]:
    """The columns under the short rule that groups them beneath this heading."""
    for x0, y, x1, _ in rules:
        if -2 < y - run.y1 < 0.9 * run.size and columns[0][1] < x0 <= run.middle <= x1:
            return [index for index, column in enumerate(columns) if x0 <= sum(column) / 2 <= x1]
    return []
