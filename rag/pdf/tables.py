"""Finds tables among a region's rows, by the white channels between their columns. Rules are optional."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag.language.numbers import CURRENCY, is_amount
from rag.pdf.geometry import Row, Run, fuse

Column = tuple[float, float]

BULLET_SIGNS = frozenset("•·▪■□◦●○‣➢►▶")
BULLET = re.compile(r"[•·▪■□◦●○‣➢►▶✓✔*o§-]|\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{1,4})[.)]|\[\d+\]|[⁰¹²³⁴-⁹⁽⁾]+")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})*\.?|[IVX]+\.")
_TITLED = re.compile(r"(?i)table:? \d")
_PREFIX = re.compile(rf"{CURRENCY}\s?\(?|\(")
_SUFFIX = re.compile(r"[)%]+|\(\d\)|[⁰¹²³⁴-⁹⁽⁾*]+")


def tidy_row(row: Row) -> Row:
    """Rejoin what typesetters space apart: a bullet and its text, a currency sign and its amount."""
    tidy: Row = []
    for run in row:
        if not tidy:
            tidy.append(run)
            continue
        last, gap = tidy[-1], run.x0 - tidy[-1].x1
        if last.text.endswith(" $") and is_amount(run.text) and is_amount(last.text[:-2]):
            last.text, last.x1, run.text = last.text[:-2], last.x1 - last.size, f"${run.text}"
            tidy.append(run)
        elif _PREFIX.fullmatch(last.text) and is_amount(run.text) and not re.search(rf"%|{CURRENCY}", run.text):
            tidy[-1] = Run(last.text + run.text, last.x0, run.y0, run.x1, run.y1, run.size, run.bold)
        elif _SUFFIX.fullmatch(run.text) and gap < 1.2 * run.size and is_amount(last.text):
            tidy[-1] = Run(last.text + run.text, last.x0, last.y0, run.x1, last.y1, last.size, last.bold)
        elif gap < 0.3 * run.size or (len(row) == 2 and gap < 5 * run.size and _is_marker(last, run)):
            tidy[-1] = fuse([last, run])
        else:
            tidy.append(run)
    return tidy


def _is_marker(first: Run, second: Run) -> bool:
    numbered = _SECTION_NUMBER.fullmatch(first.text) and (second.bold or second.is_prose)
    return bool(BULLET.fullmatch(first.text) or numbered) and not is_amount(second.text)


def find_columns(rows: Sequence[Row]) -> list[Column]:
    """The fullest rows set the columns; a run across two of them is a merged cell and moves neither."""
    spans: list[list[float]] = []
    members: list[set[int]] = []
    for index in sorted(range(len(rows)), key=lambda i: (-sum(is_amount(r.text) for r in rows[i]), -len(rows[i]))):
        for run in rows[index] if len(rows[index]) > 1 else ():
            touched = [i for i, span in enumerate(spans) if run.x0 < span[1] and span[0] < run.x1]
            if not touched:
                spans.append([run.x0, run.x1])
                members.append({index})
            elif len(touched) == 1:
                span = spans[touched[0]]
                span[:] = min(span[0], run.x0), max(span[1], run.x1)
                members[touched[0]].add(index)
    columns: list[Column] = []
    seen: set[int] = set()
    for (x0, x1), rows_in in sorted(zip(spans, members, strict=True), key=lambda pair: pair[0]):
        # A heading set flush left over figures set flush right makes two spans that never share a row.
        if columns and not seen & rows_in and min(len(seen), len(rows_in)) == 1 and len(columns) > 1:
            columns[-1], seen = (columns[-1][0], x1), seen | rows_in
        else:
            columns.append((x0, x1))
            seen = rows_in
    return columns


def columns_under(run: Run, columns: Sequence[Column]) -> list[int]:
    graze = min(5, 0.15 * (run.x1 - run.x0))
    touched = [index for index, (x0, x1) in enumerate(columns) if run.x0 + graze < x1 and x0 < run.x1 - graze]
    return touched or [min(range(len(columns)), key=lambda i: max(columns[i][0] - run.x1, run.x0 - columns[i][1]))]


def find_tables(rows: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """The ranges of `rows` that are tables."""
    start = floor = 0
    while start < len(rows):
        if len(rows[start]) < 2:
            start += 1
            continue
        if _is_title(rows[start], rows[start + 1 : start + 3]):
            start = floor = start + 1
            continue
        end = _last_split_row(rows, start) + 1
        if _is_table(rows[start:end]):
            columns = find_columns(rows[start:end])
            while start > floor and _belongs_above(rows[start - 1][-1], rows[start], columns):
                start -= 1
            while end < len(rows) and len(rows[end]) == 1 and _wraps_on(rows[end][0], rows[start:end], columns):
                end += 1
            yield start, end
            floor = end
        start = end


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """A caption, a key or a running head, whose parts are spaced out like the columns of the table under it."""
    if not below:
        return False
    first, size = below[0][0], min(run.size for run in row)
    is_caption = bool(_TITLED.match(row[0].text)) and not _TITLED.match(first.text)  # not a list of tables
    is_other_kind = max(map(len, below)) > 2 * len(row) > 4 or (len(below[0]) == 1 and first.size > 1.3 * size)
    return (is_other_kind and first.y1 - row[0].y1 > 2.2 * size) or is_caption


def _last_split_row(rows: Sequence[Row], start: int) -> int:
    last = start
    for index in range(start + 1, len(rows)):
        row, size = rows[index], rows[index][0].size
        if row[0].y1 - rows[index - 1][0].y1 > 4.2 * size or index - last > 12:
            break
        if len(row) > 1:
            last = index
            continue
        # A line that runs from the first column well into the others is prose, unless the table goes straight on.
        recent = [earlier for earlier in rows[max(start, last - 5) : last + 1] if len(earlier) > 1]
        second = min((earlier[1] for earlier in recent if len(earlier) == max(map(len, recent))), key=lambda r: r.x1)
        if row[0].x0 < min(earlier[0].x1 for earlier in recent) and row[0].x1 > second.x1:
            if any(is_amount(run.text) for earlier in recent for run in earlier) or row[0].is_prose:
                break
        if re.match(r"(?:Table|TABLE|Figure) \w+[.:]", row[0].text):
            break
    return last


def _is_table(rows: Sequence[Row]) -> bool:
    split = [row for row in rows if len(row) > 1]
    if len(split) < 2:
        return False
    columns = find_columns(split)
    placed = [[columns_under(run, columns) for run in row] for row in split]
    clean = sum(
        all(len(under) == 1 for under in row) and all(left != right for left, right in pairwise(row)) for row in placed
    )
    has_amounts = any(is_amount(run.text) for row in split for run in row[1:])
    # Justified prose has wide gaps too, but they do not line up and are barely wider than a space.
    wide = any(right.x0 - left.x1 > 1.6 * left.size for row in split for left, right in pairwise(row))
    return len(columns) > 1 and clean >= max(2 - has_amounts, 0.4 * len(split)) and (has_amounts or wide)


def _belongs_above(run: Run, top: Row, columns: Sequence[Column]) -> bool:
    """A heading over the value columns, or the first line of a wrapped one."""
    pitch = top[0].y1 - run.y1
    if run.x0 > columns[0][1] - 1:
        return pitch < 3 * run.size and run.size < 1.2 * top[0].size
    return pitch < 0.8 * run.size and run.x1 < columns[1][0]


def _wraps_on(run: Run, table: Sequence[Row], columns: Sequence[Column]) -> bool:
    """The last line of a cell in the table's last row."""
    under = columns_under(run, columns)
    pitch = run.y1 - table[-1][0].y1
    if len(under) > 1 or pitch > 1.5 * run.size or (BULLET.match(run.text.split()[0]) and run.text[0] in "(*"):
        return False
    pitches = [lower[0].y1 - upper[0].y1 for upper, lower in pairwise(table)]
    return (
        under != [0]
        or run.text[0].islower()
        or (pitch < max(pitches) - 0.8 > 0 and run.size > 0.95 * table[-1][0].size)
    )
