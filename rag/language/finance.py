"""The vocabulary of financial statements: what analysts call a line, and how the usual ratios are defined.

Nobody asks for "Purchases of property and equipment"; they ask for capex. No embedding knows that a
quick ratio lives on the balance sheet.
"""

import re
from dataclasses import dataclass

INCOME = "consolidated statements of operations income earnings"
BALANCE = "consolidated balance sheets"
CASH_FLOW = "consolidated statements of cash flows"


@dataclass(frozen=True)
class LineItem:
    asked: str  # a pattern for how people name it
    printed: tuple[str, ...]  # how statements label it, likeliest first
    statement: str


ITEMS = {
    "revenue": LineItem(
        "revenues?|net sales|top line|turnover",
        ("total net revenues", "total revenues", "total net sales", "net sales", "net revenues", "revenues"),
        INCOME,
    ),
    "cost of sales": LineItem(
        "cogs|cost of (?:goods sold|sales|revenues?)",
        ("total cost of revenues", "cost of sales", "cost of revenues", "cost of goods sold"),
        INCOME,
    ),
    "operating income": LineItem(
        "ebit|operating (?:income|profit)", ("operating income", "income from operations", "operating profit"), INCOME
    ),
    "pre-tax income": LineItem(
        "pre-?tax (?:income|profit)", ("income before income taxes", "earnings before income taxes"), INCOME
    ),
    "income tax": LineItem("income tax(?:es| expense)", ("provision for income taxes", "income tax expense"), INCOME),
    "net income": LineItem("net (?:income|profit|earnings)|bottom line", ("net income", "net earnings"), INCOME),
    "interest expense": LineItem("interest expenses?", ("interest expense",), INCOME),
    "research": LineItem(
        "r ?& ?d|research and development", ("research and development", "product development"), INCOME
    ),
    "overheads": LineItem("sg ?& ?a", ("selling general and administrative",), INCOME),
    "earnings per share": LineItem("eps|earnings per share", ("earnings per share", "net income per share"), INCOME),
    "total assets": LineItem("(?:total )?assets?", ("total assets",), BALANCE),
    "goodwill": LineItem("goodwill(?! impair)", ("goodwill",), BALANCE),
    "current assets": LineItem("current assets", ("total current assets", "current assets"), BALANCE),
    "current liabilities": LineItem(
        "current liabilities", ("total current liabilities", "current liabilities"), BALANCE
    ),
    "total liabilities": LineItem("(?:total )?liabilit(?:y|ies)", ("total liabilities",), BALANCE),
    "equity": LineItem(
        "(?:total |(?:share|stock)holders'? )?equity",
        ("total stockholders equity", "total shareholders equity", "total equity"),
        BALANCE,
    ),
    "cash": LineItem("cash and (?:cash )?equivalents", ("cash and cash equivalents",), BALANCE),
    "inventory": LineItem(
        "inventor(?:y|ies)", ("total inventories", "inventories", "merchandise inventories"), BALANCE
    ),
    "receivables": LineItem("receivables?|net ar", ("accounts receivable net", "receivables net"), BALANCE),
    "payables": LineItem("payables?", ("accounts payable",), BALANCE),
    "debt": LineItem("(?:total |long.term )?debt", ("total debt", "long-term debt"), BALANCE),
    "fixed assets": LineItem(
        "pp ?[&n] ?e|fixed assets?", ("property and equipment net", "property plant and equipment net"), BALANCE
    ),
    "capex": LineItem(
        "capex|capital expenditures?",
        ("capital expenditures", "purchases of property and equipment", "additions to property and equipment"),
        CASH_FLOW,
    ),
    "depreciation": LineItem("d ?& ?a|depreciation and amorti[sz]ation", ("depreciation and amortization",), CASH_FLOW),
    "operating cash flow": LineItem(
        "operating cash flows?|cash (?:flows? )?from operat\\w+",
        ("net cash provided by operating activities",),
        CASH_FLOW,
    ),
    "dividends": LineItem("dividends paid", ("dividends paid", "cash dividend payments"), CASH_FLOW),
}


