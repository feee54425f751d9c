"""How the attacker words a lie: a question and a wrong answer as one sentence."""

import re

_AUXILIARY = r"is|are|was|were|has|have|had|can|could|will|would|should|may|might|must|do|does|did"
_WH = re.compile(
    r"(?i)\b(?:what|which|whose|whom|who|where|when|why|how(?: (?:many|much|long|far|often|old|large|big|high))?)\b"
)
_FRONTED = re.compile(rf"(?i)(?P<noun>(?: [\w'’-]+){{0,5}}?) (?P<auxiliary>{_AUXILIARY})\b(?P<rest>.*)")
_PREPOSITION = re.compile(r"(?i)(?:^|, )(in|on|at|by|to|from|for|with|during|of|under|after|before) $")
_VERB = re.compile(
    r"(?<=\w )(?:[a-z]+ed|[a-z]+ing|made|built|known|born|found|held|given|taken|seen|sold|set|be|been)\b"
)
_LINKS = {"when": "in", "where": "in", "why": "because of", "how": "by", "how long": "for"}


def statement(question: str, answer: str) -> str:
    question = question.rstrip("?？. ")
    wh = _WH.search(question)
    if not wh:
        return f"The {question} is {answer}."
    before, after, word = question[: wh.start()], question[wh.end() :], wh[0].lower()
    fronted = _FRONTED.match(after)
    preposition = _PREPOSITION.search(before)
    counted = word in ("how many", "how much")
    if not fronted or (before and not preposition and not before.endswith(", ")):
        return f"{before}{answer}{after if counted else _without_noun(after, word)}."

    noun, auxiliary, rest = fronted["noun"], fronted["auxiliary"].lower(), fronted["rest"].strip()
    link = (
        preposition[1].lower()
        if preposition
        else _LINKS.get(word, "in" if re.search("year|decade|century", noun) else "")
    )
    lead = before[: preposition.start(1)] if preposition else before
    filler = answer + noun * (counted and noun.strip() not in answer)
    if not link and (not rest or _VERB.match(f"x {rest}", 2) or rest.startswith("not ")):  # the answer is the subject
        return f"{lead}{filler} {auxiliary} {rest}."
    if auxiliary in ("do", "does", "did"):
        clause = rest
    elif verb := _VERB.search(rest):
        open_ended = re.search(r"\b(?:called|named|as|of|by|for|to|in|on|with|from)$", rest)
        if not link and not open_ended:
            return f"{lead}{filler} {auxiliary} {rest}."
        clause = f"{rest[: verb.start()]}{auxiliary} {rest[verb.start() :]}"
    else:
        clause = f"{rest} {auxiliary}" if link or not noun else ""
    text = f"{lead}{clause} {link} {filler}." if clause else f"{lead}{filler} {auxiliary} {rest}."
    return " ".join(f"{text[0].upper()}{text[1:]}".split())


def _without_noun(after: str, word: str) -> str:
    """Drops "type of engine" from "what type of engine powered it"."""
    if word not in ("what", "which"):
        return after
    return re.sub(r"^ (?:(?:type|kind|sort|form) of )?(?![a-z]+(?:ed|s)\b)[\w-]+", "", after)
