"""Reading order: cuts a page into regions at the gutters between its columns."""

from collections import Counter
from collections.abc import Sequence

from rag.language.numbers import is_amount
from rag.pdf.geometry import Run, rows_of
from rag.records import Box

LEAST_LINES = 3


def regions(runs: list[Run], barriers: Sequence[Box], depth: int = 0) -> list[list[Run]]:
    """Regions in reading order. A gutter ends where a run or a barrier (a rule, a figure) crosses it."""
    if depth < 4:
        for gutter in _gutters(runs):
            parts = _cut(runs, barriers, gutter)
            if len(parts) > 1:
                return [region for part in parts for region in regions(part, barriers, depth + 1)]
    return [runs] if runs else []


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


def _cut(runs: list[Run], barriers: Sequence[Box], x: float) -> list[list[Run]]:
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
        if len(left) + len(right) == len(band) and _are_columns(left, right):
            parts += [left, right, []]
        else:
            parts[-1] += band
    return [part for part in parts if part]


def _are_columns(left: list[Run], right: list[Run]) -> bool:
    """Two columns of a page, rather than the two sides of a table."""
    if not left or not right:
        return False
    sides = rows_of(left), rows_of(right)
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
