"""CoV-RAG's loop. Readers take turns, cheapest first, until an answer is verified. If none is, there are remedies."""

from collections.abc import Callable

from rag.answer.inquiry import Events, Inquiry
from rag.answer.prose import describe_file, quote, show, show_table, sum_up, write
from rag.answer.quick import look, read_quickly
from rag.answer.revise import ask_again, search_again
from rag.errors import ModelError
from rag.read.inventory import FACTS
from rag.verify.verdict import verdict

REMEDIES = (look, search_again, ask_again)


def _readers(inquiry: Inquiry) -> list[Callable[[Inquiry], Events]]:
    form = inquiry.plan.form
    if form == "overview":
        return [sum_up]
    if inquiry.plan.earlier and inquiry.models.writer():  # only the writer can read a turn beside the last
        return [write, *REMEDIES, quote]
    first = describe_file if form in FACTS else {"picture": show, "table": show_table}.get(form, read_quickly)
    return [first, write, *REMEDIES, quote]


def run(inquiry: Inquiry) -> Events:
    for turn in _readers(inquiry):
        if turn in REMEDIES and inquiry.round >= inquiry.models.settings.max_rounds:
            continue
        try:
            yield from turn(inquiry)
        except ModelError as error:
            if turn not in REMEDIES or verdict(inquiry.leader) == "not_found":
                raise
            yield inquiry.step("revise", f"The second try failed, so the first stands. {error}")
            return
        # No other reader can do better on a count of pages, or on which figure to show.
        if verdict(inquiry.leader) not in ("unverified", "not_found") or inquiry.has("file") or inquiry.has("quoted"):
            return
