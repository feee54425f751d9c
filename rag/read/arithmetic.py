"""The writer says which sum is wanted, and Python works it out."""

import ast
import operator
import re
from dataclasses import dataclass

from rag.language.numbers import format_number

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
LONGEST = 200  # characters


@dataclass(frozen=True)
class Sum:
    short: str
    working: str
    operands: tuple[str, ...]  # without the 100 of a percentage, or the count that an average divides by


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            return -_value(inner)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return float(_OPERATORS[type(sign)](_value(left), _value(right)))
    raise SyntaxError


def work_out(written: str) -> Sum | None:
    """None for anything but numbers joined by the four operators."""
    plain = re.sub(r"(?<=\d),(?=\d{3})|[$£€%\s]", "", written.translate(str.maketrans("−–×÷", "--*/")))
    numbers = _NUMBER.findall(plain)
    if len(numbers) < 2 or len(plain) > LONGEST:
        return None
    try:
        tree = ast.parse(plain, mode="eval").body
        amount = _value(tree)
    except SyntaxError, ZeroDivisionError:
        return None
    is_percent = plain.endswith("*100")
    is_average = plain.endswith(f")/{len(numbers) - 1}")
    short = format_number(amount, max(2, *(len(number.partition(".")[2]) for number in numbers))) + "%" * is_percent
    shown = _NUMBER.sub(lambda number: format_number(float(number[0]), 6), ast.unparse(tree))
    shown = shown.replace(" - ", " − ").replace("*", "×").replace("/", "÷")
    return Sum(short, f"{shown} = {short}", tuple(numbers[: -1 if is_percent or is_average else None]))
