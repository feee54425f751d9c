"""Which of the readings leads, and its status. No reader grants its own."""

from collections.abc import Sequence

from rag.records import QUICK, Status
from rag.verify.conflicts import Side, bias_check, weigh
from rag.verify.subjects import Subjects
from rag.verify.verifier import Judged

PLAUSIBLE = 0.25  # the confidence from which a quick reader's guess counts beside the writer's reply


def verdict(leader: Side | None) -> Status:
    if leader is None:
        return "not_found"
    best = leader.best
    fits = best.features.get("explained with caption", 0) > 0.6
    if best.candidate.options and fits and not best.unmet and not best.features["terms unknown"]:
        return "clarify"
    if not best.offered and leader.sources < 2 and not leader.rivals:
        return "not_found"
    if not bias_check(leader).passed:
        return "conflict"
    return "verified" if best.verified else "unverified"


def verdict_of_all(statuses: Sequence[Status], is_in_doubt: bool) -> Status:
    """Of an answer that is made of one from each document. Documents about different things are not in conflict."""
    if set(statuses) == {"not_found"}:
        return "not_found"
    return "verified" if set(statuses) == {"verified"} and not is_in_doubt else "unverified"


def quick_leader(readings: Sequence[Judged], subjects: Subjects) -> Side | None:
    values = [one for one in readings if one.candidate.method in QUICK]
    if not values:
        return None
    leader = weigh(values, subjects)
    if not _is_guess(leader.best):  # two parts of one document's explanation are no disagreement
        own = leader.citations[0].doc_id
        leader.rivals = [side for side in leader.rivals if any(place.doc_id != own for place in side.citations)]
    return leader


def leader_of(readings: Sequence[Judged], subjects: Subjects) -> Side | None:
    """A quick answer that is settled; else the likelier of the writer's and a quick guess; else a quotation."""
    quick = quick_leader(readings, subjects)
    if quick and verdict(quick) not in ("unverified", "not_found"):
        return quick
    written = [one for one in readings if one.candidate.method in ("written", "file")]
    written.sort(key=lambda one: not one.verified)
    if written and (written[0].verified or not (quick and _beats(quick.best, written[0]))):
        return _with_dissent(written, subjects)
    quotations = [one for one in readings if one.candidate.method == "quoted" and one.offered]
    if quotations and not (quick and verdict(quick) == "unverified" and _is_guess(quick.best)):
        return Side(quotations[:1])
    return quick


def _beats(quick: Judged, written: Judged) -> bool:
    """Neither is verified. Where a table's labels hold all of the question, its reader beats the writer."""
    if not quick.offered or not _is_guess(quick) or written.candidate.method == "file":
        return False
    if quick.candidate.method == "vision":
        return True
    # "How many airbags" is seldom a number of rows.
    is_named = quick.features.get("explained with caption") == 1 and quick.candidate.reader != "count"
    is_sound = all(check.name == "correctness" for check in quick.failures)
    return is_sound and quick.chance >= PLAUSIBLE and (is_named or quick.chance > written.chance)


def _is_guess(reading: Judged) -> bool:
    """As opposed to a few words where more were called for."""
    return all(check.score > 0 for check in reading.checks if check.name == "correctness")


def _with_dissent(written: Sequence[Judged], subjects: Subjects) -> Side:
    """Documents are asked apart for a yes or a no, and may differ."""
    sides: dict[str | None, Side] = {}
    for one in written:
        if one is written[0] or (one.candidate.short in ("Yes", "No") and one.verified):
            side = sides.setdefault(one.candidate.short, Side([]))
            side.readings.append(one)
            side.weight = side.sources = len(side.readings)
            side.trusted = side.trusted or any(subjects.scope.is_trusted(place.doc_id) for place in one.places)
    first, *others = sorted(sides.values(), key=lambda side: (not side.trusted, -side.weight))
    first.rivals = others if {"Yes", "No"} == sides.keys() else []
    return first
