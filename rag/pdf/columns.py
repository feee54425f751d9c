"""Reading order: cuts a page into regions at the gutters between its columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rag.language.numbers import is_amount
from rag.pdf.geometry import Row, Run, rows_of
from rag.records import Box, enclose

LEAST_LINES = 3
CELL_LINES = 8


def regions(runs: list[Run], barriers: Sequence[Box], uprights: Sequence[Box], depth: int = 0) -> list[list[Run]]:
    """Regions in reading order. A gutter ends where a run or a barrier (a rule, a figure) crosses it."""
    tried = (_cut(runs, barriers, uprights, gutter) for gutter in _gutters(runs) if depth < 4)
    cuts = [parts for parts in tried if len(parts) > 1]
    if not cuts:
        return [runs] if runs else []
    parts = _with_whole_paragraphs(min(cuts, key=_breaks))
    return [region for part in parts for region in regions(part, barriers, uprights, depth + 1)]


def _with_whole_paragraphs(parts: list[list[Run]]) -> list[list[Run]]:
    """A paragraph that wraps round a figure stays in the part where it begins."""
    homes = {run: index for index, part in enumerate(parts) for run in part}
    for before, run in pairwise(sorted(homes, key=lambda run: run.order)):
        if run.continues and before.flowing and before.y1 < run.y1 < before.y1 + 2.3 * run.size:
            homes[run] = homes[before]
    return [part for index in range(len(parts)) if (part := [run for run in homes if homes[run] == index])]


def _breaks(parts: list[list[Run]]) -> int:
    """How often prose, in the order in which it is stored, jumps from one part to another."""
    stored = sorted((run.order, index) for index, part in enumerate(parts) for run in part if run.flowing and run.order)
    return sum(before[1] != after[1] and after[0] - before[0] == 1 for before, after in pairwise(stored))


def _gutters(runs: list[Run]) -> list[float]:
    """Places just outside the margins of prose, with print beyond them."""
    margins: dict[int, list[Run]] = {}
    for run in runs:
        if run.is_prose:
            margins.setdefault(round(run.x0 / 3), []).append(run)
    votes: Counter[float] = Counter()
    for lines in margins.values():
        if len(lines) >= LEAST_LINES - 1:
            votes[min(line.x0 for line in lines) - 2] += len(lines) + 1
            ends = sorted(line.x1 for line in lines)
            # The margin may hold both full lines and ones narrowed by a figure.
            narrow = [end for end in ends if end < ends[len(ends) // 4] + 4 * lines[0].size]
            votes[narrow[-1] + 2] += len(narrow)
    return [
        x
        for x, _ in votes.most_common(8)
        if sum(run.x1 <= x for run in runs) >= 2 and sum(run.x0 >= x for run in runs) >= 2
    ]


def _cut(runs: list[Run], barriers: Sequence[Box], uprights: Sequence[Box], x: float) -> list[list[Run]]:
    crossing = [run.box for run in runs if run.x0 < x < run.x1]
    crossing += [box for box in barriers if box[0] < x - 8 and box[2] > x + 8]
    stops = sorted([box[1] for box in crossing] + [box[3] + 0.5 for box in crossing])
    bands: list[list[Run]] = [[]]
    for run in sorted(runs, key=lambda run: run.y0 + run.y1):
        while stops and stops[0] < (run.y0 + run.y1) / 2:
            stops.pop(0)
            bands.append([])
        bands[-1].append(run)

    parts: list[list[Run]] = [[]]
    for band in filter(None, bands):
        left, right = [run for run in band if run.x1 <= x], [run for run in band if run.x0 >= x]
        is_parted = left and right and len(left) + len(right) == len(band)
        if is_parted and not _are_cells(left, right, uprights) and _are_columns(left, right):
            parts += [left, right, []]
        else:
            parts[-1] += band
    return [part for part in parts if part]


def _are_cells(left: list[Run], right: list[Run], uprights: Sequence[Box]) -> bool:
    """A few lines with a rule drawn between them are a table's row."""
    _, top, _, bottom = enclose(run.box for run in (*left, *right))
    start, end = max(run.x1 for run in left), min(run.x0 for run in right)
    is_short = bottom - top < CELL_LINES * 1.3 * left[0].size
    return is_short and any(start < x0 < end and y0 < top + 3 and y1 > bottom - 3 for x0, y0, _, y1 in uprights)


def _are_columns(left: list[Run], right: list[Run]) -> bool:
    """Two columns of a page, rather than the two sides of a table."""
    sides = rows_of(left), rows_of(right)
    if _are_stored_apart(*sides):
        return True
    values = [row for row in sides[1] if is_amount(row[-1].text) and not any(run.is_prose for run in row)]
    level = sum(any(abs(row[0].y1 - label[0].y1) < 1 for label in sides[0]) for row in values)
    if values and level > 0.8 * len(values) and len(values) > 0.1 * len(sides[1]):
        return False
    flowing = [sum(len(row) == 1 and row[0].is_prose for row in rows) for rows in sides]
    is_prose = [count >= 2 and count >= 0.45 * len(rows) for count, rows in zip(flowing, sides, strict=True)]
    if all(is_prose):
        return True
    if max(flowing) < LEAST_LINES or all(len(run.text) < 5 and not is_amount(run.text) for run in left):
        return False  # too little to tell, or the markers of a list
    if min(flowing) >= LEAST_LINES:
        return True
    prose, other = sides if flowing[0] > flowing[1] else sides[::-1]
    # A table's cells line up with its labels, and each starts a new label.
    partners = [next((row for row in prose if abs(row[0].y1 - cells[0].y1) < 1.5), None) for cells in other]
    starts = sum(row is not None and not row[0].text[0].islower() for row in partners)
    values_only = sum(all(is_amount(run.text) or len(run.text) < 5 for run in row) for row in other)
    return starts < 0.5 * len(other) and (values_only < 0.5 * len(other) or prose is sides[1])


def _are_stored_apart(left: list[Row], right: list[Row]) -> bool:
    """A table is stored row by row. Prose and what stands beside it are stored one after the other."""
    stored = sorted((run.order, rows is left) for rows in (left, right) for row in rows for run in row)
    switches = sum(before[1] != after[1] for before, after in pairwise(stored))
    if not stored[0][0] or switches > 3:
        return False
    flowing, other = sorted((left, right), key=lambda rows: -sum(row[0].flowing for row in rows))
    lines = sum(len(row) == 1 and row[0].flowing for row in flowing)
    # One row of a table, with a long cell, starts level or has little else.
    is_row = abs(left[0][0].y1 - right[0][0].y1) < 2 or (len(other) < 3 and (other is left or len(other[0]) > 1))
    orders = [run.order for row in other for run in row]
    is_table = sum(len(row) > 1 for row in other) > 1 and orders == sorted(orders)  # stored across, so by itself
    return lines >= 0.5 * len(flowing) and lines >= (8 if is_row and not is_table else 2)
