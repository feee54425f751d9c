"""The operator's log. It names documents by id, and never holds their text, a question or a key."""

import logging
import traceback

log = logging.getLogger("rag")


def where(error: BaseException) -> str:
    """An error's kind and traceback, without its message, which may quote a document."""
    text = f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
    return f"{text}caused by {where(error.__cause__)}" if error.__cause__ else text.rstrip()
