"""Where sentences begin and end."""

import re

_END = re.compile(r"""[.!?]["”’')\]]*(?:\[\d+\]|[⁰¹²³⁴-⁹]+)*\s+(?=[^a-z])|[。！？；।؟]["”’）]*\s*|\n+""")
_NO_END = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Jr|Sr|Nos?|Figs?|Eqs?|Inc|Corp|Co|Ltd|vs?|al|approx|ca?|pp?|e\.g|i\.e|U\.S"
    r"|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)|^\s*\d+(?:\.\d+)*|^(?:Figure|Fig\.|Table) \w+)$"
)

Span = tuple[int, int]


def sentence_spans(text: str) -> list[Span]:
    spans, start = [], 0
    for end in _END.finditer(text):
        if end[0][0] == "." and "\n" not in end[0] and _NO_END.search(text[start : end.start()][-24:]):
            continue
        spans.append((start, end.start() + len(end[0].rstrip())))
        start = end.end()
    spans.append((start, len(text.rstrip())))
    return [(start, end) for start, end in spans if end > start]


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_around(text: str, start: int, end: int) -> Span:
    """The sentence, or run of sentences, that holds text[start:end]."""
    touched = [span for span in sentence_spans(text) if span[0] < end and start < span[1]] or [(start, end)]
    return touched[0][0], touched[-1][1]
