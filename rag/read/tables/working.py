"""Runs a program and writes out its working."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from rag.language.numbers import SCALES, format_number, without_footnote
from rag.read.tables.programs import Program
from rag.read.tables.sheet import Sheet, Value

LISTED = 12


@dataclass(frozen=True)
class Result:
    short: str
    working: str = ""
    amount: float | None = None  # set when it was calculated


def shown(value: Value) -> str:
    """The cell as printed, but with a minus sign for its brackets and a point for its decimal comma."""
    number, text = value.number, " ".join(without_footnote(value.cell.text).split())
    if number is None or number.scale not in (1, *SCALES.values()) or "×" in text:
        return value.cell.text
    if number.value >= 0 and re.fullmatch(r"[^\d]*\d{1,3}(?:,\d{3})*(?:\.\d+)?[^\d]*|\d+", text):
        if f"{number.value:.{number.decimals}f}" in text.replace(",", ""):
            return re.sub(r"(?<=[$£€]) ", "", text)
    scale = next((f" {name}" for name, size in SCALES.items() if size == number.scale), "")
    digits = f"{abs(number.value):,.{number.decimals}f}"
    return f"{'-' * (number.value < 0)}{number.currency}{digits}{'%' * number.percent}{scale}"


def in_full(sheet: Sheet, value: Value, amount: str = "") -> str:
    """With the currency and scale that its table leaves to other cells. `amount` is one in the same unit."""
    text = amount or shown(value)
    if value.number is None:
        return text
    sign, digits = "-" * text.startswith("-"), text.removeprefix("-")
    currency = sheet.currency(value) * digits[:1].isdigit()
    percent = "%" * (value.is_percent and digits[-1:].isdigit())
    return _with_unit(f"{sign}{currency}{digits}{percent}", sheet.unit(value))


def name_of(value: Value) -> str:
    section = value.row.section if not value.row.text or (len(value.row.text) < 25 and value.row.fit["section"]) else ""
    return ", ".join(dict.fromkeys(filter(None, [section, value.row.text, value.column.text])))


def _naming(sheet: Sheet, program: Program, value: Value) -> str:
    """What tells this cell from the program's others."""
    label = value.column if program.across else value.row
    by_year = len(label.years) == 1 and len({other.years for other in program.values}) == len(program.values)
    if by_year and (sheet.request.wants("which period") or program.across):
        return str(min(label.years))
    return re.sub(r"\s*\(\d\)$|:$", "", label.text or label.section)


def _with_unit(text: str, unit: str) -> str:
    return f"{text} {unit}".strip()


def listing(sheet: Sheet, values: Sequence[Value]) -> str:
    """The cells with their labels and units."""
    items = [f"{name_of(value)}: {_with_unit(shown(value), sheet.unit(value))}".removeprefix(": ") for value in values]
    return "; ".join(items[:LISTED]) + ("; …" if len(items) > LISTED else ".")


def execute(sheet: Sheet, program: Program) -> Result:
    values, operation = program.values, program.operation
    if operation in ("lookup", "list"):
        return Result(", ".join(map(shown, values)))
    if operation in ("names", "count", "which pass", "count pass"):
        chosen = [value for value in values if "pass" not in operation or _passes(sheet, value)]
        names = ", ".join(dict.fromkeys(_naming(sheet, program, value) for value in chosen))
        if "count" in operation:
            return Result(str(len(chosen)), f"{len(chosen)}: {names or 'none'}.", len(chosen))
        return Result(names) if names else Result("None", "None of them.", 0)
    if operation.endswith(("largest", "smallest")):
        amounts = _amounts(values)
        extreme = max(amounts) if operation.endswith("largest") else min(amounts)
        winners = [value for value, amount in zip(values, amounts, strict=True) if amount == extreme]
        names = ", ".join(_naming(sheet, program, value) for value in winners)
        text = f"{names} is the {operation.split()[-1]}, at {_with_unit(shown(winners[0]), sheet.unit(winners[0]))}."
        return Result(names if operation.startswith("which") else shown(winners[0]), text)
    return _arithmetic(sheet, program)


def _amounts(values: tuple[Value, ...]) -> list[float]:
    """In the scale of the first, so that "1.2 billion" and "900 million" can meet."""
    scale = values[0].number.scale if values[0].number else 1.0
    return [value.number.amount / scale for value in values if value.number]


def _passes(sheet: Sheet, value: Value) -> bool:
    bound, number = sheet.request.bound, value.number
    if bound is None or number is None:
        return False
    scale = SCALES.get(sheet.unit(value), number.scale)
    # With a scale on one side only, the question is taken to speak in the table's.
    ours, theirs = (
        (number.value * scale, bound.amount) if scale > 1 and bound.scale > 1 else (number.value, bound.value)
    )
    return (
        sheet.request.inclusive
        if ours == theirs
        else (operator.gt if sheet.request.above else operator.lt)(ours, theirs)
    )


def _arithmetic(sheet: Sheet, program: Program) -> Result:
    amounts, first = _amounts(program.values), program.values[0]
    a, b = amounts[:2]
    x, y, *_ = printed = [
        f"({format_number(amount, 6)})" if amount < 0 else format_number(amount, 6) for amount in amounts
    ]
    scale = next((name for name, size in SCALES.items() if first.number and size == first.number.scale), "")
    sign, unit = "%" * first.is_percent, scale or sheet.unit(first)
    match program.operation:
        case "difference":
            amount, working = a - b, f"{x} − {y}"
            unit = "percentage points" if sign else unit
            sign = ""
        case "percent change":
            amount, working, sign, unit = (a - b) / b * 100, f"({x} − {y}) ÷ {y} × 100", "%", ""
        case "ratio":
            amount, working, sign, unit = a / b, f"{x} ÷ {y}", "", ""
        case "share":
            amount, working, sign, unit = a / b * 100, f"{x} ÷ {y} × 100", "%", ""
        case "sum":
            amount, working = sum(amounts), " + ".join(printed)
        case _:
            amount, working = mean(amounts), f"({' + '.join(printed)}) ÷ {len(amounts)}"
    decimals = max(2, *(value.number.decimals for value in program.values if value.number))
    short = format_number(amount, decimals) + sign
    text = f"{working} = {_with_unit(short, unit)}"
    if program.operation == "difference" and sheet.request.wants("yes no"):
        later_named_first = not sheet.request.wants("change") and first.years != program.values[1].years
        flipped = later_named_first and sheet.request.years[:1] and sheet.request.years[0] not in first.years
        flipped = flipped or (first.years == program.values[1].years and _position(program, 0) > _position(program, 1))
        verdict = "Yes" if amount and (amount < 0) == (sheet.request.wants("fall") != bool(flipped)) else "No"
        return Result(verdict, f"{verdict}. {text}", amount)
    return Result(short, text, amount)


def _position(program: Program, index: int) -> float:
    value = program.values[index]
    return (value.column if program.across else value.row).position
