"""Pairs each value printed in a chart with its category and series, by position and by colour."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from rag.language.numbers import cell_number, is_amount
from rag.pdf.artwork import Shape
from rag.pdf.geometry import Run, area, grow, intersect, rows_of, x_overlap, y_overlap
from rag.records import Cell

MAX_LABELS = 400


def chart_cells(runs: Sequence[Run], shapes: Sequence[Shape] = ()) -> tuple[tuple[Cell, ...], set[Run]]:
    """The cells, and the runs that have nothing more to say: those in the cells, and the ticks of an axis."""
    if len(runs) > MAX_LABELS:
        return (), set()
    numbers = [run for run in runs if is_amount(run.text) and re.search(r"\d", run.text)]
    rows_up = rows_of(numbers)[::-1]
    # Numbers in a row along the foot name the bars, if the values above them stand at different heights.
    if len(rows_up) > 2 and len(rows_up[0]) >= 3 and len(rows_up[1]) < len(rows_up[0]):
        numbers = [run for run in numbers if run not in rows_up[0]]
    labels = [run for run in runs if run not in numbers]
    ticks = _axis_ticks(numbers)
    values = [run for run in numbers if run not in ticks]
    blocks = [shape for shape in shapes if shape.fill and area(shape.box) > 6][:MAX_LABELS]
    legend = _legend(labels, blocks)
    names = [label for label in labels if label not in legend.values()]
    # Names that stand left of every bar are the categories, whatever else is printed nearer to a value.
    edge = min((block.box[0] for block in blocks if block.box[2] - block.box[0] > 12), default=0)
    outside = [name for name in names if name.x1 < edge + 2 and not re.search(r"^\D{0,4}\d+%?$", name.text)]
    beside = {value: _beside(value, outside) or _beside(value, names) for value in values}
    lying = sum(map(bool, beside.values())) >= 0.7 * len(values)  # categories run down the side
    bars = _bars_of(values, blocks)
    legend = legend or (_headings_by_colour(bars, names) if lying else {})

    paired: dict[tuple[str, str], list[tuple[Run, list[Run]]]] = defaultdict(list)
    for value in (run for row in rows_of(values) for run in row) if lying else sorted(values, key=lambda run: run.box):
        category = beside[value] if lying else _in_line(value, names, below=True) or beside[value]
        series = legend.get(bars[value].fill) if value in bars else None
        if lying and not series:
            free = [name for name in names if name not in legend.values() and name not in beside.values()]
            over = [name for name in free if abs(name.middle - value.middle) < 2 * value.size or value in bars]
            series = _in_line(value, [name for name in over if x_overlap(name.box, value.box) > 0], below=False)
        if category or series:
            stacks = _with_wrapped(category, names), _with_wrapped(series, names)
            row, column = (" ".join(run.text for run in stack) for stack in stacks)
            paired[row, column].append((value, [*stacks[0], *stacks[1]]))
    # Two values with the same labels have not been understood, and are better left as they are printed.
    sure = {labels: found[0] for labels, found in paired.items() if len(found) == 1}
    rows, columns = (list(dict.fromkeys(labels[axis] for labels in sure)) for axis in (0, 1))
    cells = tuple(
        Cell(value.text, value.box, rows.index(row), columns.index(column) + 1, row, column)
        for (row, column), (value, _) in sure.items()
    )
    is_understood = len(sure) > 0.85 * len(values)
    return cells, ticks.union(*([value, *named] for value, named in sure.values() if is_understood))


def _axis_ticks(numbers: Sequence[Run]) -> set[Run]:
    """Four or more numbers in a line, in equal steps, mark a scale and measure nothing."""
    lines = defaultdict(list)
    for run in numbers:
        lines["x", round(run.x1 / 4)].append(run)
        lines["y", round(run.y1 / 2)].append(run)
    ticks = set()
    for line in lines.values():
        amounts = sorted(number.amount for run in line if (number := cell_number(run.text)))
        steps = {round(after - before, 6) for before, after in pairwise(amounts)}
        if len(amounts) >= 4 and len(steps) == 1 and 0 not in steps:
            ticks.update(line)
    return ticks


def _legend(labels: Sequence[Run], blocks: Sequence[Shape]) -> dict[tuple[float, ...] | None, Run]:
    legend = {}
    for block in blocks:
        for label in labels:
            small = block.box[2] - block.box[0] < 3 * label.size and block.box[3] - block.box[1] < 1.6 * label.size
            if small and 0 <= label.x0 - block.box[2] < 1.3 * label.size and y_overlap(label.box, block.box) > 1:
                legend[block.fill] = label
    return legend if len(legend) > 1 else {}


def _bars_of(values: Sequence[Run], blocks: Sequence[Shape]) -> dict[Run, Shape]:
    """The bar or slice that each value sits in, or else stands at the end of, if that has no value of its own."""
    bars = {}
    for value in values:
        x, y = value.middle, (value.y0 + value.y1) / 2
        if around := [one for one in blocks if one.box[0] < x < one.box[2] and one.box[1] < y < one.box[3]]:
            bars[value] = min(around, key=lambda block: area(block.box))
    for value in values:
        near = grow(value.box, 0.9 * value.size)
        touching = [block for block in blocks if area(intersect(near, block.box)) and block not in bars.values()]
        if touching and value not in bars:
            bars[value] = max(touching, key=partial(_fit, value))
    return bars


def _fit(value: Run, block: Shape) -> float:
    return max(
        x_overlap(value.box, block.box) / (value.x1 - value.x0 + 0.1) - abs(value.y1 - block.box[1]) / 100,
        y_overlap(value.box, block.box) / value.size - abs(value.x0 - block.box[2]) / 100,
    )


def _headings_by_colour(bars: dict[Run, Shape], names: Sequence[Run]) -> dict[tuple[float, ...] | None, Run]:
    """Without a key, the parts of the top bar are named over them, in their order, and the colours hold below."""
    top = rows_of(bars)[0] if bars else []
    over = [name for name in names if top and 0 < top[0].y1 - name.y1 < 5 * name.size and not name.is_prose]
    over = [name for name in over if name.x1 > bars[top[0]].box[0] - name.size]
    headings = next((row for row in reversed(rows_of(over)) if len(row) >= len(top)), [])
    if len(top) < 2 or len({bars[value].fill for value in top}) < len(top) or not headings:
        return {}
    starts = range(len(headings) - len(top) + 1)
    start = min(starts, key=lambda at: sum(abs(a.middle - b.middle) for a, b in zip(headings[at:], top, strict=False)))
    return {bars[value].fill: name for name, value in zip(headings[start:], top, strict=False)}


def _beside(value: Run, names: Sequence[Run]) -> Run | None:
    """The label on the value's left. A group of bars shares one, so it may stand a line higher or lower."""
    left = [name for name in names if name.x1 <= value.x0 + 1 and y_overlap(name.box, value.box) > -0.6 * value.size]
    return min(left, key=lambda name: (round(abs(name.y1 - value.y1) / value.size * 1.5), -name.x1), default=None)


def _in_line(value: Run, names: Sequence[Run], below: bool) -> Run | None:
    """The nearest short label straight under, or over, the value."""
    side = [name for name in names if (name.y1 > value.y1) == below and not name.is_prose]
    side = [name for name in side if y_overlap(name.box, value.box) < 1]
    side = [name for name in side if x_overlap(name.box, value.box) > -2.5 * value.size]
    return min(side, key=lambda name: abs(name.y1 - value.y1) + 3 * abs(name.middle - value.middle), default=None)


def _with_wrapped(label: Run | None, names: Sequence[Run]) -> list[Run]:
    """The label with the lines that it wraps on to."""
    if label is None:
        return []
    stack = [label]
    for direction in (-1, 1):
        current = label
        for name in sorted(names, key=lambda name: direction * name.y1):
            step = direction * (name.y1 - current.y1)
            lower = name if direction == 1 else current
            if 0.5 < step / label.size < 1.35 and x_overlap(name.box, current.box) > 0 and not lower.text[0].isupper():
                if not lower.text[0].isdigit():
                    stack.append(current := name)
    return sorted(stack, key=lambda run: run.y1)
