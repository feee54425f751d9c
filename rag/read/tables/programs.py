"""Every calculation that a question could be asking of a table. Each is a name and its cells; no code is generated."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Literal

from rag.read.tables.request import Request
from rag.read.tables.sheet import Label, Sheet, Value

Operation = Literal[
    "lookup", "list", "difference", "percent change", "ratio", "share", "sum", "average", "largest", "smallest",
    "which largest", "which smallest", "which pass", "count pass", "names", "count",
]  # fmt: skip

TOP_ROWS = 5
TOP_COLUMNS = 6


@dataclass(frozen=True)
class Program:
    operation: Operation
    values: tuple[Value, ...]
    whole: bool = False  # its cells are a full line or section, not ones that the question names

    @property
    def across(self) -> bool:
        return len({value.row for value in self.values}) == 1 and len(self.values) > 1


def programs(sheet: Sheet) -> list[Program]:
    rows = sorted(sheet.rows, key=lambda label: -label.strength)[:TOP_ROWS]
    rows += [label for label in sheet.rows if label.is_total and label not in rows][-2:]
    columns = sorted(sheet.columns, key=lambda label: -label.strength)[:TOP_COLUMNS]
    by_row, by_column = defaultdict(list), defaultdict(list)
    for value in sheet.values:
        by_row[value.row].append(value)
        by_column[value.column].append(value)

    found = [Program("lookup", (value,)) for row in rows for value in by_row[row] if value.column in columns]
    for row in rows:
        found += _along(sheet, [value for value in by_row[row] if value.cell.column], columns, across=True)
    for column in columns:
        found += _along(sheet, by_column[column], rows, across=False)
    return list(dict.fromkeys(found))


def _along(sheet: Sheet, line: list[Value], likely: Sequence[Label], across: bool) -> Iterator[Program]:
    request = sheet.request

    def label(value: Value) -> Label:
        return value.column if across else value.row

    numbers = [value for value in line if value.number]
    for first, second in permutations([value for value in numbers if label(value) in likely], 2):
        yield from _pairwise(sheet, first, second)

    for group, whole in _groups(line, label, request):
        if request.wants("plural", "each", "and", "members") and not (whole and len(group) > 12):
            yield Program("list", group, whole)
        singles_out = sum(label(value).fit["exact"] for value in group) == 1  # then it does not ask for their names
        if whole and not singles_out and request.wants("members", "plural", "which period"):
            yield Program("names", group, whole)
        if whole and request.wants("count") and not request.bound and not request.wants("difference"):
            yield Program("count", group, whole)
        measured = tuple(value for value in group if value.number)
        if len(measured) < 2:
            continue
        wanted: list[tuple[Operation, bool]] = [
            ("average", request.wants("average")),
            ("sum", request.wants("sum", "total") and not _ends_in_its_total(measured)),
            ("largest", request.wants("most") and not request.bound),
            ("smallest", request.wants("least") and not request.bound),
            ("which largest", request.wants("most") and not request.bound),
            ("which smallest", request.wants("least") and not request.bound),
            ("which pass", bool(request.bound) and not request.wants("count")),
            ("count pass", bool(request.bound) and request.wants("count")),
        ]
        yield from (Program(operation, measured, whole) for operation, asked in wanted if asked)


def _ends_in_its_total(values: Sequence[Value]) -> bool:
    """A total need not be called one: "Consolidated", "Group"."""
    return len(values) > 3 and abs(sum(value.amount for value in values[:-1]) - values[-1].amount) < 1e-6


def _pairwise(sheet: Sheet, first: Value, second: Value) -> Iterator[Program]:
    request, pair = sheet.request, (first, second)
    if first.is_percent != second.is_percent:
        return
    # A change runs from the earlier period to the later, whichever the question names first.
    backwards = bool(first.years and second.years) and max(first.years) < max(second.years)
    compared = request.wants("yes no") and request.wants("rise", "fall")
    if request.wants("difference") or ((request.wants("change") or compared) and not backwards):
        yield Program("difference", pair)
    if second.amount:
        if request.wants("percent") and request.wants("change", "difference") and not backwards:
            yield Program("percent change", pair)
        # "The ratio of A to B" puts A on top.
        inverted = (
            first.row is not second.row
            and first.row.position > second.row.position
            and second.row.fit["exact"]
            and first.row.fit["exact"]
        )
        if request.wants("ratio") and not (inverted and re.search(r"(?i)ratio of .* to ", request.text)):
            yield Program("ratio", pair)
        if request.wants("percent") and request.wants("part of", "ratio") and not first.is_percent:
            yield Program("share", pair)


def _groups(
    line: list[Value], label: Callable[[Value], Label], request: Request
) -> Iterator[tuple[tuple[Value, ...], bool]]:
    """Sets of cells in one line that belong together, and whether each is all of its kind."""
    span, named_years = request.span, request.years if len(request.years) == len(request.span) else ()
    families, sections = defaultdict(list), defaultdict(list)
    for value in line:
        if label(value).years:
            families[label(value).family, value.is_percent].append(value)
        if not label(value).is_total:
            sections[label(value).section, value.is_percent].append(value)
    dated = [value for value in line if label(value).years]
    parts = [value for value in line if not label(value).is_total]
    ends = (index for index, value in enumerate(line) if label(value).is_total)
    wholes = [*families.values(), dated, *sections.values(), parts, line[: next(ends, 0)]]

    ranked = sorted(line, key=lambda value: -label(value).strength)
    named = [value for value in ranked if label(value).fit["precision"] > 0.45]
    chosen = [sorted(named[:count], key=lambda value: label(value).position) for count in (2, 3, 4)]
    for family in [*families.values(), dated]:
        within = [value for value in family if label(value).years & span]
        within.sort(key=lambda value: next((i for i, year in enumerate(named_years) if year in label(value).years), 9))
        chosen += [within, [value for value in within if min(span) in value.years or max(span) in value.years]]
    for groups, whole in ((chosen, False), (wholes, True)):
        yield from ((group, whole) for group in dict.fromkeys(map(tuple, groups)) if len(group) > 1)
