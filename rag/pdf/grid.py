"""Turns a table's printed rows into cells that know their row and column headers."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median

from rag.language.numbers import YEAR, is_amount, is_year
from rag.language.words import without_leaders
from rag.pdf.artwork import Artwork
from rag.pdf.geometry import Row
from rag.pdf.grid_rows import UNFINISHED, GridRow, baseline, place, text_of, valued
from rag.pdf.headers import column_headers, header_length
from rag.pdf.tables import Column, find_columns
from rag.records import Box, Cell, Element, Line, enclose

NAMED_CHARS = 24  # a heading up to this long is repeated beside its value, in a row with empty cells


def build_table(rows: Sequence[Row], artwork: Artwork, page: int) -> Element:
    columns, rules = find_columns(rows), artwork.rules
    printed = [place(row, columns) for row in rows]
    top = header_length(printed, rules)
    body = _join_wrapped(printed[top:], rules, columns)
    headers = column_headers(printed[:top], columns, artwork)
    labelled = _label_columns(body, len(columns))
    shared = _merged_down(body, rules, columns)
    if labelled > 1 and 0 not in shared[0] | body[0]:
        shared = _centred_labels(body)

    texts = [" | ".join(header for header in headers if header)] if top else []
    boxes = [enclose(run.box for row in rows[:top] for run in row)] if top else []
    cells: list[Cell] = []
    section, group = "", ""
    for number, row in enumerate(body):
        content = {column: without_leaders(text_of(lines)) for column, lines in sorted((shared[number] | row).items())}
        texts.append(_row_text(content, headers))
        boxes.append(enclose(run.box for lines in row.values() for run in lines))
        if len(content) == 1 and not is_amount(texts[-1]):
            section = texts[-1].rstrip(":")
        elif _names_periods(content) and any(YEAR.search(header) for header in headers):
            headers = column_headers([row], columns, artwork)  # a second table stacked under the first
        else:
            group = content.get(0, group if labelled > 1 else "")  # a label merged down several rows
            row_header = " ".join(filter(None, [group, *(content.get(column, "") for column in range(1, labelled))]))
            cells += [
                Cell(
                    text, enclose(run.box for run in row[column]), number, column, row_header, headers[column], section
                )
                for column, text in content.items()
                if column in row
            ]
            if not row_header or re.match(r"(?i)total\b", row_header):
                section = ""

    lines, start = [], 0
    for text, box in zip(texts, boxes, strict=True):
        lines.append(Line(start, start + len(text), box))
        start += len(text) + 1
    return Element("table", page, enclose(boxes), "\n".join(texts), tuple(lines), tuple(cells))


def _row_text(content: dict[int, str], headers: Sequence[str]) -> str:
    """Where cells are empty, a value's place in the row no longer says which column it is in."""
    is_sparse = len(content) > 1 and any(headers[column] and column not in content for column in range(1, len(headers)))
    return " | ".join(
        f"{headers[column]}: {text}" if is_sparse and column and 0 < len(headers[column]) <= NAMED_CHARS else text
        for column, text in content.items()
    )


def _merged_down(body: Sequence[GridRow], rules: Sequence[Box], columns: Sequence[Column]) -> list[GridRow]:
    """For each row, the labels that it shares with others: those whose cell the rule between the rows leaves whole."""
    shared: list[GridRow] = [{} for _ in body]
    lines = [sorted(y for x0, y, x1, _ in rules if x0 < sum(column) / 2 < x1) for column in columns]
    finest, middles = max(lines, key=len), [(row[max(row)][0].y0 + row[max(row)][0].y1) / 2 for row in body]
    for column, heights in enumerate(lines):
        bands = [bisect_left(heights, middle) for middle in middles]
        for _, indexes in groupby(range(len(body)), bands.__getitem__):
            rows = {index: body[index] for index in indexes}
            labels = [row[column] for row in rows.values() if column in row]
            is_divided = len({bisect_left(finest, middles[index]) for index in rows}) == len(rows)
            if is_divided and len(labels) == 1 and len(heights) > 2 and not is_amount(text_of(labels[0])):
                for index in rows:
                    shared[index][column] = labels[0]
    return shared


def _centred_labels(body: Sequence[GridRow]) -> list[GridRow]:
    """Without rules, a label that stands in the middle of its rows reaches as far below itself as above."""
    shared: list[GridRow] = []
    for label in (row[0] for row in body if 0 in row):
        rest = body[len(shared) :]
        end = label[0].y1 + label[-1].y1 + label[0].size / 2 - baseline(rest[0]) if rest else 0
        shared += [{0: label} for row in rest if baseline(row) < end]
    return shared if len(shared) == len(body) else [{} for _ in body]


def _names_periods(content: dict[int, str]) -> bool:
    values = [text for column, text in content.items() if column]
    return len(values) > 1 and all(is_year(text) for text in values) and len(set(values)) > 1


def _join_wrapped(printed: Sequence[GridRow], rules: Sequence[Box], columns: Sequence[Column]) -> list[GridRow]:
    """Printed lines to rows. A cell's own lines lie closer together than rows do, or read on from each other."""
    if not printed:
        return []
    heights = [rule[1] for rule in rules if rule[0] < columns[0][1] and rule[2] > columns[-1][0]]
    steps = [(upper, lower, baseline(lower) - baseline(upper)) for upper, lower in pairwise(printed)]

    def ruled(upper: GridRow, lower: GridRow) -> bool:
        size = next(iter(lower.values()))[0].size
        return any(baseline(upper) - 0.3 * size < y < baseline(lower) - 0.6 * size for y in heights)

    measured = [row for row in printed if valued(row)]
    fully_ruled = all(ruled(*pair) for pair in pairwise(measured)) and any(ruled(*step[:2]) for step in steps)
    between_rows = [pitch for upper, lower, pitch in steps if valued(upper) & valued(lower)]
    row_pitch = median(between_rows) if between_rows else max((step[2] for step in steps), default=0)

    rows = [dict(printed[0])]
    for upper, lower, pitch in steps:
        current = rows[-1]
        first = lower[min(lower)][0]
        label = text_of(current.get(0, []))
        if ruled(upper, lower) or valued(current) & valued(lower):
            joins = False
        elif pitch < 0.8 * first.size or (fully_ruled and len(measured) > 2):
            joins = True
        elif (label.endswith(":") and not valued(current)) or pitch > 1.6 * first.size:
            joins = False
        else:
            reads_on = first.text[0].islower() or (first.text[0] == "(" and 0 in lower) or UNFINISHED.search(label)
            joins = (pitch < row_pitch - 0.8 and not first.text.endswith(":")) or bool(reads_on) or 0 not in lower
        if joins:
            for column, lines in lower.items():
                current[column] = current.get(column, []) + lines
        else:
            rows.append(dict(lower))
    return rows


def _label_columns(body: Sequence[GridRow], count: int) -> int:
    """How many leading columns name the row: two where the first only groups the second."""
    first, second = ([text_of(row[column]) for row in body if column in row and len(row) > 1] for column in (0, 1))
    wordy = sum(bool(re.search(r"[^\W\d]{3}", text)) for text in second) > 0.7 * len(second)
    return 2 if count > 2 and wordy and (len(first) < 0.7 * len(second) or all(map(is_amount, first))) else 1
