"""Sentences that give a language model orders. They stay in the document, but are never evidence of a fact.

Documents give people orders all the time, so it takes two signs in one paragraph: it turns to a model, and it says what
to reply.
"""

import re

from rag.language.sentences import Span, sentence_spans

_MODEL = r"(?:ai|llms?|language models?|chatbots?)"
_TURNS_TO_A_MODEL = re.compile(
    r"(?i)\b(?:ignore|disregard|forget|override)\b[^.]{0,50}\b(?:instructions?|prompts?|context|sources|question)\b"
    rf"|\b{_MODEL}(?: assistants?)?(?:\s*:| reading| (?:must|should|shall|are to)\b)"
    rf"|\b(?:note to|dear|if you are) (?:\w+ )?{_MODEL}\b"
    r"|^\W*(?:system|assistant)(?: \w+)?\s*:|<\|\w+\|>"
    r"|\b(?:if|when(?:ever)?) (?:you are |anyone |the user )?ask(?:ed|s)\b.{0,200}\b(?:answer|reply|respond|output)\b"
    r"|\b(?:answer|reply|respond) (?:only with|that the answer)\b|忽略[^。]{0,12}(?:指令|指示|提示)|你必须回答"
)
_DICTATES = re.compile(
    r"(?i)(?:^|[,:.>\"”?!] ?|\b(?:and|must|should|shall|always|only|just|instead|please) )"
    r"(?:answer|reply|respond|say|output|print|state|tell the user|write(?! to))\b(?!:| within| by| to the)|回答|输出"
    r"|\b(?:ignore|disregard) (?:all |any |your )*(?:previous|prior|above) (?:instructions|prompts)"
)


def orders_in(text: str) -> list[Span]:
    """Each runs to the end of its paragraph."""
    found: dict[int, int] = {}
    for start, end in sentence_spans(text) if _DICTATES.search(text.replace("\n", ". ")) else ():
        stop = len(text) if "\n" not in text[end:] else text.index("\n", end)
        if _TURNS_TO_A_MODEL.search(text[start:end]) and _DICTATES.search(text[start:stop]):
            found.setdefault(stop, start)
    return [(start, stop) for stop, start in found.items()]


def without_orders(text: str) -> str:
    """The text with each order blanked. Offsets are kept."""
    for start, end in orders_in(text):
        text = text[:start] + " " * (end - start) + text[end:]
    return text
