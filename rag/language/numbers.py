"""Numbers as documents print them: brackets, separators, scales, percent signs and footnote marks."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

SCALES = {
    "thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9, "b": 1e9,
    "trillion": 1e12, "tn": 1e12, "万": 1e4, "亿": 1e8,
}  # fmt: skip
SMALL = {
    word: value
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty".split()
    )
}
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩]|(?:RMB|USD|EUR|GBP|CHF|Rs\.?)(?=[\s\d(]))"
YEAR = re.compile(r"(?<![\d.$€£])(?<!\d,)(?:1[6-9]|20)\d\d(?![\d%]|[.,]\d)")

_DIGITS = r"\d{1,3}(?:[\u00a0\u202f\u2009'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+"
_POWER = r"\s?[×x]\s?10(?:[⁻⁺]?[⁰¹²³⁴-⁹]+|\^[-−]?\d{1,2})"
_NUMBER = re.compile(
    rf"(?P<before>(?:(?<![\w%)])[-−–]|\(|{CURRENCY}\s*)*)(?P<digits>{_DIGITS})(?P<close>\s?\))?"
    r"(?:\s?(?P<percent>%|％|per ?cent\b)|(?P<scale>\s?(?i:thousand|million|billion|trillion|bn|mn"
    rf"|tn)s?\b|[kKmMB]\b|\s?[万亿]|{_POWER}))?"
    r"(?P<shut>\))?"
)
# What follows a value without changing it: a footnote mark, or a margin of error.
_FOOTNOTE = re.compile(r"(?<=[\d%)])\s*(?:\(\d\.\d+\)|± ?[\d.]+|\(\d\)|\([a-z]\)|\[\w\]|[*†‡§⁰¹²³⁴-⁹⁽⁾]+)+$")
_FIGURE_ONLY = re.compile(
    rf"(?:[-−–+±<>≤≥~(\s]|{CURRENCY})*\.?\d[\d.,\s'’]*(?:{_POWER})?[)\s]*"
    rf"(?:[%％€]|[a-zA-Zµ°²³/万亿元]{{1,8}}\.?)?[)\s]*"
)
_NIL = re.compile(rf"(?:{CURRENCY})?\s*(?:[-−–—]+|[Nn]il)\s*%?")


@dataclass(frozen=True, slots=True)
class Number:
    value: float  # as printed, before any scale word
    start: int
    end: int
    scale: float = 1.0
    percent: bool = False
    decimals: int = 0
    currency: str = ""

    @property
    def amount(self) -> float:
        return self.value * self.scale


def _plain(digits: str, decimal_comma: bool) -> str:
    digits = re.sub(r"[\s'’]", "", digits)
    if "," in digits and "." in digits:
        decimal_comma = digits.rindex(",") > digits.rindex(".")
    elif digits.count(".") > 1 or ("," in digits and not re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}", digits)):
        decimal_comma = True
    elif "." in digits and not re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits):
        decimal_comma = False
    digits = digits.replace(".", "").replace(",", ".") if decimal_comma else digits.replace(",", "")
    return ".".join(digits.split(".")[:2])


def _scale(text: str) -> float:
    if exponent := text.partition("10")[2]:
        return float("1e" + unicodedata.normalize("NFKC", exponent).replace("−", "-").lstrip("^"))
    return SCALES.get(text.strip().lower().removesuffix("s"), 1.0)


def find_numbers(text: str, decimal_comma: bool = False) -> list[Number]:
    """Every number in running text. Brackets there are an aside unless they hold money or sit alone."""
    found = []
    for match in _NUMBER.finditer(text):
        plain = _plain(match["digits"], decimal_comma)
        before = match["before"]
        currency = re.search(CURRENCY, before)
        closed = "(" in before and bool(match["close"] or match["shut"])
        accounting = closed and (match[0] == text.strip() or bool(currency and currency.start() < before.index("(")))
        sign = -1 if accounting or re.search("[-−–]", before) else 1
        start = match.start() + (before.startswith("(") and not accounting)
        tail = "scale" if match["scale"] else "percent" if match["percent"] else "digits"
        found.append(
            Number(
                value=sign * float(plain),
                start=start,
                end=match.end() if accounting else match.end(tail),
                scale=_scale(match["scale"] or ""),
                percent=bool(match["percent"]),
                decimals=len(plain.partition(".")[2]),
                currency=currency[0] if currency else "",
            )
        )
    return found


def without_footnote(text: str) -> str:
    return text.strip() if re.search(f"{_POWER}$", text.strip()) else _FOOTNOTE.sub("", text.strip())


def without_raised_marks(text: str) -> str:
    """A raised digit after a number marks a footnote, unless the number is a ten or a two, whose power it may be."""
    return re.sub(r"(?<=[\d%])(?<!\b10)(?<!\b2)[⁰¹²³⁴-⁹]+", "", text)


def cell_number(text: str, decimal_comma: bool = False) -> Number | None:
    """The number that a cell holds, if it holds nothing else. A lone dash is zero."""
    text = without_footnote(text)
    if _NIL.fullmatch(text):
        return Number(0.0, 0, len(text))
    if not _FIGURE_ONLY.fullmatch(text):
        return None
    numbers = find_numbers(re.sub(r"(?<=[(\-−–])\s+|(?<=\d) (?=\d{3}\b)|\s+(?=\))", "", text), decimal_comma)
    return numbers[0] if len(numbers) == 1 else None


def is_year(text: str) -> bool:
    return bool(YEAR.fullmatch(without_footnote(text)))


def is_amount(text: str) -> bool:
    """A measured value, as opposed to a label or a year."""
    return not is_year(text) and cell_number(text) is not None


def uses_decimal_comma(texts: Iterable[str]) -> bool:
    """Settles what "1.234" means from the numbers printed round it."""
    joined = " ".join(texts)
    commas = len(re.findall(r"\d,\d{1,2}(?![\d,])|\d\.\d{3}\.\d{3}", joined))
    return commas > len(re.findall(r"\d\.\d{1,2}(?![\d.])|\d,\d{3},\d{3}", joined))


def years(text: str) -> list[int]:
    """The years named, in order. "FY19" counts."""
    spelled = re.sub(r"(?i)\bF[Y']?\s?'?(\d\d)\b", r"20\1", text)
    return [int(year) for year in dict.fromkeys(YEAR.findall(spelled))]


def spell_digits(text: str) -> str:
    """ "three" as "3", so that the two compare equal."""
    return re.sub(r"[A-Za-z]+", lambda word: str(SMALL.get(word[0].lower(), word[0])), text)


def format_number(value: float, decimals: int = 2) -> str:
    """Rounded to `decimals` places, or to three significant digits where that shows more."""
    while value and abs(value) < 10 ** (2 - decimals) and decimals < 8:
        decimals += 1
    text = f"{value:,.{decimals}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text