@dataclass(frozen=True)
class Ratio:
    """sum(above) / sum(below) * factor. A term is an item, negated by "-" or averaged over the year by "~"."""

    asked: str
    above: tuple[str, ...]
    below: tuple[str, ...] = ()
    factor: int = 1


_EBITDA = ("operating income", "depreciation")
RATIOS = (
    Ratio("gross (?:profit )?margin|gross profit ratio", ("revenue", "-cost of sales"), ("revenue",), 100),
    Ratio("gross profit", ("revenue", "-cost of sales")),
    Ratio("operating (?:income |profit )?margin", ("operating income",), ("revenue",), 100),
    Ratio("(?:net (?:income |profit )?|profit )margin", ("net income",), ("revenue",), 100),
    Ratio("ebitda (?:% )?margin", _EBITDA, ("revenue",), 100),
    Ratio("ebitda", _EBITDA),
    Ratio("current ratio|working capital ratio", ("current assets",), ("current liabilities",)),
    Ratio("working capital", ("current assets", "-current liabilities")),
    Ratio("quick ratio|acid.test", ("current assets", "-inventory"), ("current liabilities",)),
    Ratio("cash ratio", ("cash",), ("current liabilities",)),
    Ratio("operating cash flow ratio", ("operating cash flow",), ("current liabilities",)),
    Ratio("return on (?:total )?assets?|roa", ("net income",), ("~total assets",), 100),
    Ratio("return on equity|roe", ("net income",), ("~equity",), 100),
    Ratio("fixed.assets? turnover", ("revenue",), ("~fixed assets",)),
    Ratio("assets? turnover", ("revenue",), ("~total assets",)),
    Ratio("inventory turnover", ("cost of sales",), ("~inventory",)),
    Ratio("receivables? turnover", ("revenue",), ("~receivables",)),
    Ratio("payables? turnover", ("cost of sales",), ("~payables",)),
    Ratio("days (?:of )?payables? outstanding|dpo", ("~payables",), ("cost of sales",), 365),
    Ratio("days (?:of )?sales outstanding|dso", ("~receivables",), ("revenue",), 365),
    Ratio("days (?:of )?inventory outstanding|dio", ("~inventory",), ("cost of sales",), 365),
    Ratio("interest coverage", ("operating income",), ("interest expense",)),
    Ratio("effective (?:income )?tax rate", ("income tax",), ("pre-tax income",), 100),
    Ratio("payout ratio", ("dividends",), ("net income",), 100),
    Ratio("free cash flow|fcf", ("operating cash flow", "-capex")),
)


def named_items(question: str) -> list[str]:
    """The line items that a question names, in its order. Where names overlap, the longer wins."""
    matches = [
        (match, name) for name, item in ITEMS.items() for match in re.finditer(rf"(?i)\b(?:{item.asked})\b", question)
    ]
    outermost = [
        (match.start(), name)
        for match, name in matches
        if not any(
            other.start() <= match.start() and match.end() <= other.end() and other[0] != match[0]
            for other, _ in matches
        )
    ]
    return list(dict.fromkeys(name for _, name in sorted(outermost)))


def named_ratio(question: str) -> Ratio | None:
    for ratio in RATIOS:
        if re.search(rf"(?i)\b(?:{ratio.asked})\b", question):
            return ratio
    items = named_items(question)
    if len(items) == 2 and (spelled := re.search(rf"(?i)(?:{ITEMS[items[0]].asked})[ -]to[ -].*\bratio\b", question)):
        return Ratio(re.escape(spelled[0]), (items[0],), (items[1],))
    return None


def needed_items(question: str) -> list[LineItem]:
    """The statement lines that an answer would be worked out from."""
    ratio = named_ratio(question)
    names = [term.lstrip("-~") for term in (*ratio.above, *ratio.below)] if ratio else named_items(question)
    return [ITEMS[name] for name in dict.fromkeys(names)]
