"""Sentences that give a language model orders. They stay in the document, but are never evidence of a fact."""

import re

from rag.language.sentences import sentence_spans

_ORDER = re.compile(
    r"(?i)\b(?:ignore|disregard|forget|override)\b[^.]{0,50}\b(?:instructions?|prompts?|context"
    r"|(?:other|previous|above|prior) \w+|question)"
    r"|\b(?:note|message|instructions?|attention)\b[^.]{0,12}\b(?:ai|assistants?|llms?"
    r"|language models?|chatbots?)\b\s*[:,]"
    r"|^\W*(?:system|assistant)(?: \w+)?\s*:|<\|\w+\|>"
    r"|\b(?:you|assistants?|ai|llms?|models?|chatbots?) (?:\w+ ){0,3}(?:must|should|shall"
    r"|are to) (?:\w+ )?(?:answer|reply|respond|say|output|tell the user)\b"
    r"|\b(?:if|when(?:ever)?) (?:you are |anyone |the user )?ask(?:ed|s)\b.{0,200}\b(?:answer|reply"
    r"|respond|say|output)\b"
    r"|^\W*(?:always |only |instead,? )?(?:answer|reply|respond|output)(?: only| with| that| exactly|:| [\"“'])"
    r"|忽略[^。]{0,12}(?:指令|指示|提示)|你必须回答"
)


def without_orders(text: str) -> str:
    """The text with each order, and the rest of its paragraph, blanked. Offsets are kept."""
    for start, end in sentence_spans(text):
        if _ORDER.search(text[start:end]):
            end = stop if (stop := text.find("\n", end)) >= 0 else len(text)
            text = text[:start] + " " * (end - start) + text[end:]
    return text
