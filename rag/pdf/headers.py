"""Where a table's header ends, and which headings stand over each column."""

import re
from collections import Counter
from collections.abc import Sequence

from rag.language.numbers import YEAR
from rag.pdf.artwork import Artwork
from rag.pdf.geometry import Run
from rag.pdf.grid_rows import UNFINISHED, GridRow, baseline, text_of, valued
from rag.pdf.tables import Column, columns_under
from rag.records import Box

_APPLIES_TO_ALL = re.compile(
    r"(?i)\b(ended|ending|as of|as at|fiscal|year|january|february|march|april|may|june|july|august|september"
    r"|october|november|december|thousands?|millions?|billions?)\b"
)


def header_length(printed: Sequence[GridRow], rules: Sequence[Box]) -> int:
    has_values = [2 * len(valued(row)) >= max(1, len(row) - (0 in row)) for row in printed]
    top = has_values.index(True) if any(has_values) else len(printed)
    size = next(iter(printed[0].values()))[0].size
    first = [run for lines in printed[0].values() for run in lines]
    is_pair = len(first) == 2 and 0 in printed[0] and not all(run.bold for run in first)
    if _are_named_values(printed, has_values) and is_pair:
        return 0
    if top > 8 or top == len(printed):  # a table of words: its header is its first row, if it has one
        if is_pair or first[0].text.endswith(":"):
            return 0
        under = min((rule[1] for rule in rules if rule[1] > first[0].y1 - 2), default=0)
        above_rule = sum(baseline(row) < under + 2 for row in printed)
        # Some headings take two lines, and stand on the same line as those that take one.
        is_wrapped = (
            len(printed) > 2 and printed[0].keys() < printed[1].keys() and len(printed[1]) > len(printed[0]) + 1
        )
        return above_rule if 0 < above_rule <= min(3, len(printed) // 2) else 1 + is_wrapped
    top = next((index for index in range(1, top) if _opens_body(printed[index - 1], printed[index], rules)), top)
    # Labels alone just above the first values are section titles, or the start of a wrapped label.
    while top > 1 and set(printed[top - 1]) == {0}:
        if baseline(printed[top - 1]) - baseline(printed[top - 2]) < 0.8 * size and 0 not in printed[top - 2]:
            break
        top -= 1
    return 0 if top == 1 and set(printed[0]) == {0} else top


def _are_named_values(printed: Sequence[GridRow], has_values: Sequence[bool]) -> bool:
    """As in a form, where each row names a value of its own kind. Under a heading, a column is of one kind."""
    pairs = [is_valued for row, is_valued in zip(printed, has_values, strict=True) if row.keys() == {0, 1}]
    labels = [text_of(row[0]) for row in printed if row.keys() == {0, 1}]
    is_dated = any(YEAR.search(text_of(row[1])) for row in printed[:2] if 1 in row)
    is_mixed = len(pairs) > 0.7 * len(printed) and sum(pairs) < 0.6 * (len(pairs) - 1) and not is_dated
    return max(map(max, printed)) == 1 and (is_mixed or (bool(labels) and all(one.endswith(":") for one in labels)))


def _opens_body(above: GridRow, row: GridRow, rules: Sequence[Box]) -> bool:
    """A first row of data that holds words, where later ones hold numbers."""
    runs, heads = ([run for lines in one.values() for run in lines] for one in (row, above))
    is_full = 0 in row and len(row) > 1 and row.keys() == above.keys() and not YEAR.search(text_of(runs))
    top, bottom = baseline(above) - 3, baseline(row) - 0.6 * runs[0].size
    is_ruled = any(top < y < bottom and x0 < runs[0].x1 and x1 > runs[-1].x0 for x0, y, x1, _ in rules)
    is_plainer = all(run.bold for run in heads) and not any(run.bold for run in runs)
    return is_full and runs[0].text[0].isupper() and (is_ruled or is_plainer)


def _between_uprights(run: Run, columns: Sequence[Column], uprights: Sequence[Box]) -> list[int]:
    """The columns of a heading's own cell, in a table whose cells are drawn."""
    level = [(x0 + x1) / 2 for x0, top, x1, bottom in uprights if top < (run.y0 + run.y1) / 2 < bottom]
    inner = [x for x in level if columns[0][1] - 2 < x < columns[-1][0] + 2]
    left = max((x for x in level if x < run.x0 + 1), default=None)
    right = min((x for x in level if x > run.x1 - 1), default=None)
    if not inner or left is None or right is None:
        return []
    return [index for index, column in enumerate(columns) if index and left < sum(column) / 2 < right]


def column_headers(header: Sequence[GridRow], columns: Sequence[Column], artwork: Artwork) -> list[str]:
    """Each column's headings from the top down, with merged ones repeated over the columns they span."""
    stacks: list[list[Run]] = [[] for _ in columns]
    for level, row in enumerate(header):
        runs = [run for column, lines in sorted(row.items()) if column for run in lines]
        stacks[0] += row.get(0, [])
        others = [other for other in header if other is not row]
        drawn = [_between_uprights(run, columns, artwork.uprights) for run in runs]
        is_drawn = all(drawn) and len({column for span in drawn for column in span}) == sum(map(len, drawn))
        spans = drawn if is_drawn else _spans(runs, header[level + 1 :], others, columns, artwork.rules)
        for run, span in zip(runs, spans, strict=True):
            for column in span:
                stacks[column].append(run)
    return [text_of(stack) for stack in stacks]


def _spans(
    runs: list[Run],
    below: Sequence[GridRow],
    others: Sequence[GridRow],
    columns: Sequence[Column],
    rules: Sequence[Box],
) -> list[Sequence[int]]:
    own = [[column for column in columns_under(run, columns) if column] or [1] for run in runs]
    values = range(1, len(columns))
    if not runs or not others or len(runs) >= len(values) or all(UNFINISHED.search(run.text) for run in runs):
        return list(own)
    underlined = [_underlined(run, columns, rules) for run in runs]
    if all(underlined) and len({tuple(span) for span in underlined}) == len(runs) and len(underlined[0]) < len(values):
        return list(underlined)
    labels = [" ".join(text_of(row[column]) for row in below if column in row) for column in values]
    repeats = _mostly_repeated(labels)
    if len(runs) == 1:
        everywhere = _APPLIES_TO_ALL.search(runs[0].text) and not any(
            own[0][0] in row and len(row) == 1 for row in others
        )
        sideways = sum(bool(YEAR.search(label)) for label in labels) > 1 or not below
        if everywhere and (sideways or len(own[0]) > 1) and not YEAR.search(runs[0].text):
            return [[c for c in values if not below or YEAR.search(labels[c - 1]) or c in own[0]]]
        return list(own)
    # Headings that repeat stand under a group's. They head groups of their own only if those are finer still.
    is_repeated = _mostly_repeated([run.text for run in runs]) and max(map(len, below), default=0) < 2 * len(runs)
    if is_repeated or (not repeats and all(len(span) == 1 for span in own)):
        return list(own)
    for spare in range(len(values) - 2 * len(runs) + 1):  # columns at the right that no group covers
        width, rest = divmod(len(values) - spare, len(runs))
        groups = [values[index * width : (index + 1) * width] for index in range(len(runs))]
        if not rest and all(set(span) <= set(group) for span, group in zip(own, groups, strict=True)):
            return list(groups)
    if not repeats:
        return list(own)
    headed = [column for column in values if labels[column - 1]]  # a group's heading has others under it
    nearest = [min(runs, key=lambda run: abs(run.middle - sum(columns[column]) / 2)) for column in values]
    return [
        [column for column in values if nearest[column - 1] is run and column in (*headed, *span)]
        for run, span in zip(runs, own, strict=True)
    ]


def _mostly_repeated(texts: Sequence[str]) -> bool:
    counts = Counter(filter(None, texts))
    return sum(count for count in counts.values() if count > 1) > 0.55 * counts.total()


def _underlined(run: Run, columns: Sequence[Column], rules: Sequence[Box]) -> list[int]:
    """The columns under the short rule that groups them beneath this heading."""
    for x0, y, x1, _ in rules:
        if -2 < y - run.y1 < 0.9 * run.size and columns[0][1] < x0 <= run.middle <= x1:
            return [index for index, column in enumerate(columns) if x0 <= sum(column) / 2 <= x1]
    return []
