"""Marks the lines that are running prose, however short: they are never a figure's labels or a table's row."""

import re
from collections.abc import Iterable, Sequence

from rag.pdf.geometry import Run, x_overlap

_SENTENCE_END = re.compile(r"[a-z%)”]{2}[.?!][”)]?(?: |$)")


def mark_flows(runs: Sequence[Run]) -> None:
    _mark_stored(sorted((run for run in runs if run.order), key=lambda run: run.order))
    _mark_stacked(runs)


def _reads_on(line: Run, after: Run) -> bool:
    is_under = 0.8 < (after.y1 - line.y1) / line.size < 2.3 and x_overlap(line.box, after.box) > 0
    is_alike = abs(after.size - line.size) < 0.12 * line.size
    is_full = line.x1 > after.x1 - 6 * line.size or line.text[-1].islower()
    is_wrapped = is_full and line.text.count(" ") >= 2 and abs(line.x0 - after.x0) < 2 * line.size
    return is_under and is_alike and (after.text[0].islower() or (is_wrapped and line.bold == after.bold))


def _mark_stored(runs: Sequence[Run]) -> None:
    """A file stores a paragraph's lines one after another, whatever is printed beside them."""
    chains: list[list[Run]] = []
    for run in runs:
        if not chains or not _reads_on(chains[-1][-1], run):
            chains.append([])
        chains[-1].append(run)
    for lines in chains:
        text = " ".join(line.text for line in lines)
        runs_on = sum(line.text[0].islower() for line in lines[1:]) >= max(1, 0.3 * (len(lines) - 1))
        if runs_on and text.count(" ") >= max(7, 2 * len(lines)) and _SENTENCE_END.search(text):
            for line in lines:
                line.flowing, line.continues = True, line is not lines[0]


def _mark_stacked(runs: Iterable[Run]) -> None:
    """Prose squeezed beside a figure has short lines, but many of them, reading on from each other."""
    stacks: dict[tuple[int, int], list[list[Run]]] = {}
    for run in sorted(runs, key=lambda run: run.y1):
        stack = stacks.setdefault((round(run.x0 / 3), round(run.size)), [[]])
        if stack[-1] and run.y1 - stack[-1][-1].y1 > 1.7 * run.size:
            stack.append([])
        stack[-1].append(run)
    for lines in (lines for stack in stacks.values() for lines in stack if len(lines) >= 4):
        wordy = sum(line.text.count(" ") for line in lines) >= 2.3 * len(lines)
        sentences = any(line.text.endswith((".", ",")) for line in lines)
        if wordy and sentences and sum(line.text[0].islower() for line in lines) >= 0.45 * len(lines):
            for line in lines:
                line.flowing = True
