"""How well a program fits the question, as features for the fitted ranker."""

from rag.read.tables.programs import Program
from rag.read.tables.request import CUES, label_terms
from rag.read.tables.sheet import Label, Sheet, Value

# A label such as "Change in fair value" uses up the word that would have asked for a change.
_SPENDABLE = frozenset({"change", "percent", "average", "total", "ratio", "and", "difference", "most", "least"})
_LIKE = {"smallest": "largest", "which smallest": "which largest", "count pass": "which pass", "share": "ratio"}


def _axis(name: str, labels: list[Label]) -> dict[str, float]:
    features = {f"{name} {key}": sum(label.fit[key] for label in labels) / len(labels) for key in labels[0].fit}
    return features | {f"{name} weakest": min(label.fit["precision"] + label.fit["year"] for label in labels)}


def _operands(sheet: Sheet, values: tuple[Value, ...]) -> dict[str, float]:
    request = sheet.request
    rows, columns = (list(dict.fromkeys(labels)) for labels in zip(*((v.row, v.column) for v in values), strict=True))
    matched = frozenset().union(*(label.matched for label in rows + columns))
    subject, size = sheet.subject, len(sheet.subject) or 1
    used = frozenset().union(*(value.years for value in values))
    named, periods = set(request.years), {year for label in sheet.rows + sheet.columns for year in label.years}
    varying, fixed = (columns, rows) if len(rows) == 1 and len(columns) > 1 else (rows, columns)
    return {
        **_axis("row", rows),
        **_axis("column", columns),
        **(_axis("varying", varying) | _axis("fixed", fixed) if len(values) > 1 else {}),
        "explained": len(subject & matched) / size,
        "explained with caption": len(subject & (matched | sheet.context_terms)) / size,
        "elsewhere in table": min(len(subject & sheet.vocabulary - matched), 3) / 3,
        "unexplained": min(len(subject - matched - sheet.context_terms), 5) / 5,
        "nothing explained": float(not subject & matched),
        "no subject": float(not subject),
        "years covered": len(named & used) / len(named) if named else 0.0,
        "years missed": float(bool(named & periods - used)),
        "years absent": float(bool(named - periods - sheet.context_years)),
        "years unasked": len(used - request.span) / len(used) if used and named else 0.0,
        "span missed": float(bool(request.span & periods - used)),
        "no years asked": float(not named),
        "one year asked": float(len(named) == 1),
        "latest year": float(bool(used) and max(used) == max(periods)),
        "over time": float(len(used) > 1 and len(values) > 1),
        "one family": float(len({label.family for label in varying}) == 1 and len(values) > 1),
        "one section": float(len({label.section for label in rows}) == 1 and len(rows) > 1),
        "two": float(len(values) == 2),
        "many": float(len(values) > 3),
        "across": float(len(columns) > 1),
        "percentages": float(values[0].is_percent),
        "words": float(values[0].number is None),
        "names the row": float(values[0].cell.text in values[0].row.text),
        "echoes": float(values[0].number is None and set(label_terms(values[0].cell.text)) <= set(request.terms)),
        "in prose": float(sheet.in_prose),
    }


def _order(sheet: Sheet, program: Program) -> dict[str, float]:
    first, second = program.values
    one, other = (first.column, second.column) if program.across else (first.row, second.row)
    named = sheet.request.years
    places = [next((named.index(year) for year in value.years if year in named), None) for value in program.values]
    lead = other.position - one.position if None in places or places[0] == places[1] else places[1] - places[0]  # type: ignore[operator]
    gap = max(first.years) - max(second.years) if first.years and second.years else 0
    return {
        "named first": float(lead > 0),
        "named second": float(lead < 0),
        "later first": float(gap > 0),
        "earlier first": float(gap < 0),
        "a year apart": float(gap == 1),
        "larger first": float(first.amount > second.amount),
        "printed first": float((first.cell.row, first.cell.column) < (second.cell.row, second.cell.column)),
        "over a total": float(other.is_total),
        "total on top": float(one.is_total),
    }


def describe(sheet: Sheet, programs: list[Program]) -> list[dict[str, float]]:
    request = sheet.request
    known: dict[frozenset[Value], dict[str, float]] = {}
    rows = []
    for program in programs:
        if (key := frozenset(program.values)) not in known:
            known[key] = _operands(sheet, program.values)
        kind = _LIKE.get(program.operation, program.operation)
        labels = " ".join({f"{value.row.text} {value.column.text} {value.row.section}" for value in program.values[:4]})
        spent = {cue for cue in request.cues & _SPENDABLE if CUES[cue].search(labels)}
        features = known[key] | {f"is {program.operation}": 1.0, "whole": float(program.whole)}
        features |= {f"{kind} asked {cue}": 1.0 for cue in request.cues - spent}
        features |= {f"label has {cue}": 1.0 for cue in spent}
        if request.bound:
            features[f"{kind} asked bound"] = 1.0
        for name in ("over time", "percentages", "words", "one year asked", "no years asked"):
            features[f"{kind} {name}"] = features[name]
        if kind in ("difference", "percent change", "ratio"):
            order = _order(sheet, program)
            features |= order | {f"{kind} {name}": value for name, value in order.items()}
        rows.append(features)
    return rows
