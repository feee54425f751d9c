"""Which of the readings leads, and its status. No reader grants its own."""

from collections.abc import Callable, Sequence

from rag.records import Check, Status
from rag.verify.checks import Judged
from rag.verify.conflicts import Side, bias_check, weigh

PLAUSIBLE = 0.25  # the confidence from which a quick reader's guess counts beside the writer's reply


def status_of(checks: Sequence[Check]) -> Status:
    return "verified" if checks and all(check.passed for check in checks) else "unverified"


def verdict(leader: Side | None) -> Status:
    if leader is None:
        return "not_found"
    best = leader.best
    fits = best.features.get("explained with caption", 0) > 0.6
    if best.candidate.options and fits and not best.unmet and not best.features["terms unknown"]:
        return "clarify"
    if not best.offered and leader.sources < 2 and not leader.rivals:
        return "not_found"
    return status_of(best.checks) if bias_check(leader).passed else "conflict"


def quick_leader(readings: Sequence[Judged], is_trusted: Callable[[str], bool]) -> Side | None:
    values = [one for one in readings if one.candidate.method in ("span", "cells", "vision")]
    if not values:
        return None
    leader = weigh(values, is_trusted)
    if not _is_guess(leader.best):  # two parts of one document's explanation are no disagreement
        own = leader.citations[0].doc_id
        leader.rivals = [side for side in leader.rivals if any(place.doc_id != own for place in side.citations)]
    return leader


def leader_of(readings: Sequence[Judged], is_trusted: Callable[[str], bool]) -> Side | None:
    """A quick answer that is settled; else the writer's; else a quick guess; else a quotation."""
    quick = quick_leader(readings, is_trusted)
    if quick and verdict(quick) not in ("unverified", "not_found"):
        return quick
    written = [one for one in readings if one.candidate.method in ("written", "file")]
    written.sort(key=lambda one: not one.verified)
    seen = quick and quick.best.candidate.method == "vision" and quick.best.offered
    if written and (written[0].verified or not (seen or (quick and _is_named_cell(quick.best)))):
        return _with_dissent(written, is_trusted)
    quotations = [one for one in readings if one.candidate.method == "quoted" and one.offered]
    if quotations and not (quick and verdict(quick) == "unverified" and _is_guess(quick.best)):
        return Side(quotations[:1])
    return quick


def _is_named_cell(reading: Judged) -> bool:
    """Where a table's labels hold all of the question, its reader is right more often than the writer."""
    is_named = reading.features.get("explained with caption") == 1 and not reading.unmet
    # "How many airbags" is seldom a number of rows.
    return is_named and "by count" not in reading.features and reading.offered and reading.chance >= PLAUSIBLE


def _is_guess(reading: Judged) -> bool:
    """As opposed to a few words where more were called for."""
    return all(check.score > 0 for check in reading.checks if check.name == "correctness")


def _with_dissent(written: Sequence[Judged], is_trusted: Callable[[str], bool]) -> Side:
    """Documents are asked apart for a yes or a no, and may differ."""
    sides: dict[str | None, Side] = {}
    for one in written:
        if one is written[0] or (one.candidate.short in ("Yes", "No") and one.verified):
            side = sides.setdefault(one.candidate.short, Side([]))
            side.readings.append(one)
            side.weight = side.sources = len(side.readings)
            side.trusted = side.trusted or any(is_trusted(place.doc_id) for place in one.places)
    first, *others = sorted(sides.values(), key=lambda side: (not side.trusted, -side.weight))
    first.rivals = others if {"Yes", "No"} == sides.keys() else []
    return first
