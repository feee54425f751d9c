"""Standard financial ratios, whose operands may lie in different statements."""

import math
import re
from collections.abc import Sequence
from statistics import mean

from rag.language.finance import ITEMS, LineItem, Ratio, named_ratio
from rag.language.numbers import SCALES, format_number
from rag.language.words import coverage, terms
from rag.read.tables.reader import cite_cells
from rag.read.tables.request import CUES, Request
from rag.read.tables.sheet import Sheet, Value
from rag.read.tables.working import listing
from rag.records import Candidate
from rag.retrieve.index import preamble
from rag.retrieve.scope import Hit

Operand = tuple[Hit, Sheet, Value]

CONFIDENCE = 0.8  # a ratio has several definitions, and the working shows ours


class _Missing(Exception):
    """A line that the ratio needs is not among the tables."""


def read_ratio(request: Request, hits: Sequence[Hit], in_full: str) -> Candidate | None:
    """Worked out from the tables of the best hit's document, unless one of them prints the ratio itself."""
    ratio = named_ratio(request.text)
    tables = [hit for hit in hits if hit.element.kind == "table" and hit.document.id == hits[0].document.id]
    sheets = [(hit, Sheet(hit.element.cells, preamble(hit.element), request)) for hit in tables]
    if ratio is None or any(
        re.fullmatch(rf"(?i)(?:{ratio.asked})\W*", row.text) for _, sheet in sheets for row in sheet.rows
    ):
        return None
    known = {year for _, sheet in sheets for column in sheet.columns for year in column.years}
    changed = request.wants("change", "difference") and len(request.years) == 2
    periods = sorted(request.span if request.wants("average") else request.years) or sorted(known)[-1:]
    used: list[Operand] = []
    try:
        results = [_work_out(ratio, year, sheets, used) for year in periods]
    except _Missing, ZeroDivisionError:
        return None
    if not results:
        return None
    sign = "%" * (ratio.factor == 100 or (bool(ratio.below) and bool(CUES["percent"].search(in_full))))
    amounts = [amount * (100 if sign and ratio.factor == 1 else 1) for amount, _ in results]
    lines = [
        f"{year}: {working} = {format_number(amount)}{sign}"
        for year, amount, (_, working) in zip(periods, amounts, results, strict=True)
    ]
    if changed:
        amounts = [amounts[-1] - amounts[0]]
    elif request.wants("average") and len(amounts) > 1:
        amounts = [mean(amounts)]
    short = ", ".join(format_number(amount) + sign for amount in amounts)
    lines += [f"{'Change' if changed else 'Average'}: {short}"] * (len(amounts) < len(results))
    operands = "\n".join(dict.fromkeys(listing(sheet, [value]) for _, sheet, value in used))
    cited = [hit for hit in tables if any(source is hit for source, _, _ in used)]
    return Candidate(
        short,
        "\n".join([*lines, operands]),
        tuple(
            cite_cells(hit, tuple(dict.fromkeys(value for source, _, value in used if source is hit))) for hit in cited
        ),
        "financial ratio",
        extraction=math.log(CONFIDENCE),
        signals={"calculated": 1.0, "explained": 1.0, "explained with caption": 1.0, "row precision": 1.0},
        context=f"{re.search(f'(?i){ratio.asked}', request.text)[0]} ratio\n{operands}",  # type: ignore[index]
        method="cells",
        working="\n".join(lines),
    )


def _work_out(ratio: Ratio, year: int, sheets: Sequence[tuple[Hit, Sheet]], used: list[Operand]) -> tuple[float, str]:
    first = len(used)

    def amount(name: str, year: int) -> float:
        hit, sheet, value = _find(ITEMS[name], year, sheets)
        used.append((hit, sheet, value))
        _, base_sheet, base = used[first]
        units = sheet.unit(value), base_sheet.unit(base)
        scale = SCALES[units[0]] / SCALES[units[1]] if all(units) else 1.0
        # Statements print outflows with either sign; the formulas supply their own.
        return scale * (
            abs(value.amount) if name in ("capex", "dividends", "cost of sales", "interest expense") else value.amount
        )

    def side(names: tuple[str, ...]) -> tuple[float, str]:
        total, working = 0.0, ""
        for term in names:
            name = term.lstrip("-~")
            part = amount(name, year)
            text = format_number(part)
            if term[0] == "~":
                opening = amount(name, year - 1)
                part, text = (part + opening) / 2, f"(({text} + {format_number(opening)}) ÷ 2)"
            total += -part if term[0] == "-" else part
            working += (" − " if term[0] == "-" else " + ") * bool(working) + text
        return total, f"({working})" if len(names) > 1 and ratio.below else working

    above, above_text = side(ratio.above)
    if not ratio.below:
        return above, above_text
    below, below_text = side(ratio.below)
    return above / below * ratio.factor, f"{above_text} ÷ {below_text}" + f" × {ratio.factor}" * (ratio.factor != 1)


def _find(item: LineItem, year: int, sheets: Sequence[tuple[Hit, Sheet]]) -> Operand:
    """The line in the table that most resembles its statement, under the likeliest label."""
    found: list[tuple[float, int, Operand]] = []
    for hit, sheet in sheets:
        statement = coverage(item.statement, sheet.context)
        for value in sheet.values:
            if not value.number or value.is_percent or value.column.years != {year}:
                continue
            label = set(terms(re.split(r"\(|net of", value.row.text)[0]))
            for rank, printed in enumerate(item.printed):
                wanted = set(terms(printed))
                if (
                    wanted - {"net"} <= label
                    and len(extra := label - wanted - {"total", "net", "loss", "benefit"}) <= len(wanted) // 3
                ):
                    found.append((3 * statement - 0.1 * rank - len(extra), -len(found), (hit, sheet, value)))
    if not found:
        raise _Missing
    return max(found, key=lambda entry: entry[:2])[2]
