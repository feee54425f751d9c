"""Pairs each value printed in a chart with its category and series, by position and by colour."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from rag.language.numbers import cell_number, is_amount
from rag.pdf.artwork import Shape
from rag.pdf.geometry import Run, area, grow, intersect, rows_of, x_overlap, y_overlap
from rag.records import Cell

MAX_LABELS = 400


def chart_cells(runs: Sequence[Run], shapes: Sequence[Shape] = ()) -> tuple[Cell, ...]:
    if len(runs) > MAX_LABELS:
        return ()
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
    beside = {value: _beside(value, names) for value in values}
    lying = sum(map(bool, beside.values())) >= 0.7 * len(values)  # categories run down the side

    rows: dict[str, int] = {}
    columns: dict[str, int] = {}
    cells = []
    for value in sorted(values, key=lambda run: (run.y1, run.x0) if lying else (run.x0, run.y1)):
        category = beside[value] if lying else _in_line(value, names, below=True) or beside[value]
        swatch = _colour(value, blocks, legend)
        series = swatch or (_in_line(value, names, below=False) if lying else None)
        if category or series:
            row, column = _with_wrapped(category, names), swatch.text if swatch else _with_wrapped(series, names)
            place = rows.setdefault(row, len(rows)), columns.setdefault(column, len(columns) + 1)
            cells.append(Cell(value.text, value.box, *place, row, column))
    return tuple(cells)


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


def _colour(value: Run, blocks: Sequence[Shape], legend: dict[tuple[float, ...] | None, Run]) -> Run | None:
    """The legend's name for the bar that the value sits in, or at the end of."""
    near = grow(value.box, 0.9 * value.size)
    touching = [block for block in blocks if block.fill in legend and area(intersect(near, block.box))]

    def fit(block: Shape) -> float:
        return max(
            x_overlap(value.box, block.box) / (value.x1 - value.x0 + 0.1) - abs(value.y1 - block.box[1]) / 100,
            y_overlap(value.box, block.box) / value.size - abs(value.x0 - block.box[2]) / 100,
        ) + area(intersect(value.box, block.box)) / (area(value.box) + 0.1)

    return legend[max(touching, key=fit).fill] if touching else None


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


def _with_wrapped(label: Run | None, names: Sequence[Run]) -> str:
    """The label with the lines that it wraps on to."""
    if label is None:
        return ""
    stack = [label]
    for direction in (-1, 1):
        current = label
        for name in sorted(names, key=lambda name: direction * name.y1):
            step = direction * (name.y1 - current.y1)
            lower = name if direction == 1 else current
            if 0.5 < step / label.size < 1.35 and x_overlap(name.box, current.box) > 0 and not lower.text[0].isupper():
                if not lower.text[0].isdigit():
                    stack.append(current := name)
    return " ".join(run.text for run in sorted(stack, key=lambda run: run.y1))
